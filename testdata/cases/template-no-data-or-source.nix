{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        templates = [
          { # <- here
            destination = "local/nginx.conf";
          }
        ];
      };
    };
  };
}
