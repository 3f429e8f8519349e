{ time, ... }: # <- here
{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        killTimeout = 20 * time.second; # <- here
      };
    };
  };
}
