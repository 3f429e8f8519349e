//! Editing, syntax errors, string literals and the bounds on a file's shape.

use std::{fs, path::Path};

use expect_test::expect;
use fastrand::Rng;
use nix_nomad_ls_nix::{
    Fault, FileId, Problem, Source, TextRange, TextSize, limits,
    syntax::{
        Document, Encoding, Parse, Position, Token,
        ir::{ExprKind, Operator},
        offset_of, position_of,
    },
};

fn source(text: &str) -> Source {
    Source::new(FileId(0), "/jobs/web.nix".into(), text.to_owned())
}

fn problems(text: &str) -> Vec<Problem> {
    limits::with_stack(|| source(text).lowered().problems.clone())
}

/// Each text with its first problem's place in `«»`, and the message.
fn report(texts: &[&str]) -> String {
    let entries = texts.iter().map(|text| {
        let Some(problem) = problems(text).into_iter().next() else { panic!("{text:?} is accepted") };
        let range = problem.span.range();
        let marked = format!("{}«{}»{}", &text[..range.start], &text[range.clone()], &text[range.end..]);
        let marked = marked.replace('\n', "⏎").replace(['\0', '\u{c}', '\u{a0}', '\u{feff}'], "·");
        format!("{marked}\n    {}\n", problem.message)
    });
    entries.collect()
}

fn nix_files(folder: &Path, texts: &mut Vec<String>) {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            nix_files(&path, texts);
        } else if path.extension().is_some_and(|extension| extension == "nix") {
            texts.push(fs::read_to_string(path).unwrap());
        }
    }
}

/// What `offset_of` should give, worked out on a plain string.
fn model_offset(text: &str, position: Position, encoding: Encoding) -> usize {
    let mut start = 0;
    for _ in 0..position.line {
        let Some(length) = text[start..].find(['\r', '\n']) else { return text.len() };
        start += length + if text[start + length..].starts_with("\r\n") { 2 } else { 1 };
    }
    let mut columns = 0;
    let line = text[start..].chars().take_while(|&c| {
        columns += if encoding == Encoding::Utf8 { c.len_utf8() } else { c.len_utf16() };
        !matches!(c, '\r' | '\n') && columns <= position.column as usize
    });
    start + line.map(char::len_utf8).sum::<usize>()
}

const INSERTIONS: [&str; 32] = [
    "", "", " ", " ", "x", "1", "é", "😀", "\n", "\r\n", "\r", "# ü\n", "#", "a = 1;", "{", "}", "[ ]", "\"",
    "''", "${", "/*", ";", "x: ", "6/(2)", "[", "]", "(", ")", "} a {", "let ", "a, ", "${ {",
];

#[test]
fn edits_give_the_text_and_tree_of_a_fresh_parse() {
    let mut texts = Vec::new();
    for folder in ["cases", "projects"] {
        nix_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(folder), &mut texts);
    }
    let mut rng = Rng::with_seed(7);
    // How many edits took a full parse, and how many a block's.
    let (mut valid, mut breaking) = ([0, 0], [0, 0]);
    for text in texts {
        let mut model = if rng.bool() { text } else { text.replace('\n', "\r\n").replace("web", "wé😀") };
        let mut document = Document::new(&model);
        let mut old = document.snapshot().1;
        for _ in 0..6 {
            let before = model.clone();
            let mut edits = Vec::new();
            for _ in 0..rng.choice([0, 1, 1, 1, 2, 3]).unwrap() {
                let encoding = rng.choice([Encoding::Utf8, Encoding::Utf16]).unwrap();
                let start =
                    Position { line: rng.u32(..model.lines().count() as u32 + 2), column: rng.u32(..50) };
                let end = Position {
                    line: start.line + u32::from(rng.u8(..10) == 0),
                    column: start.column + rng.u32(..3),
                };
                let inserted = rng.choice(INSERTIONS).unwrap();
                let [from, to] = [start, end].map(|at| model_offset(&model, at, encoding));
                model.replace_range(from..to, inserted);
                document.edit(start, end, encoding, inserted);
                edits
                    .push((TextRange::new((from as u32).into(), (to as u32).into()), TextSize::of(inserted)));
            }
            let (text, parse) = document.snapshot();
            assert_eq!(text, model);
            let fresh = Parse::new(&model);
            assert_eq!(parse.error(), fresh.error(), "from {before:?} to {model:?}");
            assert_eq!(tokens(&parse), tokens(&fresh), "from {before:?} to {model:?}");
            assert!(parse.error().is_some() || parse == fresh, "from {before:?} to {model:?}");
            assert_eq!(parse.root().to_string(), model);
            if let ([(deleted, inserted)], None) = (&edits[..], old.error()) {
                let counts = if parse.error().is_none() { &mut valid } else { &mut breaking };
                counts[usize::from(old.reparse_block(&model, *deleted, *inserted).is_some())] += 1;
            }
            old = parse;
            if old.error().is_some() && rng.u8(..4) > 0 {
                let [start, end] = [0, u32::MAX].map(|line| Position { line, column: 0 });
                document.edit(start, end, Encoding::Utf16, &before);
                (model, old) = (before, document.snapshot().1);
            }
        }
    }
    assert!(valid[1] > valid[0].max(100) && breaking[1] > 50, "valid: {valid:?}, breaking: {breaking:?}");
}

fn tokens(parse: &Parse) -> Vec<Token> {
    parse.tokens().collect()
}

#[test]
fn a_snapshot_shares_the_blocks_that_an_edit_left_alone() {
    let mut document = Document::new("{ a = { b = 1; }; c = [ 2 ]; }");
    let first_binding = |parse: &Parse| {
        std::ptr::from_ref(parse.root().first_child().unwrap().first_child().unwrap().green())
    };
    let old = document.snapshot().1;
    let at = Position { line: 0, column: 25 };
    document.edit(at, at, Encoding::Utf16, " 3");
    assert_eq!(first_binding(&document.snapshot().1), first_binding(&old));
}

#[test]
fn only_lf_crlf_and_cr_end_a_line() {
    let text = "a\u{b}\u{c}\u{85}\u{2028}\u{2029}b\nc\r\nd\r😀e";
    let document = Document::new(text);
    for (letter, line, column) in [('b', 0, 6), ('c', 1, 0), ('d', 2, 0), ('e', 3, 2)] {
        let (offset, position) = (text.find(letter).unwrap(), Position { line, column });
        assert_eq!(position_of(document.rope(), offset, Encoding::Utf16), position);
        assert_eq!(offset_of(document.rope(), position, Encoding::Utf16), offset);
    }
}

#[test]
fn half_typed_bindings() {
    expect![[r#"
        { t = { «dri» }; }
            this name has no value; write `dri = …;`
        { «dri»⏎ user = 1; }
            this name has no value; write `dri = …;`
        { user = 1; «dri»⏎}
            this name has no value; write `dri = …;`
        { user = 1; resources«.»⏎}
            expected a name after `.`
        { user «=»⏎ driver = 1; }
            expected a value after `=`
        { user «=»⏎}
            expected a value after `=`
        { user «=» ; }
            expected a value after `=`
        { a = «1»⏎ b = 2; }
            expected `;` after this value
        { a = "x«"»⏎ b."c".d = { e = 1; }; }
            expected `;` after this value
        { a = x: x + «1»⏎ b = 2; }
            expected `;` after this value
        { a = [ «]»⏎}
            expected `;` after this value
        let a = «1» in a
            expected `;` after this value
        x: { inherit «x»⏎ b = 2; }
            expected `;` after this value
        x«:»
            the file ends in the middle of an expression
    "#]]
    .assert_eq(&report(&[
        "{ t = { dri }; }",
        "{ dri\n user = 1; }",
        "{ user = 1; dri\n}",
        "{ user = 1; resources.\n}",
        "{ user =\n driver = 1; }",
        "{ user =\n}",
        "{ user = ; }",
        "{ a = 1\n b = 2; }",
        "{ a = \"x\"\n b.\"c\".d = { e = 1; }; }",
        "{ a = x: x + 1\n b = 2; }",
        "{ a = [ ]\n}",
        "let a = 1 in a",
        "x: { inherit x\n b = 2; }",
        "x:",
    ]));
}

#[test]
fn unclosed_strings_and_brackets() {
    expect![[r#"
        { a = «"»x;⏎ b = "y"; }
            this string runs on into the next one; close it with `"`
        { a = «"»x;⏎ b = "/y"; }
            this string runs on into the next one; close it with `"`
        { a = «"»x; }
            this string is never closed; add `"`
        { a = «''»⏎ x⏎ b = ''⏎ y⏎ ''; }
            this string runs on into the next one; close it with `''`
        { a = «''»⏎ x⏎}
            this string is never closed; add `''`
        { a = "x = 1⏎y"; b «=» ; }
            expected a value after `=`
        {⏎  a = {⏎    b = «{»⏎      c = 1;⏎    d = {⏎    };⏎  };⏎  e = 1;⏎}
            this `{` is never closed; add `}`
        {⏎  a = «{»⏎    b = 1;⏎  ;⏎}
            this `{` is never closed; add `}`
        { a = «[» 1 2;⏎ b = [ 3 ]; }
            this `[` is never closed; add `]`
        { a = «(»1; }
            this `(` is never closed; add `)`
        «{» a = 1;
            this `{` is never closed; add `}`
        { a = 1; }«;» }
            unexpected `;` after the end of the file's expression
        { «/* a = 1; }»
            this comment is never closed; add `*/`
    "#]]
    .assert_eq(&report(&[
        "{ a = \"x;\n b = \"y\"; }",
        "{ a = \"x;\n b = \"/y\"; }",
        "{ a = \"x; }",
        "{ a = ''\n x\n b = ''\n y\n ''; }",
        "{ a = ''\n x\n}",
        "{ a = \"x = 1\ny\"; b = ; }",
        "{\n  a = {\n    b = {\n      c = 1;\n    d = {\n    };\n  };\n  e = 1;\n}",
        "{\n  a = {\n    b = 1;\n  ;\n}",
        "{ a = [ 1 2;\n b = [ 3 ]; }",
        "{ a = (1; }",
        "{ a = 1;",
        "{ a = 1; }; }",
        "{ /* a = 1; }",
    ]));
}

#[test]
fn syntax_of_other_languages() {
    expect![[r#"
        [ 1«,» 2 ]
            list elements are separated by spaces; remove the `,`
        [ 1 «-»2 ]
            this list element needs parentheses: `[ (…) ]`
        { a = 1«,» b = 2 }
            a binding ends in `;`, not `,`
        { "a"«:» 1 }
            expected `=`, found `:`; a binding is written `name = value;`
        { config «{» a = 1; } }
            expected `=`, found `{`; a block is written `name = { … };` or `name.label = { … };`
        { task «"»web" { } }
            expected `=`, found a string; a block is written `name = { … };` or `name.label = { … };`
        { «//» note⏎ a = 1; }
            unexpected `//`; a comment starts with `#`
        { a = «'»x'; }
            strings take plain double quotes: `"…"`
        { a = «<»<EOF⏎x⏎EOF⏎}
            Nix has no `<<`; text of several lines is written `''…''`
        { «80» = 1; }
            expected a name, found `80`; put the name in double quotes
        a: if a «=» 1 then 2 else 3
            expected `then`, found `=`; values are compared with `==`
        { a = "«${»X#*.}";⏎ b = 1; }
            `${` starts Nix code, and this is not Nix; for a literal `${`, write `\${`
        { a = ''«${»X%.*}''; }
            `${` starts Nix code, and this is not Nix; for a literal `${`, write `''${`
        { a = ''«${»1:-y}''; }
            `${` starts Nix code, and this is not Nix; for a literal `${`, write `''${`
        { a = ''${MY_X:-«y»}''; }
            `y` is not defined; for a shell's `${X:-…}`, write `\${` in `"…"` and `''${` in `''…''`
    "#]]
    .assert_eq(&report(&[
        "[ 1, 2 ]",
        "[ 1 -2 ]",
        "{ a = 1, b = 2 }",
        "{ \"a\": 1 }",
        "{ config { a = 1; } }",
        "{ task \"web\" { } }",
        "{ // note\n a = 1; }",
        "{ a = 'x'; }",
        "{ a = <<EOF\nx\nEOF\n}",
        "{ 80 = 1; }",
        "a: if a = 1 then 2 else 3",
        "{ a = \"${X#*.}\";\n b = 1; }",
        "{ a = ''${X%.*}''; }",
        "{ a = ''${1:-y}''; }",
        "{ a = ''${MY_X:-y}''; }",
    ]));
}

#[test]
fn what_rnix_alone_would_accept_or_misplace() {
    expect![[r#"
        (1«]»
            expected `)`, found `]`
        «99999999999999999999»
            this integer is larger than Nix's largest, 9223372036854775807
        «1.0e999»
            this number is too large for Nix
        [ «x»: x ]
            a function needs parentheses here: `(x: …)`
        1 + «x»: 2
            a function needs parentheses here: `(x: …)`
        { «''»a'' = 1; }
            a quoted name takes double quotes: `"…"`
        {«·»}
            Nix does not take U+00A0 as white space; write a plain space
        {«·»}
            Nix does not take U+000C as white space; write a plain space
        «·»{ }
            the file starts with a byte order mark, which Nix rejects; save it as UTF-8 without one
        { «·» }
            expected a name, found `U+0000`
        «»
            the file is empty; an empty module is `{ }`
        { a = «./b/»; }
            a path cannot end in `/`; remove it
        { a = 1; «a» = 2; }
            `a` is already defined in this set; keep one of the two
        { a = 1; «a».b = 2; }
            `a` is already defined in this set; keep one of the two
        { a = { b = 1; }; a.«b» = 2; }
            `b` is already defined in this set; keep one of the two
        { a, «a» }: 1
            the function already takes `a`; remove one of them
        a@{ «a» }: 1
            the function already takes `a`; remove one of them
        let port = 1; in «prot»
            `prot` is not defined; did you mean `port`?
        a: let ${«a»} = 1; in 2
            a `let` cannot bind a computed name
        let or = 1; in «or»
            expected a value, found `or`
    "#]]
    .assert_eq(&report(&[
        "(1]",
        "99999999999999999999",
        "1.0e999",
        "[ x: x ]",
        "1 + x: 2",
        "{ ''a'' = 1; }",
        "{\u{a0}}",
        "{\u{c}}",
        "\u{feff}{ }",
        "{ \0 }",
        "",
        "{ a = ./b/; }",
        "{ a = 1; a = 2; }",
        "{ a = 1; a.b = 2; }",
        "{ a = { b = 1; }; a.b = 2; }",
        "{ a, a }: 1",
        "a@{ a }: 1",
        "let port = 1; in prot",
        "a: let ${a} = 1; in 2",
        "let or = 1; in or",
    ]));
}

#[test]
fn odd_but_valid_files_are_accepted() {
    for text in [
        "{ a = { b = 1; }; a.c = 2; a = { d = 3; }; }",
        "{ a.b.c = 1; a = { b.d = 2; }; }",
        "{ a = rec { b = 1; }; a.c = b; }",
        "{ or = 1; a.or = { }.or or 2; }",
        "{ # note\r a = 1;\r}",
        "{\r\n a = 1; # note\r\n}",
        "\"${X:-y}\"",
        "with { }; anything",
        "let { body = 1; }",
        "1 |> toString",
    ] {
        assert_eq!(problems(text), [], "{text:?}");
    }
}

#[test]
fn a_nul_is_refused_in_a_string_and_nowhere_else() {
    assert_eq!(report(&["''a\0''"]), "''a«·»''\n    a string cannot hold a NUL byte; remove it\n");
    assert_eq!(problems("\"a${/* \0 */ toString 1}\""), []);
}

#[test]
fn a_slash_before_a_parenthesis_divides() {
    let source = source("6/(2)");
    assert!(matches!(source.lowered().root.as_ref().unwrap().kind, ExprKind::Binary(Operator::Divide, _)));
}

#[test]
fn strings_have_the_values_that_nix_gives_them() {
    for (literal, value) in [
        (r#""a\n\t\"\\\q\${b}é""#, "a\n\t\"\\q${b}é"),
        ("\"a\r\nb\rc\"", "a\nb\nc"),
        ("\"$${a}$\"", "$${a}$"),
        ("''\n  a\n    b\n\n  ''", "a\n  b\n\n"),
        ("''  \n\n  a\n      ''", "\na\n"),
        ("''  a\n b''", " a\nb"),
        ("''\n  a\n     \n  b''", "a\n   \nb"),
        ("''\n\ta\n  b''", "\ta\n  b"),
        ("''\r\n  a\r\n''", "\r\n  a\r\n"),
        ("''a\rb''", "a\rb"),
        ("''   ''", ""),
        ("''''${a}'''$${b}''\\t''", "${a}''$${b}\t"),
        ("''\n  a''\\n   b''", "a\n b"),
        ("''\n ''\\ a\n   b''", " a\n  b"),
    ] {
        let source = source(literal);
        let ExprKind::Text(text) = &source.lowered().root.as_ref().unwrap().kind else {
            panic!("{literal:?}")
        };
        assert_eq!(text.value, value, "{literal:?}");
        let mut end = value.len();
        for run in text.runs.iter().rev() {
            let (made, written) = (&value[run.at as usize..end], &literal[run.source.range()]);
            let is_escape = made.chars().count() == 1 && written.starts_with(['\\', '\'', '\r']);
            assert!(if run.verbatim { made == written } else { is_escape }, "{made:?} from {written:?}");
            end = run.at as usize;
        }
        assert_eq!(end, 0, "{literal:?}");
    }
}

#[test]
fn deep_shapes_are_refused() {
    let endless = [
        "(",
        "[",
        "{a=",
        "\"${",
        "-",
        "!",
        "a // ",
        "a ++ ",
        "a.b or ",
        "a + ",
        "a+",
        "a.",
        "a . ",
        "a ",
        "x: ",
        "if a then a else ",
    ];
    for shape in endless {
        assert_eq!(problems(&format!("{}a", shape.repeat(100_000)))[0].fault, Fault::Limit, "{shape}");
    }
    assert_eq!(problems(&"with a; ".repeat(10_000))[0].fault, Fault::Limit);
    let past_recovery = format!("f {{a b}}; {{a = 1;}} {}", "a ".repeat(1_500)).repeat(200);
    assert_eq!(problems(&past_recovery)[0].fault, Fault::Syntax);
    let tall = format!("{}1{}", "(".repeat(100), format!("{})", " + 1".repeat(900)).repeat(100));
    assert_eq!(problems(&tall)[0].fault, Fault::Limit);
    for shape in ["[ a.] b ", "[[}", "[ x: ", "<", "[ {a b}] {a = 1;} ; "] {
        assert_eq!(problems(&shape.repeat(100_000)).len(), 1, "{shape}");
    }
}

#[test]
fn a_syntax_error_is_reported_rather_than_the_limit_that_it_leads_to() {
    let text = format!("{{ a = \"x;\n{}}}", "b = \"y\";\n".repeat(5_000));
    let problem = &problems(&text)[0];
    assert_eq!((problem.fault, problem.span.start), (Fault::Syntax, 6));
}

#[test]
fn long_flat_files_are_accepted() {
    let numbered = |line: &str| (0..20_000).map(|n| line.replace('N', &n.to_string())).collect::<String>();
    for text in [
        format!("{{ {} }}", numbered("job.aN = 1;\n")),
        format!("x: {{ {} }}", numbered("inherit (x) aN;\n")),
        format!("x: {{ inherit (x) {}; }}", numbered("aN ")),
        format!("x: [ {} ]", numbered("x.aN or 1 ")),
        format!("x: ''{}''", numbered("${x}\n")),
        format!("[ {} ]", "1 ".repeat(100_000)),
    ] {
        assert_eq!(problems(&text), [], "{}", &text[..30]);
    }
}
