# `lib.meta`
lib: unknown:
with builtins;
with lib;
{
  getExe = package: getExe' package (package.meta.mainProgram or (getName package));
  getExe' =
    package: program:
    assert isDerivation package || throw "expected a package, found a value of type ${typeOf package}";
    assert isString program || throw "expected a program's name, found a value of type ${typeOf program}";
    assert !hasInfix "/" program || throw "write the program's name without a folder, not \"${program}\"";
    # Even an output that is out of sight needs the package's inputs.
    "${seq (package.outPath or null) (getBin package)}/bin/${program}";
  addMetaAttrs = added: package: package // { meta = package.meta or { } // added; };
  setPrio = priority: addMetaAttrs { inherit priority; };
  lowPrio = setPrio 10;
  hiPrio = setPrio (-10);

  platformMatch =
    platform: pattern:
    if isString pattern then
      platform.system or null == pattern
    else
      matchAttrs (if pattern ? parsed then pattern else { parsed = pattern; }) platform;
}
