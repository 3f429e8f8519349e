{
  jobs.web = {
    group.app = {
      networks = [ { mode = "bridge"; hostname = "shop"; } ]; # <- here
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
      };
      task.prepare = {
        driver = "raw_exec";
        config.command = "/bin/prepare";
        lifecycle.hook = "prestart";
      };
    };
  };
}
