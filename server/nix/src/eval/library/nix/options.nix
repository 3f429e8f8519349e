# `lib.options`
lib: unknown:
with builtins;
with lib;
let
  literal = _type: text: { inherit _type text; };
in
{
  isOption = isType "option";
  mkEnableOption =
    name:
    mkOption {
      type = types.bool;
      default = false;
      example = true;
      description = "Whether to enable ${name}.";
    };
  mkPackageOption =
    _: _: settings:
    mkOption {
      type = if settings.nullable or false then types.nullOr types.package else types.package;
      default = unknown;
      description = "${unknown}";
    };
  mkPackageOptionMD = mkPackageOption;

  literalExpression = literal "literalExpression";
  literalExample = literalExpression;
  literalMD = literal "literalMD";
  literalDocBook = literal "literalDocBook";
  mdDoc = id;

  getValues = catAttrs "value";
  getFiles = catAttrs "file";
}
