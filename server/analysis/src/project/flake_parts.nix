# A stand-in for `mkFlake` of flake-parts. It gives the outputs under `flake` and `perSystem`, and knows no options. A
# module that is out of sight, or that fails, is taken only to add to them.
{ knownAttrs, knownItems, lib, partial, ... }:
{ pkgs, systems }:
{ inputs, specialArgs ? { }, ... }: root:
let
  inherit (builtins) concatMap functionArgs isFunction isPath isString mapAttrs removeAttrs;

  output = partial "an output of a flake-parts module";
  unknownArguments = partial "an argument of a flake-parts module";

  # Each set that is merged into a module's definitions.
  definitions = value:
    let set = knownAttrs value; type = set._type or null; in
    if type == "merge" then concatMap definitions (knownItems set.contents)
    else if type == "if" then concatMap definitions (knownItems (lib.optional set.condition set.content))
    else [ set ];

  load = call: module:
    let
      value = if isPath module || isString module then import module else module;
      set = knownAttrs (if isFunction value then call value else value);
    in
    definitions (set.config or (removeAttrs set [ "imports" "options" "_file" "key" ]))
    ++ concatMap (load call) (knownItems (set.imports or [ ]));

  # `special` is known before any module is, and `_module.args` may replace `defaults`.
  evaluate = special: defaults: modules:
    let
      loaded = concatMap (load call) modules;
      merged = builtins.foldl' lib.recursiveUpdate { } loaded;
      plain = value: if (knownAttrs value)._type or null == "override" then value.content else value;
      written = unknownArguments (defaults // mapAttrs (_: plain) (merged._module.args or { }));
      call = function:
        function (unknownArguments (mapAttrs (name: _: written.${name}) (defaults // functionArgs function) // special));
    in
    { inherit call loaded; config = removeAttrs merged [ "_module" ]; };

  top = evaluate ({ inherit inputs lib withSystem; inherit (inputs) self; config = output top.config; } // specialArgs) { } [ root ];
  all = name: concatMap (set: lib.optional (set ? ${name}) set.${name}) top.loaded;

  forSystem = system: source: output (mapAttrs (_: value: value.${system}) (knownAttrs source));
  perSystem = lib.genAttrs systems (system:
    evaluate { inherit lib system; config = output perSystem.${system}.config; }
      {
        inherit pkgs;
        self' = forSystem system inputs.self;
        inputs' = mapAttrs (_: forSystem system) inputs;
      }
      (all "perSystem"));
  withSystem = system: perSystem.${system}.call;

  # Any of these sets may have more, from a module that is out of sight.
  open = value: if builtins.isAttrs value then output value else value;
  transposed = mapAttrs (name: _: lib.genAttrs systems (system: open perSystem.${system}.config.${name}))
    perSystem.x86_64-linux.config;
  flake = evaluate { inherit lib; config = outputs; } { } (all "flake");
  outputs = output (lib.recursiveUpdate flake.config transposed);
in
outputs
