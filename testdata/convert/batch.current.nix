{ lib, ... }:

let
  asWhole = number: if number == builtins.floor number then builtins.floor number else number;

  onlyAscii =
    text:
    if lib.all (part: !lib.isList part) (builtins.split "[^\t\n\r -~]+" text) then
      text
    else
      throw "this function is translated only for ASCII text";

  # An index past either end wraps around.
  wrappingElemAt =
    list: index:
    let
      size = lib.length list;
    in
    lib.elemAt list (lib.mod (lib.mod index size + size) size);

  steppedRange =
    start: limit: step:
    let
      count = builtins.ceil (1.0 * (limit - start) / step);
    in
    lib.genList (index: asWhole (start + index * step)) count;

  fromCodePoint =
    code:
    let
      unit = number: "\\u" + lib.fixedWidthString 4 "0" (lib.toHexString number);
      units =
        if code < 65536 then unit code else unit (55232 + code / 1024) + unit (56320 + lib.mod code 1024);
    in
    builtins.fromJSON "\"${units}\"";

  toCodePoint =
    char:
    let
      # There are no characters from U+D800 to U+DFFF.
      isBelow = code: char < fromCodePoint (if code / 2048 == 27 then 57344 else code);
      search =
        low: high:
        let
          middle = (low + high) / 2;
        in
        if middle == low then
          low
        else if isBelow middle then
          search low middle
        else
          search middle high;
      code = search 1 1114112;
    in
    if char >= " " && char <= "~" then
      lib.strings.charToInt char
    else if fromCodePoint code == char then
      code
    else
      throw "this text is not UTF-8";

  # Nix's own functions split text into bytes.
  utf8Characters =
    let
      # The 64 characters from U+100000 hold every byte that can continue a character.
      rest = lib.concatStrings (lib.genList (index: fromCodePoint (1048576 + index)) 64);
    in
    text: lib.concatLists (lib.filter lib.isList (builtins.split "(.[${rest}]*)" text));

  regexReplace =
    pattern: replace: text:
    lib.concatMapStrings (part: if lib.isList part then replace (map toString part) else part) (
      builtins.split pattern text
    );

  jsonencode =
    value:
    let
      escapes = [
        "\\u003c"
        "\\u003e"
        "\\u0026"
        "\\u2028"
        "\\u2029"
      ];
    in
    builtins.replaceStrings (map (escape: builtins.fromJSON "\"${escape}\"") escapes) escapes (
      builtins.toJSON value
    );

  utf8Bytes =
    text:
    let
      following = code: units: map (unit: 128 + lib.mod (code / unit) 64) units;
      bytes =
        code:
        if code < 128 then
          [ code ]
        else if code < 2048 then
          [ (192 + code / 64) ] ++ following code [ 1 ]
        else if code < 65536 then
          [ (224 + code / 4096) ]
          ++ following code [
            64
            1
          ]
        else
          [ (240 + code / 262144) ]
          ++ following code [
            4096
            64
            1
          ];
    in
    lib.concatMap (char: bytes (toCodePoint char)) (utf8Characters text);

  asciiBytes = text: map lib.strings.charToInt (lib.stringToCharacters (onlyAscii text));

  base64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

  base64encode =
    bytes:
    let
      group =
        start:
        let
          three = lib.sublist start 3 bytes;
          bits = lib.foldl' (sum: byte: sum * 256 + byte) 0 (
            lib.take 3 (
              three
              ++ [
                0
                0
              ]
            )
          );
          digit =
            index: unit:
            if index > lib.length three then "=" else lib.substring (lib.mod (bits / unit) 64) 1 base64Digits;
        in
        lib.concatStrings (
          lib.imap0 digit [
            262144
            4096
            64
            1
          ]
        );
    in
    lib.concatStrings (lib.genList (index: group (index * 3)) ((lib.length bytes + 2) / 3));

  urlencode =
    text:
    let
      escape = byte: "%" + lib.fixedWidthString 2 "0" (lib.toHexString byte);
    in
    regexReplace "([^-A-Za-z0-9_.~]+)" (
      groups:
      builtins.replaceStrings [ "%20" ] [ "+" ] (
        lib.concatMapStrings escape (utf8Bytes (lib.head groups))
      )
    ) text;
in
{
  jobs.nightly = {
    name = "Nightly report";
    type = "batch";

    periodic = {
      cron = "0 3 * * *";
      prohibitOverlap = true;
    };

    secret.db = {
      provider = "nomad";
      path = "nomad/jobs/nightly";
    };

    group.report.task.report = {
      driver = "exec";

      config.command = "report";

      meta = {
        text = "${lib.toLower "AB"} ${lib.trim " c "} ${lib.head (builtins.split "[\r\n]+$" "d\n\n")} ${
          builtins.replaceStrings [ "-" ] [ "+" ] "a-b"
        } ${lib.substring 1 3 "hello"}";
        ends = "${lib.removePrefix "a" "ab"} ${lib.removeSuffix "b" "ab"} ${baseNameOf "/a/b"} ${dirOf "/a/b"} ${toString (lib.stringLength "abc")}";
        hashes = "${builtins.hashString "md5" "a"} ${builtins.hashString "sha1" "a"} ${builtins.hashString "sha256" "a"} ${builtins.hashString "sha512" "a"} ${urlencode "a b&c"}";
        json = jsonencode {
          b = "<x>";
          a = [
            1
            true
          ];
        };
        lists = lib.concatStringsSep " " (
          lib.flatten [
            (builtins.sort builtins.lessThan [
              "b"
              "a"
            ])
            (lib.unique [
              "c"
              "c"
            ])
            (lib.subtractLists
              [ "" null ]
              [
                ""
                "d"
              ]
            )
            (lib.drop 1 (lib.take 2 (lib.splitString "," "e,f,g")))
          ]
        );
        sums = "${toString (builtins.floor 1.5)} ${toString (builtins.ceil 1.5)} ${
          toString ((n: lib.max n (-n)) (-2))
        } ${
          toString (
            lib.head (
              builtins.sort builtins.lessThan [
                3
                1
                2
              ]
            )
          )
        } ${toString (lib.length (lib.genList lib.id 3))} ${
          lib.concatStringsSep "" (map toString (steppedRange 3 1 (if 1 < 3 then -1 else 1)))
        } ${toString (10 - (2 - 1))}";
        picks = "${
          wrappingElemAt [
            "a"
            "b"
          ] 3
        } ${lib.boolToString (lib.elem "a" [ "a" ])} ${
          lib.head (
            lib.remove null [
              null
              "x"
            ]
          )
        } ${
          lib.elemAt (lib.head (
            lib.subtractLists
              [
                [ ]
                null
              ]
              [
                [ ]
                [ "y" ]
              ]
          )) 0
        }";
        maps = jsonencode [
          (lib.attrValues (
            lib.listToAttrs (lib.reverseList (lib.zipListsWith lib.nameValuePair [ "a" ] [ "b" ]))
          ))
          (lib.zipAttrs (
            map (word: { ${word} = 1; }) [
              "a"
              "a"
            ]
          ))
        ];
        base64 = "${base64encode (asciiBytes "a")} ${base64encode (asciiBytes "ab")} ${base64encode (asciiBytes "user:pass")}";
        lines = builtins.replaceStrings [ "\n" ] [ ("\n" + lib.strings.replicate 2 " ") ] "a\nb";
        escape = "${builtins.fromJSON "\"\\u001b\""}[1m \"q\" \\ \t";
      };

      templates = [
        {
          destination = "local/indented";
          data = ''
              all lines
            ${"   "}
              are indented
          '';
        }
      ];
    };

    group.send = {
      vault.role = "mail";

      # Nix sorts by name; numbers keep the order that the job has now.
      task."1-send" = {
        name = "send";
        driver = "exec";
        config.command = "mail";
      };

      task.own = {
        driver = "exec";
        config.command = "true";
        vault.env = false;
      };
    };
  };
}
