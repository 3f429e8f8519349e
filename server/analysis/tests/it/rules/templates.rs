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
        (r#"destination = "/../a"; perms = "007777"; splay = 0; changeMode = "signal";"#, ""),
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
