{
  jobs.web = {
    constraints = [
      {
        attribute = "\${attr.cpu.arch}";
        operator = "=";
        value = "amd64"; # <- here
      }
    ];
    group.app = {
      constraints = [
        {
          attribute = "\${attr.cpu.arch}";
          operator = "=";
          value = "arm64"; # <- here
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
