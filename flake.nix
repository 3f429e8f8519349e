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

      # A derivation for a flake's `checks`, which fails if `nix-nomad-ls check` does in `src`.
      lib.mkCheck =
        {
          pkgs,
          src,
          args ? [ ],
        }:
        pkgs.runCommand "nix-nomad-ls-check"
          { nativeBuildInputs = [ (pkgs.callPackage ./package.nix { }) ]; }
          ''
            cd ${src}
            nix-nomad-ls check ${pkgs.lib.escapeShellArgs args}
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
