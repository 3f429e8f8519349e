{ nix-nomad, ... }:
let
  inherit (nix-nomad.time) second;
in
{
  jobs.web = {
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
              type = "tcp";
              interval = 2 * second; # <- here
              timeout = 10 * second; # <- here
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
