# `lib.customisation`
lib: unknown:
with builtins;
with lib;
let
  # Gives `use` the function in `source`, and those of `available` that it takes together with `given`.
  withArguments =
    use: available: source: given:
    let
      function = if isFunction source then source else import source;
    in
    use function (intersectAttrs (functionArgs function) available // given);

  overridable =
    function: arguments:
    let
      result = function arguments;
      override = mirrorFunctionArgs function (
        changes: overridable function (arguments // toFunction changes arguments)
      );
      overrideAttrs = change: overridable (andThen (package: package.overrideAttrs change) function) arguments;
    in
    if isAttrs result then
      # Asking an open set whether it has `overrideAttrs` would make all of it unknown.
      mapAttrs (name: value: if name == "overrideAttrs" then overrideAttrs else value) result
      // { inherit override; overrideDerivation = _: unknown; }
    else if isFunction result then
      mirrorFunctionArgs result result // { inherit override; }
    else
      result;

  andThen = next: function: mirrorFunctionArgs function (arguments: next (function arguments));
in
rec {
  makeOverridable = function: mirrorFunctionArgs function (overridable function);
  callPackageWith = withArguments overridable;
  callPackagesWith = withArguments (
    function: arguments:
    let
      packages = function arguments;
    in
    assert !isDerivation packages || throw "this gives one package, not a set of them; use `callPackage`";
    mapAttrs (name: _: overridable (andThen (getAttr name) function) arguments) packages
  );

  makeScope =
    outer: packages:
    fix (
      scope:
      packages scope
      // {
        inherit packages;
        newScope = more: outer (scope // more);
        callPackage = outer scope;
        overrideScope = overlay: makeScope outer (extends overlay packages);
      }
    );
}
