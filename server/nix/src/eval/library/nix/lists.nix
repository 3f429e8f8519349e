# `lib.lists`
lib: unknown:
with builtins;
with lib;
let
  indices = list: range 0 (length list - 1);
  nonEmpty =
    name: list:
    assert list != [ ] || throw "`lib.${name}` needs an element; check for `[ ]` first"; list;
in
rec {
  toList = value: if isList value then value else [ value ];
  forEach = list: function: map function list;
  flatten = value: if isList value then concatMap flatten value else [ value ];
  concatAttrValues = set: concatLists (attrValues set);
  replicate = count: value: genList (_: value) count;
  reverseList = list: map (index: elemAt list (length list - 1 - index)) (indices list);

  foldr =
    step: end: list:
    let
      from = index: if index < length list then step (elemAt list index) (from (index + 1)) else end;
    in
    from 0;
  fold = foldr;
  foldl = step: start: list: foldr (flip step) start (reverseList list);

  imap0 = function: list: map (index: function index (elemAt list index)) (indices list);
  imap1 = function: imap0 (index: function (index + 1));
  ifilter0 = keep: list: map (elemAt list) (filter (index: keep index (elemAt list index)) (indices list));
  zipListsWith = function: xs: ys: imap0 (index: x: function x (elemAt ys index)) (take (length ys) xs);
  zipLists = zipListsWith (fst: snd: { inherit fst snd; });
  crossLists = function: foldl' (partials: list: concatMap (partial: map partial list) partials) [ function ];
  groupBy' = step: start: name: list: mapAttrs (_: foldl step start) (groupBy name list);

  count = test: list: length (filter test list);
  findFirst =
    test: fallback: list:
    let
      index = lists.findFirstIndex test null list;
    in
    if index == null then fallback else elemAt list index;
  findSingle =
    test: none: several: list:
    elemAt [ none (findFirst test null list) several ] (min 2 (count test list));

  take = sublist 0;
  drop = count: list: sublist count (length list) list;
  takeEnd = count: list: drop (max 0 (length list - count)) list;
  dropEnd = count: list: take (max 0 (length list - count)) list;
  last = list: elemAt (nonEmpty "last" list) (length list - 1);
  init = list: dropEnd 1 (nonEmpty "init" list);
  replaceElemAt =
    list: index: value:
    assert index >= 0 && index < length list || throw "the list has no element ${toString index}";
    imap0 (at: old: if at == index then value else old) list;

  hasPrefix = prefix: list: take (length prefix) list == prefix;
  removePrefix =
    prefix: list:
    assert hasPrefix prefix list || throw "the list does not start with the prefix to remove";
    drop (length prefix) list;
  commonPrefix =
    xs: ys:
    let
      shorter = min (length xs) (length ys);
    in
    take (lists.findFirstIndex (index: elemAt xs index != elemAt ys index) shorter (range 0 (shorter - 1))) xs;

  remove = unwanted: filter (value: value != unwanted);
  subtractLists = unwanted: filter (value: !elem value unwanted);
  intersectLists = wanted: filter (value: elem value wanted);
  mutuallyExclusive = xs: ys: all (y: !elem y xs) ys;
  unique = foldl' (seen: value: seen ++ optional (!elem value seen) value) [ ];
  uniqueStrings = list: attrNames (genAttrs list id);
  allUnique = list: length (unique list) == length list;

  compareLists =
    order: xs: ys:
    findFirst (result: result != 0) (compare (length xs) (length ys)) (zipListsWith order xs ys);
  sortOn =
    key: list:
    catAttrs "value" (sort (x: y: x.key < y.key) (map (value: { inherit value; key = key value; }) list));
  naturalSort =
    sortOn (text: map (part: if isList part then toInt (head part) else part) (split "(0|[1-9][0-9]*)" text));

  # Steps from the first element to one that comes before it, until there is none or the steps form a cycle.
  listDfs =
    stopOnCycles: before:
    let
      descend =
        visited: candidates:
        let
          here = head candidates;
          place = { inherit visited; rest = tail candidates; };
          isEarlier = flip before here;
          loops = optionals stopOnCycles (filter isEarlier visited);
          others = partition isEarlier place.rest;
        in
        if loops != [ ] then
          place // { inherit loops; cycle = here; }
        else if others.right != [ ] then
          descend ([ here ] ++ visited) (others.right ++ others.wrong)
        else
          place // { minimal = here; };
    in
    descend [ ];
  toposort =
    before:
    let
      continue =
        placed: waiting:
        let
          found = listDfs true before waiting;
        in
        if length waiting < 2 then
          { result = placed ++ waiting; }
        else if found ? minimal then
          continue (placed ++ [ found.minimal ]) (found.visited ++ found.rest)
        else
          { inherit (found) loops; cycle = reverseList found.visited ++ [ found.cycle ]; };
    in
    continue [ ];
}
