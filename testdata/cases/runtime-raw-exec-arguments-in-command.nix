{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "raw_exec";
        config.command = "/usr/bin/redis-server --port 6380"; # <- here
      };
    };
  };
}
