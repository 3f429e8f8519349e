{
  jobs.web = {
    group.app = {
      networks = [
        {
          mode = "bridge";
        }
      ];
      services = [
        {
          name = "web";
          port = "8080";
          connect.sidecarService.proxy.upstreams = [
            { # <- here
              localBindPort = 6379;
            }
          ];
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
