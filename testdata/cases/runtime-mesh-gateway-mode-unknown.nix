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
            {
              destinationName = "cache";
              localBindPort = 6379;
              meshGateway.mode = "nearest"; # <- here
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
