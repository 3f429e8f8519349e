{
  jobs.web = {
    group.app = {
      networks = [
        {
          device = "wg0"; # <- here
          port.http = { };
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
