variable "image" {
  description = "The image to run."
  type        = string
  default     = "worker:3"
}

# Seconds would be too short.
variable "grace" {
  default = "2m"
}

variable "replicas" {
  type    = number
  default = 3

  validation {
    condition     = var.replicas > 0
    error_message = "At least one replica is needed."
  }
}

variable "ports" {
  type    = map(number)
  default = { api = 8080, debug = 6060 }
}

variable "queues" {
  type    = set(string)
  default = ["mail", "images", "mail"]
}

variable "limits" {
  type    = object({ cpu = number, tier = string })
  default = { cpu = "250", tier = 1 }
}

locals {
  # These names are taken in Nix.
  image  = "registry.example/${var.image}"
  lib    = "/usr/lib"
  is_big = var.replicas >= 3 && !(var.replicas % 2 == 0)
  hosts  = [{ name = "a", up = true }, { name = "b", up = false }]
  mixed  = jsondecode("{\"n\": 2, \"list\": [1, \"x\"]}")
}

job "workers" {
  dynamic "group" {
    for_each = var.queues
    labels   = ["queue-${group.value}"]

    content {
      count = local.is_big ? var.replicas * 2 : "1"

      network {
        dynamic "port" {
          for_each = var.ports
          iterator = p
          labels   = [p.key]
          content {
            to = p.value
          }
        }
      }

      dynamic "restart" {
        for_each = group.key == "mail" ? [5] : []
        content {
          attempts = restart.value
        }
      }

      task "run" {
        driver       = "docker"
        kill_timeout = var.grace

        config {
          image = local.image
          ports = keys(var.ports)
          args  = concat(["--queue", upper(group.value)], [for i, h in local.hosts : "${i}=${h.name}" if h.up])
        }

        env = merge({ for name, port in var.ports : "PORT_${upper(name)}" => port }, {
          LIB   = local.lib
          BIG   = local.is_big
          HALF  = var.replicas / 2
          HOSTS = join(",", local.hosts[*].name)
          TIER  = format("%s-%d%%", var.limits.tier, local.mixed.n)
          FIRST = local.mixed.list[0]
          GONE  = try(local.mixed.gone, lookup(var.ports, "admin", 0))
          PRICE = "${"$"}${var.replicas}"
        })

        resources {
          cpu = max(var.limits.cpu, 100)
        }

        template {
          destination = "local/first"
          data        = "plain"
        }

        dynamic "template" {
          for_each = ["a"]
          content {
            destination = "local/${template.value}-${template.key}"
            data        = <<EOF
%{ for host in local.hosts ~}
server ${host.name}%{ if !host.up } down%{ else } up%{ endif }
%{ endfor ~}
EOF
          }
        }
      }
    }
  }
}
