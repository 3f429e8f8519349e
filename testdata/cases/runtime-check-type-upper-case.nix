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
              type = "HTTP"; # <- here
              path = "/health";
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
