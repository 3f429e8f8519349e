# JSON, CSV, Base64 and URLs.
rec {
  jsonencode = value: let escapes = [ "\\u003c" "\\u003e" "\\u0026" "\\u2028" "\\u2029" ];
    in builtins.replaceStrings (map (escape: builtins.fromJSON "\"${escape}\"") escapes) escapes (builtins.toJSON value);

  csvdecode = text: let
      matches = pattern: subject: map (part: if lib.isList part then lib.head part else throw "this is not CSV: ${part}")
        (lib.filter (part: lib.isList part || lib.trim part != "") (builtins.split pattern subject));
      unquote = field: if lib.hasPrefix "\"" field
        then builtins.replaceStrings [ "\"\"" ] [ "\"" ] (lib.substring 1 (lib.stringLength field - 2) field) else field;
      lines = matches "((\"[^\"]*\"|[^\"\n])+)" (builtins.replaceStrings [ "\r\n" ] [ "\n" ] text);
      rows = map (line: map unquote (matches "((\"[^\"]*\")+|[^,\"]*)," "${line},")) lines;
      record = row: if lib.length row != lib.length (lib.head rows) then throw "a row does not have a field for each column"
        else lib.listToAttrs (lib.zipListsWith lib.nameValuePair (lib.head rows) row);
    in if lib.allUnique (lib.head rows) then map record (lib.tail rows) else throw "two columns have one name";

  utf8Bytes = text: let
      following = code: units: map (unit: 128 + lib.mod (code / unit) 64) units;
      bytes = code: if code < 128 then [ code ]
        else if code < 2048 then [ (192 + code / 64) ] ++ following code [ 1 ]
        else if code < 65536 then [ (224 + code / 4096) ] ++ following code [ 64 1 ]
        else [ (240 + code / 262144) ] ++ following code [ 4096 64 1 ];
    in lib.concatMap (char: bytes (toCodePoint char)) (utf8Characters text);

  asciiBytes = text: map lib.strings.charToInt (lib.stringToCharacters (onlyAscii text));

  base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

  base64encode = bytes: let
      group = start: let
          three = lib.sublist start 3 bytes;
          bits = lib.foldl' (sum: byte: sum * 256 + byte) 0 (lib.take 3 (three ++ [ 0 0 ]));
          digit = index: unit: if index > lib.length three then "=" else lib.substring (lib.mod (bits / unit) 64) 1 base64Digits;
        in lib.concatStrings (lib.imap0 digit [ 262144 4096 64 1 ]);
    in lib.concatStrings (lib.genList (index: group (index * 3)) ((lib.length bytes + 2) / 3));

  base64decode = text: let
      padded = builtins.replaceStrings [ "\r" "\n" ] [ "" "" ] text;
      values = lib.listToAttrs (lib.imap0 (value: name: { inherit name value; }) (lib.stringToCharacters base64Digits));
      digits = map (char: values.${char}) (lib.stringToCharacters (lib.removeSuffix "=" (lib.removeSuffix "=" padded)));
      byte = index: let pair = lib.elemAt digits (index * 4 / 3) * 64 + lib.elemAt digits (index * 4 / 3 + 1);
        in lib.mod (pair / lib.elemAt [ 16 4 1 ] (lib.mod index 3)) 256;
      # The bytes that continue a character are read with its first.
      character = index: let
          first = byte index;
          read = start: offsets: fromCodePoint (lib.foldl' (code: offset: code * 64 + byte (index + offset) - 128) (first - start) offsets);
        in if first < 128 then read 0 [ ] else if first < 192 then "" else if first < 224 then read 192 [ 1 ]
        else if first < 240 then read 224 [ 1 2 ] else read 240 [ 1 2 3 ];
      size = lib.length digits * 3 / 4;
      decoded = lib.concatStrings (lib.genList character size);
    in if lib.mod (lib.stringLength padded) 4 == 0 && lib.stringLength decoded == size then decoded
    else throw "this is not the Base64 of a text";

  urlencode = text: let
      escape = byte: "%" + lib.fixedWidthString 2 "0" (lib.toHexString byte);
    in regexReplace "([^-A-Za-z0-9_.~]+)" (groups: builtins.replaceStrings [ "%20" ] [ "+" ] (lib.concatMapStrings escape (utf8Bytes (lib.head groups)))) text;
}
