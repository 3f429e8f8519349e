{
  jobs.web = {
    group.app = {
      networks = [ { mode = "bridge"; port.http.to = 3000; } ];
      services = [ { name = "shop"; port = "http"; connect.sidecarService = { }; } ]; # <- here
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
      };
    };
  };
}
