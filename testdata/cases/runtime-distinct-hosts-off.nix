{
  jobs.web = {
    group.app = {
      constraints = [
        {
          operator = "distinct_hosts";
          value = "off"; # <- here
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
