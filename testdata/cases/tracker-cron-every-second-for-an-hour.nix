{
  jobs.web = {
    type = "batch";
    periodic.crons = [ "* * */6 * * * *" ]; # <- here
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
      };
    };
  };
}
