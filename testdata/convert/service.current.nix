# The shop's front end.

{ nix-nomad, ... }:

let
  inherit (nix-nomad.time)
    hour
    minute
    second
    millisecond
    ;
in
{
  # Owned by the web team.
  jobs.shop = {
    datacenters = [
      "dc1"
      "dc2"
    ]; # both sites
    priority = 60;

    meta = {
      "owner.team" = "web";
      revision = "7";
    };

    constraints = [
      {
        attribute = "\${attr.kernel.name}";
        operator = "=";
        value = "linux";
      }

      # One on each host.
      {
        operator = "distinct_hosts";
        value = "true";
      }

      {
        operator = "distinct_property";
        attribute = "\${meta.rack}";
        value = "2";
      }
    ];

    affinities = [
      {
        attribute = "\${node.class}";
        operator = "regexp";
        value = "^fast-";
        weight = -50;
      }
    ];

    spreads = [
      {
        attribute = "\${node.datacenter}";
        target.dc1.percent = 70;
      }
    ];

    update = {
      maxParallel = 0;
      minHealthyTime = 90 * second;
      healthyDeadline = 15 * minute;
      progressDeadline = 1 * hour;
    };

    vault.role = "shop";

    group.web = {
      count = 2;

      networks = [
        {
          mode = "bridge";
          # Nix sorts by name; numbers keep the order that the job has now.
          port."1-rpc".label = "rpc";
          port.http = {
            static = 80;
            to = 8080;
          };
          port.metrics = { };
        }
      ];

      services = [
        {
          name = "shop";
          port = "8080";
          tags = [
            "public" # routed
            # not yet:
            # "beta"
            "v\${NOMAD_META_revision}"
          ];

          checks = [
            {
              type = "http";
              port = "http";
              path = "/health#top";
              interval = 10 * second;
              timeout = 1500 * millisecond;
            }
          ];

          connect.sidecarService = { };
        }
      ];

      task.server = {
        driver = "docker";

        config = {
          image = "shop:1.2";
          args = [
            "--port"
            "\${NOMAD_PORT_http}"
            "\${HOME}"
            "100%{"
          ];
          labels = [ { "com.example.tier" = "web"; } ];

          logging = [
            {
              type = "journald";
              config = [ { tag = "shop"; } ];
            }
          ];

          mount = [
            { target = "/a"; }
            { target = "/b"; }
          ];
        };

        env = {
          PORT = "8080";
          DEBUG = "false";
          RATIO = "0.5";
        };

        identities = [
          { env = true; }

          {
            name = "billing";
            aud = [ "billing" ];
            ttl = 1 * hour;
          }
        ];

        templates = [
          {
            destination = "local/run.sh";
            changeMode = "script";
            data = ''
              #!/bin/sh
              echo ''' ${"'"}''${USER}' "{{ env "NOMAD_ALLOC_ID" }}"

                exec shop --name ''${NOMAD_JOB_NAME} \
              	--quiet
            '';

            changeScript = {
              command = "/bin/reload";
              failOnError = false;
            };
          }
        ];

        resources.memory = 256;

        scaling.cpu = {
          max = 900;
          policy.check = [
            { busy = [ { strategy = [ { app-sizing-percentile = [ { percentile = 95; } ]; } ]; } ]; }
          ];
        };
        # No kill_timeout yet.
      };
    };
  };
}
