{
  jobs.web = {
    group.app = {
      networks = [ { mode = "bridge"; } ];
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
        services = [ { name = "shop"; port = "3000"; addressMode = "driver"; } ]; # <- here
      };
    };
  };
}
