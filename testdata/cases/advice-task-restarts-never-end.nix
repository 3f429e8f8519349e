{ nix-nomad, ... }:
let
  inherit (nix-nomad.time) second minute;
in
{
  jobs.web = {
    group.app = {
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
        restart = {
          attempts = 20; # <- here
          delay = 30 * second;
          interval = 2 * minute;
        };
      };
    };
  };
}
