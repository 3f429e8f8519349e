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
          addressMode = "alloc"; # <- here
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
