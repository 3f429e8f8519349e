# The conversions that HCL makes by itself.
rec {
  asString = value: if value == null || builtins.isString value then value
    else if builtins.isFloat value && value == builtins.floor value then toString (builtins.floor value)
    else builtins.toJSON value;

  asWhole = number: if number == builtins.floor number then builtins.floor number else number;

  asNumber = value: if builtins.isString value then builtins.fromJSON value else value;

  asInt = value: if builtins.isString value then lib.toIntBase10 value
    else if !builtins.isFloat value then value
    else if value == builtins.floor value then builtins.floor value
    else throw "${builtins.toJSON value} is not a whole number";

  asBool = value: if builtins.isString value then { "true" = true; "1" = true; "false" = false; "0" = false; }.${value}
    else value;

  asDuration = value: let
      units = { ns = 1; us = 1000; "µs" = 1000; ms = 1000000; s = 1000000000; m = 60 * units.s; h = 60 * units.m; };
      term = "([0-9]*)\\.?([0-9]*)(ns|us|µs|ms|s|m|h)";
      size = whole: fraction: unit: lib.toIntBase10 "0${whole}" * units.${unit}
        + builtins.floor (builtins.fromJSON "0.${fraction}0" * units.${unit});
      sizes = map (lib.foldl' lib.id size) (lib.filter lib.isList (builtins.split term value));
    in if !builtins.isString value then value
    else if builtins.match "[-+]?(0|(\\.?[0-9][0-9.]*(ns|us|µs|ms|s|m|h))+)" value == null then throw "${value} is not a duration"
    else lib.foldl' (if lib.hasPrefix "-" value then builtins.sub else builtins.add) 0 sizes;

  asPath = folder: path: if lib.hasPrefix "/" path then /. + path
    else if lib.hasPrefix "~/" path then throw "${path} depends on who runs Nomad"
    else folder + "/${path}";

  # In an HCL list, one string makes strings of all elements.
  asOneType = items: if lib.any lib.isString items then map asString items else items;

  # Without repeats, and in the order of an HCL set.
  asSet = items: let
      spelt = item: if lib.isAttrs item then spelt (lib.attrValues item)
        else if lib.isList item then "<${lib.concatMapStrings (inner: spelt inner + ";") item}>"
        else builtins.toJSON item;
      rank = item: if lib.isString item || lib.isInt item || lib.isFloat item then item else spelt item;
    in lib.sort (a: b: a != null && (b == null || rank a < rank b)) (lib.unique (asOneType items));

  onlyAscii = text: if lib.all (part: !lib.isList part) (builtins.split "[^\t\n\r -~]+" text) then text
    else throw "this function is translated only for ASCII text";

  positive = number: if number != null && number > 0 then number else null;
}
