let
  HOME = "/srv";
in
{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        env = rec {
          HOME = HOME + "/app"; # <- here
        };
      };
    };
  };
}
