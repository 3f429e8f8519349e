# Reads a fork of nix-nomad: what its entry point gives to `evalModules`, and which of that is not modelled natively.
{ knownAttrs, lib, partial, ... }:
let
  inherit (builtins) attrNames baseNameOf concatMap filter head intersectAttrs isPath mapAttrs removeAttrs;

  unseen = (partial "an argument of a module of nix-nomad" { }).value;
  valueOf = module: if isPath module then import module else module;
  isGenerated = module: isPath module && baseNameOf module == "generated.nix";

  # What `module` gives for `arguments`, with any others unknown.
  call = arguments: module:
    let value = valueOf module;
    in if lib.isFunction value then value (mapAttrs (_: _: unseen) (lib.functionArgs value) // arguments) else value;

  # `module`, with `change` given a function from arguments to its value, and the real arguments.
  changed = change: module:
    let
      value = valueOf module;
      key = lib.optionalAttrs (isPath module) { key = toString module; };
    in
    {
      __functionArgs = if lib.isFunction value then lib.functionArgs value else { };
      __functor = _: arguments: key // change (given: if lib.isFunction value then value given else value) arguments;
    };

  definitionsOf = value: value.config or value;
  withInternal = name: change: value:
    let set = definitions: definitions // { _module = definitions._module // { ${name} = change definitions._module.${name}; }; };
    in
    if !(definitionsOf value ? _module.${name}) then value
    else if value ? config then value // { config = set value.config; }
    else set value;

  # Types that evaluate to their own spelling. Any other type fails, and so counts as the fork's own.
  spelt = lib // {
    types = lib.genAttrs [ "anything" "bool" "int" "str" ] lib.id
      // lib.genAttrs [ "attrsOf" "listOf" "nullOr" ] (outer: inner: "${outer} ${inner}")
      // {
        ints.unsigned = "unsigned";
        submodule = module: rec {
          block = call { lib = spelt; name = "<name>"; } module;
          __toString = _: if attrNames block.options or { } == [ "cpu" "mem" ] then "TaskScaling" else "submodule";
        };
      };
  };
  speltTypes = module:
    let
      config._module.types = mapAttrs (name: _: name) types;
      types = (definitionsOf (call { inherit config; lib = spelt; } module))._module.types;
    in
    types;

  # `pkgs` and `time` are passed natively, and the fork may only add units.
  withNativeArguments = time: withInternal "args" (given:
    removeAttrs given [ "pkgs" ] // lib.optionalAttrs (given ? time) { time = lib.mkDefault (given.time // time); });

  # The declaration with the default is native. Others add to it.
  withoutRoot = root: value:
    let own = lib.optionalAttrs (value.options.${root} ? apply) { ${root} = lib.mkOption { inherit (value.options.${root}) apply; }; };
    in if value ? options.${root}.default then value // { options = removeAttrs value.options [ root ] // own; } else value;

  # The generated module, without the options that are `native`.
  ownTypes = { blocks, native, ... }: changed (valueFor: arguments:
    let
      inherit (arguments) config;
      # An open set under `with` would hide `mkOption`.
      closed = config // { _module = config._module // { types = knownAttrs config._module.types; }; };
      ownOptions = { own, loose }: changed (blockFor: given:
        let block = blockFor given;
        in block // {
          options = intersectAttrs (lib.genAttrs own lib.id) block.options
            // lib.genAttrs loose (_: lib.mkOption { type = lib.types.anything; default = null; });
        });
    in
    withInternal "types"
      (types: removeAttrs types native
        // mapAttrs (name: kept: lib.types.submodule (ownOptions kept (head types.${name}.getSubModules))) blocks)
      (valueFor (arguments // { config = closed; })));
in
{
  # Calls an entry point, with `evalModules` in place of that of nixpkgs.
  enter = { outputs, inputs, name, arguments, evalModules, nixpkgs, pkgs }:
    let
      watched = set: set // { lib = set.lib // { inherit evalModules; }; };
      watchedNixpkgs = watched nixpkgs // {
        legacyPackages = mapAttrs (_: watched) nixpkgs.legacyPackages;
        __imported = given: watched (nixpkgs.__imported given);
      };
      self = outputs (inputs // { inherit self; }
        // intersectAttrs inputs { nixpkgs = watchedNixpkgs; nixpkgs-lib = watchedNixpkgs; });
    in
    if name == "nomadConfiguration" then (self.lib.${name} arguments).x86_64-linux
    else self.lib.${name} (arguments // { pkgs = watched pkgs; });

  # What `modules` declare, with all that they import.
  survey = { modules, specialArgs }:
    let
      arguments = specialArgs // { lib = spelt; config._module.types.Job = "Job"; };
      reach = module: let value = call arguments module; in [{ inherit module value; }] ++ concatMap reach (value.imports or [ ]);
      reached = concatMap reach modules;
      generated = head (filter isGenerated (map (it: it.module) reached));
      hasJobsUnder = root: builtins.any (it: it.value.options.${root}.type or null == "attrsOf Job") reached;
      inherit ((lib.evalModules { inherit modules specialArgs; })._module) transformers;
      fails = value: !(builtins.tryEval (builtins.deepSeq value true)).success;
      ports = transformers.NetworkResource.toJSON { port.a = { label = "a"; static = 1; }; };
    in
    {
      root = head (filter hasJobsUnder [ "jobs" "job" ]);
      blocks = mapAttrs (_: type: type.block) (speltTypes generated);
      reads = block: option: fails (transformers.${block}.toJSON { ${option} = throw "read"; });
      staticPortsWork = ports.ReservedPorts or [ ] != [ ];
      checksReservedPorts = fails (transformers.NetworkResource.toJSON { reservedPorts.a.label = "a"; });
    };

  # A module of the fork, as it is loaded beside the native options.
  beside = settings:
    let
      load = module:
        if isGenerated module then ownTypes settings module
        else changed (valueFor: arguments: finish (valueFor arguments)) module;
      finish = value:
        let rest = withNativeArguments settings.time (withoutRoot settings.root value);
        in if value ? imports then rest // { imports = map load value.imports; } else rest;
    in
    load;
}
