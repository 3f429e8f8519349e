# The options of NixOS that decide how its Nomad agent runs. All others are unknown.
{ lib, ... }:
let
  inherit (lib) mkOption types;
  option = type: default: mkOption { inherit type default; };
  json = types.nullOr (types.oneOf [ types.bool types.int types.float types.str types.path (types.lazyAttrsOf json) (types.listOf json) ]);
  override = option types.anything null;
in
{
  # Otherwise `system` would be taken for a misspelling of `systemd`.
  config._module.check = false;

  options = {
    services.nomad = {
      enable = option types.bool false;
      dropPrivileges = option types.bool true;
      enableDocker = option types.bool true;
      credentials = option (types.lazyAttrsOf types.raw) { };
      extraSettingsPaths = option (types.listOf types.raw) [ ];
      extraSettingsPlugins = option (types.listOf types.raw) [ ];
      settings = option json { };
    };
    environment.etc = option (types.lazyAttrsOf (types.lazyAttrsOf types.anything)) { };
    systemd.services.nomad.serviceConfig = { DynamicUser = override; ExecStart = override; User = override; };
    virtualisation.docker.enable = option types.bool false;
    virtualisation.podman.dockerSocket.enable = option types.bool false;

    # Nothing sets this, so it is unknown just when a module cannot be read.
    allModulesAreRead = option types.bool true;
  };
}
