# `lib.versions`
lib: unknown:
with builtins;
with lib;
let
  component = index: version: elemAt (splitVersion version) index;
in
{
  major = component 0;
  minor = component 1;
  patch = component 2;
  majorMinor = version: concatStringsSep "." (take 2 (splitVersion version));
  pad =
    count: version:
    let
      numeric = head (splitString "-" version);
    in
    concatStringsSep "." (take count (splitVersion numeric ++ replicate count "0")) + removePrefix numeric version;
}
