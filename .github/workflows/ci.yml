name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # It installs the oldest Rust and the editors.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
        env:
          CHROMIUM: /usr/bin/google-chrome
          NOMAD_REPOSITORY: https://github.com/hashicorp/nomad
          PODMAN_DRIVER_REPOSITORY: https://github.com/hashicorp/nomad-driver-podman

  nix:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: cachix/install-nix-action@v31
      - run: nix flake check --no-write-lock-file --print-build-logs
