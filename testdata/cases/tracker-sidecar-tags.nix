{
  jobs.web = {
    group.app = {
      networks = [ { mode = "bridge"; } ];
      services = [ { name = "shop"; port = "3000"; tags = [ "urlprefix-/shop" ]; connect.sidecarService = { }; } ]; # <- here
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
      };
    };
  };
}
