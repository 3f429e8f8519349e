{
  jobs.web = {
    group.app = {
      networks = [ { mode = "bridge"; } ];
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
        config.dns_servers = [ "192.0.2.53" ]; # <- here
      };
    };
  };
}
