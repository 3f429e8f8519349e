//! A Git revision, read from the repository's objects with no checkout.

mod disk;
mod tree;

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use gix::ObjectId;

pub(crate) use self::disk::RevisionDisk;
use crate::disk::system_path;

#[derive(Clone)]
pub(crate) struct Revision {
    repository: gix::Repository,
    /// The working tree.
    folder: String,
    pub(crate) commit: ObjectId,
}

impl Revision {
    /// The commit that `name` stands for in the repository around `folder`. `main...` is where `HEAD` left `main`.
    pub(crate) fn find(folder: &str, name: &str) -> Result<Revision> {
        let mut around = Path::new(folder).ancestors().filter_map(Path::to_str);
        let folder = around.find(|folder| system_path(folder).join(".git").exists()).context(
            "this folder is in no Git repository, so there is nothing to compare with; \
             run `diff` in a clone, or `git init` and commit the jobs as they run",
        )?;
        let repository = gix::open(system_path(folder))
            .map_err(|error| anyhow!("cannot open the Git repository: {error}"))?;
        let commit = match name.split_once("...") {
            Some((other, "" | "HEAD")) => merge_base(&repository, other)?,
            _ if name.contains("..") && commit(&repository, name).is_err() => {
                bail!(
                    "`{name}` is a range, but the other side is always the working tree; give one revision, or `BRANCH...`"
                )
            }
            _ => commit(&repository, name)?,
        };
        Ok(Revision { repository, folder: folder.to_owned(), commit })
    }

    pub(crate) fn short_id(&self) -> String {
        self.commit.to_hex_with_len(7).to_string()
    }

    pub(crate) fn is_head(&self) -> bool {
        self.repository.head_id().is_ok_and(|head| head == self.commit)
    }
}

const DEEPEN: &str =
    "run `git fetch --unshallow`, or check out with `fetch-depth: 0` or `GIT_DEPTH: 0` in CI";

fn commit(repository: &gix::Repository, name: &str) -> Result<ObjectId> {
    let found = || Some(repository.rev_parse_single(name).ok()?.object().ok()?.peel_to_commit().ok()?.id);
    found().with_context(|| {
        if repository.head().is_ok_and(|head| head.is_unborn()) {
            format!("there is no revision `{name}`, since the branch has no commit yet; commit the jobs as they run")
        } else if is_shallow(repository) {
            format!("this shallow clone has no revision `{name}`; {DEEPEN}")
        } else if repository.rev_parse_single(format!("origin/{name}").as_str()).is_ok() {
            format!("there is no revision `{name}`; did you mean `origin/{name}`?")
        } else {
            format!("there is no revision `{name}`; name a commit, branch or tag, after `git fetch` if it is a remote's")
        }
    })
}

fn merge_base(repository: &gix::Repository, other: &str) -> Result<ObjectId> {
    let base = repository.merge_base(commit(repository, other)?, commit(repository, "HEAD")?);
    base.ok().flatten().map(gix::Id::detach).with_context(|| match is_shallow(repository) {
        true => format!("this shallow clone lacks the commit at which `HEAD` left `{other}`; {DEEPEN}"),
        false => format!("`{other}` and `HEAD` have no commit in common; leave out the `...`"),
    })
}

fn is_shallow(repository: &gix::Repository) -> bool {
    repository.is_shallow().unwrap_or(false)
}
