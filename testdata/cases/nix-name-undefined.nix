let
  instance = 2;
in
{
  jobs.web = {
    group.app = {
      count = instances; # <- here
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
