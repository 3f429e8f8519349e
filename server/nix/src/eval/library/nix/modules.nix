# `lib.modules`
lib: unknown:
with builtins;
with lib;
{
  defaultOverridePriority = 100;
  defaultOrderPriority = 1000;
  mkAssert = holds: message: mkIf (holds || throw "this assertion fails: ${message}");
  mkFixStrictness = id;

  setDefaultModuleLocation = file: module: { _file = file; imports = [ module ]; };
  importApply = file: arguments: setDefaultModuleLocation file (import file arguments);
  importJSON = file: { _file = file; config = trivial.importJSON file; };
  importTOML = file: { _file = file; config = trivial.importTOML file; };
}
