{
  jobs.web = {
    group.app = {
      services = [ { name = "shop"; weights.passing = 100000; } ]; # <- here
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
      };
    };
  };
}
