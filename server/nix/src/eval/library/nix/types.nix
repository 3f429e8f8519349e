# `lib.types`. Merging is native: `__merge` names the way in which a type merges.
lib: unknown:
with builtins;
with lib;
let
  type =
    __merge: name: description: check:
    {
      _type = "option-type";
      inherit __merge name description check;
      # Two declarations of an option combine only if their types have this in common.
      __family = name;
      descriptionClass = "noun";
      nestedTypes = { };
      emptyValue = { };
      deprecationMessage = null;
      getSubModules = null;
      merge = _: _: unknown;
      functor = unknown;
      getSubOptions = unknown;
      substSubModules = unknown;
      typeMerge = unknown;
    };
  scalar = type "equal";
  always = _: true;
  isModule = value: isAttrs value || isFunction value || types.path.check value;

  # A class says how a description reads inside another, and so whether it needs parentheses there.
  classed = descriptionClass: base: base // { inherit descriptionClass; };
  clause = classed "nonRestrictiveClause";
  phrase = bare: types.optionDescriptionPhrase (class: elem class ([ "noun" ] ++ bare));

  container =
    merge: name: noun: check: value: elemType:
    type merge name "${noun} ${phrase [ "composite" ] elemType}" check
    // {
      descriptionClass = "composite";
      nestedTypes = { inherit elemType; };
      emptyValue = { inherit value; };
    };
  narrowed = name: description: base: test: types.addCheck base test // { inherit name description; };

  within = low: high: value: value >= low && value <= high;
  bounds = low: high: "between ${toString low} and ${toString high} (both inclusive)";
  bounded = name: noun: base: low: high:
    assert low <= high || throw "the lower bound of a range comes first";
    narrowed name "${noun} ${bounds low high}" base (within low high);
  sized = sign: bits: bounded "${sign}Int${toString bits}" "${toString bits} bit ${sign} integer;" types.int;
in
rec {
  inherit (lib) types;
  isType = name: value: value._type or null == name;
  setType = _type: value: value // { inherit _type; };
  isOptionType = isType "option-type";
  optionDescriptionPhrase =
    isBare: t:
    if isBare (t.descriptionClass or null) then t.description else "(${t.description})";

  mkOptionType =
    given@{ name, description ? null, check ? always, ... }:
    classed null (type (if given ? merge then "custom" else "default") name null check)
    // given
    // { description = defaultTo name description; __family = null; };
  addCheck = base: test: base // { check = value: base.check value && test value; };

  unspecified = type "default" "unspecified" "unspecified value" always;
  raw = type "one" "raw" "raw value" always;
  anything = type "anything" "anything" "anything" always;
  optionType = type "optionType" "optionType" "optionType" isOptionType;

  bool = scalar "bool" "boolean" isBool;
  boolByOr = type "or" "boolByOr" "boolean (merged using or)" isBool;
  enum =
    values:
    let
      show =
        value:
        if isString value then
          ''"${value}"''
        else
          if isInt value || isBool value then toJSON value else "<${typeOf value}>";
      shown = concatMapStringsSep ", " show values;
      wordings = [ "impossible (empty enum)" "value ${shown} (singular enum)" "one of ${shown}" ];
    in
    scalar "enum" "${elemAt wordings (min 2 (length values))}" (value: elem value values)
    // {
      __values = values;
      descriptionClass = if length values < 2 then "noun" else "conjunction";
    };

  int = scalar "int" "signed integer" isInt;
  ints = {
    between = bounded "intBetween" "integer" int;
    unsigned = clause (narrowed "unsignedInt" "unsigned integer, meaning >=0" int (value: value >= 0));
    positive = clause (narrowed "positiveInt" "positive integer, meaning >0" int (value: value > 0));
    u8 = sized "unsigned" 8 0 255;
    u16 = sized "unsigned" 16 0 65535;
    u32 = sized "unsigned" 32 0 4294967295;
    s8 = sized "signed" 8 (-128) 127;
    s16 = sized "signed" 16 (-32768) 32767;
    s32 = sized "signed" 32 (-2147483648) 2147483647;
  };
  port = ints.u16;
  float = scalar "float" "floating point number" isFloat;
  number = either int float;
  numbers =
    let
      noun = "integer or floating point number";
      base = number // { __merge = "equal"; };
    in
    {
      between = low: high: bounded "numberBetween" noun base low high // {
        description = "${noun} between ${toJSON low} and ${toJSON high} (both inclusive)";
      };
      nonnegative =
        clause (narrowed "numberNonnegative" "nonnegative ${noun}, meaning >=0" base (value: value >= 0));
      positive = clause (narrowed "numberPositive" "positive ${noun}, meaning >0" base (value: value > 0));
    };

  str = scalar "str" "string" isString;
  nonEmptyStr = narrowed "nonEmptyStr" "non-empty string" str (text: match "[ \t\n]*" text == null);
  singleLineStr =
    narrowed "singleLineStr" "(optionally newline-terminated) single-line string" str (
      text: match "[^\n\r]*\n?" text != null
    )
    // { __merge = "equalThen"; __finish = removeSuffix "\n"; };
  strMatching =
    pattern:
    narrowed "strMatching ${strings.escapeNixString pattern}" "string matching the pattern ${pattern}" str (
      text: match pattern text != null
    );
  passwdEntry =
    base:
    clause (
      narrowed "passwdEntry ${base.name}" "${phrase [ ] base}, not containing newlines or colons" base (
        text: match "[^:\n]*" text != null
      )
    );
  separatedString =
    __separator:
    type "separated" "separatedString" "strings concatenated with ${toJSON __separator}" isString
    // { inherit __separator; };
  lines = separatedString "\n";
  commas = separatedString ",";
  envVar = separatedString ":";
  string = separatedString "" // { name = "string"; description = "Concatenated string"; };

  path = scalar "path" "path" (value: isStringLike value && hasPrefix "/" (toString value));
  # Whether a file of the project is in the store depends on how the project is built.
  pathInStore = narrowed "pathInStore" "path in the Nix store" path (_: unknown);
  package = type "one" "package" "package" (value: isDerivation value || pathInStore.check value);
  shellPackage = addCheck package (value: value ? shellPath);

  attrs = classed null (type "attrs" "attrs" "attribute set" isAttrs) // { emptyValue.value = { }; };
  listOf = container "list" "listOf" "list of" isList [ ];
  nonEmptyListOf =
    elemType:
    narrowed "listOf" "non-empty (${(listOf elemType).description})" (listOf elemType) (list: list != [ ])
    // { emptyValue = { }; };
  attrsOf = container "attrsOf" "attrsOf" "attribute set of" isAttrs { };
  lazyAttrsOf = container "lazyAttrsOf" "lazyAttrsOf" "lazy attribute set of" isAttrs { };
  attrsWith =
    { elemType, lazy ? false, placeholder ? null }: (if lazy then lazyAttrsOf else attrsOf) elemType;
  loaOf = attrsOf;
  functionTo =
    elemType:
    container "function" "functionTo" "function that evaluates to a(n)" isFunction null elemType
    // { emptyValue = { }; };
  attrTag =
    tags:
    type "tagged" "attrTag" "attribute-tagged union" (
      value: isAttrs value && length (attrNames value) == 1 && intersectAttrs value tags != { }
    )
    // { nestedTypes = tags; };

  nullOr =
    elemType:
    type "nullOr" "nullOr" "null or ${phrase [ "conjunction" ] elemType}" (value: value == null
    || elemType.check value)
    // {
      descriptionClass = "conjunction";
      nestedTypes = { inherit elemType; };
      emptyValue.value = null;
    };
  uniq =
    elemType:
    type "unique" "unique" elemType.description elemType.check
    // {
      inherit (elemType) descriptionClass emptyValue;
      nestedTypes = { inherit elemType; };
    };
  unique = { message }: uniq;
  either =
    left: right:
    let
      description =
        if left.descriptionClass or null == "nonRestrictiveClause" then
          "${left.description}, or ${phrase [ "conjunction" ] right}"
        else
          "${phrase [ "conjunction" ] left} or ${phrase [ "conjunction" "composite" ] right}";
    in
    classed "conjunction" (type "either" "either" description (value: left.check value || right.check value))
    // { nestedTypes = { inherit left right; }; };
  oneOf =
    choices:
    if choices == [ ] then
      throw "`oneOf` needs at least one type"
    else
      foldl' either (head choices) (tail choices);
  coercedTo =
    coercedType: __coerce: finalType:
    type "coerced" "coercedTo" "${phrase [ ] finalType} or ${phrase [ ] coercedType} convertible to it" (
      value: coercedType.check value && finalType.check (__coerce value) || finalType.check value
    )
    // {
      inherit __coerce;
      inherit (finalType) emptyValue;
      descriptionClass = null;
      nestedTypes = { inherit coercedType finalType; };
    };

  submodule = modules: submoduleWith { modules = toList modules; shorthandOnlyDefinesConfig = true; };
  submoduleWith =
    { modules, specialArgs ? { }, shorthandOnlyDefinesConfig ? false, description ? null, class ? null }:
    type "submodule" "submodule" (defaultTo "submodule" description) isModule
    // {
      descriptionClass = null;
      emptyValue.value = { };
      getSubModules = modules;
      __specialArgs = specialArgs;
      __shorthand = shorthandOnlyDefinesConfig;
    };
  deferredModule = type "deferredModule" "deferredModule" "module" isModule;
}
