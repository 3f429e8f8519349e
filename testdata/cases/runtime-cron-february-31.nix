{
  jobs.web = {
    type = "batch";
    periodic.crons = [ "0 4 31 2 *" ]; # <- here
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
