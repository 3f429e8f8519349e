{
  jobs.web = {
    type = "system";
    group.app = {
      count = 2; # <- here
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
