# The tests hover on line 5, fix line 7 and complete on line 8.
{
  jobs.web.group.app = {
    task.server = {
      driver = "docker";
      config.image = "nginx:1.27";
      kill_timeout = 5000000000;

    };
  };
}
