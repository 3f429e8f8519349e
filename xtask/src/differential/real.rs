//! The verdict of the real tools: Nix with nix-nomad's modules, then a Nomad server.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::nomad::Api;

pub(super) type Jobs = BTreeMap<String, Value>;

#[derive(Default)]
pub(super) struct Verdict {
    /// `None` if Nix rejects the module.
    pub(super) jobs: Option<Jobs>,
    pub(super) errors: Vec<String>,
    pub(super) warnings: Vec<String>,
}

impl Verdict {
    pub(super) fn summary(&self) -> &'static str {
        match self {
            Self { jobs: None, .. } => "rejected by Nix",
            Self { errors, .. } if !errors.is_empty() => "rejected by Nomad",
            Self { warnings, .. } if !warnings.is_empty() => "accepted with a warning",
            _ => "accepted",
        }
    }
}

pub(super) struct Nix {
    modules: PathBuf,
    lib: PathBuf,
}

impl Nix {
    pub(super) fn new(nix_nomad: &Path, lib: &Path) -> Result<Self> {
        let find =
            |path: PathBuf| path.canonicalize().with_context(|| format!("cannot find {}", path.display()));
        let nix = Self { modules: find(nix_nomad.join("modules"))?, lib: find(lib.join("lib"))? };
        // Otherwise a broken checkout would pass for a rejection of every mutant.
        let failure = nix.failure("{ jobs.web = { }; }")?;
        ensure!(failure.is_empty(), "Nix cannot evaluate a job with these checkouts: {failure}");
        Ok(nix)
    }

    /// The JSON of each module's jobs.
    pub(super) fn render(&self, modules: &[&str]) -> Result<Vec<Verdict>> {
        self.ask("json", modules)
    }

    /// The merged options of each module's jobs.
    pub(super) fn options(&self, modules: &[&str]) -> Result<Vec<Verdict>> {
        self.ask("options", modules)
    }

    /// Nix's message, which a batch does not give.
    pub(super) fn failure(&self, module: &str) -> Result<String> {
        Ok(self.ask("failure", &[module])?.into_iter().flat_map(|verdict| verdict.errors).collect())
    }

    fn ask(&self, question: &str, modules: &[&str]) -> Result<Vec<Verdict>> {
        let (folder, mut verdicts) = (tempfile::tempdir()?, Vec::new());
        let mut files = Vec::new();
        for (index, module) in modules.iter().enumerate() {
            std::fs::write(folder.path().join(format!("{index}.nix")), module)?;
            files.push(format!("./{index}.nix"));
        }
        let list = folder.path().join("list.nix");
        while verdicts.len() < modules.len() {
            std::fs::write(&list, format!("[ {} ]", files[verdicts.len()..].join(" ")))?;
            let output = Command::new("nix-instantiate")
                .args([
                    "--store",
                    "dummy://",
                    "--readonly-mode",
                    "--eval",
                    "--expr",
                    include_str!("real.nix"),
                ])
                .args(["--argstr", "question", question])
                .args(["--argstr".as_ref(), "nixNomad".as_ref(), self.modules.as_os_str()])
                .args(["--argstr".as_ref(), "libPath".as_ref(), self.lib.as_os_str()])
                .args(["--argstr".as_ref(), "modules".as_ref(), list.as_os_str()])
                .output()
                .context("cannot run nix-instantiate")?;
            let (said, mut warnings) = (String::from_utf8_lossy(&output.stderr), Vec::new());
            for line in said.lines() {
                if let Some(answer) = line.strip_prefix("trace: answer ") {
                    let warnings = std::mem::take(&mut warnings);
                    verdicts.push(Verdict {
                        jobs: serde_json::from_str(answer)?,
                        errors: Vec::new(),
                        warnings,
                    });
                } else if let Some((_, warning)) = line.split_once("warning: The option ") {
                    warnings.push(warning.trim_end_matches("\x1b[0m").to_owned());
                }
            }
            if !output.status.success() {
                let (_, error) =
                    said.rsplit_once("error:").with_context(|| format!("Nix stopped: {said}"))?;
                verdicts.push(Verdict { errors: vec![error.trim().to_owned()], ..Verdict::default() });
            }
        }
        Ok(verdicts)
    }
}

pub(super) struct Nomad(Api);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    error: String,
    warnings: String,
}

impl Nomad {
    pub(super) fn new(server: SocketAddr) -> Result<Self> {
        Api::new(server).map(Self)
    }

    /// Adds what Nomad says about the jobs that Nix gave.
    pub(super) fn judge(&self, mut verdict: Verdict) -> Result<Verdict> {
        for job in verdict.jobs.iter().flat_map(Jobs::values) {
            let reply = self.validate(job).with_context(|| format!("{} gave no verdict", self.0))?;
            verdict.errors.extend(leaves(&reply.error));
            verdict.warnings.extend(leaves(&reply.warnings));
        }
        Ok(verdict)
    }

    fn validate(&self, job: &Value) -> Result<Reply> {
        let refusal = |error: &str| Ok(Reply { error: error.to_owned(), warnings: String::new() });
        let request = minreq::put(self.0.url("validate/job")).with_body(json!({ "Job": job }).to_string());
        let response = self.0.send(request)?;
        match response.status_code {
            200 => Ok(serde_json::from_slice(response.as_bytes())?),
            400 | 500 => refusal(response.as_str()?),
            // The client's status for an empty response: Nomad's handler panicked.
            503 if response.headers.is_empty() => refusal("Nomad dropped the connection"),
            status => bail!("the answer has status {status}"),
        }
    }
}

/// The innermost messages of Nomad's nested lists.
fn leaves(list: &str) -> impl Iterator<Item = String> {
    let is_heading =
        |line: &&str| ["occurred:", "warning:", "warnings:"].iter().any(|end| line.ends_with(end));
    let lines = list.lines().map(|line| line.trim().trim_start_matches("* "));
    lines.filter(move |line| !line.is_empty() && !is_heading(line)).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_servers_are_taken() {
        let is_taken = |address: &str| Nomad::new(address.parse().unwrap()).is_ok();
        assert_eq!(["127.0.0.1:1", "[::1]:1", "192.0.2.1:1"].map(is_taken), [true, true, false]);
    }

    #[test]
    fn nested_lists_give_their_innermost_messages() {
        let list = "1 error occurred:\n\t* Group a: 2 errors occurred:\n\t* one\n\t* two\n\n";
        assert_eq!(Vec::from_iter(leaves(list)), ["one", "two"]);
    }
}
