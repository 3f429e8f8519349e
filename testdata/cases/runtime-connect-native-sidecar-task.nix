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
          task = "server";
          connect.native = true;
          connect.sidecarTask.resources.memory = 64; # <- here
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
