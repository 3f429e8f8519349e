{
  jobs.web.group.app.task.server = {
    driver = "docker";
    config.image = "nginx:1.27";
    config.ipv4_address = "172.17.0.9"; # <- here
  };
}
