//! Whatever is parsed straight to an outline, rnix accepts and reads in the same way.

use bumpalo::Bump;
use fastrand::Rng;

use super::Outline;
use crate::{
    limits,
    syntax::{Parse, green::Element},
};

/// Whether `text` is parsed without rnix.
#[track_caller]
fn agrees(text: &str) -> bool {
    let arena = Bump::new();
    let Some(outline) = Outline::of_text(text, &arena) else { return false };
    let parse = Parse::new(text);
    assert_eq!(parse.error(), None, "{text:?}");
    assert_eq!(Outline::of_tree(Element::root(&parse.green), &arena).children, [outline], "{text:?}");
    true
}

const ORDINARY: [&str; 14] = [
    "{ lib, pkgs ? { }, ... }@args: let inherit (lib) mkIf; in { jobs.web.\"a b\".${c} = mkIf true [ 1 2.5 ]; }",
    "args@{ a, }: { }: { ... }: x: with x; assert a != b; if !a.b ? c.d then -1 else - - f x",
    "a -> b -> c || d || e && f == g // h // !i + j - k * l / m ++ n ++ o ? p < q",
    "[ a.b or c.d or e ./x.nix ../y/z /abs a/b (f x) rec { or = 1; inherit a \"b\"; } ]",
    "\"a\\\"\\${b}$${c}${d + \"${e}\"}é$\"",
    "''\n  a'''b''${c}''\\'' ' \" \\ ${{ d = ''${e}''; }.d}\n''",
    "# note\r{ /* a **/ a' = b-c; # é\r\n\t}\r\n",
    "x: x.or or (a <= b) >= 0.5",
    "let in { inherit; a.b.c = { }; }",
    "{ a = 007; b = 1.; }",
    "\"\"",
    "''''",
    "a//b",
    "f(a)[b]{}\"c\"",
];

#[test]
fn ordinary_code_needs_no_rnix() {
    for text in ORDINARY {
        assert!(agrees(text), "{text:?}");
    }
    assert!(agrees(&format!("{{ {} }}", "a = [ 1 2 \"${x}${y}\" ];\n".repeat(1_000))));
}

const PIECES: [&str; 72] = [
    " ",
    " ",
    " ",
    " ",
    "\n",
    "\r",
    "\r\n",
    "\u{c}",
    "\u{a0}",
    "\0",
    "é",
    "a",
    "b'",
    "_",
    "e",
    "0",
    "1",
    "99999999999",
    "1.5",
    ".",
    "...",
    "/",
    "//",
    "./p",
    "~/p",
    "<p>",
    "+",
    "++",
    "-",
    "->",
    "*",
    "!",
    "==",
    "!=",
    "<",
    "<=",
    ">",
    "&&",
    "||",
    "|>",
    "<|",
    "?",
    "@",
    ":",
    ": ",
    ",",
    ";",
    "=",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "${",
    "$",
    "\"",
    "''",
    "'",
    "\\",
    "#",
    "/*",
    "*/",
    " or ",
    " let ",
    " in ",
    " rec ",
    " inherit ",
    " with ",
    " if ",
    " else ",
    "__curPos",
];

#[test]
fn damaged_code_is_left_to_rnix_or_read_as_rnix_reads_it() {
    let (mut rng, mut accepted) = (Rng::with_seed(16), 0);
    for _ in 0..60_000 {
        let mut text =
            Vec::from_iter(if rng.u8(..4) == 0 { "a" } else { rng.choice(ORDINARY).unwrap() }.chars());
        for _ in 0..rng.usize(1..4) {
            let start = rng.usize(..=text.len());
            let end = text.len().min(start + rng.usize(..3));
            text.splice(start..end, rng.choice(PIECES).unwrap().chars());
        }
        accepted += usize::from(agrees(&String::from_iter(text)));
    }
    assert!(accepted > 5_000, "{accepted}");
}

#[test]
fn nothing_past_a_limit_is_accepted() {
    let shapes =
        [("(", ")"), ("[", "]"), ("{a=", ";}"), ("\"${", "}\""), ("x: ", ""), ("[(", ")] + 1"), ("", ".a")];
    limits::with_stack(|| {
        for (before, after) in shapes {
            let nested = |depth| format!("{}a{}", before.repeat(depth), after.repeat(depth));
            let accepted = (1..700).take_while(|&depth| agrees(&nested(depth))).count();
            assert!((20..limits::NESTING).contains(&accepted), "{before}: {accepted}");
        }
    });
}
