# Stand-ins for the builders in `pkgs`. Like the real ones, they evaluate their arguments once the result's path is asked
# for, and they refuse only what every release of nixpkgs does. `passToBuilder` evaluates an attribute of a derivation.
{ lib, partial, passToBuilder, ... }:
let
  inherit (builtins) attrValues deepSeq isFunction isString mapAttrs match removeAttrs seq toJSON;

  withMore = partial "`pkgs`";
  unknown = (withMore { }).unknown;

  # `inputs` is evaluated in full with the path. `more` takes that path and gives further attributes.
  packageWith = more: name: inputs:
    let outPath = deepSeq [ "${name}" inputs ] "${unknown}";
    in withMore (more outPath // {
      inherit outPath;
      type = "derivation";
      # nixpkgs repairs a name that the store would refuse.
      name = "${if match "[[:alnum:]+_?=-][[:alnum:]+._?=-]*" "${name}" != null then name else unknown}";
    });
  package = packageWith (_: { });

  # `builtins.readFile` gives `__text`.
  file = name: text:
    packageWith (path: { __text = seq path "${if isString text then text else unknown}"; }) name (passToBuilder text);
  folder = name: text: package name (passToBuilder text);
  shell = text: "#!${unknown}\n${text}\n";

  # With structured attributes, a set may be passed too.
  attributes = given:
    lib.optionals (!given ? __structuredAttrs) (map passToBuilder (attrValues (removeAttrs given notAlwaysPassed)));
  notAlwaysPassed = [
    "allowedReferences" "allowedRequisites" "checkInputs" "disallowedReferences" "disallowedRequisites" "doCheck"
    "doInstallCheck" "env" "impureEnvVars" "installCheckInputs" "meta" "nativeCheckInputs" "nativeInstallCheckInputs"
    "outputChecks" "passthru" "pos" "propagatedSandboxProfile" "sandboxProfile"
    "__darwinAllowLocalNetworking" "__impureHostDeps" "__propagatedImpureHostDeps"
  ];

  # What is in `environment` replaces the name and the script.
  runCommand = name: environment: buildCommand: mkDerivation ({ inherit name buildCommand; } // environment);
  mkDerivation = arguments:
    let given = if isFunction arguments then arguments unknown else arguments;
    in package (given.name or unknown) (attributes given);

  format = inputs: _: withMore { generate = name: value: package name (inputs value); };
  # A style of the user's own may leave some values alone.
  styled = inputs: style: format (value: seq value (lib.optional (style == { }) (inputs value))) style;
  pairs = mapAttrs (_: value: seq value null);
in
{
  inherit runCommand;
  runCommandCC = runCommand;
  runCommandLocal = runCommand;
  runCommandNoCC = runCommand;
  stdenv = withMore { inherit mkDerivation; };
  stdenvNoCC = withMore { inherit mkDerivation; };

  writeText = file;
  writeScript = file;
  writeShellScript = name: text: file name (shell text);
  writeScriptBin = folder;
  writeShellScriptBin = name: text: folder name (shell text);
  writeTextDir = path: folder (baseNameOf path);

  writeTextFile = { name, text, destination ? "", executable ? false, checkPhase ? "", ... }:
    packageWith (path: { __text = seq path "${if destination == "" && isString text then text else unknown}"; })
      name (passToBuilder [ text destination executable checkPhase ]);

  writeShellApplication = { name, text, runtimeInputs ? [ ], ... }:
    package name [ (shell text) (lib.makeBinPath runtimeInputs) ];

  formats = withMore {
    json = format toJSON;
    toml = format toJSON;
    yaml = format toJSON;
    ini = styled (mapAttrs (_: pairs));
    keyValue = styled pairs;
  };
}
