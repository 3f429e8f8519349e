# `lib.generators`
lib: unknown:
with builtins;
with lib;
rec {
  toJSON = { }: builtins.toJSON;
  toYAML = toJSON;

  mkValueStringDefault =
    { }:
    value:
    if isBool value || value == null then
      builtins.toJSON value
    else if isFloat value then
      strings.floatToString value
    else if isInt value || isString value || isDerivation value then
      toString value
    else
      abort "a value of type ${typeOf value} cannot be written as `key=value`; convert it to a string";

  mkKeyValueDefault =
    { mkValueString ? mkValueStringDefault { } }:
    separator: key: value:
    "${escape [ separator ] key}${separator}${mkValueString value}";

  toKeyValue =
    { mkKeyValue ? mkKeyValueDefault { } "=", listsAsDuplicateKeys ? false, indent ? "" }:
    pairs:
    let
      lines =
        key: value:
        map (one: "${indent}${mkKeyValue key one}\n") (if listsAsDuplicateKeys then toList value else [ value ]);
    in
    concatStrings (concatLists (mapAttrsToList lines pairs));

  toINI =
    style@{ mkSectionName ? escape [ "[" "]" ], mkKeyValue ? null, listsAsDuplicateKeys ? null }:
    concatMapAttrsStringSep "\n" (
      name: pairs: "[${mkSectionName name}]\n${toKeyValue (removeAttrs style [ "mkSectionName" ]) pairs}"
    );

  toINIWithGlobalSection =
    style:
    { globalSection, sections ? { } }:
    optionalString (globalSection != { }) "${toKeyValue (removeAttrs style [ "mkSectionName" ]) globalSection}\n"
    + toINI style sections;
}
