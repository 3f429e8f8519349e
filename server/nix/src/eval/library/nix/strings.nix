# `lib.strings`. A result inside `"${…}"` is known to be a string even when its text is not.
lib: unknown:
with builtins;
with lib;
let
  isVariableName = name: match "[[:alpha:]_][[:alnum:]_]*" name != null;
  printable = " !\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_`abcdefghijklmnopqrstuvwxyz{|}~";
  hexCode = char: fixedWidthString 2 "0" (toHexString (strings.charToInt char));
  replaceEach = function: chars: replaceStrings chars (map function chars);
  commonLength = characters: x: y: length (lists.commonPrefix (characters x) (characters y));
  parseInteger =
    digits: text:
    let
      parts = match "[[:space:]]*(-?)${digits}[[:space:]]*" text;
    in
    if parts == null then throw "${toJSON text} is not an integer" else fromJSON (concatStrings parts);
in
rec {
  concatStrings = concatStringsSep "";
  join = concatStringsSep;
  concatMapStringsSep = separator: function: list: concatStringsSep separator (map function list);
  concatMapStrings = concatMapStringsSep "";
  concatImapStringsSep = separator: function: list: concatStringsSep separator (imap1 function list);
  concatImapStrings = concatImapStringsSep "";
  concatMapAttrsStringSep =
    separator: function: set:
    concatStringsSep separator (mapAttrsToList function set);
  concatLines = concatMapStrings (line: "${line}\n");
  intersperse = separator: list: drop 1 (concatMap (item: [ separator item ]) list);
  replicate = count: text: concatStrings (lists.replicate count text);

  makeSearchPath = folder: roots: concatMapStringsSep ":" (root: "${root}/${folder}") (remove null roots);
  makeSearchPathOutput =
    output: folder: packages:
    # Even an output that is out of sight needs the package's inputs.
    deepSeq (map (package: package.outPath or null) packages) (makeSearchPath folder (map (getOutput output) packages));
  makeBinPath = makeSearchPathOutput "bin" "bin";
  makeLibraryPath = makeSearchPathOutput "lib" "lib";
  makeIncludePath = makeSearchPathOutput "dev" "include";
  normalizePath = text: concatMapStrings (part: if isList part then "/" else part) (split "/+" text);

  removePrefix =
    prefix: text:
    "${if hasPrefix prefix text then substring (stringLength prefix) (-1) text else text}";
  removeSuffix =
    suffix: text:
    "${if hasSuffix suffix text then substring 0 (stringLength text - stringLength suffix) text else text}";
  trimWith =
    { start ? false, end ? false }:
    text:
    let
      blank = "[ \t\r\n]*";
      kept = match "${optionalString start blank}(.*[^ \t\r\n]${optionalString (!end) blank})${blank}" text;
    in
    "${if kept != null then head kept else optionalString (!start && !end) text}";
  trim = trimWith { start = true; end = true; };
  fileContents = path: removeSuffix "\n" (readFile path);
  replaceString = from: to: replaceStrings [ from ] [ to ];
  replaceChars = replaceStrings;

  stringToCharacters = text: genList (index: substring index 1 text) (stringLength text);
  stringAsChars = function: text: concatMapStrings function (stringToCharacters text);
  charToInt =
    char:
    { "\t" = 9; "\n" = 10; "\r" = 13; }.${char} or (32 + stringLength (head (splitString char printable)));
  lowerChars = stringToCharacters "abcdefghijklmnopqrstuvwxyz";
  upperChars = stringToCharacters "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  toLower = replaceStrings upperChars lowerChars;
  toUpper = replaceStrings lowerChars upperChars;
  toSentenceCase = text: toUpper (substring 0 1 text) + toLower (substring 1 (-1) text);
  toCamelCase =
    text:
    let
      spaced = concatMapStrings (part: if isList part then join " " part else part) (split "([a-z])([A-Z])" text);
      words = filter isString (split "[-_ ]" spaced);
    in
    toLower (head words) + concatMapStrings toSentenceCase (tail words);
  splitStringBy =
    isBreak: keep: text:
    let
      at = index: optionalString (index >= 0) (substring index 1 text);
      breaks = filter (index: isBreak (at (index - 1)) (at index)) (range 0 (stringLength text - 1));
      starts = [ 0 ] ++ map (add (if keep then 0 else 1)) breaks;
    in
    zipListsWith (start: end: substring start (end - start) text) starts (breaks ++ [ (stringLength text) ]);

  commonPrefixLength = commonLength stringToCharacters;
  commonSuffixLength = commonLength (text: reverseList (stringToCharacters text));
  levenshtein =
    x: y:
    let
      # Each cell is the distance from the part of `x` read so far to a prefix of `y`.
      nextRow =
        above: char:
        let
          cell =
            row: index:
            min (1 + min (last row) (elemAt above (index + 1))) (
              elemAt above index + (if substring index 1 y == char then 0 else 1)
            );
          extend = row: index: let next = cell row index; in seq next (row ++ [ next ]);
        in
        foldl' extend [ (head above + 1) ] (range 0 (stringLength y - 1));
    in
    last (foldl' nextRow (range 0 (stringLength y)) (stringToCharacters x));
  levenshteinAtMost =
    most: x: y:
    max (stringLength x) (stringLength y) - min (stringLength x) (stringLength y) <= most && levenshtein x y <= most;

  escape = replaceEach (char: "\\${char}");
  escapeC = replaceEach (char: "\\x${toLower (hexCode char)}");
  escapeURL =
    replaceEach (char: "%${hexCode char}") (stringToCharacters "\t\n\r !\"#$%&'()*+,/:;<=>?@[\\]^`{|}");
  escapeRegex = escape (stringToCharacters "$()*+.?[\\^{|");
  escapeXML = replaceStrings [ "&" "<" ">" "'" "\"" ] [ "&amp;" "&lt;" "&gt;" "&apos;" "&quot;" ];
  escapeNixString = text: escape [ "$" ] (toJSON text);
  escapeNixIdentifier =
    name:
    "${if match "[[:alpha:]_][[:alnum:]_'-]*" name == null then escapeNixString name else name}";
  escapeShellArg =
    value:
    let
      text = toString value;
    in
    "${if match "[[:alnum:]%+,./:@_-]+" text == null then "'${replaceString "'" "'\\''" text}'" else text}";
  escapeShellArgs = concatMapStringsSep " " escapeShellArg;
  isValidPosixName = isVariableName;
  toShellVar =
    name: value:
    assert isVariableName name || throw "`${name}` cannot name a shell variable; use letters, digits and `_`";
    if isList value then
      "declare -a ${name}=(${escapeShellArgs value})"
    else if isAttrs value && !isStringLike value then
      "declare -A ${name}=(${concatMapAttrsStringSep " " (key: item: "[${escapeShellArg key}]=${escapeShellArg item}") value})"
    else
      "${name}=${escapeShellArg value}";
  toShellVars = concatMapAttrsStringSep "\n" toShellVar;

  toInt = parseInteger "(0|[1-9][0-9]*)";
  toIntBase10 = parseInteger "0*([0-9]+)";
  floatToString = toString;
  fixedWidthString =
    width: filler: text:
    let
      missing = width - stringLength text;
    in
    assert missing >= 0 || throw "${toJSON text} is longer than the width of ${toString width}";
    "${replicate (missing / stringLength filler) filler}${text}";
  fixedWidthNumber = width: number: fixedWidthString width "0" (toString number);

  isStringLike = value: isString value || isPath value || value ? outPath || value ? __toString;
  isConvertibleWithToString =
    value:
    if isList value then
      all isConvertibleWithToString value
    else
      isStringLike value || !isAttrs value && !isFunction value;
  isCoercibleToString = isConvertibleWithToString;
  isStorePath = value: isStringLike value && match "/nix/store/[^/]+" (toString value) != null;

  versionOlder = x: y: compareVersions x y < 0;
  versionAtLeast = x: y: compareVersions x y >= 0;
  getName = package: package.pname or (parseDrvName (package.name or package)).name;
  getVersion = package: package.version or (parseDrvName (package.name or package)).version;
  nameFromURL =
    url: separator:
    let
      parts = splitString separator (last (splitString "/" url));
    in
    assert length parts > 1 || throw "the file name in ${toJSON url} has no ${toJSON separator}";
    head parts;
  sanitizeDerivationName =
    text:
    let
      visible = head (match "[.]*(.*)" text);
      name = join "-" (filter isString (split "[^[:alnum:]+._?=-]+" visible));
    in
    "${if name == "" then "unknown" else substring (max 0 (stringLength name - 207)) 207 name}";
  enableFeature = on: feature: "--${if on then "enable" else "disable"}-${feature}";
  enableFeatureAs = on: feature: value: enableFeature on feature + optionalString on "=${value}";
  withFeature = on: feature: "--${if on then "with" else "without"}-${feature}";
  withFeatureAs = on: feature: value: withFeature on feature + optionalString on "=${value}";
}
