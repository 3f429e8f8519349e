{
  jobs.web = {
    group.app = {
      networks = [
        {
          port.http = { };
        }
      ];
      services = [
        {
          name = "web";
          port = "http";
          address = "192.0.2.7"; # <- here
          addressMode = "host"; # <- here
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
