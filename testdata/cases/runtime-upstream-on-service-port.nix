{
  jobs.web = {
    group.app = {
      networks = [ { mode = "bridge"; } ];
      services = [
        {
          name = "shop";
          port = "3000";
          connect.sidecarService.proxy.upstreams = [ { destinationName = "api"; localBindPort = 3000; } ]; # <- here
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
      };
    };
  };
}
