# Stand-ins for the builders in `pkgs`. Like the real ones, they evaluate their arguments once the result's path is asked
# for, and they refuse only what every release of nixpkgs does. `passToBuilder` evaluates an attribute of a derivation.
# `holding destination text` is a path in the store in which `builtins.readFile` finds that text.
{ formatsWith, holding, lib, partial, passToBuilder, ... }:
let
  inherit (builtins) attrValues deepSeq head isFunction isString match readFile removeAttrs;

  withMore = partial "`pkgs`";
  unknown = (withMore { }).unknown;

  # `inputs` is evaluated in full with the path.
  packageAt = path: more: name: inputs:
    withMore (more // {
      outPath = deepSeq [ "${name}" inputs ] path;
      type = "derivation";
      # nixpkgs repairs a name that the store would refuse.
      name = "${if match "[[:alnum:]+_?=-][[:alnum:]+._?=-]*" "${name}" != null then name else unknown}";
    });
  package = packageAt "${unknown}" { };

  # A package of one file.
  file = { name, text, inputs ? passToBuilder text, destination ? "", meta ? { } }:
    packageAt (holding destination "${if isString text then text else unknown}") {
      meta = withMore meta;
      # It has one output, which `lib.getBin` and the like could not tell from an open set.
      outputSpecified = true;
    } name inputs;
  writeText = name: text: file { inherit name text; };
  program = name: text: file { inherit name text; destination = "/bin/${name}"; meta.mainProgram = name; };
  shell = text: "#!${unknown}/bin/bash\n${text}\n";

  concatTextFile = { name, files, destination ? "", ... }:
    file { inherit name destination; text = lib.concatMapStrings readFile files; inputs = passToBuilder files; };
  concatText = name: files: concatTextFile { inherit name files; };

  formats = formatsWith { inherit file unknown withMore; };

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
in
{
  inherit concatText concatTextFile formats runCommand writeText;
  runCommandCC = runCommand;
  runCommandLocal = runCommand;
  runCommandNoCC = runCommand;
  stdenv = withMore { inherit mkDerivation; };
  stdenvNoCC = withMore { inherit mkDerivation; };

  concatScript = concatText;
  writeScript = writeText;
  writeShellScript = name: text: writeText name (shell text);
  writeScriptBin = program;
  writeShellScriptBin = name: text: program name (shell text);
  writeTextDir = path: text: file { inherit text; name = baseNameOf path; destination = "/${path}"; };

  writeTextFile = given@{ name, text, destination ? "", executable ? false, checkPhase ? "", meta ? { }, ... }:
    let inBin = match "/bin/([^/]+)" destination;
    in file {
      inherit name destination;
      # These can replace the text or the script that writes it.
      text = if given ? derivationArgs then unknown else text;
      inputs = passToBuilder [ text destination executable checkPhase ];
      meta = lib.optionalAttrs (executable == true && inBin != null) { mainProgram = head inBin; } // meta;
    };

  writeShellApplication =
    { name, text, runtimeInputs ? [ ], runtimeEnv ? null, inheritPath ? true
    , bashOptions ? [ "errexit" "nounset" "pipefail" ], ... }:
    let
      options = lib.concatMapStrings (option: "set -o ${option}\n") bashOptions;
      export = variable: value: "${lib.toShellVar variable value}\nexport ${variable}\n";
      variables = lib.concatStrings (lib.mapAttrsToList export (lib.defaultTo { } runtimeEnv));
      rest = lib.optionalString inheritPath ":$PATH";
      path = lib.optionalString (runtimeInputs != [ ]) "\nexport PATH=\"${lib.makeBinPath runtimeInputs}${rest}\"\n";
    in program name (shell "${options}${variables}${path}\n${text}");

  writers = withMore {
    writeJSON = (formats.json { }).generate;
    writeTOML = (formats.toml { }).generate;
    writeYAML = (formats.yaml { }).generate;
  };
}
