{ nix-nomad, ... }:
let
  inherit (nix-nomad.time) hour;
in
{
  jobs.web = {
    group.app = {
      maxRunDuration = 2 * hour; # <- here
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
