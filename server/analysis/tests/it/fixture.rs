//! Projects written as one string, with the findings that they must have marked in their text.
//!
//! A line `//- name` starts a file, and text before the first such line is `job.nix`. `$0` marks the cursor.
//! A comment `# ^^^ error: code` expects that finding on the text above its carets.

use std::fmt::Write;

use nix_nomad_ls_analysis::{Edit, Finding, Location, MemoryDisk, Report, Workspace, splice};

pub(crate) const ROOT: &str = "/project";

pub(crate) const FLAKE: &str = r#"
//- flake.nix
{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad";
  outputs = { nix-nomad, unseen, ... }: {
    nomadConfigurations.default = nix-nomad.lib.nomadConfiguration {
      modules = [ ./job.nix ];
      extraSpecialArgs.hidden = unseen;
    };
  };
}
"#;

/// The legacy dialect at a revision of nix-nomad.
pub(crate) fn legacy_flake(revision: &str) -> String {
    format!(
        r#"
//- flake.nix
{{
  inputs.nix-nomad.url = "github:tristanpemble/nix-nomad/{revision}";
  outputs = {{ nix-nomad, ... }}: {{
    packages.x86_64-linux.default = nix-nomad.lib.mkNomadJobs {{ system = "x86_64-linux"; config = [ ./job.nix ]; }};
  }};
}}
"#
    )
}

pub(crate) struct Fixture {
    pub(crate) workspace: Workspace,
    pub(crate) disk: MemoryDisk,
    /// Paths and texts.
    pub(crate) files: Vec<(String, String)>,
    /// A path and an offset.
    pub(crate) cursor: Option<(String, usize)>,
}

impl Fixture {
    pub(crate) fn new(text: &str) -> Fixture {
        let (disk, mut files, mut cursor) = (MemoryDisk::default(), Vec::new(), None);
        for (index, part) in format!("\n{text}").split("\n//- ").enumerate() {
            let (name, text) = if index == 0 {
                ("job.nix", part.trim_start_matches('\n'))
            } else {
                part.split_once('\n').unwrap()
            };
            if index > 0 || !text.trim().is_empty() {
                let path = format!("{ROOT}/{name}");
                cursor = cursor.or(text.find("$0").map(|offset| (path.clone(), offset)));
                files.push((path, text.replace("$0", "")));
            }
        }
        files.iter().for_each(|(path, text)| disk.write(path, text));
        let mut workspace = Workspace::new(disk.clone());
        workspace.set_paths(vec![ROOT.to_owned()], None);
        Fixture { workspace, disk, files, cursor }
    }

    /// Runs `work` on a stack that evaluation fits in.
    pub(crate) fn with<T: Send>(text: &str, work: impl FnOnce(&mut Fixture) -> T + Send) -> T {
        nix::limits::with_stack(|| work(&mut Fixture::new(text)))
    }

    pub(crate) fn report(&mut self) -> Report {
        self.workspace.check(&[ROOT.to_owned()]).unwrap()
    }

    fn marked(&self) -> Vec<String> {
        let mut marks = Vec::new();
        for (path, text) in &self.files {
            let mut above = 0;
            for (index, line) in text.lines().enumerate() {
                match line
                    .trim_start()
                    .strip_prefix('#')
                    .map(str::trim_start)
                    .filter(|mark| mark.starts_with('^'))
                {
                    Some(mark) => {
                        let (carets, finding) = mark.split_once(' ').unwrap();
                        let column = line.find('^').unwrap() + 1;
                        marks.push(format!(
                            "{}:{above}:{column}+{} {finding}",
                            &path[ROOT.len() + 1..],
                            carets.len()
                        ));
                    }
                    None => above = index + 1,
                }
            }
        }
        marks
    }
}

pub(crate) fn report(text: &str) -> Report {
    Fixture::with(text, Fixture::report)
}

/// Asserts that the project has exactly the findings that are marked in it.
#[track_caller]
pub(crate) fn check(text: &str) -> Report {
    let (report, mut marked) = Fixture::with(text, |fixture| (fixture.report(), fixture.marked()));
    let brief = |finding: &Finding| {
        format!(
            "{}+{} {}: {}",
            place(&finding.at),
            finding.at.text().chars().count(),
            finding.severity,
            finding.code
        )
    };
    let mut found: Vec<_> = report.findings.iter().map(brief).collect();
    found.sort();
    marked.sort();
    assert_eq!(found, marked, "\n{}", describe(&report));
    report
}

/// The line of a place, from 1.
pub(crate) fn line(at: &Location) -> usize {
    at.line()
}

fn place(at: &Location) -> String {
    let column = at.source.text[..at.range.start].chars().rev().take_while(|&c| c != '\n').count() + 1;
    format!("{}:{}:{column}", at.source.path.trim_start_matches(ROOT).trim_start_matches('/'), line(at))
}

/// All that a report says, for snapshots.
pub(crate) fn describe(report: &Report) -> String {
    let mut text = String::new();
    for Finding { code, severity, at, message, related, .. } in &report.findings {
        writeln!(text, "{} `{}` {severity}[{code}]: {message}", place(at), at.text()).unwrap();
        related
            .iter()
            .for_each(|(at, message)| writeln!(text, "  {} `{}`: {message}", place(at), at.text()).unwrap());
    }
    for job in &report.incomplete {
        writeln!(text, "incomplete: {}", job.name.as_deref().unwrap_or("jobs of unknown names")).unwrap();
        job.causes.iter().for_each(|(at, cause)| writeln!(text, "  {}: {cause}", place(at)).unwrap());
    }
    text
}

/// `text` after `edits`, which are all in its file.
pub(crate) fn edited<'e>(text: &str, edits: impl IntoIterator<Item = &'e Edit>) -> String {
    splice(text, edits.into_iter().map(|edit| (edit.at.range.clone(), &*edit.text)))
}
