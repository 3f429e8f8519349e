{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";
  inputs.platform.url = "git+https://git.example.com/platform?dir=nomad";
  outputs = { nix-nomad, platform, ... }: {
    nomadConfigurations.default = nix-nomad.lib.nomadConfiguration {
      modules = [ platform.nomadModules.default ./web.nix ];
      extraSpecialArgs = { inherit platform; };
    };
  };
}
