//! HCL's functions, against what Nomad gave for them, and the gaps that are left.

use expect_test::expect;
use nix::limits::with_stack;
use nix_nomad_ls_convert::{Data, Draft, Given, Options, draft, import, variable_file};
use schema::{Dialect, NomadVersion, Schema};

use crate::module::evaluate;

fn job(value: &str) -> String {
    format!("job \"a\" {{\n  region = {value}\n}}\n")
}

fn drafted(source: &str, options: &Options) -> Draft {
    with_stack(|| draft(source, options)).expect(source)
}

fn region(module: &str) -> serde_json::Value {
    evaluate(module)["jobs"]["a"]["region"].take()
}

/// The region of the imported job, if it is known.
fn imported(source: &str) -> Option<String> {
    let schema = Schema::get(Dialect::Current, NomadVersion::NEWEST);
    let job = with_stack(|| import(source, schema, &Default::default())).expect(source).job;
    let Data::Set(mut options) = job.data else { panic!("the whole job is unknown: {source}") };
    match options.remove(0).value.data {
        Data::Str(text) => Some(text),
        _ => None,
    }
}

#[test]
fn functions_give_what_nomad_gives() {
    for case in include_str!("../../../../testdata/convert/functions.txt").split("\n\n").skip(1) {
        let (hcl, recorded) = case.trim_end().split_once('\n').unwrap();
        let (source, wanted) =
            (job(&format!("jsonencode({hcl})")), Some(recorded).filter(|it| *it != "error"));
        let Draft { module, gaps, .. } = drafted(&source, &Options::default());
        assert_eq!(gaps.is_empty().then(|| region(&module)), wanted.map(Into::into), "{hcl}: {gaps:?}");
        assert_eq!(imported(&source).as_deref(), wanted, "{hcl}");
    }
}

#[test]
fn gaps_throw_in_place_and_quote_their_hcl() {
    let source = r#"job "a" {
  meta {
    id    = "web-${uuidv4()}"
    fine  = upper("a")
    host  = cidrhost("10.0.0.0/30",
                     9)
    later = yamldecode(file("a.yml")).name
    here  = abspath(".")
  }
}"#;
    let Draft { module, gaps, .. } = drafted(source, &Options::default());
    assert_eq!(gaps.len(), 4);
    expect![[r#"
        { lib, ... }:

        let
          asString =
            value:
            if value == null || builtins.isString value then
              value
            else if builtins.isFloat value && value == builtins.floor value then
              toString (builtins.floor value)
            else
              builtins.toJSON value;
        in
        {
          jobs.a = {
            meta = {
              id = "web-${throw "untranslated HCL: uuidv4()"}";
              fine = lib.toUpper "a";
              host = throw "untranslated HCL: cidrhost(\"10.0.0.0/30\", 9)";
              later = asString (throw "untranslated HCL: yamldecode(file(\"a.yml\"))").name;
              here = throw "untranslated HCL: abspath(\".\")";
            };
          };
        }
    "#]]
    .assert_eq(&module);
}

#[test]
fn a_computed_result_says_where_it_comes_from() {
    let source = job(r#"uuidv5("dns", "*/ $${x}")"#);
    expect![[r#"
        {
          jobs.a = {
            region = # computed from uuidv5("dns", "* / $${x}")
              "e516883c-6bfb-57e6-b66f-c75f348b6b67";
          };
        }
    "#]]
    .assert_eq(&drafted(&source, &Options::default()).module);
}

#[test]
fn text_that_nix_would_get_wrong_is_a_gap() {
    for value in [r#"upper(s)"#, r#"regex_replace(s, ".", "x")"#, r#"format("%3s", s)"#, r#"can(md5(s))"#] {
        let source = job(&format!(r#"join("", [for s in ["é"] : {value}])"#));
        assert_eq!(drafted(&source, &Options::default()).gaps.len(), 1, "{value}");
    }
}

#[test]
fn try_falls_back_or_fails_but_never_guesses() {
    let module = drafted(&job(r#"try(file("a"), "none")"#), &Options::default()).module;
    assert!(
        module.contains(r#"if builtins.pathExists ./a then builtins.readFile ./a else "none""#),
        "{module}"
    );
    let source = job(r#"join("", [for s in ["x"] : try(parseint(s, 10), 0)])"#);
    assert_eq!(drafted(&source, &Options::default()).gaps.len(), 1);
}

#[test]
fn only_yaml_that_needs_it_gets_the_long_helper() {
    let module = |value| drafted(&job(value), &Options::default()).module;
    let (short, long) = (module(r#"yamlencode({ a = ["b"] })"#), module(r#"yamlencode({ a = "b\nc" })"#));
    assert!(short.contains("toYAML") && !short.contains("yamlString"), "{short}");
    assert!(long.contains("yamlString") && !long.contains("toYAML"), "{long}");
}

#[test]
fn heredocs_stay_aligned() {
    let source = job("<<EOF\n    one\n      two\n    EOF) goes on\nEOF");
    let module = drafted(&source, &Options::default()).module;
    assert_eq!(region(&module), "    one\n      two\n    EOF) goes on\n");
    expect![[r#"
        let
          # Nix removes the indentation that all lines of a string share. A line that starts with this has none.
          keepIndentation = "";
        in
        {
          jobs.a = {
            region = ''
                  one
                    two
                  EOF) goes on
              ${keepIndentation}'';
          };
        }
    "#]]
    .assert_eq(&module);
    let errors = with_stack(|| draft(&job("<<EOF \nx\nEOF"), &Options::default())).unwrap_err();
    assert!(errors[0].message.contains("nothing after `<<EOF`"), "{errors:?}");
}

#[test]
fn paths_start_from_the_given_folder() {
    let source =
        job(r#""${file("./a.txt")}${file("b c")}${file("/etc/d")}${length(fileset("conf", "**/*.{a,b}"))}""#);
    let Draft { module, paths, .. } =
        drafted(&source, &Options { folder: "../hcl".into(), ..Options::default() });
    assert_eq!(paths, ["./a.txt", "b c", "conf"]);
    for code in
        ["../hcl/a.txt", r#"asPath ../hcl/. "b c""#, " /etc/d", r#""(.*/)?[^/]*\\.(a|b)" (-1) ../hcl/conf"#]
    {
        assert!(module.contains(code), "{code} in {module}");
    }
}

#[test]
fn variable_files_are_hcl_or_json() {
    let source = format!("variable \"a\" {{}}\nvariable \"b\" {{}}\n{}", job(r#""${var.a}${var.b[0]}""#));
    for file in [
        "\u{feff}a = <<-E\r\n  x\r\n  E\r\nb = [\r\n  1, # one\r\n]",
        r#"{ "//": "note", "a": "x\n", "b": [1] }"#,
    ] {
        let variables = variable_file(file).unwrap();
        assert!(variables.values().all(|value| !matches!(value, Given::Text(_))));
        assert_eq!(region(&drafted(&source, &Options { variables, ..Options::default() }).module), "x\n1");
    }
    assert!(variable_file("variable \"a\" {}").unwrap_err()[0].message.contains("no blocks"));
}
