//! The functions that are one fixed piece of Nix.

use crate::types::Ty::{self, Any, Int, Number, Str};

pub(super) struct Signature {
    pub(super) parameters: Vec<Ty>,
    pub(super) nix: Nix,
    /// Given the type of the first argument.
    pub(super) result: fn(&Ty) -> Ty,
}

/// Templates for [`Translator::call`](crate::hcl::Translator::call).
#[derive(Clone, Copy)]
pub(super) enum Nix {
    Exact(&'static str),
    /// The first is easier to read, and is used where it gives the same as the second.
    Either(&'static str, &'static str),
    /// Exact for ASCII in the first argument. Other constant text gets its result computed.
    Ascii(&'static str),
    /// Exact for the usual arguments. For other constants, the result is computed.
    Usual(&'static str),
    /// Nix has no way to it, so the arguments must be constants.
    Computed,
}

pub(super) fn of(name: &str, count: usize) -> Option<Signature> {
    use Nix::{Ascii, Computed, Either, Exact, Usual};
    let text: fn(&Ty) -> Ty = |_| Str;
    let (parameters, nix, result): (_, _, fn(&Ty) -> Ty) = match (name, count) {
        ("upper", 1) => (vec![Str], Ascii("lib.toUpper #0"), text),
        ("lower", 1) => (vec![Str], Ascii("lib.toLower #0"), text),
        ("title", 1) => (vec![Str], Ascii("titleCase #0"), text),
        ("strlen", 1) => (vec![Str], Ascii("lib.stringLength #0"), |_| Int),
        ("strrev" | "reverse", 1) => {
            (vec![Str], Ascii("lib.concatStrings (lib.reverseList (lib.stringToCharacters #0))"), text)
        }
        ("substr", 3) => (vec![Str, Int, Int], Ascii("substringFrom #1 #2 #0"), text),
        ("trimspace", 1) => (vec![Str], Usual("lib.trim #0"), text),
        ("trim", 2) => (vec![Str, Str], Exact("trimCharacters #1 #0"), text),
        ("trimprefix", 2) => (vec![Str, Str], Exact("lib.removePrefix #1 #0"), text),
        ("trimsuffix", 2) => (vec![Str, Str], Exact("lib.removeSuffix #1 #0"), text),
        ("chomp", 1) => (vec![Str], Exact(r#"lib.head (builtins.split "[\r\n]+$" #0)"#), text),
        ("replace", 3) => (vec![Str, Str, Str], Exact("builtins.replaceStrings [ #1 ] [ #2 ] #0"), text),
        ("indent", 2) => (
            vec![Int, Str],
            Exact(r#"builtins.replaceStrings [ "\n" ] [ ("\n" + lib.strings.replicate #0 " ") ] #1"#),
            text,
        ),
        ("split", 2) => (vec![Str, Str], Exact("lib.splitString #0 #1"), |_| Str.list()),
        ("basename", 1) => (vec![Str], Either("baseNameOf #0", "lastComponent #0"), text),
        ("dirname", 1) => (vec![Str], Either("dirOf #0", "parentPath #0"), text),

        ("md5", 1) => (vec![Str], Exact(r#"builtins.hashString "md5" #0"#), text),
        ("sha1", 1) => (vec![Str], Exact(r#"builtins.hashString "sha1" #0"#), text),
        ("sha256", 1) => (vec![Str], Exact(r#"builtins.hashString "sha256" #0"#), text),
        ("sha512", 1) => (vec![Str], Exact(r#"builtins.hashString "sha512" #0"#), text),
        ("uuidv5", 2) => (vec![Str, Str], Computed, text),
        ("base64encode", 1) => {
            (vec![Str], Either("base64encode (asciiBytes #0)", "base64encode (utf8Bytes #0)"), text)
        }
        ("base64decode", 1) => (vec![Str], Exact("base64decode #0"), text),
        ("urlencode", 1) => (vec![Str], Either("lib.escapeURL #0", "urlencode #0"), text),
        ("jsonencode", 1) => (vec![Any], Exact("jsonencode #0"), text),
        ("jsondecode", 1) => (vec![Str], Exact("builtins.fromJSON #0"), |_| Any),
        ("yamlencode", 1) => (vec![Any], Either("toYAML #0", "yamlencode #0"), text),
        ("yamldecode", 1) => (vec![Str], Computed, |_| Any),
        ("csvdecode", 1) => (vec![Str], Exact("csvdecode #0"), |_| Str.map().list()),

        ("formatdate", 2) => (vec![Str, Str], Exact("formatdate #0 #1"), text),
        ("timeadd", 2) => (vec![Str, Str], Exact("timeadd #0 #1"), text),
        ("cidrhost", 2) => (vec![Str, Int], Usual("cidrhost #0 #1"), text),
        ("cidrnetmask", 1) => (vec![Str], Usual("cidrnetmask #0"), text),
        ("cidrsubnet", 3) => (vec![Str, Int, Int], Usual("cidrsubnet #0 #1 #2"), text),
        // Its last arguments arrive as one list.
        ("cidrsubnets", 2) => (vec![Str, Int.list()], Usual("cidrsubnets #0 #1"), |_| Str.list()),

        ("floor", 1) => (vec![Number], Exact("builtins.floor #0"), |_| Int),
        ("ceil", 1) => (vec![Number], Exact("builtins.ceil #0"), |_| Int),
        ("abs", 1) => (vec![Number], Exact("(n: lib.max n (-n)) #0"), Ty::clone),
        ("signum", 1) => (vec![Int], Exact("lib.compare #0 0"), |_| Int),
        ("parseint", 2) => (vec![Str, Int], Exact("parseint #0 #1"), |_| Int),
        ("pow", 2) => (vec![Number, Number], Usual("wholePower #0 #1"), Ty::clone),
        ("log", 2) => (vec![Number, Number], Computed, |_| Number),
        ("range", 1) => (
            vec![Number],
            Either("lib.genList lib.id #0", "steppedRange 0 #0 (if #0 < 0 then -1 else 1)"),
            |_| Int.list(),
        ),
        ("range", 2) => (
            vec![Number, Number],
            Either("lib.range #0 (#1 - 1)", "steppedRange #0 #1 (if #1 < #0 then -1 else 1)"),
            |start| start.clone().list(),
        ),
        ("range", 3) => (vec![Number, Number, Number], Exact("steppedRange #0 #1 #2"), |_| Number.list()),

        ("keys", 1) => (vec![Any], Exact("lib.attrNames #0"), |_| Str.list()),
        ("values", 1) => (vec![Any], Exact("lib.attrValues #0"), |map| map.element().list()),
        ("contains", 2) => (vec![Any, Any], Exact("lib.elem #1 #0"), |_| Ty::Bool),
        ("element", 2) => (vec![Any, Int], Exact("wrappingElemAt #0 #1"), Ty::element),
        ("distinct", 1) => {
            (vec![Any], Either("lib.unique #0", "lib.unique (asOneType #0)"), |items| items.element().list())
        }
        ("chunklist", 2) => {
            (vec![Any, Int], Either("chunklist #0 #1", "chunklist (asOneType #0) #1"), |items| {
                items.element().list().list()
            })
        }
        ("compact", 1) => (vec![Str.list()], Exact(r#"lib.subtractLists [ "" null ] #0"#), |_| Str.list()),
        ("sort", 1) => (vec![Str.list()], Exact("builtins.sort builtins.lessThan #0"), |_| Str.list()),
        ("slice", 3) => (vec![Any, Int, Int], Exact("lib.drop #1 (lib.take #2 #0)"), Ty::clone),
        ("flatten", 1) => (vec![Any], Exact("lib.flatten #0"), flattened),
        ("zipmap", 2) => (
            vec![Str.list(), Any],
            Exact("lib.listToAttrs (lib.reverseList (lib.zipListsWith lib.nameValuePair #0 #1))"),
            |_| Any.map(),
        ),
        _ => return None,
    };
    Some(Signature { parameters, nix, result })
}

fn flattened(ty: &Ty) -> Ty {
    match ty {
        Ty::List(inner) | Ty::Set(inner) => flattened(inner),
        _ => ty.clone().list(),
    }
}
