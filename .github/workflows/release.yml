name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, vscode: linux-x64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, vscode: linux-arm64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, vscode: darwin-x64 }
          - { runner: macos-15, target: aarch64-apple-darwin, vscode: darwin-arm64 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      VSCODE: ${{ matrix.vscode }}
      PROGRAM: ${{ github.workspace }}/target/${{ matrix.target }}/release/nix-nomad-ls
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Build
        run: |
          rustup target add "$TARGET"
          cargo build --release --locked --package nix-nomad-ls --target "$TARGET"
      - name: Try the program
        run: |
          test "$("$PROGRAM" --version)" = "nix-nomad-ls ${GITHUB_REF_NAME#v}"
          "$PROGRAM" check testdata/example testdata/policy
      - name: Pack the program
        run: |
          mkdir dist
          tar -czf "dist/nix-nomad-ls-$TARGET.tar.gz" LICENSE README.md -C "$(dirname "$PROGRAM")" nix-nomad-ls
      - name: Pack the extension
        working-directory: editors/vscode
        run: |
          npm ci --ignore-scripts
          npm run package -- --server "$PROGRAM" --target "$VSCODE" --out "../../dist/nix-nomad-ls-$VSCODE.vsix"
      - name: Pack the extension without a server, for other platforms
        if: matrix.vscode == 'linux-x64'
        working-directory: editors/vscode
        run: npm run package -- --out ../../dist/nix-nomad-ls.vsix
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum nix-nomad-ls* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes nix-nomad-ls* SHA256SUMS
