{
  jobs.web = {
    group.app = {
      networks = [ { hostname = "shop"; } ]; # <- here
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
      };
    };
  };
}
