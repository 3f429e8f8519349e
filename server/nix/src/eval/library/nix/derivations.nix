# `lib.derivations`
lib: unknown:
with builtins;
with lib;
{
  optionalDrvAttr = wanted: value: if wanted then value else null;
  warnOnInstantiate = _: id;

  lazyDerivation =
    given@{ derivation, outputs ? [ "out" ], passthru ? { }, meta ? null }:
    let
      take =
        name:
        assert isDerivation derivation || throw "`lib.lazyDerivation` needs a package as its `derivation`";
        assert derivation.outputs == outputs || throw "set `outputs` to ${toJSON derivation.outputs}";
        derivation.${name};
    in
    genAttrs ([ "drvPath" "meta" "name" "outPath" "outputName" "system" ] ++ outputs) take
    // { inherit outputs; type = "derivation"; }
    // intersectAttrs { meta = null; } given
    // passthru;
}
