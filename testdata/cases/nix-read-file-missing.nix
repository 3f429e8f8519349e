{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        templates = [
          {
            data = builtins.readFile ./nginx.conf; # <- here
            destination = "local/nginx.conf";
          }
        ];
      };
    };
  };
}
