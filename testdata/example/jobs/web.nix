{ nix-nomad, ... }:
let
  inherit (nix-nomad.time) second hour;
  site = import ../site.nix;
in
{
  jobs.web = {
    inherit (site) datacenters;
    type = "service";

    update = {
      maxParallel = 1;
      minHealthyTime = 30 * second;
      autoRevert = true;
    };

    group.frontend = {
      count = 3;
      maxClientDisconnect = hour;

      networks = [ { port.http.to = 8080; } ];

      services = [
        {
          name = "web";
          provider = "nomad";
          port = "http";
          checks = [
            {
              type = "http";
              path = "/health";
              interval = 10 * second;
              timeout = 2 * second;
            }
          ];
        }
      ];

      task.server = {
        driver = "docker";
        config = {
          image = site.image "web" "2.4.1";
          ports = [ "http" ];
        };
        env.LISTEN = "0.0.0.0:\${NOMAD_PORT_http}";
        resources = {
          cpu = 500;
          memory = 256;
        };
      };
    };
  };
}
