{ lib, ... }:

let
  asString =
    value:
    if value == null || builtins.isString value then
      value
    else if builtins.isFloat value && value == builtins.floor value then
      toString (builtins.floor value)
    else
      builtins.toJSON value;

  asWhole = number: if number == builtins.floor number then builtins.floor number else number;

  asInt =
    value:
    if builtins.isString value then
      lib.toIntBase10 value
    else if !builtins.isFloat value then
      value
    else if value == builtins.floor value then
      builtins.floor value
    else
      throw "${builtins.toJSON value} is not a whole number";

  asDuration =
    value:
    let
      units = {
        ns = 1;
        us = 1000;
        "µs" = 1000;
        ms = 1000000;
        s = 1000000000;
        m = 60 * units.s;
        h = 60 * units.m;
      };
      term = "([0-9]*)\\.?([0-9]*)(ns|us|µs|ms|s|m|h)";
      size =
        whole: fraction: unit:
        lib.toIntBase10 "0${whole}" * units.${unit}
        + builtins.floor (builtins.fromJSON "0.${fraction}0" * units.${unit});
      sizes = map (lib.foldl' lib.id size) (lib.filter lib.isList (builtins.split term value));
    in
    if !builtins.isString value then
      value
    else if builtins.match "[-+]?(0|(\\.?[0-9][0-9.]*(ns|us|µs|ms|s|m|h))+)" value == null then
      throw "${value} is not a duration"
    else
      lib.foldl' (if lib.hasPrefix "-" value then builtins.sub else builtins.add) 0 sizes;

  onlyAscii =
    text:
    if lib.all (part: !lib.isList part) (builtins.split "[^\t\n\r -~]+" text) then
      text
    else
      throw "this function is translated only for ASCII text";

  entryAt =
    items: key: if lib.isList items then lib.elemAt items (asInt key) else items.${toString key};

  # The image to run.
  image = "worker:3";

  # Seconds would be too short.
  grace = "2m";

  replicas = 3;

  ports = {
    api = 8080;
    debug = 6060;
  };

  queues = lib.unique (
    builtins.sort builtins.lessThan [
      "mail"
      "images"
      "mail"
    ]
  );

  limits = {
    cpu = 250;
    tier = "1";
  };

  # These names are taken in Nix.
  image' = "registry.example/${image}";
  lib' = "/usr/lib";
  is_big = replicas >= 3 && !(lib.mod replicas 2 == 0);
  hosts = [
    {
      name = "a";
      up = true;
    }
    {
      name = "b";
      up = false;
    }
  ];
  mixed = builtins.fromJSON "{\"n\": 2, \"list\": [1, \"x\"]}";
in
assert lib.assertMsg (replicas > 0) "At least one replica is needed.";
{
  job.workers = {
    group = lib.listToAttrs (
      map (
        group:
        lib.nameValuePair "queue-${group}" {
          count = if is_big then replicas * 2 else 1;

          networks = [
            { port = lib.listToAttrs (lib.mapAttrsToList (pKey: p: lib.nameValuePair pKey { to = p; }) ports); }
          ];

          restart = lib.findFirst (_: true) null (
            map (restart: { attempts = restart; }) (if group == "mail" then [ 5 ] else [ ])
          );

          task.run = {
            driver = "docker";
            killTimeout = asDuration grace;

            config = {
              image = image';
              ports = lib.attrNames ports;
              args = [
                "--queue"
                (lib.toUpper (onlyAscii group))
              ]
              ++ lib.concatLists (lib.imap0 (i: h: lib.optional h.up "${toString i}=${h.name}") hosts);
            };

            env = lib.mapAttrs (_: asString) (
              lib.listToAttrs (
                lib.mapAttrsToList (name: port: lib.nameValuePair "PORT_${lib.toUpper (onlyAscii name)}" port) ports
              )
              // {
                LIB = lib';
                BIG = is_big;
                HALF = asWhole (1.0 * replicas / 2);
                HOSTS = lib.concatStringsSep "," (map (item: item.name) hosts);
                TIER = "${limits.tier}-${toString (asInt mixed.n)}%";
                FIRST = entryAt mixed.list 0;
                GONE = mixed.gone or (ports.admin or 0);
                PRICE = "\$${toString replicas}";
              }
            );

            resources.cpu = lib.max limits.cpu 100;

            templates = [
              {
                destination = "local/first";
                data = "plain";
              }
            ]
            ++ lib.imap0 (templateKey: template: {
              destination = "local/${template}-${toString templateKey}";
              data = lib.concatStrings (
                map (host: ''
                  server ${host.name}${if !host.up then " down" else " up"}
                '') hosts
              );
            }) [ "a" ];
          };
        }
      ) queues
    );
  };
}
