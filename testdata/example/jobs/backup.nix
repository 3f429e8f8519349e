{ nix-nomad, ... }:
let
  inherit (nix-nomad.time) second;
  site = import ../site.nix;
in
{
  jobs."backup;nightly" = {
    inherit (site) datacenters;
    type = "batch";

    periodic = {
      crons = [ "30 2 * * *" ];
      prohibitOverlap = true;
    };

    group.database.task.dump = {
      driver = "docker";
      config = {
        image = site.image "backup" "1.7.0";
        args = [ "--database" "shop" "--keep-days" "14" ];
      };
      killTimeout = 20 * second;
      resources = {
        cpu = 200;
        memory = 128;
      };
    };
  };
}
