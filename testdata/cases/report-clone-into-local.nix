{
  jobs.site.group.app.task.server = {
    driver = "docker";
    config.image = "example/site:1";
    artifacts = [ { source = "git::https://example.com/pages.git"; destination = "local"; } ]; # <- here
  };
}
