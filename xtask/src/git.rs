//! Reads files at a tag of a git repository, so that one clone serves every release and needs no work tree.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub(crate) struct Repository<'a>(pub(crate) &'a Path);

/// A tag of the form `v1.10.5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Release {
    pub(crate) series: (u8, u8),
    pub(crate) patch: u16,
}

impl Repository<'_> {
    /// Oldest first. Betas and release candidates are left out.
    pub(crate) fn releases(&self) -> Result<Vec<Release>> {
        let mut releases: Vec<_> = self.git(&["tag"])?.lines().filter_map(Release::parse).collect();
        releases.sort();
        Ok(releases)
    }

    /// The paths of the entries directly in `directory`.
    pub(crate) fn list(&self, release: Release, directory: &str) -> Result<Vec<String>> {
        let listing =
            self.git(&["ls-tree", "--full-tree", "--name-only", &format!("{release}:{directory}")])?;
        Ok(listing.lines().map(|name| format!("{directory}/{name}")).collect())
    }

    pub(crate) fn read(&self, release: Release, path: &str) -> Result<String> {
        self.git(&["show", &format!("{release}:{path}")])
    }

    pub(crate) fn git(&self, args: &[&str]) -> Result<String> {
        let output =
            Command::new("git").arg("-C").arg(self.0).args(args).output().context("cannot run git")?;
        ensure!(
            output.status.success(),
            "`git {}` failed in {}: {}",
            args.join(" "),
            self.0.display(),
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(String::from_utf8(output.stdout)?)
    }
}

impl Release {
    fn parse(tag: &str) -> Option<Self> {
        let (major, rest) = tag.strip_prefix('v')?.split_once('.')?;
        let (minor, patch) = rest.split_once('.')?;
        Some(Self { series: (major.parse().ok()?, minor.parse().ok()?), patch: patch.parse().ok()? })
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "v{}.{}.{}", self.series.0, self.series.1, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_are_ordered_by_number_and_exclude_previews() {
        assert!(Release::parse("v1.4.14").unwrap() > Release::parse("v1.4.9").unwrap());
        assert!(Release::parse("v1.10.0").unwrap() > Release::parse("v1.9.7").unwrap());
        assert_eq!(Release::parse("v1.10.0-rc.1"), None);
        assert_eq!(Release::parse("nightly"), None);
    }
}
