//! `convert` on folders, with `--out` and variable files.

use std::fs;

use crate::cli::Folder;

fn job(name: &str, note: &str) -> String {
    let task = "task \"t\" {\n driver = \"exec\"\n config {\n command = \"/bin/true\"\n }\n}";
    format!("job \"{name}\" {{\n meta {{\n note = {note}\n }}\n group \"g\" {{\n{task}\n}}\n}}\n")
}

fn note(folder: &Folder, module: &str, job: &str) -> serde_json::Value {
    folder.run(&format!("render {module}")).json()[job]["Meta"]["note"].take()
}

#[test]
fn a_job_that_fails_stops_no_other() {
    let web = format!("variable \"a\" {{}}\nvariable \"b\" {{}}\n{}", job("web", "\"${var.a}${var.b}\""));
    let folder = Folder::with(&[
        ("hcl/broken.nomad", "job \"broken\" {"),
        ("hcl/deep/web.nomad.hcl", &web),
        ("hcl/plain.hcl", &job("plain", "1")),
        ("hcl/volume.hcl", "id = \"data\""),
        ("prod.vars", "a = \"file\"\nb = \"file\""),
    ]);
    let run = folder.run("convert hcl hcl/plain.hcl --out jobs --var-file prod.vars --var b=-flag");
    run.assert_fails(1, "`hcl/broken.nomad` was not converted");
    assert!(run.stderr.ends_with("converted 2 of 3 into `jobs`\n"), "{run:#?}");
    assert_eq!(note(&folder, "jobs/web.nix", "web"), "file-flag");
    folder.run("convert hcl").assert_fails(2, "pass `--out DIR`");
}

#[test]
fn nothing_is_overwritten_or_written_elsewhere() {
    let folder = Folder::with(&[
        ("a.hcl", &job("a", "1")),
        ("b.hcl", &job("../b", "1")),
        ("c.hcl", &job("../b", "2")),
        ("jobs/a.nix", "{ }"),
    ]);
    let run = folder.run("convert . --out jobs");
    run.assert_fails(1, "`jobs/a.nix` exists");
    run.assert_fails(1, "the job of the same name from `./b.hcl`");
    assert_eq!(fs::read_to_string(folder.path().join("jobs/a.nix")).unwrap(), "{ }");
    assert_eq!(note(&folder, "jobs/_._b.nix", "../b"), "1");
}

#[test]
fn files_are_found_from_the_new_place() {
    let folder = Folder::with(&[
        ("hcl/root.hcl", &job("root", "file(\"conf/a.txt\")")),
        (
            "hcl/own.hcl",
            &job("own", "join(\",\", [for f in fileset(\"parts\", \"*.txt\") : filebase64(\"parts/${f}\")])"),
        ),
        ("conf/a.txt", "from the root"),
        ("hcl/parts/b.txt", "é"),
        ("hcl/parts/below/c.txt", ""),
    ]);
    assert_eq!(folder.run("convert hcl --out nix/jobs").status, 0);
    assert_eq!(note(&folder, "nix/jobs/root.nix", "root"), "from the root");
    assert_eq!(note(&folder, "nix/jobs/own.nix", "own"), "w6k=");
}

#[test]
fn check_fails_at_a_gap() {
    let folder = Folder::with(&[("a.hcl", &job("a", "bcrypt(\"x\")"))]);
    folder.run("convert a.hcl --out jobs").assert_fails(1, "`jobs/a.nix` has gaps");
    let module = fs::read_to_string(folder.path().join("jobs/a.nix")).unwrap();
    let run = folder.run("check jobs --output-format json");
    let finding = &run.json()["findings"][0];
    assert_eq!(run.status, 1);
    assert_eq!(finding["line"], module.lines().position(|line| line.contains("throw")).unwrap() + 1);
    assert!(finding["message"].as_str().unwrap().contains("bcrypt(\"x\")"), "{finding}");
}
