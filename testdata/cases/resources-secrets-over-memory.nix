{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        resources = {
          memory = 64; # <- here
          secrets = 65; # <- here
        };
      };
    };
  };
}
