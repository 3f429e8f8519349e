{
  jobs.web.group.app.task.server = {
    driver = "docker";
    config.image = "nginx:1.27";
    artifacts = [ { source = "https://example.com/acme/site.git"; } ]; # <- here
  };
}
