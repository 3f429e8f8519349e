//! Whole jobs: errors, variables, odd input, and text that must stay text.

use expect_test::expect;
use nix::{
    MemoryFiles, Span,
    eval::{Eval, Heap},
    limits::with_stack,
};
use nix_nomad_ls_convert::{Given, MOST_BYTES, Options, module};
use serde_json::{Value, json};

/// The module, or each error after the text that it points at.
fn convert_with(source: &str, options: &Options) -> String {
    with_stack(|| module(source, options)).unwrap_or_else(|errors| {
        errors.iter().map(|error| format!("[{}] {}\n", &source[error.range.clone()], error.message)).collect()
    })
}

fn convert(source: &str) -> String {
    convert_with(source, &Options::default())
}

/// The value of a module that takes no argument but `lib`.
pub(crate) fn evaluate(module: &str) -> Value {
    with_stack(|| {
        let (mut files, heap) = (MemoryFiles::default(), Heap::default());
        files.insert("/job.nix", module);
        let ev = Eval::new(&heap, &files);
        let arguments = ev.ready(ev.record([("lib", ev.lib())]));
        let value = ev.import("/job.nix", Span::NONE).and_then(|value| {
            if value.is_callable() { ev.call(value, arguments, Span::NONE) } else { Ok(value) }
        });
        value.and_then(|value| ev.to_json(value)).ok().expect(module)
    })
}

#[test]
fn all_errors_come_at_once() {
    let job = r#"
variable "tag" {}
locals { loop = local.loop }
job "a" {
  priorty = 1
  meta {
    id    = uuidv4()
    typo  = var.tg
    third = ["a"][2]
  }
  constraint { is_set = true }
  group "g" {
    count = "many"
    restart { delay = "soon" }
    restart {}
    task {}
    task "t" {
      resources = { cpu = 1 }
      template {
        wait { min = "1s" }
      }
    }
  }
}"#;
    expect![[r#"
        ["tag"] `tag` has no default; pass `--var tag=VALUE`
        [loop] `local.loop` depends on itself
        [priorty] `priorty` is not expected here; did you mean `priority`?
        [uuidv4()] `uuidv4` gives another result each time; write one, or pass it in a variable
        [var.tg] `var.tg` is not defined
        [["a"][2]] this cannot be evaluated: the list has no element 2; use an index from 0 to 0
        [is_set] Nomad ignores `is_set` in a constraint; write `operator = "is_set"`
        ["many"] expected a whole number, found `"many"`
        ["soon"] expected a duration, found `"soon"`
        [restart] `restart` is given twice, and nix-nomad can hold only one
        [task] `task` takes one label, its name
        [resources] `resources` is a block; write `resources { … }` without `=`
        [wait] nix-nomad requires `max` in `wait`; add it
    "#]]
    .assert_eq(&convert(job));
}

#[test]
fn given_values_take_the_type_of_their_variable() {
    let job = "variable \"n\" { type = number }\nvariable \"dcs\" { type = list(string) }\n\
               job \"a\" {\n datacenters = var.dcs\n region = var.n\n}";
    let given = |pairs: &[(&str, &str)]| {
        let variables = pairs.iter().map(|(name, text)| (name.to_string(), Given::Text(text.to_string())));
        convert_with(job, &Options { variables: variables.collect(), ..Options::default() })
    };
    let module = given(&[("n", "2"), ("dcs", "[\"a\", 1]")]);
    assert_eq!(evaluate(&module)["jobs"]["a"], json!({ "datacenters": ["a", "1"], "region": "2" }));
    expect![[r#"
        [] a value is given for `dc`, but the job has no such variable
        ["n"] expected a number, found `"two"`
        ["dcs"] the given value does not suit this variable: expected a list, found `1`
    "#]]
    .assert_eq(&given(&[("n", "two"), ("dcs", "1"), ("dc", "x")]));
}

#[test]
fn files_are_read_beside_the_module() {
    let module = convert("job \"a\" {\n meta {\n a = file(\"conf/a.tpl\")\n b = file(\"my file\")\n }\n}");
    assert!(module.contains("a = builtins.readFile ./conf/a.tpl;"), "{module}");
    assert!(module.contains("b = builtins.readFile (asPath ./. \"my file\");"), "{module}");
}

#[test]
fn names_are_numbered_only_to_keep_an_order() {
    let job = "job \"a\" {\n group \"g\" {\n task \"web\" {}\n task \"app\" {}\n task \"log\" {}\n }\n}";
    let tasks = |plain_names| {
        evaluate(&convert_with(job, &Options { plain_names, ..Options::default() }))["jobs"]["a"]["group"]["g"].take()
    };
    assert_eq!(tasks(false), json!({ "task": { "1-web": { "name": "web" }, "app": {}, "log": {} } }));
    assert_eq!(tasks(true), json!({ "task": { "web": {}, "app": {}, "log": {} } }));
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let job = include_str!("../../../../testdata/convert/variables.hcl");
    let expected = convert(job);
    assert!(expected.contains("jobs.workers"), "{expected}");
    for variant in
        [job.replace('\n', "\r\n"), format!("\u{feff}{job}"), job.trim_end().into(), job.replace("  ", "\t")]
    {
        assert_eq!(convert(&variant), expected);
    }
    assert!(convert(&job.replace('\n', "\r")).contains("CR alone"));
}

#[test]
fn limits_are_errors() {
    let with = |value: String| convert(&format!("job \"a\" {{\n region = {value}\n}}"));
    for open in ["[", "(", "\"${", "!", "-", "true ? 1 : ", "1 + "] {
        assert!(with(open.repeat(20_000) + "1").contains("not valid HCL"), "{open}");
    }
    assert!(with(" ".repeat(MOST_BYTES)).contains("larger than the limit"));
    assert!(convert(&"{\"a\":".repeat(1_000)).contains("not valid JSON"));
    let chain: String = (0..1_500).map(|n| format!("l{n} = local.l{}\n", n + 1)).collect();
    assert!(convert(&format!("locals {{\n{chain}}}\njob \"a\" {{}}")).contains("nest more than"));
}

#[test]
fn json_errors_point_into_the_json() {
    let job = r#"{ "ID": "a", "Status": "running", "Colour": "red", "Shape": "", "TaskGroups": [{ "Name": "g", "Count": "x" }] }"#;
    expect![[r#"
        ["Colour"] nix-nomad has no option for `Colour`
        ["Count"] expected a whole number, found `"x"`
    "#]]
    .assert_eq(&convert(job));
}

#[test]
fn json_keeps_only_the_zeros_that_mean_something() {
    let job = r#"{ "Job": { "ID": "a", "Name": "a", "Version": 3, "AllAtOnce": false, "Region": "",
        "Meta": { "empty": "" }, "TaskGroups": [{ "Name": "g", "Count": 0, "Constraints": [] }] } }"#;
    assert_eq!(
        evaluate(&convert(job))["jobs"]["a"],
        json!({ "meta": { "empty": "" }, "group": { "g": { "count": 0 } } })
    );
}

#[test]
fn any_text_stays_text() {
    let pieces = [
        "'", "''", "$", "${", "%{", "}", "\\", "\"", "\n", "\n", " ", "  ", "\t", "\r", "a", "#", "*/",
        "\u{1b}", "é",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..400 {
        let text: String = (0..random.usize(1..10)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let meta = json!({ &text: format!("{text}\n"), "plain": text });
        let module = convert(&json!({ "ID": text, "Meta": meta }).to_string());
        assert_eq!(evaluate(&module), json!({ "jobs": { &text: { "meta": meta } } }), "{module}");
        assert!(!module.contains('\u{1b}'), "{module}");
    }
    let module = convert("job \"a\" {\n # one\rregion = 1;\n /* two\n region = 2; */\n}");
    assert!(module.contains("not valid HCL") || evaluate(&module) == json!({ "jobs": { "a": {} } }));
}

#[test]
fn a_whole_quotient_is_written_without_a_fraction() {
    let module = convert(r#"job "a" { meta = { sizes = jsonencode([4 / 2, 5 / 2]) } }"#);
    assert_eq!(evaluate(&module)["jobs"]["a"]["meta"]["sizes"], "[2,2.5]");
}
