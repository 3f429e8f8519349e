# A change to a helper, a template or a policy can break a job in another file, so both hooks check the whole
# repository.
- id: nix-nomad-ls
  name: nix-nomad-ls
  description: Check nix-nomad jobs. The first run builds the program with cargo.
  entry: scripts/pre-commit-hook
  language: script
  pass_filenames: false
  always_run: true

- id: nix-nomad-ls-system
  name: nix-nomad-ls
  description: Check nix-nomad jobs with the nix-nomad-ls on PATH.
  entry: nix-nomad-ls check
  language: system
  pass_filenames: false
  always_run: true
