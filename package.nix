{
  lib,
  stdenv,
  rustPlatform,
  installShellFiles,
}:

rustPlatform.buildRustPackage {
  pname = "nix-nomad-ls";
  inherit ((lib.importTOML ./Cargo.toml).workspace.package) version;

  src = lib.cleanSource ./.;
  cargoLock.lockFile = ./Cargo.lock;
  cargoBuildFlags = [ "--package=nix-nomad-ls" ];

  # The tests run in CI. Here they would double the time to install.
  doCheck = false;

  nativeBuildInputs = [ installShellFiles ];
  postInstall = lib.optionalString (stdenv.buildPlatform.canExecute stdenv.hostPlatform) ''
    installShellCompletion --cmd nix-nomad-ls \
      --bash <($out/bin/nix-nomad-ls completions bash) \
      --fish <($out/bin/nix-nomad-ls completions fish) \
      --zsh <($out/bin/nix-nomad-ls completions zsh)
  '';

  meta = {
    inherit ((lib.importTOML ./server/cli/Cargo.toml).package) description;
    license = lib.licenses.mit;
    mainProgram = "nix-nomad-ls";
  };
}
