{
  jobs.web = {
    group.app = {
      networks = [
        {
          port.http = { };
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        config.port_map = [ { http = 8080; } ]; # <- here
      };
    };
  };
}
