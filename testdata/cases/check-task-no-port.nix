{ nix-nomad, ... }:
let
  inherit (nix-nomad.time) second;
in
{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        services = [
          {
            name = "web";
            checks = [
              { # <- here
                type = "http"; # <- here
                path = "/health";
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
