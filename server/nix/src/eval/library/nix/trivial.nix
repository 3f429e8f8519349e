# `lib.trivial`
lib: unknown:
with builtins;
with lib;
let
  digitValue = digit: stringLength (head (splitString digit "0123456789abcdef"));
in
{
  pipe = foldl' (value: step: step value);
  flip = function: x: y: function y x;
  concat = x: y: x ++ y;
  mergeAttrs = x: y: x // y;
  defaultTo = fallback: value: if value == null then fallback else value;
  mapNullable = function: value: if value == null then null else function value;

  and = x: y: x && y;
  "or" = x: y: x || y;
  xor = x: y: !x != !y;
  boolToString = holds: "${if holds then "true" else "false"}";
  boolToYesNo = holds: "${if holds then "yes" else "no"}";

  min = x: y: if x < y then x else y;
  max = x: y: if x > y then x else y;
  mod = x: y: x - x / y * y;
  bitNot = x: -1 - x;
  compare = x: y: if x < y then -1 else if y < x then 1 else 0;
  splitByAndCompare =
    isFirst: amongFirst: amongRest: x: y:
    if isFirst x != isFirst y then (if isFirst x then -1 else 1) else (if isFirst x then amongFirst else amongRest) x y;
  toBaseDigits =
    base: number:
    assert base >= 2 && number >= 0;
    optionals (number >= base) (toBaseDigits base (number / base)) ++ [ (mod number base) ];
  toHexString =
    number:
    concatMapStrings (digit: substring digit 1 "0123456789ABCDEF") (toBaseDigits 16 number);
  fromHexString =
    text:
    let
      # What becomes of other text, and of a number past 63 bits, depends on the version of Nix.
      digits = match "(0x)?(0*[0-7]?[0-9a-f]{1,15})" (toLower text);
    in
    if digits == null then
      unknown
    else
      foldl' (total: digit: total * 16 + digitValue digit) 0 (stringToCharacters (last digits));

  # An `assert` passes when its condition is unknown, and an `if` would make the result unknown.
  throwIfNot = holds: message: assert holds || throw message; id;
  throwIf = holds: throwIfNot (!holds);
  checkListOfEnum = name: allowed: given: assert asserts.assertEachOneOf name given allowed; id;
  warnIf = condition: _: seq condition;
  warnIfNot = warnIf;
  info = trace;
  showWarnings = seq;

  setFunctionArgs = function: arguments: { __functor = _: function; __functionArgs = arguments; };
  mirrorFunctionArgs = model: function: setFunctionArgs function (functionArgs model);
  toFunction = value: if isFunction value then value else _: value;
}
