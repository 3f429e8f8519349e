{
  jobs.web = {
    group.app = {
      networks = [ { mode = "host"; port.cache.to = 6380; } ]; # <- here
      task.server = {
        driver = "podman";
        config.image = "example/app:1";
      };
    };
  };
}
