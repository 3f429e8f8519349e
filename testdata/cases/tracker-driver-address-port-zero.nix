{
  jobs.web = {
    group.app = {
      networks = [ { port.http = { }; } ];
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
        config.network_mode = "lan";
        services = [ { name = "shop"; port = "http"; addressMode = "driver"; } ]; # <- here
      };
    };
  };
}
