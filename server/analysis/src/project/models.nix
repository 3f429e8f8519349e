# Stand-ins for the flake inputs that wiring depends on. `partial name set` is `set` with unknown further attributes.
{ lib, partial }:
let
  systems = [ "aarch64-darwin" "aarch64-linux" "x86_64-darwin" "x86_64-linux" ];

  pkgs = partial "`pkgs`" { inherit lib; };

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

  # Only the outputs that are written out under `flake`, in the module itself or in one that it imports.
  flake-parts.lib = partial "a function of flake-parts" {
    mkFlake = { inputs, ... }: root:
      let
        arguments = partial "an argument of a flake-parts module" { inherit inputs lib; inherit (inputs) self; };
        load = module:
          if builtins.isPath module then load (import module)
          else if builtins.isFunction module then module arguments
          else module;
        isLocal = module: builtins.isPath module || builtins.isFunction module;
        outputs = module:
          builtins.foldl' lib.recursiveUpdate (module.flake or module.config.flake or { })
            (map (inner: outputs (load inner)) (builtins.filter isLocal (module.imports or [ ])));
      in
      partial "an output of a flake-parts module" (outputs (load root));
  };
}
