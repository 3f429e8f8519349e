# Stand-ins for the flake inputs that wiring depends on. `partial name set` is `set` with unknown further attributes.
{ builders, isKnown, lib, partial, ... }:
let
  systems = [ "aarch64-darwin" "aarch64-linux" "x86_64-darwin" "x86_64-linux" ];

  pkgs = partial "`pkgs`" (builders // { inherit lib; });

  eachSystem = systems: outputs:
    builtins.zipAttrsWith (_: builtins.listToAttrs)
      (map (name: builtins.mapAttrs (_: value: { inherit name value; }) (outputs name)) systems);
in
{
  inherit pkgs systems;

  nixpkgs = {
    inherit lib;
    legacyPackages = lib.genAttrs systems (_: pkgs);
    __imported = _: pkgs;
  };

  flake-utils.lib = partial "a function of flake-utils" {
    inherit eachSystem;
    defaultSystems = systems;
    eachDefaultSystem = eachSystem systems;
    flattenTree = tree: tree;
  };

  # Only the outputs under `flake` and `perSystem`, in the module itself or in a local one that it imports.
  flake-parts.lib = partial "a function of flake-parts" {
    mkFlake = { inputs, ... }: root:
      let
        system = "x86_64-linux";
        unknown = partial "an argument of a flake-parts module";
        call = known: module:
          if builtins.isPath module then call known (import module)
          else if builtins.isFunction module then module (unknown known)
          else module;
        callPerSystem = call { inherit lib pkgs system; };
        load = call { inherit inputs lib; inherit (inputs) self; withSystem = _: callPerSystem; };
        outputs = module:
          let
            config = module.config or module;
            perSystem = builtins.mapAttrs (_: value: { ${system} = value; }) (callPerSystem (config.perSystem or { }));
            imported = map (inner: outputs (load inner)) (builtins.filter isKnown (module.imports or [ ]));
          in
          builtins.foldl' lib.recursiveUpdate { } (builtins.filter isKnown ([ (config.flake or { }) perSystem ] ++ imported));
      in
      partial "an output of a flake-parts module" (outputs (load root));
  };
}
