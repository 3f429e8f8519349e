# `lib.attrsets`
lib: unknown:
with builtins;
with lib;
let
  # Maps the leaves of nested sets, where `descend` sees the path too.
  mapLeaves =
    descend: function:
    let
      under = path: mapAttrs (name: value: visit (path ++ [ name ]) value);
      visit =
        path: value:
        if isAttrs value && descend path value then under path value else function path value;
    in
    under [ ];
in
rec {
  attrByPath =
    path: fallback: set:
    if path == [ ] then
      set
    else
      if set ? ${head path} then attrByPath (tail path) fallback set.${head path} else fallback;
  hasAttrByPath = path: set: path == [ ] || set ? ${head path} && hasAttrByPath (tail path) set.${head path};
  getAttrFromPath = path: attrByPath path (abort "there is no attribute `${showAttrPath path}`");
  setAttrByPath = path: value: foldr (name: inner: { ${name} = inner; }) value path;
  longestValidPathPrefix =
    path: set:
    optionals (path != [ ] && set ? ${head path}) ([ (head path) ] ++ longestValidPathPrefix (tail path) set.${head path});
  showAttrPath =
    path:
    if path == [ ] then "<root attribute path>" else concatMapStringsSep "." strings.escapeNixIdentifier path;

  attrVals = names: set: map (name: set.${name}) names;
  getAttrs = names: set: genAttrs names (name: set.${name});
  attrsToList = mapAttrsToList nameValuePair;
  genAttrs' = list: pair: listToAttrs (map pair list);
  collect =
    wanted: value:
    if wanted value then
      [ value ]
    else
      optionals (isAttrs value) (concatMap (collect wanted) (attrValues value));

  filterAttrsRecursive =
    keep: set:
    mapAttrs (_: value: if isAttrs value then filterAttrsRecursive keep value else value) (filterAttrs keep set);
  mapAttrsRecursiveCond = descend: mapLeaves (_: descend);
  mapAttrsRecursive = mapLeaves (_: _: true);
  mapAttrsToListRecursiveCond =
    descend: function: set:
    concatLists (collect isList (mapLeaves descend (path: value: [ (function path value) ]) set));
  mapAttrsToListRecursive = mapAttrsToListRecursiveCond (_: _: true);

  foldlAttrs = step: start: set: foldl' (total: name: step total name set.${name}) start (attrNames set);
  foldAttrs = step: end: zipAttrsWith (_: foldr step end);
  zipAttrs = zipAttrsWith (_: id);
  zipAttrsWithNames = names: function: sets: genAttrs names (name: function name (catAttrs name sets));
  cartesianProduct =
    foldlAttrs (rows: name: values: concatMap (row: map (value: row
    // { ${name} = value; }) values) rows) [ { } ];
  cartesianProductOfSets = cartesianProduct;
  mapCartesianProduct = function: choices: map function (cartesianProduct choices);

  mergeAttrsList =
    sets:
    let
      half = length sets / 2;
    in
    # Halving keeps the copying near linear.
    if half < 8 then
      foldl' (x: y: x // y) { } sets
    else
      mergeAttrsList (take half sets) // mergeAttrsList (drop half sets);
  concatMapAttrs = function: set: mergeAttrsList (mapAttrsToList function set);
  overrideExisting = old: new: old // intersectAttrs old new;
  unionOfDisjoint =
    x: y:
    x // y // mapAttrs (name: _: throw "both sets have `${name}`; remove one") (intersectAttrs x y);
  recursiveUpdateUntil =
    stop:
    let
      under =
        path: old: new:
        old // new // mapAttrs (name: visit (path ++ [ name ]) old.${name}) (intersectAttrs old new);
      visit = path: old: new: if stop path old new then new else under path old new;
    in
    under [ ];
  updateManyAttrsByPath =
    updates: original:
    let
      apply =
        whole: change:
        let
          refuse = reason: throw "cannot update `${showAttrPath change.path}`: ${reason}";
          under =
            path: set:
            let
              name = head path;
              inner =
                if tail path == [ ] then
                  change.update (set.${name} or (refuse "it has no old value"))
                else
                  under (tail path) (set.${name} or { });
            in
            assert isAttrs set || refuse "what should hold `${name}` is not a set";
            set // { ${name} = inner; };
        in
        if change.path == [ ] then change.update whole else under change.path whole;
    in
    # Deeper updates come first.
    foldl apply original (sortOn (change: -(length change.path)) updates);
  matchAttrs =
    pattern: set:
    let
      fits =
        wanted: found:
        if isAttrs wanted then isAttrs found && matchAttrs wanted found else wanted == found;
    in
    all (name: set ? ${name} && fits pattern.${name} set.${name}) (attrNames pattern);

  isDerivation = value: value.type or null == "derivation";
  recurseIntoAttrs = set: set // { recurseForDerivations = true; };
  dontRecurseIntoAttrs = set: set // { recurseForDerivations = false; };
  getOutput =
    output: package:
    if package.outputSpecified or false then package else package.${output} or package.out or package;
  getBin = getOutput "bin";
  getLib = getOutput "lib";
  getDev = getOutput "dev";
  getMan = getOutput "man";
  getFirstOutput =
    outputs: package:
    if package.outputSpecified or false then package else foldr (output: rest: package.${output} or rest) package outputs;
  getInclude = getFirstOutput [ "include" "dev" "out" ];
  getStatic = getFirstOutput [ "static" "lib" "out" ];
}
