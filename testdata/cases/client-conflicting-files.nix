{
  jobs.web.group.app.task.server = {
    driver = "docker";
    config.image = "nginx:1.27";
    templates = [ { data = "events { }"; destination = "local/"; } ]; # <- here
  };
}
