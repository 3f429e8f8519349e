{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        templates = [
          {
            data = "LEVEL=info";
            destination = "local/app.env";
            env = true; # <- here
            changeMode = "signal"; # <- here
            changeSignal = "SIGHUP";
          }
        ];
      };
    };
  };
}
