# shellcheck shell=bash
# Installs the tools that CI needs if they are missing. Source it.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/nix-nomad-ls

has() { command -v "$1" >/dev/null; }

fail() {
  echo "error: $1" >&2
  exit 1
}

# Puts a conda-forge package on PATH.
use_conda() {
  local prefix=$cache/${1/=/-}
  if [[ ! -e $prefix/.installed ]]; then
    has micromamba || fail "micromamba must be on PATH to install $1 from conda-forge"
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$1"
    touch "$prefix/.installed"
  fi
  PATH=$prefix/bin:$PATH
}

# This one comes from the system's packages, not from the cache.
use_chromium() {
  has "${CHROMIUM:-chromium}" && return
  has apt-get || fail "install Chromium, and set CHROMIUM to it if it is not on PATH as chromium"
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
}

# Links a folder's node_modules into the cache, unless a developer has installed their own.
use_npm_packages() {
  [[ -d $1/node_modules && ! -L $1/node_modules ]] && return
  local prefix
  prefix=$cache/npm-$(cksum <"$1/package-lock.json" | cut -d ' ' -f 1)
  if [[ ! -e $prefix/.installed ]]; then
    mkdir -p "$prefix"
    cp "$1/package.json" "$1/package-lock.json" "$prefix"
    (cd "$prefix" && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier)
    touch "$prefix/.installed"
  fi
  ln -sfn "$prefix/node_modules" "$1/node_modules"
}
