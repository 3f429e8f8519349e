# Types in the form that nixpkgs gives them, as from a `lib` that is imported rather than built in.
lib:
let
  make = name: check: merge: nestedTypes: getSubModules: payload: {
    _type = "option-type";
    description = name;
    emptyValue = { };
    deprecationMessage = null;
    functor = { inherit name payload; };
    inherit name check merge nestedTypes getSubModules;
  };
  unused = _: _: throw "the native merge should stand in for this one";
in
{
  str = make "str" builtins.isString unused { } null null;
  listOf = elemType: make "listOf" builtins.isList unused { inherit elemType; } null null;
  attrsOf = elemType: make "attrsOf" builtins.isAttrs unused { inherit elemType; } null null;
  submodule = module: make "submodule" builtins.isAttrs unused { } [ module ] { shorthandOnlyDefinesConfig = true; };
  sum = make "sum" builtins.isInt (_: lib.foldl' (sum: def: sum + def.value) 0) { } null null;
}
