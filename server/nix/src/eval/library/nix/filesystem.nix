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
  packagesFromDirectoryRecursive =
    settings@{ callPackage, directory, ... }:
    let
      package = file: callPackage file { };
      inFolder =
        folder:
        if pathExists (folder + "/package.nix") then
          package (folder + "/package.nix")
        else
          concatMapAttrs (name: entry name (path.append folder name)) (readDir folder);
      entry =
        name: place: type:
        {
          directory.${name} = inFolder place;
          regular = optionalAttrs (hasSuffix ".nix" name) { ${removeSuffix ".nix" name} = package place; };
        }.${type} or unknown;
    in
    if settings ? newScope then unknown else inFolder directory;
}
