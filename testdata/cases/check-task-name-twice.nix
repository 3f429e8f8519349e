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
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        services = [
          {
            name = "web";
            port = "http";
            checks = [
              {
                name = "alive"; # <- here
                type = "tcp";
                interval = 10 * second;
                timeout = 2 * second;
              }
              {
                name = "alive"; # <- here
                type = "grpc";
                interval = 10 * second;
                timeout = 2 * second;
              }
            ];
          }
        ];
      };
    };
  };
}
