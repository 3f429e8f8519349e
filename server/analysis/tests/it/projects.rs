//! The whole projects in `testdata/projects`, whose JSON is recorded from nix-nomad, and `render`.

use std::{fs, path::Path};

use nix_nomad_ls_analysis::{RenderError, Report, Selection};
use serde_json::Value as Json;

use crate::{
    fixture::{self, FLAKE, Fixture, ROOT},
    wiring::{brief, found, job},
};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/projects");

/// The project as a fixture's text.
fn load(name: &str) -> String {
    fn files(root: &Path, path: &Path) -> String {
        if path.is_dir() {
            return fs::read_dir(path).unwrap().map(|entry| files(root, &entry.unwrap().path())).collect();
        }
        format!("\n//- {}\n{}", path.strip_prefix(root).unwrap().display(), fs::read_to_string(path).unwrap())
    }
    let root = Path::new(FOLDER).join(name);
    files(&root, &root)
}

fn render(
    project: &str,
    path: &str,
    configuration: Option<&str>,
    job: Option<&str>,
) -> Result<Json, RenderError> {
    let selection =
        Selection { configuration: configuration.map(str::to_owned), job: job.map(str::to_owned) };
    let jobs =
        Fixture::with(project, |fixture| fixture.workspace.render(&format!("{ROOT}{path}"), &selection))?;
    Ok(Json::from_iter(jobs))
}

fn names(rendered: Result<Json, RenderError>) -> Vec<String> {
    rendered.unwrap().as_object().unwrap().keys().cloned().collect()
}

#[test]
fn each_project_is_clean_and_renders_its_json() {
    let mut rendered = 0;
    for folder in fs::read_dir(FOLDER).unwrap().map(Result::unwrap) {
        let name = folder.file_name().into_string().unwrap();
        let project = load(&name);
        assert_eq!(fixture::describe(&fixture::report(&project)), "", "{name}");
        for file in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
            let file_name = file.file_name().into_string().unwrap();
            let Some(suffix) = file_name.strip_prefix("expected") else { continue };
            let configuration = suffix.trim_end_matches(".json").strip_prefix('-');
            let expected: Json = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
            assert_eq!(render(&project, "/flake.nix", configuration, None).unwrap(), expected, "{name}");
            rendered += 1;
        }
    }
    assert!(rendered >= 6);
}

#[test]
fn the_house_module_checks_its_own_options() {
    let project = load("house-services");
    for (good, bad, finding) in [
        ("intervalSeconds = 15", r#"intervalSeconds = "15s""#, r#"`"15s"` error wrong-type"#),
        ("intervalSeconds = 15", "intervalSeconds = 0", "`0` error wrong-type"),
        ("intervalSeconds = 15", "intervalSecs = 15", "`intervalSecs` error unknown-option"),
        (r#""/ready";"#, r#""ready";"#, r#"`"ready"` error wrong-type"#),
        ("metrics.enable = true", r#"metrics.enable = "yes""#, r#"`"yes"` error wrong-type"#),
        ("port = 8080", "port = 80800", "`80800` error wrong-type"),
        (r#"tier = "public""#, r#"tier = "open""#, r#"`"open"` error wrong-type"#),
        (r#"labels.team = "shop""#, "labels.team = 7", "`7` error wrong-type"),
    ] {
        assert_eq!(found(&project.replace(good, bad)), [format!("teams/shop.nix {finding}")]);
    }
}

#[test]
fn the_house_module_gets_completion_and_hover() {
    let at_cursor = |written: &str, edited: &str| {
        Fixture::with(&load("house-services").replace(written, edited), |fixture| {
            let (path, offset) = fixture.cursor.clone().unwrap();
            let items = fixture.workspace.complete(&path, offset).into_iter().flat_map(|list| list.items);
            let labels: Vec<_> = items.map(|item| item.label).collect();
            (labels.join(" "), fixture.workspace.hover(&path, offset).map(|hover| hover.markdown))
        })
    };
    for (written, edited, offered) in [
        ("intervalSeconds = 15;", "$0", "intervalSeconds"),
        (r#"http.path = "/ready";"#, "http.$0", "path"),
        ("metrics.enable = true;", "metrics.$0", "enable"),
        (r#"tier = "public";"#, r#"tier = "$0";"#, "internal"),
    ] {
        let labels = at_cursor(written, edited).0;
        assert!(labels.contains(offered), "{edited}: {labels}");
    }
    for (written, edited, said) in [
        ("intervalSeconds = 15", "interval$0Seconds = 15", "Seconds between two probes"),
        ("metrics.enable = true", "metrics.en$0able = true", "scraping by Prometheus"),
    ] {
        let hover = at_cursor(written, edited).1.unwrap();
        assert!(hover.contains(said), "{hover}");
    }
}

#[test]
fn render_asks_which_configuration_and_which_job() {
    let project = load("defaults-and-environments");
    let unchosen = render(&project, "", None, None);
    assert!(
        matches!(&unchosen, Err(RenderError::ChooseConfiguration(all)) if all.contains(&"staging".into())),
        "{unchosen:?}"
    );
    assert_eq!(names(render(&project, "", Some("staging"), Some("api"))), ["api"]);
    let missing = render(&project, "", Some("staging"), Some("apj"));
    assert!(matches!(&missing, Err(RenderError::ChooseJob(all)) if *all == ["api", "worker"]), "{missing:?}");
}

#[test]
fn render_takes_a_root_module_or_a_folder_of_job_files() {
    let project = load("house-services");
    assert_eq!(
        render(&project, "/default.nix", None, None).unwrap(),
        render(&project, "", None, None).unwrap()
    );
    let loose = [job("a.nix", "jobs.a", ""), job("b.nix", "jobs.b", "")].concat()
        + "\n//- default.nix\n{ stdenv }: stdenv.mkDerivation { }\n//- ci.nix\n{ jobs.test.runs-on = \"x\"; }";
    assert_eq!(names(render(&loose, "", None, None)), ["a", "b"]);
    assert!(matches!(
        render("\n//- flake.nix\n{ outputs = _: { }; }", "/flake.nix", None, None),
        Err(RenderError::NoConfiguration)
    ));
}

#[test]
fn render_refuses_only_the_job_with_unknown_parts() {
    let project = format!(
        "{{ hidden, ... }}: {{ imports = [ ./a.nix ]; jobs.b.meta.rev = hidden.rev; }}{}{FLAKE}",
        job("a.nix", "jobs.a", "")
    );
    let Err(RenderError::Refused(findings)) = render(&project, "", None, None) else { panic!("it rendered") };
    assert!(findings[0].message.contains("the flake input `unseen`"));
    let refusals = brief(&Report { findings, ..Report::default() });
    assert!(matches!(&refusals[..], [only] if only.ends_with("error unknown-value")), "{refusals:?}");
    assert_eq!(names(render(&project, "", None, Some("a"))), ["a"]);
}
