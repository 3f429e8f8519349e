# `lib.filesystem`
lib: unknown:
with builtins;
with lib;
let
  is = type: path: pathExists path && readFileType path == type;
in
{
  pathType = readFileType;
  pathIsDirectory = is "directory";
  pathIsRegularFile = is "regular";
  listFilesRecursive =
    folder:
    let
      below =
        name: type:
        (if type == "directory" then filesystem.listFilesRecursive else singleton) (folder + "/${name}");
    in
    concatLists (mapAttrsToList below (readDir folder));
}
