# Lists, maps and numbers.
rec {
  mapEntries = f: items: if lib.isList items then lib.imap0 f items else lib.mapAttrsToList f items;

  entryAt = items: key: if lib.isList items then lib.elemAt items (asInt key) else items.${toString key};

  # A list of what lies at the end of the path, which is empty if nothing does.
  entriesAlong = root: path: let
      step = key: value: if lib.isAttrs value then lib.optional (value ? ${toString key}) value.${toString key}
        else if lib.isList value && builtins.match "[0-9]+" (toString key) != null then lib.sublist (asInt key) 1 value
        else [ ];
    in lib.foldl' (found: key: lib.concatMap (step key) found) [ root ] path;

  # An index past either end wraps around.
  wrappingElemAt = list: index: let size = lib.length list; in lib.elemAt list (lib.mod (lib.mod index size + size) size);

  chunklist = items: size: if size == 0 then lib.optional (items != [ ]) items
    else lib.genList (index: lib.sublist (index * size) size items) ((lib.length items + size - 1) / size);

  steppedRange = start: limit: step: let count = builtins.ceil (1.0 * (limit - start) / step);
    in lib.genList (index: asWhole (start + index * step)) count;

  setproduct = lists: lib.foldl' (rows: items: lib.concatMap (row: map (item: row ++ [ item ]) (asOneType items)) rows) [ [ ] ] lists;

  setintersection = lists: let
      hasText = lib.any (lib.any lib.isString) lists;
      sets = if hasText then map (map asString) lists else lists;
    in asSet (lib.foldl' lib.intersectLists (lib.head sets) sets);

  # Calls `f` once for each position of the lists among `values`. Any other value goes to every call.
  zipValues = f: values: let
      sizes = lib.unique (map lib.length (lib.filter lib.isList values));
      at = index: value: if lib.isList value then lib.elemAt value index else value;
    in if lib.length sizes > 1 then throw "the lists differ in length"
    else lib.genList (index: lib.foldl' lib.id f (map (at index) values)) (lib.head (sizes ++ [ 1 ]));

  wholePower = base: exponent: lib.foldl' builtins.mul 1 (lib.replicate exponent base);

  parseint = text: base: let
      digit = char: let
          digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
          value = lib.stringLength (lib.head (lib.splitString (if base <= 36 then lib.toLower char else char) digits));
        in if value < base && base >= 2 && base <= 62 then value else throw "${text} is not a number in base ${toString base}";
      digitsOf = builtins.match "[-+]?([0-9a-zA-Z]+)" text;
      size = lib.foldl' (sum: char: sum * base + digit char) 0 (lib.stringToCharacters (lib.head digitsOf));
    in if lib.hasPrefix "-" text then -size else size;
}
