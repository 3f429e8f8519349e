{ time, ... }:
let
  inherit (time) second;
in
{
  job.web = {
    group.app = {
      networks = [
        {
          port.http = { };
        }
      ];
      services = [
        {
          name = "web";
          port = "http";
          checks = [
            {
              type = "http";
              path = "/health";
              header.Accept = "text/plain"; # <- here
              interval = 10 * second;
              timeout = 2 * second;
            }
          ];
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
