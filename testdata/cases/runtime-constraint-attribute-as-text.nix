{
  jobs.web = {
    group.app = {
      constraints = [
        {
          attribute = "node.class"; # <- here
          operator = "=";
          value = "edge";
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
