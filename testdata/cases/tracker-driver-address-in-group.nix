{ nix-nomad, ... }:
let
  inherit (nix-nomad.time) second minute;
in
{
  jobs.web = {
    group.app = {
      networks = [ { mode = "bridge"; } ];
      services = [
        {
          name = "shop";
          port = "3000";
          checks = [ { type = "tcp"; addressMode = "driver"; interval = minute; timeout = second; } ]; # <- here
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
      };
    };
  };
}
