//! `render --out`: a folder of jobs, with a record of what was written there so that stale jobs can be removed.

use std::{
    collections::BTreeMap,
    fs,
    path::{self, Path},
};

use analysis::Selection;
use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{disk::system_path, paths, terminal};

/// Hidden and without `.json`, so that a script that submits `out/*` or each JSON file passes it over.
const RECORD: &str = ".nix-nomad-ls-rendered";

/// What rendering one configuration has written. Several may share a folder.
#[derive(Serialize, Deserialize)]
struct Rendered {
    /// The project or the module, relative to the folder, so that the two can move together.
    path: String,
    configuration: String,
    /// The SHA-256 of each job's file.
    jobs: BTreeMap<String, String>,
}

/// Writes the `jobs` that `selection` gave for the project or module at the resolved path `source`.
pub(super) fn write(
    folder: &Path,
    source: &str,
    selection: &Selection,
    jobs: &BTreeMap<String, serde_json::Value>,
) -> anyhow::Result<()> {
    if let Some(name) = jobs.keys().find(|name| !fits_a_file_name(name)) {
        bail!(
            "the job name `{name}` cannot be a file name, so nothing was written; render it without `--out`"
        );
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot create the folder `{}`", folder.display()))?;
    // A flake and its folder are the same project.
    let (base, source) = (paths::resolve(folder)?, source.strip_suffix("/flake.nix").unwrap_or(source));
    let path = paths::way(&base, source);
    let configuration = selection.configuration.as_deref().unwrap_or("default").to_owned();
    let mut record = read_record(folder);
    let earlier =
        record.iter().position(|earlier| earlier.path == path && earlier.configuration == configuration);
    let mut own = match earlier {
        Some(index) => record.remove(index),
        None => Rendered { path, configuration, jobs: BTreeMap::new() },
    };

    // Removal comes first, because a disk that ignores case has one file for a job's old and new spelling.
    if selection.job.is_none() {
        let is_own_module = |other: &Rendered| {
            let module = nix::normalize_path(&format!("{base}/{}", other.path));
            other.configuration == own.configuration
                && Path::new(&module).starts_with(source)
                && !system_path(&module).is_dir()
        };
        let (mut modules, others): (Vec<_>, Vec<_>) =
            record.iter_mut().partition(|other| is_own_module(other));
        for (job, digest) in own.jobs.iter().filter(|(job, _)| !jobs.contains_key(*job)) {
            // Rendering one of its modules alone may have written the job since.
            let mut written: Vec<_> =
                modules.iter_mut().filter_map(|module| module.jobs.remove(job)).collect();
            written.push(digest.clone());
            let claimed: Vec<_> = others.iter().filter_map(|other| other.jobs.get(job)).collect();
            remove_stale(folder, job, &written, &claimed)?;
        }
        own.jobs.clear();
    }
    for (name, job) in jobs {
        let text = terminal::printable_json(job)?;
        replace(&folder.join(format!("{name}.json")), &text)?;
        own.jobs.insert(name.clone(), digest_of(text.as_bytes()));
    }
    record.insert(earlier.unwrap_or(record.len()), own);
    replace(&folder.join(RECORD), &terminal::printable_json(&record)?)
}

fn read_record(folder: &Path) -> Vec<Rendered> {
    let file = folder.join(RECORD);
    let Some(bytes) = read_regular(&file) else { return Vec::new() };
    serde_json::from_slice(&bytes).unwrap_or_else(|_| {
        terminal::warning(&format!("`{}` is damaged, so no earlier job is removed", file.display()));
        Vec::new()
    })
}

/// Removes the file of `job` if its digest is one that this configuration has `written` and no other has `claimed`.
fn remove_stale(folder: &Path, job: &str, written: &[String], claimed: &[&String]) -> anyhow::Result<()> {
    // Anyone may have edited the record.
    if !fits_a_file_name(job) {
        return Ok(());
    }
    let file = folder.join(format!("{job}.json"));
    match read_regular(&file).map(|bytes| digest_of(&bytes)).filter(|digest| !claimed.contains(&digest)) {
        Some(digest) if written.contains(&digest) => {
            fs::remove_file(&file).with_context(|| format!("cannot remove `{}`", file.display()))?;
        }
        Some(_) => terminal::warning(&format!(
            "the job `{job}` is gone, but `{}` has been edited, so it stays",
            file.display()
        )),
        None => {}
    }
    Ok(())
}

fn read_regular(file: &Path) -> Option<Vec<u8>> {
    fs::symlink_metadata(file).ok().filter(fs::Metadata::is_file).and_then(|_| fs::read(file).ok())
}

/// A link gives way to the file, since writing through it would change a file elsewhere.
fn replace(file: &Path, text: &str) -> anyhow::Result<()> {
    let unlinked = if file.is_symlink() { fs::remove_file(file) } else { Ok(()) };
    unlinked
        .and_then(|()| fs::write(file, text))
        .with_context(|| format!("cannot write `{}`", file.display()))
}

fn digest_of(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn fits_a_file_name(job: &str) -> bool {
    const LONGEST: usize = 255 - ".json".len();
    (1..=LONGEST).contains(&job.len()) && !job.contains(path::is_separator) && !job.contains(char::is_control)
}
