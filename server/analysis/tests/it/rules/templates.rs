//! Templates, and what is in their text.

use nix_nomad_ls_analysis::rules::Scope;

use crate::{
    examples::project,
    fixture::{check, report},
};

/// The codes that a template with these options gets.
fn codes(options: &str) -> String {
    let text = format!(r#"templates = [ ({{ destination = "local/a"; data = "a"; }} // {{ {options} }}) ];"#);
    let findings = report(&project(Scope::Task, &text)).findings;
    findings.iter().map(|finding| &*finding.code).collect::<Vec<_>>().join(" ")
}

#[test]
fn options_have_nomads_bounds() {
    for (options, wanted) in [
        (r#"destination = "/../alloc/a"; perms = "007777"; splay = 0; changeMode = "signal";"#, ""),
        (r#"destination = "../..a";"#, "template-destination-escapes"),
        (r#"perms = "10000";"#, "template-perms-not-octal"),
        (r#"perms = "+644";"#, "template-perms-not-octal"),
        (r#"changeMode = "";"#, "unknown-choice"),
        (r#"changeMode = "script";"#, "missing-value"),
        (r#"changeSignal = "usr1";"#, "unknown-template-signal"),
        (r#"source = "local/b";"#, "template-data-and-source"),
        (r#"source = "${hidden}";"#, ""),
    ] {
        assert_eq!(codes(options), wanted, "{options}");
    }
}

#[test]
fn text_is_judged_by_who_reads_it() {
    for (options, wanted) in [
        (r#"data = "{{ a b }} [[ key `a` ]]"; leftDelimiter = "[["; rightDelimiter = "]]";"#, ""),
        (r#"data = "{{ a"; leftDelimiter = hidden;"#, ""),
        (r#"data = "{{ item | upper }} {{ $x }}";"#, "unknown-template-function"),
        (r#"data = "\${NOMAD_DC}"; destination = "local/run.sh";"#, ""),
        (r#"data = "\${NOMAD_DC} \${PASSWORD}";"#, ""),
        (r#"data = "\${node.class}"; perms = "755";"#, "interpolation-in-template"),
        (r#"data = "{{ key `\${NOMAD_DC}/a` }}";"#, "interpolation-in-template"),
        (r#"data = "{{ or (env `NOMAD_META_a`) 1 }}{{ env `OTHER` }}";"#, ""),
        (r#"data = "{{ env `NOMAD_ALOC_ID` }}";"#, "undefined-template-env"),
        (r#"data = "{{ secret `a` }}"; env = hidden;"#, "vault-read-without-vault"),
    ] {
        assert_eq!(codes(options), wanted, "{options}");
    }
}

#[test]
fn a_finding_points_into_the_file_that_was_read() {
    let task = r#"templates = [ { destination = "e"; env = true; data = builtins.readFile ./env.tpl; } ];"#;
    let file = "
//- env.tpl
A={{ keyOrDefualt `a` `b` }}
#    ^^^^^^^^^^^^ error: unknown-template-function
  B: 1
# ^^^^ error: bad-env-template-line
";
    check(&(project(Scope::Task, task) + file));
}

/// The codes that a template gets in a task with a Vault token, where `MODE` is `fast`.
fn codes_of_text(data: &str, is_env: bool) -> String {
    let data = nix::spelling::quote(data).replace('\0', "${hidden}");
    let template = format!(r#"{{ destination = "local/a"; env = {is_env}; data = {data}; }}"#);
    let task = format!(r#"vault = {{ }}; env.MODE = "fast"; templates = [ {template} ];"#);
    let findings = report(&project(Scope::Task, &task)).findings;
    findings.iter().map(|finding| &*finding.code).collect::<Vec<_>>().join(" ")
}

#[test]
fn running_finds_each_kind_of_mistake() {
    let kinds: [(&str, &[&str]); 9] = [
        (
            "template-argument-count",
            &[
                "{{ key `a` | replaceAll `b` }}",
                "{{ toUpper env `A` }}{{/* both calls are wrong */}}",
                "{{ nomadService `a` `b` }}",
                "{{ range service `a` }}{{ .Address .Port }}{{ end }}",
                "{{ scratch.Set `a` }}",
            ],
        ),
        (
            "template-type-mismatch",
            &[
                "{{ if eq (env `NOMAD_ALLOC_INDEX`) 0 }}{{ end }}",
                "{{ with nomadVar `a` }}{{ if eq .mode `on` }}{{ end }}{{ end }}",
                "{{ with nomadVar `a` }}{{ range $k, $v := . }}{{ base64Decode $v }}{{ end }}{{ end }}",
                "{{ range key `a` }}{{ end }}",
                "{{ indent (key `a` | parseInt) `b` }}",
                "{{ sprig_list `a` | join `,` }}",
                "{{ define `a` }}{{ toUpper . }}{{ end }}{{ template `a` 1 }}",
            ],
        ),
        (
            "unknown-template-field",
            &[
                "{{ range nomadService `a` }}{{ range .Tags }}{{ .Port }}{{ end }}{{ end }}",
                "{{ with secret `a` }}{{ .password }}{{ end }}",
                "{{ range ls `a` }}{{ .key }}{{ end }}",
                "{{ (key `a`).port }}",
            ],
        ),
        (
            "bad-template-value",
            &["{{ env `MODE` | parseInt }}", "{{ index (split `,` `a,b`) 2 }}", "{{ divide 0 4 }}"],
        ),
        (
            "bad-template-query",
            &["{{ service `a|up` }}", "{{ key `a?raw` }}", "{{ secret `a` `b` }}", "{{ services `a` }}"],
        ),
        ("empty-template-dot", &["{{ . }}", "{{ range ls `a` }}{{ $.Key }}{{ end }}"]),
        ("vault-kv2-without-data", &["{{ index (secret (printf `kv/data/%s` (key `a`))).Data `a-b` }}"]),
        ("template-printf-mismatch", &["{{ printf `%d` (key `a`) }}", "{{ key `a` | printf `a` }}"]),
        ("undefined-in-template", &["{{ if key `a` }}{{ template `b` }}{{ end }}"]),
    ];
    for (code, texts) in kinds {
        for text in texts {
            let codes = codes_of_text(text, false);
            assert!(codes.split(' ').all(|found| found == code), "{text}: {codes}");
        }
    }
}

#[test]
fn what_only_looks_like_a_mistake_is_left_alone() {
    for text in [
        "{{ define `a` }}{{ add 1 `b` }}{{ end }}{{ if false }}{{ .a.b }}{{ end }}{{ or 1 (len 1) }}",
        "{{ if eq (env `MODE`) `slow` }}{{ add 1 `b` }}{{ end }}",
        "{{ $a := `` }}{{ range service `a` }}{{ if $a }}{{ $a.Port }}{{ end }}{{ $a = . }}{{ end }}{{ $a.Port }}",
        "{{ $n := 0 }}{{ range ls `a` }}{{ $n = add $n 1 }}{{ end }}{{ divide $n 10 }}",
        "{{ if regexMatch `^[0-9]+$` (env `MODE`) }}{{ env `MODE` | parseInt }}{{ end }}",
        "{{ with secret `kv/data/a` }}{{ if .Data.data }}{{ .Data.data.b }}{{ else }}{{ .Data.b }}{{ end }}{{ end }}",
        "{{ $d := sprig_dict }}{{ $_ := sprig_set $d `a` `b` }}{{ toUpper $d.a }}",
        "{{ service `v1.2.a?ns=b&peer=c@dc.1~_agent` `passing,warning` }}{{ nomadService 2 `k` `a:b.c@eu` }}",
        "{{ nomadVar `/a/b.c@ns.eu` }}{{ nomadVarList `@*` }}{{ key `a b@dc` }}{{ node }}{{ service `` }}",
        "{{ range $tag, $all := service `a` | byTag }}{{ range $all }}{{ .Port }}{{ end }}{{ end }}",
        "{{ with nomadVar `a` }}{{ printf `%s %q` .a .b }}{{ .c | sprig_quote }}{{ .Parent.Items.d.Value }}{{ end }}",
        "{{ range service `a` }}{{ if gt .Port (key `b` | parseInt) }}{{ join `,` .Tags }}{{ end }}{{ end }}",
        "\0{{ .a }}\0{{ key `\0` }}{{ printf `\0` 1 }}",
    ] {
        assert_eq!(codes_of_text(text, false), "", "{text}");
    }
}

#[test]
fn env_values_that_lose_something() {
    for text in ["A={{ key `a` }}#b", r#"A={"a":"b"}"#, r#"A="["a"]""#, "A={{ nomadVar `a` | toJSON }}"] {
        assert_eq!(codes_of_text(text, true), "env-template-value-altered", "{text}");
    }
    for text in [
        "A=a #b\nB='a#b'\nC=\"a\"#b\n#D=a#b\nE=a# b",
        "A='{\"a\":1}'\nB=[1]\nC=\"b\"\nD=\"[\"",
        "A={{ key `a` | toJSON }}\nB={{ ls `a` | toJSON | toJSON }}\nC='{{ ls `a` | toJSON }}'",
    ] {
        assert_eq!(codes_of_text(text, true), "", "{text}");
    }
}

#[test]
fn an_answer_is_missing_in_the_first_run() {
    for text in [
        "{{ $v := nomadVar `a` }}{{ $v.port }}",
        "{{ range $k, $v := nomadVar `a` }}{{ $k }}{{ end }}",
        "{{ index (nomadVar `a`) `b-c` }}",
        "{{ $s := secret `kv/data/a` }}{{ $s.Data.data.key | base64Decode }}",
        "{{ index (secret `a`).Data `b-c` }}",
        "{{ trimSpace (pkiCert `pki/issue/a`).Cert }}",
        "{{ index (service `a`) 0 }}",
    ] {
        assert_eq!(codes_of_text(text, false), "template-index-before-answer", "{text}");
    }
    for text in [
        "{{ $v := nomadVar `a` }}{{ if $v }}{{ $v.port }}{{ end }}{{ and $v $v.port }}",
        "{{ with nomadVar `a` }}{{ range $k, $v := . }}{{ $k }}{{ end }}{{ len . }}{{ end }}",
        "{{ $s := secret `a` }}{{ $s.Data.key }}{{ $s.Data.key | toJSON }}{{ range $s.Data }}{{ toUpper . }}{{ end }}",
        "{{ (secret `a`).Data.key | sprig_default `` | toUpper }}{{ or (secret `a`).Data.key `` | toUpper }}",
        "{{ key `a` | toUpper }}{{ len (service `a`) }}{{ range service `a` }}{{ index .Tags 0 }}{{ end }}",
    ] {
        assert_eq!(codes_of_text(text, false), "", "{text}");
    }
}

#[test]
fn health_states_and_executed_templates_are_followed() {
    for (text, wanted) in [
        ("{{ range services }}{{ service .Name `passing, warning` }}{{ end }}", "bad-template-query"),
        ("{{ range services }}{{ service .Name `passing,warning` }}{{ end }}", ""),
        ("{{ executeTemplate `a` }}", "undefined-in-template"),
        ("{{ executeTemplate (key `a`) }}", ""),
        (
            "{{ define `a` }}{{ .Prot }}{{ end }}{{ range service `b` }}{{ executeTemplate `a` . }}{{ end }}",
            "unknown-template-field",
        ),
        (
            "{{ define `a` }}{{ .Port }}{{ end }}{{ range service `b` }}{{ executeTemplate `a` . | parseInt }}{{ end }}",
            "",
        ),
        ("{{ define `a` }}{{ executeTemplate `a` }}{{ end }}{{ executeTemplate `a` }}", ""),
    ] {
        assert_eq!(codes_of_text(text, false), wanted, "{text}");
    }
}

#[test]
fn the_fix_for_a_reference_survives_json() {
    let in_json = r#"templates = [ { destination = "local/a.json"; data = builtins.toJSON { dir = "\${NOMAD_TASK_DIR}"; }; } ];"#;
    let direct = r#"templates = [ { destination = "local/a"; data = "\${NOMAD_TASK_DIR}"; } ];"#;
    let findings = report(&project(Scope::Task, direct)).findings;
    let fixed = in_json.replace(r"\${NOMAD_TASK_DIR}", &findings[0].fixes[0].edits[0].text);
    assert!(fixed.contains("env") && report(&project(Scope::Task, &fixed)).findings.is_empty(), "{fixed}");
}
