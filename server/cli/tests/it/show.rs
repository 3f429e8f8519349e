//! The `show` command.

use serde_json::Value;

use crate::cli::{Folder, job};

#[test]
fn text_keeps_a_value_on_its_line_and_json_keeps_it_whole() {
    let module = job("web", "jobs.web.group.app.task.server.env.A = \"1\\nB=2\u{1b}[2J\";");
    let folder = Folder::with(&[("web.nix", &module)]);
    let text = folder.run("show --job web");
    assert!(text.stdout.contains("\n  A=1\\nB=2\\u{1b}[2J\n"), "{}", text.stdout);
    let json: Value =
        serde_json::from_str(&folder.run("show --job web --output-format json").stdout).unwrap();
    assert_eq!(json["tasks"][0]["env"]["A"], "1\nB=2\u{1b}[2J");
}

#[test]
fn a_wrong_name_is_wrong_usage_and_a_broken_job_is_an_error() {
    let folder =
        Folder::with(&[("web.nix", &job("web", "")), ("api.nix", &job("api", "jobs.api.priority = true;"))]);
    for (words, status, says) in [
        ("--job wbe", 2, "`web`"),
        ("--job web --task a", 2, "`server`"),
        ("--job api", 1, "priority"),
        ("", 2, "--job"),
    ] {
        let run = folder.run(format!("show {words}").trim_end());
        assert_eq!(run.status, status, "{words}");
        assert!(run.stderr.contains(says), "{}", run.stderr);
    }
}
