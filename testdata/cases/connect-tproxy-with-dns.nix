{
  jobs.web = {
    group.app = {
      networks = [
        {
          mode = "bridge";
          dns.servers = [ "192.0.2.53" ]; # <- here
        }
      ];
      services = [
        {
          name = "web";
          port = "8080";
          connect.sidecarService.proxy.transparentProxy = { }; # <- here
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
