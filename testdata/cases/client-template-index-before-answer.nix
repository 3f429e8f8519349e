{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        templates = [
          {
            destination = "local/app.conf";
            data = ''{{ (index (nomadService "db") 0).Port }}''; # <- here
          }
        ];
      };
    };
  };
}
