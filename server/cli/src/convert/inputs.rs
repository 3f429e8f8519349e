//! Finds and reads the files that `convert` takes.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use convert::Outline;
use nix::{FileId, Source};

pub(super) struct Input {
    /// As the command line has it.
    pub(super) path: PathBuf,
    pub(super) source: Arc<Source>,
    outline: Outline,
}

/// Each file that is named, and the jobs in each folder, once.
pub(super) fn jobs(paths: &[PathBuf]) -> anyhow::Result<Vec<Input>> {
    let mut jobs = Vec::new();
    for path in paths {
        if path == Path::new("-") || !path.is_dir() {
            jobs.push(Input::read(path)?);
            continue;
        }
        // Links are not followed, and hidden and ignored files are left out.
        for entry in ignore::WalkBuilder::new(path).parents(false).sort_by_file_name(Ord::cmp).build() {
            let entry = entry.with_context(|| format!("cannot read `{}`", path.display()))?;
            let extension = entry.path().extension().and_then(|it| it.to_str()).unwrap_or_default();
            if !entry.file_type().is_some_and(|it| it.is_file())
                || !matches!(extension, "hcl" | "nomad" | "json")
            {
                continue;
            }
            let input = Input::read(entry.path())?;
            let may_be_job = match input.outline {
                Outline::Job { .. } => true,
                Outline::Malformed => {
                    extension != "json" || entry.path().to_string_lossy().ends_with(".nomad.json")
                }
                Outline::Other => false,
            };
            jobs.extend(may_be_job.then_some(input));
        }
    }
    let mut seen = BTreeSet::new();
    jobs.retain(|job| seen.insert(fs::canonicalize(&job.path).unwrap_or_else(|_| job.path.clone())));
    Ok(jobs)
}

impl Input {
    pub(super) fn read(path: &Path) -> anyhow::Result<Input> {
        let bytes = read(path).with_context(|| format!("cannot read `{}`", path.display()))?;
        let path = if path == Path::new("-") { Path::new("<stdin>") } else { path };
        let source =
            Source::from_bytes(FileId(0), std::path::absolute(path)?.to_string_lossy().into(), bytes);
        Ok(Input { path: path.to_owned(), outline: convert::outline(&source.text), source: Arc::new(source) })
    }

    pub(super) fn text(&self) -> Result<&str, Vec<convert::Error>> {
        convert::require_utf8(&self.source).map(|()| &*self.source.text).map_err(|error| vec![error])
    }

    /// `None` if the file is too broken to tell.
    pub(super) fn declares(&self, variable: &str) -> Option<bool> {
        match &self.outline {
            Outline::Job { variables } => Some(variables.iter().any(|name| name == variable)),
            Outline::Other => Some(false),
            Outline::Malformed => None,
        }
    }
}

/// Stops soon after the converter's limit, so that an endless input is refused too.
fn read(file: &Path) -> io::Result<Vec<u8>> {
    let input: Box<dyn Read> =
        if file == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    input.take(convert::MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
