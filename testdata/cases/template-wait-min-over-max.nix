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
        templates = [
          {
            data = "ready";
            destination = "local/state";
            wait.min = 20 * second; # <- here
            wait.max = 5 * second; # <- here
          }
        ];
      };
    };
  };
}
