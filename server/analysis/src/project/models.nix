# Stand-ins for the flake inputs that wiring depends on. `partial name set` is `set` with unknown further attributes.
{ builders, flakeParts, knownAttrs, knownItems, lib, partial, ... }:
let
  systems = [ "aarch64-darwin" "aarch64-linux" "x86_64-darwin" "x86_64-linux" ];

  # An overlay that is out of sight is taken to add packages, and to leave `lib` and the builders alone.
  withOverlays = overlays:
    let
      base = partial "`pkgs`" (builders // {
        inherit lib;
        appendOverlays = more: withOverlays (overlays ++ knownItems more);
        extend = overlay: withOverlays (overlays ++ [ overlay ]);
        pkgs = final;
      });
      final = builtins.foldl' (prev: overlay: prev // knownAttrs (overlay final prev)) base overlays;
    in
    final;
  pkgs = withOverlays [ ];

  eachSystem = systems: outputs:
    builtins.zipAttrsWith (_: builtins.listToAttrs)
      (map (name: builtins.mapAttrs (_: value: { inherit name value; }) (outputs name)) systems);
in
{
  inherit pkgs systems;

  nixpkgs = {
    lib = lib // { inherit (partial "a NixOS system" { }) nixosSystem; };
    legacyPackages = lib.genAttrs systems (_: pkgs);
    __imported = arguments: withOverlays (knownItems (arguments.overlays or [ ]));
  };

  flake-utils.lib = partial "a function of flake-utils" {
    inherit eachSystem;
    defaultSystems = systems;
    eachDefaultSystem = eachSystem systems;
    flattenTree = tree: tree;
  };

  flake-parts.lib = partial "a function of flake-parts" { mkFlake = flakeParts { inherit pkgs systems; }; };
}
