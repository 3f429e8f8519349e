# The names that are in no sub-library.
lib: unknown:
with builtins;
with lib;
{
  extend = (makeExtensible lib.__unfix__).extend;

  fakeHash = "sha256-${strings.replicate 43 "A"}=";
  fakeSha256 = strings.replicate 64 "0";
  fakeSha512 = strings.replicate 128 "0";

  imap = imap1;
  mapAttrsFlatten = mapAttrsToList;
  inherit (generators) mkLuaInline;
}
