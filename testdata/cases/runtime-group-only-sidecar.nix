{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        lifecycle = { # <- here
          hook = "poststart";
          sidecar = true; # <- here
        };
      };
    };
  };
}
