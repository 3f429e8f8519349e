{
  jobs.web.group.app.task.server = {
    driver = "docker";
    config.image = "nginx:1.27";
    config.volumes = [ "/srv/site:/local" ]; # <- here
  };
}
