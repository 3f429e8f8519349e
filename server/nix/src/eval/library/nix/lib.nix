# The names that are in no sub-library.
lib: unknown:
with builtins;
with lib;
{
  extend = (makeExtensible (_: lib)).extend;

  fakeHash = "sha256-${strings.replicate 43 "A"}=";
  fakeSha256 = strings.replicate 64 "0";
  fakeSha512 = strings.replicate 128 "0";

  callPackageWith =
    available: source: given:
    let
      function = if isFunction source then source else import source;
    in
    makeOverridable function (intersectAttrs (functionArgs function) available // given);

  makeOverridable =
    function: arguments:
    let
      result = function arguments;
      override = changes: makeOverridable function (arguments // toFunction changes arguments);
    in
    if isAttrs result then
      result
      // { inherit override; } // optionalAttrs (result ? overrideAttrs) { overrideDerivation = unknown; }
    else if isFunction result then
      setFunctionArgs result (functionArgs result) // { inherit override; }
    else
      result;

  imap = imap1;
  mapAttrsFlatten = mapAttrsToList;
}
