//! `--fix`, `--add-ignores` and `--diff`: the edits, written or shown.

use std::{fs, io::Write, path::Path};

use analysis::{FixOptions, Fixed, FixedFile};
use anyhow::{Context, ensure};
use similar::TextDiff;

use crate::{Status, disk::system_path, output::count, paths::WorkingFolder, terminal};

/// Whether every file could be written. One that cannot be does not hold up the others.
pub(crate) fn write(fixed: &Fixed, options: &FixOptions<'_>, here: &WorkingFolder) -> bool {
    let written = accepted(fixed, here, replace);
    if !written.is_empty() {
        let findings = count(written.iter().map(|file| file.fixes).sum(), "finding");
        let done = match (options.safe, options.add_ignores) {
            (_, false) => "Fixed",
            (false, true) => "Silenced",
            (true, true) => "Fixed or silenced",
        };
        terminal::eprint(&format!("{done} {findings} in {}.\n", count(written.len(), "file")));
    }
    written.len() == fixed.files.len()
}

pub(crate) fn show(fixed: &Fixed, here: &WorkingFolder) -> anyhow::Result<Status> {
    let shown = accepted(fixed, here, ensure_as_read);
    let patch: String = shown.iter().map(|file| diff(file, &here.relative(&file.before.path))).collect();
    terminal::print_verbatim(&patch)?;
    Ok(match shown.len() {
        count if count < fixed.files.len() => Status::Failure,
        0 => Status::Success,
        _ => Status::Rejected,
    })
}

/// The files for which `step` succeeds. The others get a message.
fn accepted<'f>(
    fixed: &'f Fixed,
    here: &WorkingFolder,
    step: fn(&FixedFile) -> anyhow::Result<()>,
) -> Vec<&'f FixedFile> {
    let succeeds = |file: &&FixedFile| {
        let result = step(file).with_context(|| format!("cannot fix `{}`", here.relative(&file.before.path)));
        result.inspect_err(|error| terminal::error(&format!("{error:#}"))).is_ok()
    };
    fixed.files.values().filter(succeeds).collect()
}

fn ensure_as_read(file: &FixedFile) -> anyhow::Result<()> {
    let text =
        String::from_utf8(fs::read(system_path(&file.before.path))?).ok().context("it is not valid UTF-8")?;
    ensure!(text == file.before.text, "it has changed since it was read; run the command again");
    Ok(())
}

/// Nobody ever sees half a file: a whole new one takes the old one's name.
fn replace(file: &FixedFile) -> anyhow::Result<()> {
    let path = fs::canonicalize(system_path(&file.before.path))?;
    let metadata = fs::metadata(&path)?;
    ensure!(!metadata.permissions().readonly(), "it is read-only");
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("/")))?;
    new.write_all(file.after.as_bytes())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and a container's root would otherwise take it over.
        _ = fchown(new.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    }
    new.as_file().set_permissions(metadata.permissions())?;
    new.as_file().sync_all()?;
    ensure_as_read(file)?;
    new.persist(&path)?;
    Ok(())
}

pub(crate) fn diff(file: &FixedFile, name: &str) -> String {
    // To `patch`, only LF ends a line.
    let [before, after] =
        [&file.before.text, &file.after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let [old, new] = ["a", "b"].map(|side| {
        let path = format!("{side}/{}", terminal::printable(name));
        // Without a tab after it, a name ends at its first space.
        if name.contains(' ') { path + "\t" } else { path }
    });
    let lines = TextDiff::configure().newline_terminated(true).diff_slices(&before, &after);
    lines.unified_diff().header(&old, &new).to_string()
}

#[test]
fn a_file_that_changed_since_it_was_read_is_left_alone() {
    let on_disk = tempfile::NamedTempFile::new().unwrap();
    fs::write(&on_disk, "newer").unwrap();
    let before =
        nix::Source::new(nix::FileId(0), on_disk.path().to_str().unwrap().into(), "older".to_owned());
    let error =
        replace(&FixedFile { before: before.into(), after: "fixed".to_owned(), fixes: 1 }).unwrap_err();
    assert!(error.to_string().contains("changed since it was read"));
    assert_eq!(fs::read_to_string(&on_disk).unwrap(), "newer");
}
