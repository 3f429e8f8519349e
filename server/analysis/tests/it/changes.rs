//! Files that jobs read, and how findings follow changes to them.

use crate::{
    fixture::{Fixture, ROOT},
    wiring::{TASK, brief, configuration, job},
};

const NONE: [&str; 0] = [];

impl Fixture {
    fn save(&mut self, name: &str, text: &str) -> Vec<String> {
        self.disk.write(&format!("{ROOT}/{name}"), text);
        self.changed(name)
    }

    fn delete(&mut self, name: &str) -> Vec<String> {
        self.disk.remove(&format!("{ROOT}/{name}"));
        self.changed(name)
    }

    fn changed(&mut self, name: &str) -> Vec<String> {
        self.workspace.disk_changed(&format!("{ROOT}/{name}"));
        brief(&self.report())
    }

    fn type_in(&mut self, name: &str, text: &str) -> Vec<String> {
        self.workspace.set_buffer(&format!("{ROOT}/{name}"), text.to_owned(), None);
        brief(&self.report())
    }
}

fn counting(count: &str) -> String {
    configuration("modules = [ ./web.nix ];")
        + &job("web.nix", "jobs.web", &format!("count = with builtins; {count};"))
}

#[test]
fn a_job_follows_the_files_that_it_reads() {
    for (count, file, good, bad) in [
        ("import ./n.nix", "n.nix", "2", "true"),
        ("(fromJSON (readFile ./n.json)).n", "n.json", r#"{"n":2}"#, r#"{"n":true}"#),
        ("(fromTOML (readFile ./n.toml)).n", "n.toml", "n = 2", "n = true"),
    ] {
        Fixture::with(&counting(count), |fixture| {
            let missing = [format!("web.nix `./{file}` error unreadable-file")];
            let is_wrong_type =
                |found: Vec<String>| matches!(&found[..], [only] if only.ends_with("wrong-type"));
            assert_eq!(brief(&fixture.report()), missing);
            assert_eq!(fixture.save(file, good), NONE);
            assert!(is_wrong_type(fixture.type_in(file, bad)));
            assert!(is_wrong_type(fixture.save(file, good)), "the buffer wins over the disk");
            fixture.workspace.close_buffer(&format!("{ROOT}/{file}"));
            assert_eq!(brief(&fixture.report()), NONE);
            assert!(is_wrong_type(fixture.save(file, bad)));
            assert_eq!(fixture.delete(file), missing);
            assert_eq!(fixture.type_in(file, good), NONE, "a file that was never saved counts");
        });
    }
}

#[test]
fn a_job_follows_what_exists() {
    for test in ["pathExists ./flag", "readDir ./. ? flag"] {
        Fixture::with(&counting(&format!("if {test} then true else 1")), |fixture| {
            assert_eq!(brief(&fixture.report()), NONE);
            assert_eq!(fixture.save("flag", ""), ["web.nix `true` error wrong-type"]);
            assert_eq!(fixture.delete("flag"), NONE);
        });
    }
}

#[test]
fn renaming_a_module_moves_its_findings() {
    let text = format!("{{ jobs.web.group.app = {{ {TASK} count = true; }}; }}");
    Fixture::with(
        &format!("{}\n//- web.nix\n{text}", configuration("modules = [ ./web.nix ];")),
        |fixture| {
            assert_eq!(brief(&fixture.report()), ["web.nix `true` error wrong-type"]);
            fixture.delete("web.nix");
            assert_eq!(
                fixture.save("www.nix", &text),
                ["flake.nix `./web.nix` error unreadable-file", "www.nix `true` error wrong-type"]
            );
        },
    );
}

#[test]
fn the_lock_file_and_the_settings_take_effect() {
    let lock = |revision: &str| {
        format!(
            r#"{{"nodes":{{"root":{{"inputs":{{"nix-nomad":"n"}}}},"n":{{"locked":{{"rev":"{revision}"}}}}}}}}"#
        )
    };
    let project =
        job("job.nix", r#"job.web.nodePool = "gpu"; job.web"#, "") + &crate::fixture::legacy_flake("main");
    Fixture::with(&project, |fixture| {
        let too_new = ["job.nix `nodePool` error option-of-other-version"];
        assert_eq!(brief(&fixture.report()), NONE);
        assert_eq!(fixture.save("flake.lock", &lock("ffbb8c9")), too_new);
        assert_eq!(fixture.save("flake.lock", &lock("b5b7346")), NONE);
        assert_eq!(fixture.save("nix-nomad-ls.toml", r#"nomad-version = "1.5""#), too_new);
        assert_eq!(fixture.delete("nix-nomad-ls.toml"), NONE);
        assert_eq!(fixture.type_in("nix-nomad-ls.toml", r#"nomad-version = "1.5""#), too_new);
    });
}

#[test]
fn a_broken_buffer_keeps_its_other_findings() {
    let text = format!("{{ jobs.web.group.app = {{ {TASK} count = true; }}; }}");
    Fixture::with(
        &format!("{}\n//- web.nix\n{text}", configuration("modules = [ ./web.nix ];")),
        |fixture| {
            for typed in ["meta.a = [ 1, ];", "meta.a = [ 1, 2 ];"] {
                let found = fixture.type_in("web.nix", &text.replace("count", &format!("{typed} count")));
                assert_eq!(found, ["web.nix `,` error syntax-error", "web.nix `true` error wrong-type"]);
            }
            assert_eq!(fixture.type_in("web.nix", &text.replace("true", "1")), NONE);
        },
    );
}

#[test]
fn projects_need_no_open_folder() {
    let project =
        job("a/web.nix", "jobs.web", "count = true;") + &job("b/web.nix", "job.web", "count = false;");
    for folders in [vec![], vec![format!("{ROOT}/a"), format!("{ROOT}/b")]] {
        Fixture::with(&project, |fixture| {
            fixture.workspace.set_paths(folders, None);
            assert_eq!(
                brief(&fixture.report()),
                ["a/web.nix `true` error wrong-type", "b/web.nix `false` error wrong-type"]
            );
        });
    }
}

#[test]
fn a_flake_that_is_saved_broken_brings_no_error_to_its_jobs() {
    let addition = "\n//- web.nix\n{ kit, ... }: { jobs.web.group.app.task.main.user = kit.user; }";
    let flake = configuration("modules = [ ./web.nix, ./base.nix ];");
    assert_eq!(brief(&crate::fixture::report(&(flake + addition))), ["flake.nix `,` error syntax-error"]);
}
