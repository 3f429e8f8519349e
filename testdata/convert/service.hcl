# The shop's front end.

// Owned by the web team.
job "shop" {
  datacenters = ["dc1", "dc2"] # both sites
  priority    = "60"

  meta = {
    "owner.team" = "web"
    revision     = 7
  }

  constraint {
    attribute = "${attr.kernel.name}"
    value     = "linux"
  }

  # One on each host.
  constraint {
    distinct_hosts = true
  }

  constraint {
    distinct_property = "${meta.rack}"
    value             = 2
  }

  affinity {
    attribute = node.class
    regexp    = "^fast-"
    weight    = -50
  }

  spread {
    attribute = "${node.datacenter}"
    target "dc1" {
      percent = 70
    }
  }

  update {
    max_parallel     = 0
    min_healthy_time = "1m30s"
    healthy_deadline = "15m"
    progress_deadline = "1h"
  }

  vault {
    role = "shop"
  }

  group "web" {
    count = "2"

    network {
      mode = "bridge"
      port "rpc" {}
      port "http" {
        static = 80
        to     = 8080
      }
      port "metrics" { static = 0 }
    }

    service {
      name = "shop"
      port = 8080
      tags = [
        "public", # routed
        /* not yet:
           "beta" */
        "v${NOMAD_META_revision}",
      ]

      check {
        type     = "http"
        port     = "http"
        path     = "/health#top"
        interval = "10s"
        timeout  = "1500ms"
      }

      connect {
        sidecar_service {}
      }
    }

    task "server" {
      driver = "docker"

      config {
        image  = "shop:1.2"
        args   = ["--port", "${NOMAD_PORT_http}", "$${HOME}", "100%%{"]
        labels = { "com.example.tier" = "web" }

        logging {
          type = "journald"
          config {
            tag = "shop"
          }
        }

        mount {
          target = "/a"
        }
        mount {
          target = "/b"
        }
      }

      env {
        PORT  = 8080
        DEBUG = false
        RATIO = 0.50
      }

      identity {
        env = true
      }

      identity {
        name = "billing"
        aud  = ["billing"]
        ttl  = "1h"
      }

      template {
        destination = "local/run.sh"
        change_mode = "script"
        data        = <<-EOF
          #!/bin/sh
          echo '' '$${USER}' "{{ env "NOMAD_ALLOC_ID" }}"

            exec shop --name ${NOMAD_JOB_NAME} \
          	--quiet
        EOF

        change_script {
          command = "/bin/reload"
        }
      }

      resources {
        memory = 256
      }

      scaling "cpu" {
        max = 900
        policy {
          check "busy" {
            strategy "app-sizing-percentile" {
              percentile = 95
            }
          }
        }
      }
      # No kill_timeout yet.
    }
  }
}
