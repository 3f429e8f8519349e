{
  description = "Teams declare services and health checks briefly; a house module expands them";

  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";

  outputs = { nix-nomad, ... }: {
    nomadConfigurations.default = nix-nomad.lib.nomadConfiguration { modules = [ ./. ]; };
  };
}
