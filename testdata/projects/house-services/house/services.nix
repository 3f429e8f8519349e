# Gives every group an `expose` option, which becomes its ports, services and checks.
{ lib, nix-nomad, ... }:
let
  inherit (lib) mkEnableOption mkOption types;
  inherit (nix-nomad.time) second;

  check = { name, config, ... }: {
    options = {
      intervalSeconds = mkOption {
        type = types.ints.positive;
        default = 10;
        description = "Seconds between two probes.";
      };
      timeoutSeconds = mkOption {
        type = types.ints.positive;
        default = lib.max 1 (config.intervalSeconds / 5);
        description = "Seconds to wait for an answer.";
      };
      http.path = mkOption {
        type = types.nullOr (types.strMatching "/.*");
        default = null;
        description = "The path to request. Without one, the check only opens a connection.";
      };
      label = mkOption { type = types.str; default = name; apply = lib.toLower; };
    };
  };

  service = {
    options = {
      port = mkOption { type = types.port; description = "The port that the task listens on."; };
      tier = mkOption { type = types.enum [ "public" "internal" ]; default = "internal"; };
      metrics.enable = mkEnableOption "scraping by Prometheus";
      checks = mkOption { type = types.attrsOf <| types.submodule check; default = { }; };
      labels = mkOption {
        type = types.submodule { freeformType = types.attrsOf types.str; };
        default = { };
      };
    };
  };

  toCheck = check: {
    name = check.label;
    type = if check.http.path == null then "tcp" else "http";
    inherit (check.http) path;
    interval = check.intervalSeconds * second;
    timeout = check.timeoutSeconds * second;
  };

  toService = name: service: {
    inherit name;
    port = name;
    provider = "nomad";
    tags = [ service.tier ] ++ lib.optional service.metrics.enable "metrics";
    meta = service.labels;
    checks = service.checks |> lib.attrValues |> map toCheck;
  };
in
{
  _module.types.TaskGroup = types.submodule ({ config, ... }: {
    options.expose = mkOption {
      type = types.attrsOf <| types.submodule service;
      default = { };
      description = "The group's services, by name.";
    };

    config = lib.mkIf (config.expose != { }) {
      networks = [ { port = config.expose |> lib.mapAttrs (_: service: { to = service.port; }); } ];
      services = config.expose |> lib.mapAttrsToList toService;
    };
  });
}
