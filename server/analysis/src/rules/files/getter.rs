//! How a client reads an artifact's `source`: Nomad parses it as a URL, and go-getter then picks how to fetch it.

use nix::eval::HOLE;

/// Nomad leaves out go-getter's `file`.
const GETTERS: [&str; 6] = ["http", "https", "git", "hg", "s3", "gcs"];
const HOSTS_OF_GIT: [&str; 2] = ["github.com", "gitlab.com"];

pub(super) struct Source<'t> {
    /// One of [`GETTERS`], with `http` for `https` too.
    pub(super) getter: &'static str,
    pub(super) host: &'t str,
    /// From its first slash, without the folder that a `//` selects.
    pub(super) path: &'t str,
    pub(super) selects_folder: bool,
    pub(super) query: &'t str,
}

/// Gives what is wrong in words that follow "this source", and `None` where an unknown part decides.
pub(super) fn read(text: &str) -> Option<Result<Source<'_>, String>> {
    let refuse = |fault: &str| Some(Err(fault.to_owned()));
    let text = text.split('#').next()?;
    if text.starts_with(' ') || text.contains(|c: char| c.is_ascii_control() && c != HOLE) {
        return refuse("has a line break or white space around it; remove that");
    }
    let (address, query) = text.split_once('?').unwrap_or((text, ""));
    let is_word = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric());
    let forced = address.split_once("::").filter(|(name, _)| is_word(name));
    let address = forced.map_or(address, |(_, rest)| rest);
    let scheme = address.split_once(':').filter(|(name, _)| is_scheme(name));
    let rest = scheme.map_or(address, |(_, rest)| rest.strip_prefix("//").unwrap_or(rest));
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let detected = match scheme {
        Some((name, _)) => name,
        None if is_unknown(host) => return None,
        None => match detect(host, path, forced.is_some()) {
            Ok(getter) => getter?,
            Err(fault) => return refuse(fault),
        },
    };
    let name = forced.map_or(detected, |(name, _)| name).to_ascii_lowercase();
    let Some(getter) = GETTERS.into_iter().find(|getter| *getter == name) else {
        return Some(Err(unknown_getter(&name, address.contains("://") || forced.is_some())));
    };
    if scheme
        .is_some_and(|(_, rest)| getter.starts_with("http") && !rest.starts_with("//") && !is_unknown(rest))
    {
        return refuse("has no `//` after its scheme; add it");
    }
    if getter == "s3" && !host.contains(['.', ':']) && !is_unknown(rest) && path.matches('/').count() < 2 {
        return refuse(
            "names a bucket where a host belongs; write `s3::https://<bucket>.s3.<region>.amazonaws.com/<key>`",
        );
    }
    let getter = if getter == "https" { "http" } else { getter };
    Some(Ok(Source {
        getter,
        host,
        path: path.split("//").next()?,
        selects_folder: path.contains("//"),
        query,
    }))
}

pub(super) fn is_unknown(text: &str) -> bool {
    text.contains(HOLE) || text.contains("${")
}

fn is_scheme(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

/// The getter for an address without a scheme.
fn detect(host: &str, path: &str, is_forced: bool) -> Result<Option<&'static str>, &'static str> {
    let has_parts = |count| is_unknown(path) || path.matches('/').count() >= count;
    match host {
        // Git can clone a folder on the client.
        "" if is_forced => Ok(Some("file")),
        "" => Err(NO_FILES),
        _ if host.starts_with("git@github.com:") || is_forced && host.starts_with("git@") => Ok(Some("git")),
        _ if host.starts_with("git@") => Err("is no URL; write `git::` before it"),
        _ if HOSTS_OF_GIT.contains(&host) && has_parts(2) => Ok(Some("git")),
        _ if HOSTS_OF_GIT.contains(&host) => Err("names no repository; add its owner and its name"),
        "bitbucket.org" => Ok(None),
        _ if host.ends_with(".amazonaws.com") => Ok(Some("s3")),
        _ if host.ends_with(".googleapis.com") && has_parts(4) => Ok(Some("gcs")),
        "." | ".." | "~" => Err(NO_FILES),
        _ => Err(NO_SCHEME),
    }
}

pub(super) const NO_FILES: &str =
    "is a file on the client, which Nomad does not fetch; serve it over HTTP, or use a template or a volume";
const NO_SCHEME: &str = "has no scheme; start it with one such as `https://`";

fn unknown_getter(name: &str, is_meant_as_scheme: bool) -> String {
    let advice = match name {
        "file" => return NO_FILES.to_owned(),
        "github" | "gitlab" => format!("write `{name}.com/<owner>/<repository>`"),
        _ if !is_meant_as_scheme => return NO_SCHEME.to_owned(),
        "ssh" | "git+ssh" => "for Git, start it with `git::ssh://`".to_owned(),
        "git+https" => "start it with `git::https://`".to_owned(),
        "gs" => "write `gcs::https://www.googleapis.com/storage/v1/<bucket>/<object>`".to_owned(),
        _ => "use `http`, `https`, `git`, `hg`, `s3` or `gcs`".to_owned(),
    };
    format!("needs `{name}`, which a client cannot fetch with; {advice}")
}
