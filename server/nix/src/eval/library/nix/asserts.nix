# `lib.asserts`
lib: unknown:
with builtins;
with lib;
{
  assertMsg = holds: message: holds || throw message;
  assertOneOf =
    name: value: allowed:
    assertMsg (elem value allowed) "${name} is ${builtins.toJSON value}; write one of ${builtins.toJSON allowed}";
  assertEachOneOf =
    name: values: allowed:
    all (value: assertOneOf "an element of ${name}" value allowed) values;
}
