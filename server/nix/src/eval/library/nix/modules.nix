# `lib.modules`
lib: unknown:
with builtins;
with lib;
let
  # A module in which the option at `old` stands for the one at `new`.
  forward =
    old: new:
    { config, options, ... }:
    {
      options = setAttrByPath old (mkOption {
        type = (attrByPath new { } options).type or (types.submodule { });
        apply = _: getAttrFromPath new config;
      });
      config = modules.mkAliasAndWrapDefsWithPriority (setAttrByPath new) (getAttrFromPath old options);
    };
  copyDefinitions = each: wrap: source: mkIf source.isDefined (wrap (mkMerge (map each source.definitions)));
in
{
  defaultOverridePriority = 100;
  defaultOrderPriority = 1000;
  mkAssert = holds: message: mkIf (holds || throw "this assertion fails: ${message}");
  mkFixStrictness = id;

  mkAliasDefinitions = copyDefinitions id id;
  mkAliasAndWrapDefinitions = copyDefinitions id;
  mkAliasAndWrapDefsWithPriority = wrap: source: copyDefinitions (mkOverride source.highestPrio) wrap source;
  mkDerivedConfig = source: derive: mkOverride source.highestPrio (derive source.value);
  mkAliasOptionModule = forward;
  mkAliasOptionModuleMD = forward;
  mkRenamedOptionModule = forward;
  mkRenamedOptionModuleWith = { from, to, sinceRelease }: forward from to;

  setDefaultModuleLocation = file: module: { _file = file; imports = [ module ]; };
  importApply = file: arguments: setDefaultModuleLocation file (import file arguments);
  importJSON = file: { _file = file; config = trivial.importJSON file; };
  importTOML = file: { _file = file; config = trivial.importTOML file; };
}
