{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        templates = [
          {
            data = "worker_processes 2;"; # <- here
            source = "local/nginx.conf.tpl"; # <- here
            destination = "local/nginx.conf";
          }
        ];
      };
    };
  };
}
