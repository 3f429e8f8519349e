# `lib.generators`
lib: unknown:
with builtins;
with lib;
let
  # Items between brackets, each on a line of its own or all on one.
  enclose =
    { multiline, indent, comma ? "" }:
    open: close: items:
    let
      gap = more: if multiline then "\n${indent}${more}" else " ";
    in
    "${open}${gap "  "}${concatStringsSep (comma + gap "  ") items}${gap ""}${close}";
  unwritable = format: value: abort "a value of type ${typeOf value} cannot be written as ${format}";
in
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

  toGitINI =
    settings:
    let
      # Nested sets become sections with dotted names.
      sectionsOf =
        path: set:
        let
          isSection = _: value: isAttrs value && !isDerivation value;
          pairs = filterAttrs (name: value: !isSection name value) set;
          own = if path == [ ] then pairs else optionalAttrs (pairs != { }) { ${concatStringsSep "." path} = pairs; };
        in
        concatLists (mapAttrsToList (name: sectionsOf (path ++ [ name ])) (filterAttrs isSection set)) ++ [ own ];
      quote = text: "\"${replaceStrings [ "\\" "\"" "\n" "\t" ] [ "\\\\" "\\\"" "\\n" "\\t" ] text}\"";
      line =
        key: value:
        "\t${escape [ " = " ] key} = ${if isString value then quote value else mkValueStringDefault { } value}";
    in
    toINI {
      mkKeyValue = key: values: concatMapStringsSep "\n" (line key) (toList values);
      mkSectionName =
        name:
        let
          parts = match "([^.\"]*)[.]([^\"]*)" name;
        in
        if parts == null then name else "${head parts} \"${last parts}\"";
    } (zipAttrsWith (_: mergeAttrsList) (sectionsOf [ ] settings));

  toPretty =
    { allowPrettyValues ? false, multiline ? true, indent ? "" }:
    value:
    let
      inner = toPretty { inherit allowPrettyValues multiline; indent = "${indent}  "; };
      block = open: close: items: if length items == 0 then "${open} ${close}" else enclose { inherit multiline indent; } open close items;
      parameters = mapAttrsToList (name: hasDefault: name + optionalString hasDefault "?") (functionArgs value);
      lines = splitString "\n" (replaceStrings [ "''" "\${" ] [ "'''" "''\${" ] value);
      writers = {
        path = toString value;
        list = block "[" "]" (map inner value);
        set =
          if allowPrettyValues && value ? __pretty && value ? val then
            value.__pretty value.val
          else
            block "{" "}" (mapAttrsToList (name: item: "${strings.escapeNixIdentifier name} = ${inner item};") value);
        string =
          if !multiline || !hasInfix "\n" value then
            "\"${replaceStrings [ "\n" ] [ "\\n" ] (escape [ "\\" "\"" "\${" ] value)}\""
          else if last lines == "" then
            block "''" "''" (init lines)
          else
            "''${concatMapStrings (line: "\n${indent}  ${line}") lines}''";
      };
    in
    "${
      if isDerivation value && !(allowPrettyValues && value ? __pretty) then
        "<derivation ${value.name or "???"}>"
      else if isFunction value then
        "<function${optionalString (parameters != [ ]) ", args: {${concatStringsSep ", " parameters}}"}>"
      else
        writers.${typeOf value} or (builtins.toJSON value)
    }";

  withRecursion =
    { depthLimit, throwOnDepthLimit ? true }:
    let
      cut = if throwOnDepthLimit then throw "the value nests deeper than ${toString depthLimit} levels" else "<unevaluated>";
      isSpecial = flip elem [ "__functionArgs" "__functor" "__pretty" "__toString" ];
      within =
        levels: value:
        if levels < 0 then
          cut
        else if isList value then
          map (within (levels - 1)) value
        else if isAttrs value then
          mapAttrs (name: if isSpecial name then id else within (levels - 1)) value
        else if levels == 0 then
          cut
        else
          value;
    in
    assert isInt depthLimit || throw "`depthLimit` must be an integer";
    within depthLimit;

  mkLuaInline = expr: { inherit expr; _type = "lua-inline"; };
  toLua =
    { multiline ? true, indent ? "", asBindings ? false }:
    let
      write =
        indent: value:
        let
          inner = write "${indent}  ";
          table = items: if length items == 0 then "{}" else enclose { inherit multiline indent; comma = ","; } "{" "}" items;
        in
        if value == null then
          "nil"
        else if isList value then
          table (map inner value)
        else if builtins.isFunction value then
          unwritable "Lua" value
        else if !isAttrs value || isDerivation value then
          builtins.toJSON value
        else if value._type or null == "lua-inline" then
          "(${value.expr})"
        else
          table (mapAttrsToList (key: item: "[${builtins.toJSON key}] = ${inner item}") value);
      assign =
        name: value:
        assert all isValidPosixName (splitString "." name) || throw "`${name}` cannot name a Lua variable";
        "${indent}${name} = ${write indent value}\n";
    in
    value: "${if asBindings then concatMapAttrsStringSep "" assign value else write indent value}";

  toPlist =
    { escape ? false }:
    let
      text = if escape then escapeXML else id;
      write =
        indent: value:
        let
          inner = write "\t${indent}";
          leaf = tag: content: "${indent}<${tag}>${content}</${tag}>";
          branch = tag: items: leaf tag "\n${concatStringsSep "\n" items}\n${indent}";
          entry = key: item: "\t${leaf "key" (text key)}\n${inner item}";
        in
        {
          null = "";
          bool = "${indent}<${boolToString value}/>";
          int = leaf "integer" (toString value);
          float = leaf "real" (toString value);
          string = leaf "string" (text value);
          path = write indent (toString value);
          list = branch "array" (map inner value);
          set = branch "dict" (mapAttrsToList entry (filterAttrs (_: item: item != null) (removeAttrs value [ "_module" ])));
        }.${typeOf value} or (unwritable "a property list" value);
    in
    value:
    concatStringsSep "\n" [
      ''<?xml version="1.0" encoding="UTF-8"?>''
      ''<!DOCTYPE plist PUBLIC "-//Apple Computer//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">''
      ''<plist version="1.0">''
      (write "" value)
      "</plist>"
    ];
}
