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

  mergeOneOption =
    path: defs:
    if length defs == 1 then (head defs).value else throw "`${last path}` may be defined only once";
  mergeEqualOption =
    path: defs:
    let
      inherit (head defs) value;
    in
    if all (def: def.value == value) (tail defs) then
      value
    else
      throw "the definitions of `${last path}` differ";

  getValues = catAttrs "value";
  getFiles = catAttrs "file";
}
