# `lib.path`
lib: unknown:
with builtins;
with lib;
let
  names = text: subtractLists [ "" "." ] (splitString "/" text);
  spell = parts: "./${if parts == [ ] then "." else concatStringsSep "/" parts}";
  isValid =
    text: isString text && text != "" && !hasPrefix "/" text && !elem ".." (splitString "/" text);
  relative =
    text:
    assert isValid text || throw "`lib.path` takes a relative path in quotes and without `..`, not ${generators.toPretty { } text}";
    text;
  absolute =
    path:
    assert isPath path || throw "`lib.path` starts from a path such as `./folder`, without quotes";
    path;
  namesOf = path: names (toString (absolute path));
  components = text: names (relative text);
in
{
  append = base: text: absolute base + "/${relative text}";
  hasPrefix = prefix: path: lists.hasPrefix (namesOf prefix) (namesOf path);
  removePrefix = prefix: path: spell (lists.removePrefix (namesOf prefix) (namesOf path));
  splitRoot = path: { root = /.; subpath = spell (namesOf path); };

  subpath = {
    inherit components isValid;
    join = texts: spell (concatMap components texts);
    normalise = text: spell (components text);
  };
}
