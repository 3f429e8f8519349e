{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "java";
        config.jar_path = "local/app.jar";
        user = "root"; # <- here
      };
    };
  };
}
