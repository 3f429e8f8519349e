{
  description = "Language server and linter for Nomad jobs written in Nix with nix-nomad";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    let
      systems = [
        "aarch64-darwin"
        "aarch64-linux"
        "x86_64-linux"
      ];
      forEachSystem = make: nixpkgs.lib.genAttrs systems (system: make nixpkgs.legacyPackages.${system});
    in
    {
      packages = forEachSystem (pkgs: rec {
        nix-nomad-ls = pkgs.callPackage ./package.nix { };
        default = nix-nomad-ls;
      });

      overlays.default = final: _: { nix-nomad-ls = final.callPackage ./package.nix { }; };

      # A derivation for a flake's `checks`, which fails if `nix-nomad-ls check` does in `src`, usually `self`.
      lib.mkCheck =
        {
          pkgs,
          src,
          inputs ? src.inputs or { },
          args ? [ ],
        }:
        let
          inherit (pkgs) lib;
          node = input: {
            key = builtins.unsafeDiscardStringContext "${input}";
            inherit input;
          };
          nodes = inputs: map node (builtins.attrValues inputs);
          # The check finds each in the store by its hash in flake.lock, once the sandbox has it.
          locked = builtins.genericClosure {
            startSet = nodes inputs;
            operator = { input, ... }: nodes (input.inputs or { });
          };
          # These may be relative paths, or be overridden on Nix's command line.
          overrides = lib.mapAttrsToList (name: input: [
            "--override-input"
            name
            "${input}"
          ]) (lib.filterAttrs (name: input: name != "self" && !input ? rev) inputs);
        in
        pkgs.runCommand "nix-nomad-ls-check"
          {
            nativeBuildInputs = [ (pkgs.callPackage ./package.nix { }) ];
            flakeInputs = map ({ input, ... }: "${input}") locked;
          }
          ''
            cd ${src}
            nix-nomad-ls check ${lib.escapeShellArgs (lib.concatLists overrides ++ args)}
            touch $out
          '';

      checks = forEachSystem (pkgs: {
        policy-example = self.lib.mkCheck {
          inherit pkgs;
          src = ./testdata/policy;
          args = [ "--deny-warnings" ];
        };
      });
    };
}
