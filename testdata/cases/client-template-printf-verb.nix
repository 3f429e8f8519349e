{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        templates = [
          {
            destination = "local/app.conf";
            data = ''{{ key "app/port" | printf ":%d" }}''; # <- here
          }
        ];
      };
    };
  };
}
