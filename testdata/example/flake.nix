{
  description = "A web shop and its nightly backup, as Nomad jobs";

  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";

  outputs = { nix-nomad, ... }: {
    nomadConfigurations.default = nix-nomad.lib.nomadConfiguration {
      modules = [
        ./jobs/web.nix
        ./jobs/backup.nix
      ];
    };
  };
}
