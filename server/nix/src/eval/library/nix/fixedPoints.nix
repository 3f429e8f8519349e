# `lib.fixedPoints`
lib: unknown:
with builtins;
with lib;
{
  fix = function: let self = function self; in self;
  fix' = function: fix (self: function self // { __unfix__ = function; });
  converge = step: value: let next = step value; in if next == value then value else converge step next;

  extends = overlay: base: final: let before = base final; in before // overlay final before;
  composeExtensions =
    first: second: final: before:
    let
      changes = first final before;
    in
    changes // second final (before // changes);
  composeManyExtensions = foldr composeExtensions (_: _: { });
  toExtension =
    change: final: before:
    if !isFunction change then
      change
    else if isFunction (change before) then
      change final before
    else
      change before;

  makeExtensible = makeExtensibleWithCustomName "extend";
  makeExtensibleWithCustomName =
    name: base:
    fix' (final: base final
    // { ${name} = overlay: makeExtensibleWithCustomName name (extends overlay base); });
}
