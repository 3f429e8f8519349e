//! Mutates the modules in `testdata`, and asks everything about them. Nothing may panic, and every place must exist.
//!
//! `FUZZ_CASES` and `FUZZ_SEED` make it a long run; see `docs/limits.md`.

use std::{
    env, fs,
    ops::Range,
    panic::{self, AssertUnwindSafe},
    path::Path,
};

use fastrand::Rng;
use nix::spelling;
use nix_nomad_ls_analysis::{Location, Selection};

use crate::{
    cases::{self, Case},
    fixture::{FLAKE, Fixture, ROOT},
};

const TESTDATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata");

/// Each dictionary is split at `¦`.
const NIX_SCRAPS: &str = "¦\"¦''¦${¦{¦}¦[¦]¦(¦)¦.¦;¦=¦:¦@¦?¦é😀¦\r¦\n¦\t¦\0¦\u{feff}¦\\¦''\\¦/*¦#¦let ¦ in ¦rec ¦\
    inherit ¦with lib; ¦ or ¦ // ¦ ++ ¦ - ¦# nix-nomad-ls: ignore[¦imports = [ ./job.nix ];";
const NIX_VALUES: &str = "null¦true¦0¦(-1)¦65536¦9223372036854775807¦(-9223372036854775807 - 1)¦1.0e308¦\"\"¦\"é\"¦\
    \"😀${hidden}\"¦\"\\${é}\"¦''\n  é''${A}\n''¦[ ]¦[ { } null ]¦{ }¦{ \"\" = { }; }¦{ \"é\" = \"😀\"; }¦./.¦./job.nix¦\
    (x: x)¦hidden¦config¦config.jobs¦lib¦(throw \"é\")¦(builtins.readFile ./job.nix)¦(builtins.substring 1 1 \"é\")";
/// `$0` is the value that was there.
const NIX_WRAPPERS: &str = "(lib.mkIf hidden $0)¦(lib.mkForce $0)¦(lib.mkMerge [ $0 $0 ])¦[ $0 $0 ]¦(toString $0)¦\
    (if hidden then $0 else null)¦(builtins.toJSON $0)¦(lib.mkOrder (-1) $0)¦(lib.toUpper $0)¦\"é${$0}é\"¦(hidden // $0)";
const HCL_VALUES: &str = "null¦-1¦1e999¦9223372036854775808¦0.5¦\"\"¦\"é\"¦\"9999999999h\"¦[]¦{}¦[$0, $0]¦{ \"é\" = $0 }¦-$0¦!$0¦\
    $0 % 0¦$0 ? $0 : null¦$0[0]¦$0[*].a¦var.é¦local.a¦upper($0)¦format(\"%é%5d\", $0)¦substr($0, -1, 9)¦join($0)¦file($0)¦\
    [for k, v in $0 : v if k]¦\"%{ if $0 ~}é%{ endif }\"¦\"${$0}é\"¦<<-E\n é${$0}\n\u{2003}''\n E\n";

/// Options that hold a small language at `$0`, a valid text of it, and its dictionary.
const LANGUAGES: &[(&str, &str, &str)] = &[
    ("group.g.task.t.templates = [ { destination = \"a\"; data = $0; } ];", TEMPLATE, TEMPLATE_WORDS),
    (
        "group.g.task.t.templates = [ { destination = \"a\"; env = true; data = $0; } ];",
        TEMPLATE,
        TEMPLATE_WORDS,
    ),
    (
        "type = \"batch\"; periodic.crons = [ $0 ];",
        "5/10 22-2 L,15W jan-3 fri#2,1-7",
        "*¦?¦/¦-¦,¦ ¦0¦59¦2099¦L¦W¦#¦sun¦@daily",
    ),
    ("group.g.task.t.config.args = [ $0 ];", INTERPOLATION, INTERPOLATION_WORDS),
    ("group.g.task.t.env.A = $0;", INTERPOLATION, INTERPOLATION_WORDS),
    ("group.g.services = [ { name = $0; } ];", INTERPOLATION, INTERPOLATION_WORDS),
    ("constraints = [ { attribute = $0; value = \"a\"; } ];", "${attr.kernel.name}", INTERPOLATION_WORDS),
    (
        "constraints = [ { attribute = \"\\${meta.a}\"; operator = \"semver\"; value = $0; } ];",
        ">= 1.2-rc.1+x, < v2",
        "~>¦=¦,¦ ¦.¦-¦+¦||",
    ),
    (
        "constraints = [ { attribute = \"\\${meta.a}\"; operator = \"regexp\"; value = $0; } ];",
        r"^(?P<n>[a-z[:digit:]]{1,3})\pL|\x{41}\Q.\E$",
        r"(¦)¦(?¦[¦]¦[:¦{¦}¦*¦\¦\p¦\x¦\0¦\Q¦-¦{1000}",
    ),
    ("group.g.task.t.killTimeout = $0;", "1h30.5m", "-¦.¦µs¦ns¦d¦9223372036854775807"),
];
const TEMPLATE: &str =
    "A=\"{{- with $a := key \"a\" }}{{ $a.B | toUpper }}{{ else }}${NOMAD_DC}{{ end }}\"\nB={{ env `C` }}\n";
const TEMPLATE_WORDS: &str = "{{¦}}¦{{- ¦ -}}¦/*¦*/¦\"¦`¦'¦\\¦(¦)¦|¦$¦:=¦=¦,¦.¦#¦1e¦export ¦{{ end }}¦{{ else }}¦\
    {{ range $i, $x := . }}¦{{ define \"a\" }}¦{{ template \"a\" }}¦{{ env \"NOMAD_PORT_a\" }}";
const TEMPLATE_VALUES: &str = ".¦$¦$a¦.Data.a¦$a.Tags¦nil¦true¦0¦-1¦2¦999¦1.5¦1e308¦'é'¦9223372036854775807¦\
    -9223372036854775808¦``¦`é😀`¦`a,b`¦`\0`¦\"\\xff\"¦`%-5s%03d%.2f%é%`¦`%q\0%v`¦`{\"a\":[1,null]}`¦`kv/data/a`";
const TEMPLATE_FUNCTIONS: &str = "and¦or¦eq¦lt¦len¦index¦slice¦print¦printf¦js¦env¦key¦service¦nomadService¦nomadVar¦secret¦\
    loop¦add¦divide¦modulo¦split¦join¦indent¦replaceAll¦toTitle¦parseInt¦parseJSON¦base64Encode¦sprig_list¦sprig_dict¦scratch.Get";
/// `$0` is an expression, and `$1` the template so far.
const TEMPLATE_BLOCKS: &str = "$1A={{ $0 }}\n¦{{ $a = $0 }}$1¦{{ if $0 }}$1{{ else }}#{{ end }}¦{{ with $0 }}$1{{ end }}¦\
    {{ range $i, $a := $0 }}$1{{ end }}¦{{ range $0 }}$1{{ if . }}{{ break }}{{ end }}{{ end }}¦$1{{ template `t` $0 }}";
const INTERPOLATION: &str = "${NOMAD_PORT_http}-${ env[\"A\"] }-${node.class}-${A:-b}";
const INTERPOLATION_WORDS: &str =
    "${¦$${¦%{¦}¦{¦\"¦\\¦~¦.¦-¦ ¦env.¦secret.¦meta.¦attr.¦NOMAD_META_¦NOMAD_UPSTREAM_ADDR_";
/// What any small language has to cope with. A NUL becomes an unknown part.
const AWKWARD: &str = "¦é¦😀¦İ¦\u{a0}¦\u{2003}¦\n¦\r¦\t¦\0";

#[test]
fn jobs() {
    let seeds: Vec<_> = cases::all().iter().map(Case::project).collect();
    fuzz(|random| {
        let [seed, donor] = [(); 2].map(|()| &seeds[random.usize(..seeds.len())]);
        let (job, flake) = seed.split_at(seed.find("\n//- ").unwrap());
        let job = if job.starts_with("{\n") {
            format!("{{ lib, config, hidden, ... }}: {job}")
        } else {
            job.into()
        };
        mutate_nix(random, job, donor) + flake
    });
}

#[test]
fn expressions() {
    let mut seeds = Vec::new();
    for file in fs::read_dir(Path::new(TESTDATA).join("eval/recorded")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let preamble = text.lines().next().unwrap();
        let cases = text.lines().filter_map(|line| line.split_once(" #=> "));
        seeds.extend(cases.map(|(code, _)| (preamble.to_owned(), code.to_owned())));
    }
    seeds.sort();
    fuzz(|random| {
        let [(preamble, code), (_, donor)] = [(); 2].map(|()| &seeds[random.usize(..seeds.len())]);
        let code = mutate_nix(random, code.clone(), donor);
        job_with(&format!("meta.a = builtins.toJSON ({preamble}\n{code}\n);"))
    });
}

#[test]
fn small_languages() {
    fuzz(|random| {
        let (options, seed, words) = LANGUAGES[random.usize(..LANGUAGES.len())];
        let mut text = seed.to_owned();
        for _ in 0..random.usize(1..6) {
            let words = if random.bool() { words } else { AWKWARD };
            text.replace_range(stretch(random, &text), pick(random, words));
        }
        job_with(&options.replace("$0", &spelling::quote(&text).replace('\0', "${hidden}")))
    });
}

/// Templates that parse, and so are run: calls of any shape, on values of any type, in blocks.
#[test]
fn running_templates() {
    fn expression(random: &mut Rng, depth: usize) -> String {
        if depth == 0 || random.u8(..3) == 0 {
            return pick(random, TEMPLATE_VALUES).to_owned();
        }
        let arguments: Vec<_> = (0..random.usize(..4)).map(|_| expression(random, depth - 1)).collect();
        let (call, ending) =
            (pick(random, TEMPLATE_FUNCTIONS), pick(random, ")¦)¦)¦).a¦).Port¦ | toJSON)¦ | len)"));
        format!("({call} {}{ending}", arguments.join(" "))
    }
    fuzz(|random| {
        let mut body = String::new();
        for _ in 0..random.usize(1..6) {
            body = pick(random, TEMPLATE_BLOCKS).replace("$0", &expression(random, 3)).replace("$1", &body);
        }
        let text = ["{{ $a := 0 }}", &body, "{{ define `t` }}{{ $a := . }}", &body, "{{ end }}"].concat();
        let data = spelling::quote(&text).replace('\0', "${hidden}");
        let env = random.bool();
        job_with(&format!(
            "group.g.task.t.templates = [ {{ destination = \"a\"; env = {env}; data = {data}; }} ];"
        ))
    });
}

#[test]
fn conversion() {
    let read = |name| fs::read_to_string(Path::new(TESTDATA).join("convert").join(name)).unwrap();
    let seeds = ["batch.hcl", "batch.json", "service.hcl", "service.json", "variables.hcl"].map(read);
    let make = |random: &mut Rng| {
        let mut text = random.choice(&seeds).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let (range, new) = match (random.u8(..4), literal(random, &text)) {
                (0 | 1, Some(range)) => (range.clone(), pick(random, HCL_VALUES).replace("$0", &text[range])),
                (2, Some(range)) => {
                    let start = range.start + stretch(random, &text[range]).start;
                    let words = if random.bool() { AWKWARD } else { INTERPOLATION_WORDS };
                    (start..start, pick(random, words).to_owned())
                }
                _ => (stretch(random, &text), pick(random, NIX_SCRAPS).to_owned()),
            };
            text.replace_range(range, &new);
        }
        text
    };
    fuzz_with(make, |random, text| {
        let dialect = random.choice(schema::Dialect::ALL).unwrap();
        match convert::module(text, &convert::Options { dialect, ..Default::default() }) {
            Ok(module) => {
                let source = nix::Source::new(nix::FileId(0), "/job.nix".into(), module);
                assert!(source.lowered().problems.is_empty(), "{}", source.text);
            }
            Err(errors) => assert!(errors.iter().all(|error| text.get(error.range.clone()).is_some())),
        }
    });
}

fn job_with(options: &str) -> String {
    let task = r#"group.g.task.t.driver = "docker"; group.g.task.t.config.image = "a";"#;
    format!("{{ lib, config, hidden, ... }}: {{ jobs.a = {{ {task}\n{options}\n}}; }}{FLAKE}")
}

fn mutate_nix(random: &mut Rng, mut text: String, donor: &str) -> String {
    for _ in 0..random.usize(1..4) {
        let literal = literal(random, &text);
        let (range, new) = match (random.u8(..10), literal) {
            (0..=3, Some(range)) => (range, pick(random, NIX_VALUES).to_owned()),
            (4 | 5, Some(range)) => (range.clone(), pick(random, NIX_WRAPPERS).replace("$0", &text[range])),
            (6 | 7, Some(range)) => {
                let start = range.start + stretch(random, &text[range]).start;
                (start..start, pick(random, AWKWARD).replace('\0', "${hidden}"))
            }
            (8, _) => {
                let lines: Vec<_> = donor.lines().take_while(|line| !line.starts_with("//- ")).collect();
                let start = text[..stretch(random, &text).start].rfind('\n').unwrap_or(0);
                (start..start, format!("\n{}", random.choice(lines).unwrap_or_default()))
            }
            _ => (stretch(random, &text), pick(random, NIX_SCRAPS).to_owned()),
        };
        text.replace_range(range, &new);
    }
    text
}

/// A string or a number. Changing one keeps the syntax, and so reaches the evaluator and the rules.
fn literal(random: &mut Rng, text: &str) -> Option<Range<usize>> {
    static LITERAL: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r#""([^"\\]|\\.)*"|\b([0-9]+|true|false)\b|\{ \}"#).unwrap()
    });
    random.choice(LITERAL.find_iter(text).map(|found| found.range()).collect::<Vec<_>>())
}

/// A few characters, or none.
fn stretch(random: &mut Rng, text: &str) -> Range<usize> {
    let boundary = |at: usize| (0..=at).rfind(|&at| text.is_char_boundary(at)).unwrap();
    let start = boundary(random.usize(..=text.len()));
    start..if random.bool() { start } else { boundary(start + random.usize(..8)) }
}

fn pick(random: &mut Rng, dictionary: &'static str) -> &'static str {
    random.choice(dictionary.split('¦').collect::<Vec<_>>()).unwrap()
}

fn fuzz(project: impl Fn(&mut Rng) -> String + Sync) {
    fuzz_with(project, ask_everything);
}

/// Each case has a seed of its own, so that one that fails can be run alone.
fn fuzz_with(make: impl Fn(&mut Rng) -> String + Sync, check: fn(&mut Rng, &str)) {
    let setting = |name, default: u64| env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("FUZZ_SEED", 0);
    let fails = |seed: &u64| {
        let mut random = Rng::with_seed(*seed);
        let text = make(&mut random);
        let result = panic::catch_unwind(AssertUnwindSafe(|| check(&mut random, &text)));
        result.inspect_err(|_| eprintln!("FUZZ_SEED={seed} FUZZ_CASES=1 fails on:\n{text}")).is_err()
    };
    let seeds = first..first + setting("FUZZ_CASES", 40);
    let failures: Vec<_> = nix::limits::with_stack(|| seeds.filter(fails).take(10).collect());
    assert!(failures.is_empty(), "these seeds fail: {failures:?}");
}

fn ask_everything(random: &mut Rng, project: &str) {
    let mut fixture = Fixture::new(&format!("//- job.nix\n{project}"));
    let assert_exists = |at: &Location| assert!(at.source.text.get(at.range.clone()).is_some());
    let findings = fixture.report().findings;
    for finding in &findings {
        assert_exists(&finding.at);
        finding.related.iter().for_each(|(at, _)| assert_exists(at));
        finding.fixes.iter().flat_map(|fix| &fix.edits).for_each(|edit| assert_exists(&edit.at));
    }
    let (workspace, (path, text)) = (&mut fixture.workspace, &fixture.files[0]);
    _ = workspace.render(ROOT, &Selection::default());
    let offset = match literal(random, text).filter(|_| random.bool()) {
        Some(range) => range.start + stretch(random, &text[range]).start,
        None => stretch(random, text).start,
    };
    assert!(workspace.complete(path, offset).is_none_or(|answer| text.get(answer.range).is_some()));
    assert!(workspace.hover(path, offset).is_none_or(|answer| text.get(answer.range).is_some()));
    match random.u8(..4) {
        0 => workspace.definition(path, offset).iter().for_each(assert_exists),
        1 => _ = workspace.inlay_hints(path),
        2 => _ = workspace.document_symbols(path),
        _ => _ = workspace.fix(&[ROOT.to_owned()]),
    }
}
