{ nix-nomad, ... }:
let
  inherit (nix-nomad.time) second minute;
in
{
  jobs.web = {
    group.app = {
      services = [
        {
          name = "shop";
          port = "3000";
          checks = [ { type = "tcp"; interval = 10 * minute; timeout = second; } ]; # <- here
        }
      ];
      task.server = {
        driver = "docker";
        config.image = "example/app:1";
      };
    };
  };
}
