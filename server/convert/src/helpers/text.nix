# Strings and paths.
rec {
  # Nix removes the indentation that all lines of a string share. A line that starts with this has none.
  keepIndentation = "";

  fromCodePoint = code: let
      unit = number: "\\u" + lib.fixedWidthString 4 "0" (lib.toHexString number);
      units = if code < 65536 then unit code else unit (55232 + code / 1024) + unit (56320 + lib.mod code 1024);
    in builtins.fromJSON "\"${units}\"";

  toCodePoint = char: let
      # There are no characters from U+D800 to U+DFFF.
      isBelow = code: char < fromCodePoint (if code / 2048 == 27 then 57344 else code);
      search = low: high: let middle = (low + high) / 2;
        in if middle == low then low else if isBelow middle then search low middle else search middle high;
      code = search 1 1114112;
    in if char >= " " && char <= "~" then lib.strings.charToInt char
    else if fromCodePoint code == char then code
    else throw "this text is not UTF-8";

  # Nix's own functions split text into bytes.
  utf8Characters = let
      # The 64 characters from U+100000 hold every byte that can continue a character.
      rest = lib.concatStrings (lib.genList (index: fromCodePoint (1048576 + index)) 64);
    in text: lib.concatLists (lib.filter lib.isList (builtins.split "(.[${rest}]*)" text));

  titleCase = text: let capital = word: lib.toUpper (lib.substring 0 1 word) + lib.substring 1 (-1) word;
    in regexReplace "([A-Za-z0-9_]+)" (groups: capital (lib.head groups)) text;

  trimCharacters = cut: text: let
      chars = utf8Characters text;
      kept = lib.concatLists (lib.imap0 (index: char: lib.optional (!lib.elem char (utf8Characters cut)) index) chars);
    in lib.optionalString (kept != [ ]) (lib.concatStrings (lib.drop (lib.head kept) (lib.take (lib.last kept + 1) chars)));

  # A negative offset counts from the end.
  substringFrom = offset: size: text: if offset >= 0 then lib.substring offset size text
    else lib.substring (lib.max 0 (lib.stringLength text + offset)) (if size == 0 then -1 else size) text;

  regexReplace = pattern: replace: text:
    lib.concatMapStrings (part: if lib.isList part then replace (map toString part) else part) (builtins.split pattern text);

  paddingFor = width: filler: text: lib.strings.replicate (lib.max 0 (width - lib.stringLength (onlyAscii text))) filler;

  padLeft = width: filler: text: paddingFor width filler text + text;

  padRight = width: filler: text: text + paddingFor width filler text;

  # A whole number, with zeros up to `digits` digits, and `plus` as the sign if it is not negative.
  formatInt = { base ? 10, digits ? 1, width ? 0, plus ? "", prefix ? "" }: number: let
      start = (if number < 0 then "-" else plus) + prefix;
      text = lib.concatMapStrings (digit: lib.substring digit 1 "0123456789abcdef") (lib.toBaseDigits base (lib.max number (-number)));
    in start + padLeft (lib.max digits (width - lib.stringLength start)) "0" text;

  # The `%v` of HCL's `format`, which writes a million as 1e+06.
  formatValue = value: let
      parts = builtins.match "(-?[0-9])([0-9]*[1-9])?0*" (toString value);
      exponent = lib.stringLength (lib.removePrefix "-" (toString value)) - 1;
      fraction = lib.optionalString (lib.last parts != null) ".${lib.last parts}";
    in if lib.isString value then value
    else if lib.isInt value && exponent >= 6 then "${lib.head parts}${fraction}e+${lib.fixedWidthNumber 2 exponent}"
    else jsonencode value;

  lastComponent = path: let names = lib.remove "" (lib.splitString "/" path);
    in if names != [ ] then lib.last names else if path == "" then "." else "/";

  tidyPath = path: let
      isAbsolute = lib.hasPrefix "/" path;
      step = names: name: if name != ".." then names ++ [ name ]
        else if names != [ ] && lib.last names != ".." then lib.init names
        else names ++ lib.optional (!isAbsolute) name;
      text = lib.concatStringsSep "/" (lib.foldl' step [ ] (lib.subtractLists [ "" "." ] (lib.splitString "/" path)));
    in if isAbsolute then "/${text}" else if text == "" then "." else text;

  parentPath = path: tidyPath (lib.head (builtins.match "(.*/|)[^/]*" path));

  # The files at most `depth` folders down whose relative paths match the pattern.
  filesMatching = pattern: depth: folder: let
      below = left: prefix: lib.concatLists (lib.mapAttrsToList (name: type:
        if type != "directory" then [ (prefix + name) ] else lib.optionals (left != 0) (below (left - 1) "${prefix}${name}/")
      ) (builtins.readDir (folder + "/${prefix}")));
      matching = lib.filter (path: builtins.match pattern path != null) (below depth "");
    in lib.optionals (builtins.pathExists folder) (lib.sort builtins.lessThan matching);
}
