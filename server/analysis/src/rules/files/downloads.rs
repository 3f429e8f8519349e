//! What a client makes of an artifact's `source`, `mode` and `options`.

use nix::{eval::HOLE, spelling};

use super::{
    getter::{self, Source, is_unknown},
    is_file_name, is_own_folder,
};
use crate::{
    base::Severity,
    job::{
        At, Node,
        effective::{Task, files::Writer},
        runtime::files,
        views::TaskArtifact,
    },
    rules::{Cx, driver::strings, registry::rules},
};

rules! {
    page = "job-specification/artifact";

    /// A client fetches with `http`, `https`, `git`, `hg`, `s3` and `gcs`, and never from its own files. A source needs
    /// a scheme, unless its host is that of GitHub, GitLab, Bitbucket, S3 or Google's storage.
    INVALID_ARTIFACT_SOURCE = "invalid-artifact-source", Runtime, Error, Task {
        bad: r#"artifacts = [ { source = "example.com/app.tar.gz"; } ];"#,
        good: r#"artifacts = [ { source = "https://example.com/app.tar.gz"; } ];"#,
    }

    /// One compressed file, such as a `.gz` that is no tar archive, can only be unpacked with `mode = "file"`. A folder,
    /// such as a Git repository, cannot have a checksum.
    ARTIFACT_MODE_CONFLICT = "artifact-mode-conflict", Runtime, Error, Task {
        bad: r#"artifacts = [ { source = "https://example.com/app.gz"; destination = "local/app"; } ];"#,
        good: r#"artifacts = [ { source = "https://example.com/app.gz"; destination = "local/app"; mode = "file"; } ];"#,
    }

    /// Without a `ref`, a Git repository can only be cloned to a folder that does not exist yet, and `local`, the
    /// default, always exists. Another artifact may also make the folder first. It is an info if `destination` is left out.
    CLONE_INTO_EXISTING_FOLDER = "clone-into-existing-folder", Runtime, Warning, Task {
        bad: r#"artifacts = [ { source = "git::https://example.com/site.git"; destination = "local"; } ];"#,
        good: r#"artifacts = [ { source = "git::https://example.com/site.git"; destination = "local/site"; } ];"#,
    }

    /// The download does not leave what the job seems to expect. `destination` is a folder unless `mode` is `"file"`.
    /// HTTP fetches neither folders nor repositories. An `archive` that go-getter does not know unpacks nothing, and a
    /// checksum under another name checks nothing.
    UNINTENDED_DOWNLOAD = "unintended-download", Runtime, Warning, Task {
        bad: r#"artifacts = [ { source = "https://example.com/app.yml"; destination = "local/app.yml"; } ];"#,
        good: r#"artifacts = [ { source = "https://example.com/app.yml"; destination = "local/app.yml"; mode = "file"; } ];"#,
    }
}

const ARCHIVES: [&str; 10] =
    ["tar.bz2", "tar.gz", "tar.xz", "tar.zst", "tar", "tbz2", "tgz", "txz", "tzst", "zip"];
const COMPRESSED_FILES: [&str; 4] = ["bz2", "gz", "xz", "zst"];

struct Download<'a> {
    artifact: TaskArtifact<'a>,
    written: At<&'a str>,
    source: Source<'a>,
}

impl<'a> Download<'a> {
    /// An entry of `options`, or else of the source's query. It is empty if neither has it.
    fn option(&self, name: &'static str) -> Option<At<&'a str>> {
        let option = self.artifact.options().get(name).partial().known()?;
        if let Some(option) = option {
            return Some(option.map(|text| text.0.text));
        }
        let value = self.source.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        (!is_unknown(self.source.query)).then(|| self.written.map(|_| value.unwrap_or("")))
    }

    /// The format that it is unpacked from, which is empty if there is none.
    fn format(&self) -> Option<&'static str> {
        let mut formats = ARCHIVES.into_iter().chain(COMPRESSED_FILES);
        let path = self.source.path;
        let found = match self.option("archive")?.value {
            // An unknown part may end the name, or be the `tar` before its ending.
            "" if path.rsplit('.').take(2).any(is_unknown) && !self.ends_in_archive() => return None,
            "" if is_unknown(self.source.host) && path.is_empty() => return None,
            "" => formats.find(|format| has_ending(path, format)),
            named if is_unknown(named) => return None,
            named => formats.find(|format| *format == named),
        };
        Some(found.unwrap_or(""))
    }

    fn ends_in_archive(&self) -> bool {
        ARCHIVES.iter().any(|format| has_ending(self.source.path, format))
    }
}

fn has_ending(path: &str, ending: &str) -> bool {
    path.strip_suffix(ending).is_some_and(|stem| stem.ends_with('.'))
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>, artifact: TaskArtifact<'a>) -> Option<()> {
    let written = artifact.source().written_text().filter(|source| !source.is_empty())?;
    let read =
        if is_store_path(artifact) { Err(getter::NO_FILES.to_owned()) } else { getter::read(written.value)? };
    let source = match read {
        Ok(source) => source,
        Err(fault) => {
            cx.report(&INVALID_ARTIFACT_SOURCE, written.origin, format!("this source {fault}"));
            return None;
        }
    };
    let download = Download { artifact, written, source };
    unknown_archive(cx, &download);
    misnamed_checksum(cx, artifact);
    web_page(cx, &download);
    clone_into_existing_folder(cx, task, &download);
    mode(cx, task, &download)
}

fn clone_into_existing_folder<'a>(
    cx: &mut Cx<'_, 'a>,
    task: Task<'a>,
    download: &Download<'a>,
) -> Option<()> {
    let Source { getter, host, path, selects_folder, .. } = download.source;
    // GitHub's and GitLab's short forms select a folder by naming it after the repository.
    let is_short = !download.written.contains("://") && path.trim_end_matches('/').matches('/').count() > 2;
    if getter != "git" || selects_folder || is_short || is_unknown(host) || is_unknown(path) {
        return None;
    }
    download.artifact.mode().or_default().filter(|mode| mode.value != "file")?;
    download.format().filter(|format| format.is_empty())?;
    download.option("ref").filter(|name| name.is_empty())?;
    let written = download.artifact.destination().or("local")?;
    let folder = files::destination(task.name().written_text()?.value, written.value)?;
    let at = if written.is_default { download.written.origin } else { written.origin };
    if is_own_folder(&folder) {
        let message = "Git cannot clone into a folder that exists; give `destination` a new one such as `\"local/repo\"`, or set `options.ref`";
        let severity = if written.is_default { Severity::Info } else { Severity::Warning };
        cx.report(&CLONE_INTO_EXISTING_FOLDER, at, message).severity(severity);
        return Some(());
    }
    let other = task.files().items.into_iter().find(|file| {
        matches!(file.writer, Writer::Artifact)
            && files::inside(&file.path, &folder).is_some_and(|rest| !rest.is_empty())
    })?;
    let message = "artifacts are fetched side by side, and the clone fails if another makes this folder first; put that one elsewhere, or set `options.ref`";
    cx.report(&CLONE_INTO_EXISTING_FOLDER, at, message).related(other.written.origin.value, "the other one");
    Some(())
}

fn is_store_path(artifact: TaskArtifact<'_>) -> bool {
    artifact.source().partial().set().is_some_and(|source| {
        source.text().starts_with(HOLE) && source.0.unknown.is_some_and(|why| why.is_store_path())
    })
}

fn unknown_archive<'a>(cx: &mut Cx<'_, 'a>, download: &Download<'a>) -> Option<()> {
    let named = download.option("archive").filter(|named| !named.is_empty())?;
    let is_off = matches!(&*named.to_ascii_lowercase(), "0" | "f" | "false" | "-" | "no" | "none");
    download.format().filter(|format| format.is_empty() && !is_off)?;
    let message = format!(
        "{named} is no format of an archive, so nothing is unpacked; write one such as `\"tar.gz\"` or `\"zip\"`, or leave `archive` out"
    );
    cx.report(&UNINTENDED_DOWNLOAD, named.origin, message);
    Some(())
}

fn misnamed_checksum<'a>(cx: &mut Cx<'_, 'a>, artifact: TaskArtifact<'a>) -> Option<()> {
    let is_misnamed =
        |name| matches!(name, "sha256" | "sha512") || spelling::closest(name, ["checksum"]).is_some();
    let entry =
        artifact.options().node().as_written().written_children().find(|entry| is_misnamed(entry.name()))?;
    let message = format!(
        "`{}` is only sent to the server, and nothing is checked; write `checksum = \"sha256:…\";`",
        spelling::attribute(entry.name())
    );
    cx.report_key(&UNINTENDED_DOWNLOAD, entry.origin(), message);
    Some(())
}

fn web_page<'a>(cx: &mut Cx<'_, 'a>, download: &Download<'a>) -> Option<()> {
    let Source { getter, host, path, query, .. } = download.source;
    let page = path.split('/').nth(3).filter(|_| host == "github.com");
    let message = match (getter, page) {
        ("http", _) if path.ends_with(".git") => {
            "this is fetched as a web page; to clone it, write `git::` before it"
        }
        ("http", Some("blob")) if query.is_empty() => {
            "this is GitHub's page about the file; write `raw` in place of `blob`"
        }
        ("git", Some("releases")) if download.written.starts_with(host) && path.contains("/download/") => {
            "without a scheme, this clones the repository, which has no such file; write `https://` before it"
        }
        _ => return None,
    };
    cx.report(&UNINTENDED_DOWNLOAD, download.written.origin, message);
    Some(())
}

fn mode<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>, download: &Download<'a>) -> Option<()> {
    let mode =
        download.artifact.mode().or_default().filter(|mode| matches!(mode.value, "" | "any" | "dir"))?;
    let (format, Source { getter, path, .. }) = (download.format()?, &download.source);
    if COMPRESSED_FILES.contains(&format) {
        let message = format!(
            "a `.{format}` unpacks to one file; set `mode = \"file\";` and name the file in `destination`, or set `options.archive = \"false\";`"
        );
        cx.report(&ARTIFACT_MODE_CONFLICT, download.written.origin, message);
    }
    if !format.is_empty() {
        return None;
    }
    let is_http = *getter == "http";
    if !(*mode == "dir" || matches!(*getter, "git" | "hg") || is_http && path.ends_with('/')) {
        return is_http.then(|| folder_named_like_file(cx, task, download))?;
    }
    let checksum = download.option("checksum")?;
    if !checksum.is_empty() {
        let message =
            "this artifact is a folder, which cannot have a `checksum`; remove that, or fetch an archive";
        cx.report(&ARTIFACT_MODE_CONFLICT, checksum.origin, message);
    } else if is_http {
        let message = "this is fetched as a folder, which over HTTP gives no files; name an archive, or set `mode = \"file\";`";
        cx.report(&UNINTENDED_DOWNLOAD, download.written.origin, message);
    }
    Some(())
}

fn folder_named_like_file<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>, download: &Download<'a>) -> Option<()> {
    let destination = download.artifact.destination().written_text()?;
    if !is_file_name(&destination) && is_command(task, &destination) != Some(true) {
        return None;
    }
    let (name, file) = (destination.rsplit('/').next()?, download.source.path.rsplit_once('/')?.1);
    // A job that names a path inside it knows that it is a folder.
    let as_folder = format!("{name}/");
    let places = [task.config().node(), task.env().node(), task.templates().node()];
    let values =
        places.into_iter().flat_map(Node::children).flat_map(|it| std::iter::once(it).chain(it.children()));
    if values.flat_map(strings).any(|text| text.contains(&as_folder)) {
        return None;
    }
    let message = format!(
        "`destination` is a folder, so the file lands in {}; set `mode = \"file\";`",
        super::shown(&format!("{}/{file}", destination.value))
    );
    cx.report(&UNINTENDED_DOWNLOAD, destination.origin, message);
    Some(())
}

fn is_command(task: Task<'_>, destination: &str) -> Option<bool> {
    let name = task.name().written_text()?.value;
    let command = strings(task.config().node().get("command")).next()?;
    // Any other absolute path may be the host's or the image's.
    let is_in_task = command.contains('/') && (!command.starts_with('/') || command.starts_with("/local/"));
    Some(is_in_task && files::destination(name, &command)? == files::destination(name, destination)?)
}
