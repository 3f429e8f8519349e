{
  jobs.web.group.app.task.server = {
    driver = "docker";
    config.image = "nginx:1.27";
    secret.db = { provider = "nomda"; path = "nomad/jobs/web"; }; # <- here
  };
}
