{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";

  outputs = { nix-nomad, ... }: {
    nomadConfigurations.default = nix-nomad.lib.nomadConfiguration { modules = [ ./web.nix ]; };
  };
}
