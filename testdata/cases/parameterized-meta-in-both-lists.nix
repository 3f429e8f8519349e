{
  jobs.web = {
    type = "batch";
    parameterized = {
      metaRequired = [ "tenant" ]; # <- here
      metaOptional = [ "tenant" ]; # <- here
    };
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
