# Stand-ins for `pkgs.formats`. `textAs.json value` is the text of a generated file, and `inexact doubt text` is a text
# whose content is right and whose bytes depend on `doubt`. `orHole` takes an unknown value for a string.
{ inexact, lib, orHole, textAs, ... }:
{ file, unknown, withMore }:
let
  inherit (builtins) isAttrs isList isString mapAttrs removeAttrs replaceStrings toJSON;
  inherit (lib) generators types;

  format = type: generate: withMore { inherit type generate; };
  anyValue = typeName: types.serializableValueWith { inherit typeName; };

  # Another program writes the file from JSON. A style that a newer nixpkgs takes may change the text in any way.
  converted = type: write: style:
    format type (name: value:
      let text = if style == { } then write value else unknown;
      in file { inherit name text; inputs = [ (toJSON value) text ]; });
  unreadable = type: converted type (_: unknown);
  yaml = version: converted (anyValue "YAML ${version}") textAs.yaml;

  # Nix itself writes the file.
  written = type: write: format type (name: value: file { inherit name; text = "${write value}"; });

  atom = with types; nullOr (oneOf [ bool int float str ]) // { description = "null, Boolean, number or string"; };

  # What the formats of `key=value` lines make of their style: the `type` of a value, the style for `lib.generators`,
  # and a function that joins the lists in a set.
  lines = style@{ listsAsDuplicateKeys ? false, listToValue ? null, atomsCoercedToLists ? null, ... }:
    let
      takesLists = listsAsDuplicateKeys || listToValue != null;
      list = (if listsAsDuplicateKeys then types.listOf else types.nonEmptyListOf) atom;
    in
    assert listsAsDuplicateKeys -> listToValue == null
      || throw "`listsAsDuplicateKeys` and `listToValue` exclude each other; remove one";
    assert atomsCoercedToLists != null -> takesLists
      || throw "`atomsCoercedToLists` needs `listsAsDuplicateKeys` or `listToValue`";
    {
      type =
        if !takesLists then atom
        else if atomsCoercedToLists == true then types.coercedTo atom lib.singleton list
        else types.either atom list;
      style = removeAttrs style [ "atomsCoercedToLists" "listToValue" ];
      join = mapAttrs (_: value: if listToValue != null && isList value then listToValue value else value);
    };
  withAtom = type: base: withMore { inherit (base) type generate; lib = withMore { types = withMore { atom = type; }; }; };

  # HCL 1 reads a block from a list of one set.
  blocks = value:
    if isList value then map blocks value
    else if isAttrs value && !lib.isDerivation value then [ (mapAttrs (_: blocks) value) ]
    else value;

  property = key: value:
    let
      escape = more: text:
        replaceStrings [ "\n" "\t" "\r" ] [ "\\n\\\n" "\\t" "\\r" ] (lib.escape ([ "\\" "#" "!" ] ++ more) text);
    in
    "${escape [ " " "=" ] key} = ${if isString value then escape [ ] value else unknown}\n";
in
withMore {
  json = converted types.json textAs.json;
  toml = converted types.toml textAs.toml;
  yaml = yaml "1.1";
  yaml_1_1 = yaml "1.1";
  yaml_1_2 = yaml "1.2";
  hcl1 = converted types.json (value: textAs.json (mapAttrs (_: blocks) value));

  cdn = unreadable (anyValue "CDN");
  pythonVars = unreadable (types.attrsOf (anyValue "Python"));
  xml = unreadable (anyValue "XML");

  ini = given:
    let inherit (lines given) type style join;
    in withAtom type (written (types.attrsOf (types.attrsOf type)) (value:
      generators.toINI style (mapAttrs (_: join) value)));

  iniWithGlobalSection = given:
    let
      inherit (lines given) type style join;
      setOf = type: lib.mkOption { type = types.attrsOf type; default = { }; };
      parts = types.submodule { options = { globalSection = setOf type; sections = setOf (types.attrsOf type); }; };
    in
    withAtom type (written parts ({ globalSection ? { }, sections ? { }, ... }:
      generators.toINIWithGlobalSection style { globalSection = join globalSection; sections = mapAttrs (_: join) sections; }));

  gitIni = { listsAsDuplicateKeys ? false, ... }:
    let
      inherit (lines { inherit listsAsDuplicateKeys; }) type;
      # An unknown value might be a subsection, which would hide the whole file.
      withHoles = value:
        if isAttrs value && !lib.isDerivation value then mapAttrs (_: inner: withHoles (orHole inner)) value else value;
    in
    withAtom type (written (with types; attrsOf (attrsOf (either type (attrsOf type)))) (value:
      generators.toGitINI (mapAttrs (_: withHoles) value)));

  keyValue = given@{ listsAsDuplicateKeys ? false, listToValue ? null, ... }:
    let
      coerced = lib.optionalAttrs (listsAsDuplicateKeys || listToValue != null) { atomsCoercedToLists = true; };
      inherit (lines (given // coerced)) type style join;
    in
    written (types.attrsOf type) (value: generators.toKeyValue style (join value));

  javaProperties = { comment ? "Generated with Nix", boolToString ? lib.boolToString, ... }:
    let
      asText = type: convert: types.coercedTo type convert types.str;
      value = types.oneOf (with types; [ (asText package toString) (asText bool boolToString) (asText number toString) ]);
      heading = "# ${replaceStrings [ "\n" ] [ "\n# " ] comment}\n\n";
    in
    converted (types.attrsOf (value // { description = "string, package, Boolean or number"; })) (properties:
      inexact "the exact escapes of a generated properties file"
        (heading + lib.concatStrings (lib.mapAttrsToList property properties))) { };
}
