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

  toCommandLine =
    formatOf: options:
    let
      words =
        format@{ option, sep, explicitBool, formatArg ? generators.mkValueStringDefault { }, ... }:
        value:
        # Newer releases have more settings.
        if removeAttrs format [ "option" "sep" "explicitBool" "formatArg" ] != { } then
          unknown
        else if value == null || isBool value && !explicitBool then
          optional (value == true) option
        else if sep == null then
          [ option (formatArg value) ]
        else
          [ "${option}${sep}${formatArg value}" ];
      each =
        name: value:
        assert name != "" || throw "an option needs a name";
        concatMap (words (formatOf name)) (toList value);
    in
    concatLists (mapAttrsToList each options);

  toCommandLineGNU =
    style@{ isLong ? name: stringLength name > 1, ... }:
    let
      formatOf =
        name:
        { explicitBool = false; }
        // removeAttrs style [ "isLong" ]
        // (if isLong name then { option = "--${name}"; sep = "="; } else { option = "-${name}"; sep = ""; });
    in
    toCommandLine formatOf;

  toCommandLineShell = formatOf: options: escapeShellArgs (toCommandLine formatOf options);
  toCommandLineShellGNU = style: options: escapeShellArgs (toCommandLineGNU style options);
}
