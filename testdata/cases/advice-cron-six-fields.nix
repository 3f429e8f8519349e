{
  jobs.web = {
    type = "batch";
    periodic.crons = [ "0 15 3 * * *" ]; # <- here
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
