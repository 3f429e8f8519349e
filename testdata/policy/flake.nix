{
  description = "Jobs for a shared cluster, with the platform team's policies";

  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";

  outputs = { nix-nomad, ... }: {
    nomadConfigurations.default = nix-nomad.lib.nomadConfiguration {
      modules = [ ./jobs/checkout.nix ./jobs/training.nix ];
    };
  };
}
