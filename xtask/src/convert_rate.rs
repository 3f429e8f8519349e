//! `cargo xtask convert-rate`: counts the HCL jobs for which Nomad plans no change once they are converted.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use analysis::{MemoryDisk, RenderError, Selection, Workspace};
use anyhow::{Context, Result, anyhow, bail, ensure};
use convert::Options;
use options::Dialect;
use serde_json::{Value, json};

use crate::nomad::{self, Api};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Folders to search for `.nomad` and `.hcl` jobs.
    #[arg(required = true)]
    folders: Vec<PathBuf>,
    /// The Nomad binary that parses the HCL.
    #[arg(long, default_value = "nomad")]
    nomad: PathBuf,
    /// A throw-away Nomad server without clients, on a loopback address. Jobs are registered there, and purged.
    #[arg(long, default_value = nomad::DEFAULT_ADDRESS)]
    server: SocketAddr,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let server = Server::new(args.server)?;
    let mut files = Vec::new();
    args.folders.iter().try_for_each(|folder| find_jobs(folder, &mut files))?;
    files.sort();
    let styles = [(Dialect::Current, false), (Dialect::Legacy, false), (Dialect::Current, true)];
    let mut unchanged = styles.map(|(dialect, plain_names)| {
        let name = format!("{dialect}{}", if plain_names { ", plain names" } else { "" });
        (name, Options { dialect, plain_names, ..Options::default() }, 0)
    });
    let (mut accepted, mut unstable) = (0, 0);
    for file in &files {
        let Some(job) = parse(&args.nomad, file)? else { continue };
        if server.register(&job)?.is_err() {
            continue;
        }
        accepted += 1;
        if let Err(miss) = server.expect_no_change(&job) {
            unstable += 1;
            println!("{} (the HCL itself): {miss:#}", file.display());
        }
        for (style, options, count) in &mut unchanged {
            let outcome = nix::limits::with_stack(|| rendered(file, options));
            match outcome.and_then(|converted| server.expect_no_change(&converted)) {
                Ok(()) => *count += 1,
                Err(miss) => println!("{} ({style}): {miss:#}", file.display()),
            }
        }
        server.purge(&job)?;
    }
    ensure!(accepted > 0, "Nomad accepted none of the {} jobs found", files.len());
    println!(
        "Nomad accepted {accepted} of {} jobs, and plans a change for {unstable} of them as HCL.",
        files.len()
    );
    for (style, _, count) in unchanged {
        println!("{style}: {count} plan no change ({:.1}%)", 100.0 * f64::from(count) / f64::from(accepted));
    }
    Ok(())
}

fn find_jobs(folder: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    let opens_job =
        |line: &str| line.trim_start().strip_prefix("job").is_some_and(|rest| rest.starts_with([' ', '"']));
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let entry = entry?;
        let path = std::path::absolute(entry.path())?;
        if entry.file_type()?.is_dir() {
            find_jobs(&path, found)?;
        } else if path.extension().is_some_and(|extension| extension == "nomad" || extension == "hcl")
            && fs::read_to_string(&path).is_ok_and(|text| text.lines().any(opens_job))
        {
            found.push(path);
        }
    }
    Ok(())
}

/// Nomad's JSON for the job, if it parses without variables. `-output` contacts no server.
fn parse(nomad: &Path, file: &Path) -> Result<Option<Value>> {
    let mut command = Command::new(nomad);
    command.args(["job", "run", "-output"]).arg(file).current_dir(folder_of(file)).stdin(Stdio::null());
    let output = command.output().with_context(|| format!("cannot run {}", nomad.display()))?;
    Ok(serde_json::from_slice::<Value>(&output.stdout).ok().map(|mut wrapper| wrapper["Job"].take()))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// What `render` gives for the converted module, with the files that it reads beside it.
fn rendered(file: &Path, options: &Options) -> Result<Value> {
    let module = convert::module(&fs::read_to_string(file)?, options)
        .map_err(|errors| anyhow!("not converted: {}", errors[0].message))?;
    let (disk, folder) = (MemoryDisk::default(), folder_of(file).display());
    let path = format!("{folder}/converted.nix");
    disk.write(&path, &module);
    for word in module
        .split([' ', '\n', ';', ')', '}'])
        .filter(|word| word.starts_with("./") || word.starts_with("../"))
    {
        let named = nix::normalize_path(&format!("{folder}/{word}"));
        fs::read_to_string(&named).iter().for_each(|text| disk.write(&named, text));
    }
    match Workspace::new(disk).render(&path, &Selection::default()) {
        Ok(jobs) => jobs.into_values().next().context("no job was rendered"),
        Err(RenderError::Refused(findings)) => bail!("not rendered: {}", findings[0].message),
        Err(error) => bail!("not rendered: {error:?}"),
    }
}

pub(crate) struct Server(Api);

impl Server {
    pub(crate) fn new(address: SocketAddr) -> Result<Server> {
        let server = Server(Api::new(address)?);
        let nodes = server.send(minreq::get(server.0.url("nodes")))?;
        ensure!(nodes == Ok(json!([])), "{address} may have clients, which would run the jobs");
        Ok(server)
    }

    /// Nomad's reply, or its reason to refuse the job. It refuses one whose ID is in use, so nobody's job is replaced.
    pub(crate) fn register(&self, job: &Value) -> Result<Result<Value, String>> {
        let body = json!({ "Job": job, "EnforceIndex": true, "JobModifyIndex": 0 });
        self.send(minreq::put(self.0.url("jobs")).with_body(body.to_string()))
    }

    fn expect_no_change(&self, job: &Value) -> Result<()> {
        let request = minreq::put(self.job_url(job, "/plan"))
            .with_body(json!({ "Job": job, "Diff": true }).to_string());
        let plan = self.send(request)?.map_err(|refusal| anyhow!("refused: {refusal}"))?;
        let mut changes = Vec::new();
        list_changes(&plan["Diff"], "", &mut changes);
        changes.dedup();
        changes.truncate(4);
        ensure!(plan["Diff"]["Type"] == "None", "changes {}", changes.join(", "));
        Ok(())
    }

    pub(crate) fn purge(&self, job: &Value) -> Result<()> {
        let reply = self.send(minreq::delete(self.job_url(job, "") + "&purge=true"))?;
        reply.map(drop).map_err(|refusal| anyhow!("cannot purge {}: {refusal}", job["ID"]))
    }

    pub(crate) fn url(&self, path: &str) -> String {
        self.0.url(path)
    }

    pub(crate) fn job_url(&self, job: &Value, action: &str) -> String {
        let encoded = |key: &str| -> String {
            job[key].as_str().unwrap_or_default().bytes().map(|byte| format!("%{byte:02X}")).collect()
        };
        self.0.url(&format!("job/{}{action}?namespace={}", encoded("ID"), encoded("Namespace")))
    }

    /// The reply, or the reason for a refusal.
    pub(crate) fn send(&self, request: minreq::Request) -> Result<Result<Value, String>> {
        let response = self.0.send(request)?;
        Ok(match response.status_code {
            200 => Ok(serde_json::from_slice(response.as_bytes())?),
            _ => Err(response.as_str()?.split_whitespace().collect::<Vec<_>>().join(" ")),
        })
    }
}

/// The paths of the outermost things that a plan's diff adds or deletes, and of the fields that it edits.
pub(crate) fn list_changes(diff: &Value, path: &str, changes: &mut Vec<String>) {
    let kinds = ["Fields", "Objects", "TaskGroups", "Tasks"];
    for part in
        kinds.iter().filter_map(|kind| diff[kind].as_array()).flatten().filter(|part| part["Type"] != "None")
    {
        let path = format!("{path}/{}", part["Name"].as_str().unwrap_or_default());
        let known = changes.len();
        if part["Type"] == "Edited" {
            list_changes(part, &path, changes);
        }
        // Nomad marks a group or a task as edited, with no detail, when only an order differs.
        if changes.len() == known {
            changes.push(path);
        }
    }
}
