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
    packages: name:
    { nullable ? false, default ? name, example ? null, extraDescription ? "", pkgsText ? "pkgs", ... }:
    let
      spelled = path: concatStringsSep "." ([ pkgsText ] ++ toList path);
      preset = {
        default = attrByPath (toList default) (throw "there is no `${spelled default}`") packages;
        defaultText = literalExpression (spelled default);
      };
      sentences = [ "The ${last (toList name)} package to use." ] ++ remove "" [ extraDescription ];
    in
    mkOption {
      type = if nullable then types.nullOr types.package else types.package;
      description = concatStringsSep " " sentences;
      ${if example == null then null else "example"} =
        literalExpression (if isList example then spelled example else example);
    }
    // (if default == null then optionalAttrs nullable { default = null; } else preset);
  mkPackageOptionMD = mkPackageOption;
  mkSinkUndeclaredOptions =
    given:
    mkOption {
      type = mkOptionType { name = "sink"; merge = _: _: false; };
      apply = _: throw "this option takes any definition, but has no value";
      default = false;
      description = "${unknown}";
      internal = true;
      visible = false;
    }
    // given;

  literalExpression = literal "literalExpression";
  literalExample = literalExpression;
  literalMD = literal "literalMD";
  literalDocBook = literal "literalDocBook";
  mdDoc = id;

  showOption = concatMapStringsSep "." (
    part: if match "\\*|<.*>" part == null then strings.escapeNixIdentifier part else part
  );

  mergeDefaultOption = types.unspecified.merge;
  mergeOneOption = mergeUniqueOption { message = ""; };
  mergeUniqueOption =
    { message, merge ? _: defs: (head defs).value }:
    path: defs:
    if length defs == 1 then merge path defs else throw "`${last path}` may be defined only once\n${message}";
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
