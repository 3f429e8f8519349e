//! Suppression comments and rule levels.

use nix_nomad_ls_analysis::{Fix, suppression_fix};

use crate::fixture::{self, FLAKE, check};

const TASK: &str = r#"group.g.task.t = { driver = "docker"; config.image = "a:1"; };"#;

fn job(body: &str) -> String {
    format!("{{ hidden, ... }}: {{ jobs.web = {{ {TASK}\n{body}\n}}; }}{FLAKE}")
}

fn applied(fix: &Fix) -> String {
    fixture::edited(&fix.edits[0].at.source.text, &fix.edits)
}

#[test]
fn a_comment_covers_its_line_or_the_binding_below() {
    check(&job(r#"
  id = "a;b"; # nix-nomad-ls: ignore[semicolon-in-id]
  region = "a;b";
  #        ^^^^^ warning: semicolon-in-id
  # nix-nomad-ls: ignore[out-of-range, unknown-choice] kept for a reason
  # Another comment.
  update = {
    canary = -1;
    healthCheck = "x";
  };
  migrate.maxParallel = -1;
  #                     ^^ error: out-of-range"#));
    check(&format!(
        "# nix-nomad-ls: ignore-file[semicolon-in-id]\r\n{}",
        job(r#"id = "a;b"; region = "c;d";"#)
    ));
}

#[test]
fn text_in_a_string_is_no_comment() {
    check(&job(r##"
  meta.x = "# nix-nomad-ls: ignore[semicolon-in-id]"; id = "a;b";
  #                                                        ^^^^^ warning: semicolon-in-id"##));
}

#[test]
fn comments_that_silence_nothing_are_reported() {
    check(&job(r#"
  id = "a;b"; # nix-nomad-ls: ignore[semicolon-in-id, wrong-type, semicolon]
  #                                                   ^^^^^^^^^^ warning: unused-suppression
  #                                                               ^^^^^^^^^ warning: unused-suppression
    # nix-nomad-ls: ignore
  # ^^^^^^^^^^^^^^^^^^^^^^ warning: unused-suppression"#));
    check(&job("id = hidden; # nix-nomad-ls: ignore[semicolon-in-id]"));
}

#[test]
fn the_fixes_add_and_remove_a_comment() {
    for text in [
        job("  id =\n    \"a;b\";"),
        job("  id = \"a;b\";").replace('\n', "\r\n").replace("\r\n//- flake.nix\r", "\n//- flake.nix"),
        job("id = \"a;b\";").replacen('\n', " ", 2),
    ] {
        let finding = fixture::report(&text).findings.remove(0);
        let silenced = applied(&suppression_fix(&finding).unwrap());
        check(&format!("{silenced}{FLAKE}"));
        let unused =
            fixture::report(&format!("{}{FLAKE}", silenced.replace("a;b", "a-b"))).findings.remove(0);
        assert_eq!(applied(&unused.fixes[0]), finding.at.source.text.replace("a;b", "a-b"));
    }
}

#[test]
fn settings_change_a_rules_level() {
    let settings = r#"
//- nix-nomad-ls.toml
[rules]
semicolon-in-id = "error"
out-of-range = "off"
  wrong-typ = "off"
# ^^^^^^^^^ error: bad-settings
"#;
    check(&(job("update.canary = -1;\n  id = \"a;b\";\n  #    ^^^^^ error: semicolon-in-id") + settings));
}
