# Nomad's `yamlencode`. The short one is used where it gives the same bytes.
rec {
  # YAML in the layout of Nomad's `yamlencode`, with each string on one line.
  toYAML = root: let
      isBlock = value: (lib.isList value || lib.isAttrs value) && value != [ ] && value != { };
      node = pad: value: if !isBlock value then builtins.toJSON value
        else lib.concatStringsSep "\n${pad}" (
          if lib.isList value then map (item: "- " + node "${pad}  " item) value else lib.mapAttrsToList (entry pad) value);
      entry = pad: key: value: let inner = if lib.isList value then pad else "${pad}  ";
        in "${builtins.toJSON key}:${if isBlock value then "\n${inner}" else " "}${node inner value}";
    in node "" root + "\n";

  # A string as Nomad's `yamlencode` writes it from `column` on, with `pad` before any further line.
  yamlString = pad: column: text: let
      escapes = { "7" = "a"; "8" = "b"; "9" = "t"; "10" = "n"; "11" = "v"; "12" = "f"; "13" = "r"; "27" = "e"; "133" = "N"; "8232" = "L"; "8233" = "P"; };
      hex = letter: width: code: letter + lib.fixedWidthString width "0" (lib.toHexString code);
      between = low: high: let least = fromCodePoint low; most = fromCodePoint high; in char: char >= least && char <= most;
      printable = [ (between 32 126) (between 160 8231) (between 8234 65278) (between 65280 65533) ];
      isPrintable = char: lib.any (holds: holds char) printable;
      escape = char: let code = toCodePoint char;
        in if isPrintable char then lib.escape [ "\"" "\\" ] char
        else if escapes ? ${toString code} then "\\" + escapes.${toString code}
        else if code < 160 then hex "\\x" 2 code
        else if code > 65535 then hex "\\U" 8 code
        else hex "\\u" 4 code;
      width = word: lib.length (utf8Characters word);
      words = lib.splitString " " "${lib.concatMapStrings escape (utf8Characters text)}\"";
      # Past column 80, the first space of a run becomes a line break.
      add = line: word: let
          breaks = column != null && line.column > 80 && line.last != "" && word != "\"";
          piece = if breaks then pad + lib.optionalString (word == "") "\\" + word else " ${word}";
          next = { text = line.text + lib.optionalString breaks "\n" + piece; column = (if breaks then 0 else line.column) + width piece; last = word; };
        in builtins.deepSeq next next;
      first = rec { last = lib.head words; text = "\"${last}"; column = start + width text; };
      start = lib.defaultTo 0 column;
      lines = lib.splitString "\n" text;
      isPlain = line: !lib.hasSuffix " " line && lib.all isPrintable (utf8Characters line);
      indentation = lib.optionalString (lib.hasPrefix " " text || lib.head lines == "") "2";
      ending = if lib.last lines != "" then "-" else lib.optionalString (lib.last (lib.init lines) == "") "+";
      indented = line: "\n" + lib.optionalString (line != "") (pad + line);
    in if lib.length lines > 1 && lib.all isPlain lines
    then "|${indentation}${ending}" + lib.concatMapStrings indented (if ending == "-" then lines else lib.init lines)
    else (lib.foldl' add first (lib.tail words)).text;

  # The bytes that Nomad's `yamlencode` gives.
  yamlencode = root: let
      isCollection = value: lib.isList value || lib.isAttrs value;
      isBlock = value: isCollection value && value != [ ] && value != { };
      node = pad: column: value: if lib.isString value then yamlString pad column value
        else if !isBlock value then builtins.toJSON value
        else lib.concatStringsSep "\n${pad}" (
          if lib.isList value then map (after "-" pad) value else lib.mapAttrsToList (entry pad) value);
      after = sign: pad: value: "${sign} " + node "${pad}  " (lib.stringLength pad + 2) value;
      entry = pad: key: value: let
          start = yamlString pad null key + ":";
          inner = if lib.isList value then pad else "${pad}  ";
        in if lib.stringLength key > 128 || lib.length (builtins.split "[\r\n]" key) > 1 then "${after "?" pad key}\n${pad}${after ":" pad value}"
        else start + (if isBlock value then "\n${inner}" else " ") + node inner (lib.length (utf8Characters (pad + start)) + 1) value;
    in if lib.isString root then node "  " 0 root + "\n" else node "" 0 root + (if isCollection root then "\n" else "\n...\n");
}
