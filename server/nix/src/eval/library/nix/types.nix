# `lib.types`. Merging is native: `__merge` names the way in which a type merges.
lib: unknown:
with builtins;
with lib;
let
  typeWith =
    __merge: name: description: check: more:
    let
      self = {
        _type = "option-type";
        inherit __merge name description check;
        # Two declarations of an option combine only if their types have this in common.
        __family = name;
        # What they then start from, whatever `//` has changed since.
        __base = self;
        descriptionClass = "noun";
        nestedTypes = { };
        emptyValue = { };
        deprecationMessage = null;
        getSubModules = null;
        getSubOptions = _: { };
        substSubModules = _: null;
        merge = path: defs: (mergeDefinitions path (self // { check = always; }) defs).mergedValue;
        # Their form differs between versions of nixpkgs.
        functor = unknown;
        typeMerge = unknown;
      } // more;
    in
    self;
  type = merge: name: description: check: typeWith merge name description check { };
  scalar = type "equal";
  always = _: true;
  isModule = value: isAttrs value || isFunction value || types.path.check value;

  # A class says how a description reads inside another, and so whether it needs parentheses there.
  clause = base: base // { descriptionClass = "nonRestrictiveClause"; };
  phrase = bare: types.optionDescriptionPhrase (class: elem class ([ "noun" ] ++ bare));

  # What a type that `make` builds around `inner` takes from it. `steps` lead from the one's value to the other's.
  around = make: steps: inner: {
    nestedTypes.elemType = inner;
    inherit (inner) getSubModules;
    getSubOptions = prefix: inner.getSubOptions (prefix ++ steps);
    substSubModules = modules: make (inner.substSubModules modules);
  };
  container =
    merge: name: noun: check: more:
    typeWith merge name "${noun} ${phrase [ "composite" ] more.nestedTypes.elemType}" check (
      more // { descriptionClass = "composite"; }
    );
  matches = pattern: value: isString value && match pattern value != null;

  isAbsolute = value: hasPrefix "/" (toString value);
  isInStore =
    value:
    if hasPrefix "/nix/store" (toString value) then
      matches "/nix/store/[^.].*" (toString value)
    else
      # Whether a file of the project is in the store depends on how the project is built.
      isAbsolute value && unknown;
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
    typeWith (if given ? merge then "custom" else "default") name null check (
      { descriptionClass = null; } // given // { description = defaultTo name description; __family = null; }
    );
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
    typeWith "equal" "enum" "${elemAt wordings (min 2 (length values))}" (value: elem value values) {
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
  nonEmptyStr = scalar "nonEmptyStr" "non-empty string" (value: isString value && !matches "[ \t\n]*" value);
  singleLineStr =
    typeWith "equalThen" "singleLineStr" "(optionally newline-terminated) single-line string"
      (matches "[^\n\r]*\n?")
      { __finish = removeSuffix "\n"; };
  strMatching =
    pattern:
    scalar "strMatching ${strings.escapeNixString pattern}" "string matching the pattern ${pattern}" (
      matches pattern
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
    typeWith "separated" "separatedString" "strings concatenated with ${toJSON __separator}" isString {
      inherit __separator;
      __family = "separatedString ${toJSON __separator}";
    };
  lines = separatedString "\n";
  commas = separatedString ",";
  envVar = separatedString ":";
  string = separatedString "" // { name = "string"; description = "Concatenated string"; };

  path = scalar "path" "path" (value: isStringLike value && isAbsolute value);
  pathInStore = scalar "pathInStore" "path in the Nix store" (value: isStringLike value && isInStore value);
  pathWith =
    { inStore ? null, absolute ? null }:
    let
      word = wanted: yes: no: optionalString (wanted != null) (if wanted then yes else no);
      fits = wanted: actual: wanted == null || wanted == actual;
      description =
        "${word absolute "absolute " "relative "}path${word inStore " in the Nix store" " not in the Nix store"}";
    in
    assert !(inStore == true && absolute == false) || throw "a path in the Nix store cannot be relative";
    typeWith "equal" "path" description (
      value: isStringLike value && fits absolute (isAbsolute value) && fits inStore (isInStore value)
    ) { __family = null; };
  externalPath = pathWith { absolute = true; inStore = false; };
  package = type "one" "package" "package" (value: isDerivation value || pathInStore.check value);
  shellPackage = addCheck package (value: value ? shellPath);

  attrs = typeWith "attrs" "attrs" "attribute set" isAttrs { descriptionClass = null; emptyValue.value = { }; };
  pkgs = narrowed "pkgs" "Nixpkgs package set" (uniq attrs) (isType "pkgs") // { descriptionClass = "noun"; };
  listOf =
    elemType:
    container "list" "listOf" "list of" isList (around listOf [ "*" ] elemType // { emptyValue.value = [ ]; });
  nonEmptyListOf =
    elemType:
    narrowed "listOf" "non-empty (${(listOf elemType).description})" (listOf elemType) (list: list != [ ])
    // {
      emptyValue = { };
      inherit (around nonEmptyListOf [ ] elemType) substSubModules;
    };
  attrsOf = elemType: attrsWith { inherit elemType; };
  lazyAttrsOf = elemType: attrsWith { inherit elemType; lazy = true; };
  attrsWith =
    given@{ elemType, lazy ? false, placeholder ? "name" }:
    let
      name = if lazy then "lazyAttrsOf" else "attrsOf";
    in
    container name name "${optionalString lazy "lazy "}attribute set of" isAttrs (
      around (elemType: attrsWith (given // { inherit elemType; })) [ "<${placeholder}>" ] elemType
      // { emptyValue.value = { }; __placeholder = placeholder; }
    );
  loaOf = attrsOf;
  functionTo =
    elemType:
    container "function" "functionTo" "function that evaluates to a(n)" isFunction (
      around functionTo [ "<function body>" ] elemType
    );
  attrTag =
    tags:
    typeWith "tagged" "attrTag" "attribute-tagged union" (
      value: isAttrs value && length (attrNames value) == 1 && intersectAttrs value tags != { }
    ) { nestedTypes = tags; getSubOptions = unknown; };

  nullOr =
    elemType:
    typeWith "nullOr" "nullOr" "null or ${phrase [ "conjunction" ] elemType}"
      (value: value == null || elemType.check value)
      (around nullOr [ ] elemType // { descriptionClass = "conjunction"; emptyValue.value = null; });
  uniq =
    elemType:
    typeWith "unique" "unique" elemType.description elemType.check (
      around uniq [ ] elemType // { inherit (elemType) descriptionClass emptyValue; }
    );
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
    typeWith "either" "either" description (value: left.check value || right.check value) {
      descriptionClass = "conjunction";
      nestedTypes = { inherit left right; };
    };
  oneOf =
    choices:
    if choices == [ ] then
      throw "`oneOf` needs at least one type"
    else
      foldl' either (head choices) (tail choices);
  coercedTo =
    coercedType: __coerce: finalType:
    typeWith "coerced" "coercedTo" "${phrase [ ] finalType} or ${phrase [ ] coercedType} convertible to it"
      (value: coercedType.check value && finalType.check (__coerce value) || finalType.check value)
      (
        around (coercedTo coercedType __coerce) [ ] finalType
        // {
          inherit __coerce;
          inherit (finalType) emptyValue;
          descriptionClass = null;
          nestedTypes = { inherit coercedType finalType; };
        }
      );

  serializableValueWith =
    { typeName, nullable ? true }:
    let
      present = oneOf [ bool int float str path (attrsOf self) (listOf self) ];
      self = (if nullable then nullOr present else present) // { description = "${typeName} value"; };
    in
    self;
  json = serializableValueWith { typeName = "JSON"; };
  toml = serializableValueWith { typeName = "TOML"; nullable = false; };

  submodule = modules: submoduleWith { modules = toList modules; shorthandOnlyDefinesConfig = true; };
  submoduleWith =
    given@{ modules, specialArgs ? { }, shorthandOnlyDefinesConfig ? false, description ? null, class ? null }:
    typeWith "submodule" "submodule" (defaultTo "submodule" description) isModule {
      __settings = given;
      descriptionClass = null;
      emptyValue.value = { };
      getSubModules = modules;
      substSubModules = modules: submoduleWith (given // { inherit modules; });
      getSubOptions =
        prefix:
        let
          unnamed._module.args.name = mkOptionDefault "‹name›";
          alone = evalModules { inherit class prefix specialArgs; modules = [ unnamed ] ++ modules; };
          free = alone._module.freeformType;
        in
        alone.options // optionalAttrs (free != null) { _freeformOptions = free.getSubOptions prefix; };
    };
  deferredModule = deferredModuleWith { };
  deferredModuleWith =
    { staticModules ? [ ] }:
    typeWith "deferredModule" "deferredModule" "module" isModule {
      inherit (submodule staticModules) getSubModules getSubOptions;
      substSubModules = staticModules: deferredModuleWith { inherit staticModules; };
    };
}
