{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        config.mount = [
          {
            type = "tmpfs";
            source = "scratch"; # <- here
            target = "/tmp";
          }
        ];
      };
    };
  };
}
