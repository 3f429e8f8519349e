//! What the functions of `builtins` and `lib` do with the shapes of their arguments.

use super::shapes::{Shape, Shapes, Walk, elements, list};

/// Each stands for all that pass their arguments on alike.
#[derive(Clone, Copy)]
pub(super) enum Function {
    Map,
    ForEach,
    IndexedMap,
    ConcatMap,
    All,
    ConcatMapStringsSep,
    Filter,
    FindFirst,
    Sort,
    GroupBy,
    FoldLeft,
    FoldRight,
    MapAttrs,
    MapAttrsToList,
    FilterAttrs,
    FoldAttrs,
    AttrValues,
    GetAttr,
    Head,
    ElemAt,
    ConcatLists,
    Flatten,
    Unique,
    Singleton,
    Optional,
    Optionals,
    Flip,
    Pipe,
}

impl Function {
    pub(super) fn named(name: &str) -> Option<Function> {
        Some(match name {
            "map" => Function::Map,
            "forEach" => Function::ForEach,
            "imap0" | "imap1" => Function::IndexedMap,
            "concatMap" => Function::ConcatMap,
            "all" | "any" | "count" | "partition" | "concatMapStrings" => Function::All,
            "concatMapStringsSep" => Function::ConcatMapStringsSep,
            "filter" | "sortOn" => Function::Filter,
            "findFirst" => Function::FindFirst,
            "sort" => Function::Sort,
            "groupBy" => Function::GroupBy,
            "foldl" | "foldl'" => Function::FoldLeft,
            "foldr" => Function::FoldRight,
            "mapAttrs" | "mapAttrs'" | "concatMapAttrs" => Function::MapAttrs,
            "mapAttrsToList" => Function::MapAttrsToList,
            "filterAttrs" => Function::FilterAttrs,
            "foldlAttrs" => Function::FoldAttrs,
            "attrValues" => Function::AttrValues,
            "getAttr" => Function::GetAttr,
            "head" | "last" => Function::Head,
            "elemAt" => Function::ElemAt,
            "concatLists" => Function::ConcatLists,
            "flatten" => Function::Flatten,
            "unique" | "tail" | "init" | "reverseList" => Function::Unique,
            "singleton" => Function::Singleton,
            "optional" => Function::Optional,
            "optionals" | "optionalAttrs" | "defaultTo" | "take" | "drop" => Function::Optionals,
            "flip" => Function::Flip,
            "pipe" => Function::Pipe,
            _ => return None,
        })
    }
}

impl<'s> Walk<'s> {
    /// `None` while it lacks arguments.
    pub(super) fn library(&mut self, function: Function, arguments: &[Shapes<'s>]) -> Option<Shapes<'s>> {
        use Function::*;
        Some(match (function, arguments) {
            (Map, [f, items]) | (ForEach, [items, f]) => vec![list(self.call(f, &[&elements(items)]))],
            (IndexedMap, [f, items]) => vec![list(self.call(f, &[&[], &elements(items)]))],
            (ConcatMap, [f, items]) => self.call(f, &[&elements(items)]),
            (All | Filter | GroupBy, [f, items])
            | (ConcatMapStringsSep, [_, f, items])
            | (FindFirst, [f, _, items]) => {
                self.call(f, &[&elements(items)]);
                match function {
                    Filter => items.clone(),
                    GroupBy => vec![Shape::Map(items.clone().into())],
                    FindFirst => elements(items),
                    _ => Vec::new(),
                }
            }
            (Sort, [f, items]) => {
                self.call(f, &[&elements(items), &elements(items)]);
                items.clone()
            }
            (FoldLeft, [f, start, items]) => self.call(f, &[start, &elements(items)]),
            (FoldRight, [f, start, items]) => self.call(f, &[&elements(items), start]),
            (MapAttrs | MapAttrsToList | FilterAttrs, [f, set]) => {
                let members = self.members(set);
                let results = self.call(f, &[&[], &members]);
                match function {
                    MapAttrs => vec![Shape::Map(results.into())],
                    MapAttrsToList => vec![list(results)],
                    _ => set.clone(),
                }
            }
            (FoldAttrs, [f, start, set]) => {
                let members = self.members(set);
                self.call(f, &[start, &[], &members])
            }
            (AttrValues, [set]) => vec![list(self.members(set))],
            (GetAttr, [_, set]) => self.members(set),
            (Head | ConcatLists, [items]) | (ElemAt, [items, _]) => elements(items),
            (Flatten, [nested]) => {
                let levels = std::iter::successors(Some(nested.clone()), |level| {
                    Some(elements(level)).filter(|inner| !inner.is_empty())
                });
                vec![list(levels.flatten().filter(|shape| !matches!(shape, Shape::List(_))).collect())]
            }
            (Unique, [same]) | (Optionals, [_, same]) => same.clone(),
            (Singleton, [item]) | (Optional, [_, item]) => vec![list(item.clone())],
            (Flip, [f, second, first]) => self.call(f, &[first, second]),
            (Pipe, [start, stages]) => elements(stages)
                .into_iter()
                .fold(start.clone(), |value, stage| self.call(&[stage], &[&value])),
            _ => return None,
        })
    }
}
