//! Decides whether a new name for an option is surely what its author meant.

use nix::{
    eval::{Eval, Kind, Thunk},
    spelling,
};
use schema::Type;

/// In a shorter name, one letter makes another word too easily.
const SHORTEST_WITH_SLIP: usize = 5;

/// A duration below this, in nanoseconds, was surely counted in another unit.
const MILLISECOND: i64 = 1_000_000;

/// How many of `mkIf`, `mkDefault` and the like are looked through.
const MOST_WRAPPERS: u8 = 8;

/// Whether `name` is `option` with two letters swapped, or with an inner letter dropped or doubled.
///
/// A changed letter, or one more or less at either end, can be a negation, a plural or a unit.
pub(super) fn is_slip(name: &str, option: &str) -> bool {
    let (name, option) = (spelling::fold(name), spelling::fold(option));
    let start = name.bytes().zip(option.bytes()).take_while(|(a, b)| a == b).count();
    if start == 0 || option.len() < SHORTEST_WITH_SLIP {
        return false;
    }
    match (&name.as_bytes()[start..], &option.as_bytes()[start..]) {
        ([a, b, written @ ..], [c, d, meant @ ..]) if (a, b, written) == (d, c, meant) => true,
        (written @ [_, ..], [_, meant @ ..]) if written == meant => true,
        ([extra, written @ ..], meant @ [_, ..]) => {
            written == meant && *extra == option.as_bytes()[start - 1]
        }
        _ => false,
    }
}

/// Whether `value` means under an option of type `ty` what it was written to mean, as far as its shape tells.
pub(super) fn suits<'a>(ev: &Eval<'a>, value: Thunk<'a>, ty: &Type) -> bool {
    suits_within(ev, value, ty, MOST_WRAPPERS)
}

fn suits_within<'a>(ev: &Eval<'a>, value: Thunk<'a>, ty: &Type, wrappers: u8) -> bool {
    let is_scalar = !matches!(ty, Type::List(_) | Type::Map(_) | Type::Block(_));
    let Ok(value) = ev.force(value) else { return is_scalar };
    match (value.kind, ty) {
        (Kind::Attrs(wrapper), _) if wrapper.get("_type").is_some() => {
            let merged = wrapper.get("contents").and_then(|all| ev.force(all.value).ok()?.as_list());
            let content = wrapper.get("content").map(|content| content.value);
            let mut inner = merged.into_iter().flat_map(|list| list.items).copied().chain(content);
            wrappers > 0 && inner.all(|inner| suits_within(ev, inner, ty, wrappers - 1))
        }
        (Kind::Null, _) | (_, Type::Any) => true,
        (Kind::Int(nanoseconds), Type::Duration) => !(1..MILLISECOND).contains(&nanoseconds),
        (Kind::List(_), _) => matches!(ty, Type::List(_)),
        (Kind::Attrs(_), _) => matches!(ty, Type::Map(_) | Type::Block(_)),
        (Kind::Lambda(..), _) => matches!(ty, Type::Block(_)),
        (Kind::Str(_), Type::List(element)) => **element == Type::Str,
        _ => is_scalar,
    }
}
