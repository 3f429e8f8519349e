//! What templates render to, and that Go agrees.

use super::*;

/// With each placeholder in angle brackets.
fn shown(data: &Text) -> Option<String> {
    let env = |name: &str| (name == "JOB").then(|| "web".into());
    let Text { text, holes } = render(data, ("{{", "}}"), &env)?;
    Some(holes.iter().fold(text, |text, hole| text.replacen('\0', &format!("<{}>", hole.cause), 1)))
}

#[test]
fn what_is_known_is_computed_and_the_rest_says_its_source() {
    for (data, wanted) in [
        ("{{ env `JOB` | toUpper }}{{ range $i := loop 2 }} {{ $i }}{{ end }}", "WEB 0 1"),
        ("{{ envOrDefault `B` `b` }}{{ env `B` }}{{ 7 | subtract 2 | divide 2 }}", "b2"),
        ("{{ (parseJSON `{\"a\":[1,\"<\"]}`).a | toJSON }} {{ base64Encode `ab` }}", r#"[1,"\u003c"] YWI="#),
        ("{{ with nomadVar `a/b` }}{{ .password }}{{ else }}none{{ end }}", "<nomadVar a/b .password>"),
        ("{{ key (printf `images/%s` (env `JOB`)) | toLower }}", "<key images/web | toLower>"),
        (
            "{{ range service `db` }}{{ printf `%s:%d` .Node .Port }};{{ end }}",
            "<service db .Node>:<service db .Port>;",
        ),
        ("{{ if keyExists `a` }}1{{ else if true }}2{{ else }}3{{ end }}", "<if keyExists a>1<else>2<end>"),
        ("{{ $a := 1 }}{{ if key `a` }}{{ $a = 2 }}{{ end }}{{ $a }}", "<if key a><end><$a>"),
        (
            "{{ range loop 2 }}{{ if key `a` }}{{ break }}{{ end }}{{ end }}",
            &"<if key a><break><end>".repeat(2),
        ),
    ] {
        assert_eq!(shown(&data.into()).as_deref(), Some(wanted), "{data}");
    }
}

#[test]
fn holes_stay_in_their_places() {
    let [a, b] = ["a", "b"].map(Text::placeholder);
    let data = Text::concat(["{{ $a := `".into(), a, "` }}".into(), b, "/ {{ $a }}".into()]);
    assert_eq!(shown(&data).unwrap(), "<b>/ <a>");
}

#[test]
fn a_certain_failure_renders_nothing() {
    for data in ["{{ if }}", "{{ nothing }}", "{{ mustEnv `B` }}", "{{ add 1 `a` }}", "{{ template `a` }}"] {
        assert_eq!(shown(&data.into()), None, "{data}");
    }
}

#[test]
fn work_is_bounded() {
    for data in [
        "{{ define `a` }}{{ template `a` }}{{ template `a` }}{{ end }}{{ template `a` }}",
        "{{ range 999 }}{{ range 999 }}{{ range 999 }}text{{ end }}{{ end }}{{ end }}",
        "{{ $a := `a` }}{{ range 999 }}{{ $a = print $a $a }}{{ end }}{{ $a }}",
        "{{ $a := 1 }}{{ range 999 }}{{ $a = sprig_list $a $a }}{{ end }}{{ $a }}",
        "{{ $a := 1 }}{{ range 999 }}{{ range 9 }}{{ $a = sprig_list $a }}{{ end }}{{ end }}{{ $a }}",
    ] {
        assert!(nix::limits::with_stack(|| shown(&data.into())).unwrap().len() < 8 << 20, "{data}");
    }
}

#[test]
fn the_language_agrees_with_go() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/templates/recorded.txt");
    let recorded = std::fs::read_to_string(path).unwrap();
    let cases: Vec<_> = recorded.lines().filter_map(|line| line.split_once(" #=> ")).collect();
    let disagreement = |&(case, wanted): &(&str, &str)| {
        let data = case.replace('⏎', "\n");
        let parsed = parse(&data, "{{", "}}");
        let parses = parsed.is_whole && parsed.calls.iter().all(|call| functions::exists(call.name));
        let answer = match shown(&data.as_str().into()) {
            Some(output) => serde_json::to_string(&output).unwrap(),
            None => if parses { "fails" } else { "does not parse" }.to_owned(),
        };
        (answer != wanted).then(|| format!("{case}\n  Go: {wanted}\n  we: {answer}\n"))
    };
    assert!(cases.len() > 300);
    let disagreements: String = cases.iter().filter_map(disagreement).collect();
    assert!(disagreements.is_empty(), "{disagreements}");
}
