{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        resources.memoryMax = 200; # <- here
      };
    };
  };
}
