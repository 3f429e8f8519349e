{
  jobs.web = {
    group.app = {
      update.canary = 1; # <- here
      networks = [ { mode = "bridge"; port.http.static = 80; } ];
      constraints = [ { attribute = "\${node.unique.name}"; operator = "="; value = "edge"; } ];
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
      };
    };
  };
}
