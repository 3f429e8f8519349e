{ time, ... }:
let
  inherit (time) hour;
in
{
  job.web = {
    type = "batch";
    group.app = {
      maxRunDuration = 2 * hour; # <- here
      task.server = {
        driver = "docker";
        config.image = "nginx:1.27";
      };
    };
  };
}
