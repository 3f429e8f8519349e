# `lib.path`
lib: unknown:
with builtins;
with lib;
{
  append =
    base: relative:
    assert isPath base || throw "`lib.path.append` starts from a path such as `./folder`, without quotes";
    assert
      relative != "" && !hasPrefix "/" relative && !elem ".." (splitString "/" relative)
      || throw "`lib.path.append` adds a relative path without `..`, not \"${relative}\"";
    base + "/${relative}";
}
