//! Functions that a module defines for itself, where HCL does something that neither Nix nor `lib` does in one call.

/// Each name with its definition. Only those that a job needs are written.
pub(crate) const HELPERS: [(&str, &str); 13] = [
    (
        "asString",
        "value: if value == null || builtins.isString value then value
        else if builtins.isFloat value && value == builtins.floor value then toString (builtins.floor value)
        else builtins.toJSON value",
    ),
    ("asWhole", "number: if number == builtins.floor number then builtins.floor number else number"),
    ("asNumber", "value: if builtins.isString value then builtins.fromJSON value else value"),
    (
        "asInt",
        r#"value: if builtins.isString value then lib.toIntBase10 value
        else if !builtins.isFloat value then value
        else if value == builtins.floor value then builtins.floor value
        else throw "${builtins.toJSON value} is not a whole number""#,
    ),
    (
        "asBool",
        r#"value: if builtins.isString value then { "true" = true; "1" = true; "false" = false; "0" = false; }.${value}
        else value"#,
    ),
    (
        "asDuration",
        r#"value: let
          units = { ns = 1; us = 1000; ms = 1000000; s = 1000000000; m = 60 * units.s; h = 60 * units.m; };
          term = "([0-9.]+)(ns|us|ms|s|m|h)";
          add = sum: part: sum + builtins.floor (builtins.fromJSON (lib.head part) * units.${lib.last part});
        in if !builtins.isString value then value
        else if builtins.match "0|(${term})+" value == null then throw "${value} is not a duration"
        else lib.foldl' add 0 (lib.filter lib.isList (builtins.split term value))"#,
    ),
    ("asPath", r#"path: if lib.hasPrefix "/" path then /. + path else ./. + "/${path}""#),
    (
        "onlyAscii",
        r#"text: if builtins.match "[\t\n\r -~]*" text != null then text
        else throw "this function is translated only for ASCII text""#,
    ),
    ("mapEntries", "f: items: if lib.isList items then lib.imap0 f items else lib.mapAttrsToList f items"),
    ("entryAt", "items: key: if lib.isList items then lib.elemAt items key else items.${toString key}"),
    (
        "jsonencode",
        r#"value: builtins.replaceStrings [ "<" ">" "&" ] [ "\\u003c" "\\u003e" "\\u0026" ] (builtins.toJSON value)"#,
    ),
    (
        "base64encode",
        r#"text: let
          digits = lib.stringToCharacters "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
          bytes = map lib.strings.charToInt (lib.stringToCharacters text);
          group = start: let
            three = lib.sublist start 3 bytes;
            bits = lib.foldl' (sum: byte: sum * 256 + byte) 0 (lib.take 3 (three ++ [ 0 0 ]));
            digit = index: unit: if index > lib.length three then "=" else lib.elemAt digits (lib.mod (bits / unit) 64);
          in lib.concatStrings (lib.imap0 digit [ 262144 4096 64 1 ]);
        in lib.concatStrings (lib.genList (index: group (index * 3)) ((lib.length bytes + 2) / 3))"#,
    ),
    ("positive", "number: if number != null && number > 0 then number else null"),
];
