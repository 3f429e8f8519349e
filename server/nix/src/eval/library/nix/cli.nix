# `lib.cli`
lib: unknown:
with builtins;
with lib;
rec {
  toGNUCommandLine =
    {
      mkOptionName ? name: (if stringLength name == 1 then "-" else "--") + name,
      mkBool ? name: on: optional on (mkOptionName name),
      mkList ? name: concatMap (mkOption name),
      mkOption ?
        name: value:
        let
          words = [ (mkOptionName name) (generators.mkValueStringDefault { } value) ];
        in
        optionals (value != null) (
          if optionValueSeparator == null then words else [ (concatStringsSep optionValueSeparator words) ]
        ),
      optionValueSeparator ? null,
    }:
    options:
    let
      writers = { bool = mkBool; list = mkList; };
    in
    concatLists (mapAttrsToList (name: value: (writers.${typeOf value} or mkOption) name value) options);

  toGNUCommandLineShell = style: options: escapeShellArgs (toGNUCommandLine style options);
}
