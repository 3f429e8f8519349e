{
  jobs.web = {
    group.app = {
      networks = [ { port.http = { static = 8081; to = 80; }; } ]; # <- here
      services = [ { name = "admin"; port = "http"; } ];
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
        config.network_mode = "host";
      };
    };
  };
}
