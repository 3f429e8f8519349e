{
  jobs.web = {
    group.app = {
      networks = [ { port.db = { }; } ];
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
        config.dns_servers = [ "\${NOMAD_IP_dns}" ]; # <- here
      };
    };
  };
}
