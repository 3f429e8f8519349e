//! Turns the paths that a user gives into a workspace, and absolute paths back into short ones.

use std::{
    fs,
    mem::ManuallyDrop,
    path::{Component, Path, PathBuf},
};

use analysis::{DEFAULT_STORE, GitStatus, Repository, Workspace};
use anyhow::{Context, bail, ensure};
use nix::FileError;

use crate::{
    args::EvaluationArgs,
    disk::{RealDisk, system_path},
    git::Git,
};

pub(crate) struct WorkingFolder(String);

impl WorkingFolder {
    pub(crate) fn current() -> anyhow::Result<WorkingFolder> {
        canonical(Path::new(".")).map(WorkingFolder).context("cannot find the working folder")
    }

    /// For a server, whose own folder means nothing to the user.
    pub(crate) fn at(folder: String) -> WorkingFolder {
        WorkingFolder(folder)
    }

    /// A workspace for resolved `paths`. It is never dropped, since exiting frees its memory faster.
    pub(crate) fn workspace(
        &self,
        paths: &[String],
        args: &EvaluationArgs,
    ) -> anyhow::Result<ManuallyDrop<Workspace>> {
        // Containers start in `/`, and taking that for a project would walk the whole file system.
        let working = Some(self.0.clone()).filter(|folder| folder != "/");
        let mut workspace = Workspace::new(RealDisk);
        workspace.set_paths(paths.to_vec(), working);
        if let Some(config) = &args.config {
            let path = resolve(config)?;
            // Going on without the settings would pass jobs that their policies stop.
            ensure!(
                system_path(&path).is_file(),
                "the settings file `{}` {}",
                config.display(),
                FileError::IsDirectory
            );
            workspace.set_settings_file(path);
        }
        overrides(args)?.into_iter().for_each(|(name, path)| workspace.override_input(name, path));
        args.nomad_version.inspect(|&version| workspace.set_nomad_version(version));
        Ok(ManuallyDrop::new(workspace))
    }

    /// The way from here to the absolute `path`. A flake input keeps its path in the store.
    pub(crate) fn relative(&self, path: &str) -> String {
        if Path::new(path).starts_with(DEFAULT_STORE) && !Path::new(&self.0).starts_with(DEFAULT_STORE) {
            return path.to_owned();
        }
        let (from, to) = (Path::new(&self.0).components(), Path::new(path).components());
        let shared = from.clone().zip(to.clone()).take_while(|(a, b)| a == b).count();
        let way: PathBuf = from.skip(shared).map(|_| Component::ParentDir).chain(to.skip(shared)).collect();
        way.display().to_string()
    }
}

/// The names of the inputs that are overridden, each with its resolved path.
pub(crate) fn overrides(args: &EvaluationArgs) -> anyhow::Result<Vec<(String, String)>> {
    let pairs = args.override_input.as_chunks().0.iter().map(|[name, path]| {
        // Nix takes a flake reference here.
        let path = path.to_str().and_then(|path| path.strip_prefix("path:")).map_or(&**path, Path::new);
        Ok((name.to_string_lossy().into_owned(), resolve(path)?))
    });
    pairs.collect()
}

/// The absolute path, without links, of a readable file or folder.
pub(crate) fn resolve(path: &Path) -> anyhow::Result<String> {
    let resolved = ensure_no_escape(path).and_then(|()| ensure_readable(path)).and_then(|()| canonical(path));
    resolved.with_context(|| format!("cannot read `{}`", path.display()))
}

/// Like [`resolve`], for a file that need not exist, nor its folders.
pub(crate) fn resolve_unsaved(path: &Path) -> anyhow::Result<String> {
    ensure_no_escape(path)?;
    let resolved = without_links(path)?;
    if Path::new(&resolved).is_dir() {
        bail!("`{}` is a folder, not a file", path.display());
    }
    Ok(resolved)
}

/// The absolute path, with the links resolved in as much of it as exists.
pub(crate) fn without_links(path: &Path) -> anyhow::Result<String> {
    let absolute = std::path::absolute(path)?;
    let existing = absolute.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&absolute);
    let rest = absolute.strip_prefix(existing)?.to_str().context("the file's name is not UTF-8")?;
    Ok(nix::normalize_path(&format!("{}/{rest}", canonical(existing)?)))
}

/// The relative path between two absolute ones.
pub(crate) fn way(from: &str, to: &str) -> String {
    let shared = Path::new(from)
        .ancestors()
        .enumerate()
        .find_map(|(up, folder)| Some((up, Path::new(to).strip_prefix(folder).ok()?)));
    shared.map_or_else(|| to.to_owned(), |(up, down)| format!("{}{}", "../".repeat(up), down.display()))
}

/// What a command line names may be read. A pull request must not point such a path out of its repository.
fn ensure_no_escape(path: &Path) -> anyhow::Result<()> {
    let absolute = std::path::absolute(path)?;
    for link in absolute.ancestors().filter(|step| step.is_symlink()) {
        let (Some(folder), Some(name)) = (link.parent(), link.file_name()) else { continue };
        let link = fs::canonicalize(folder)?.join(name);
        let Some(tree) = link.ancestors().skip(1).find(|folder| folder.join(".git").exists()) else {
            continue;
        };
        let Ok(git) = Git::open(&tree.to_string_lossy()) else { continue };
        let is_inside = Path::new(&without_links(&link)?).starts_with(tree);
        if !is_inside && git.status(&link.to_string_lossy(), false) == GitStatus::Tracked {
            bail!(
                "Git tracks the link `{}`, which leads out of the repository; give its target instead",
                name.display()
            );
        }
    }
    Ok(())
}

fn ensure_readable(path: &Path) -> anyhow::Result<()> {
    let kind = fs::metadata(path)?.file_type();
    if kind.is_dir() {
        fs::read_dir(path)?;
    } else if kind.is_file() {
        fs::File::open(path)?;
    } else {
        bail!("it is a device, pipe or socket, not a file or folder");
    }
    Ok(())
}

fn canonical(path: &Path) -> anyhow::Result<String> {
    Ok(fs::canonicalize(path)?.to_string_lossy().into_owned())
}
