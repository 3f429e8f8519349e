# `lib.modules`
lib: unknown:
with builtins;
with lib;
let
  # A module in which the option at `from` stands for the one at `to`.
  forward = warn: from: to: doRename { inherit from to warn; visible = !warn; use = id; };
  copyDefinitions = each: wrap: source: modules.mkAliasIfDef source (wrap (mkMerge (map each source.definitions)));
  # nixpkgs words its messages in its own way, and names files in them.
  notice = "${unknown}";
in
{
  defaultOverridePriority = 100;
  defaultOrderPriority = 1000;
  mkAssert = holds: message: mkIf (holds || throw "this assertion fails: ${message}");
  mkFixStrictness = id;
  mkDefinition = given@{ file, value, ... }: given // { _type = "definition"; };

  mkAliasDefinitions = copyDefinitions id id;
  mkAliasAndWrapDefinitions = copyDefinitions id;
  mkAliasAndWrapDefsWithPriority = wrap: source: copyDefinitions (mkOverride source.highestPrio) wrap source;
  mkDerivedConfig = source: derive: mkOverride source.highestPrio (derive source.value);
  mkAliasIfDef = source: mkIf (isOption source && source.isDefined);

  mkAliasOptionModule = forward false;
  mkAliasOptionModuleMD = forward false;
  mkRenamedOptionModule = forward true;
  mkRenamedOptionModuleWith =
    { from, to, sinceRelease }:
    doRename { inherit from to; warn = unknown; visible = false; use = id; };
  doRename =
    { from, to, visible, warn, use, withPriority ? true, condition ? true }:
    { config, options, ... }:
    let
      old = getAttrFromPath from options;
      copy = if withPriority then modules.mkAliasAndWrapDefsWithPriority else mkAliasAndWrapDefinitions;
      warning = if options ? warnings then { warnings = optional (old.isDefined && warn) notice; } else { };
    in
    {
      options = setAttrByPath from (mkOption {
        inherit visible;
        description = notice;
        type = (attrByPath to { } options).type or (types.submodule { });
        apply = _: use (getAttrFromPath to config);
      });
      config = mkIf condition (mkMerge [ warning (copy (setAttrByPath to) old) ]);
    };

  mkRemovedOptionModule =
    path: advice:
    { options, ... }:
    {
      options = setAttrByPath path (mkOption {
        visible = false;
        apply = _: throw "the option `${showOption path}` was removed. ${advice}";
      });
      config.assertions = [
        { assertion = !(getAttrFromPath path options).isDefined; message = "${notice}${advice}\n"; }
      ];
    };
  mkChangedOptionModule = from: mkMergedOptionModule [ from ];
  mkMergedOptionModule =
    sources: to: convert:
    { config, ... }:
    let
      # Users' functions compare with this value.
      unset = "_mkMergedOptionModule";
      used = filter (path: getAttrFromPath path config != unset) sources;
      declare = path: setAttrByPath path (mkOption { default = unset; visible = false; });
    in
    {
      options = foldl' (all: path: recursiveUpdate all (declare path)) { } sources;
      config = { warnings = map (_: notice) used; } // setAttrByPath to (mkMerge (optional (used != [ ]) (convert config)));
    };

  setDefaultModuleLocation = file: module: { _file = file; imports = [ module ]; };
  importApply = file: arguments: setDefaultModuleLocation file (import file arguments);
  importJSON = file: { _file = file; config = trivial.importJSON file; };
  importTOML = file: { _file = file; config = trivial.importTOML file; };
}
