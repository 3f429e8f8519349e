//! The image of a container, which is `[registry/]name[:tag][@digest]`.

use nix::eval::HOLE;

use super::{Config, strings};
use crate::{
    base::Severity,
    rules::{Cx, registry::rules},
};

rules! {
    page = "job-declare/task-driver/docker";

    /// An image is `[registry/]name[:tag][@digest]`, with a name in lower case, and the task fails as it starts on
    /// anything else. Docker also takes `https://` before it. Podman takes `docker://`, or an archive after
    /// `oci-archive:` or `docker-archive:`.
    INVALID_IMAGE = "invalid-image", Runtime, Error, Task {
        bad: r#"config.image = "ghcr.io/Acme/Web:1";"#,
        good: r#"config.image = "ghcr.io/acme/web:1";"#,
    }
}

const ARCHIVE_TRANSPORTS: [&str; 2] = ["oci-archive:", "docker-archive:"];

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) -> Option<()> {
    let image = strings(config.node.get("image")).next()?;
    let is_archive = ARCHIVE_TRANSPORTS.iter().any(|transport| image.starts_with(transport));
    let reference = match config.driver {
        "podman" if is_archive => return None,
        "podman" => image.strip_prefix("docker://"),
        _ => image.strip_prefix("https://"),
    };
    let reference = reference.unwrap_or(&image);
    let unknown = reference.find([HOLE, '$', '%']).filter(|_| !super::is_fixed(reference));
    let known = &reference[..unknown.unwrap_or(reference.len())];
    let fault = match known.split_once("://") {
        Some(_) => {
            Some("starts with a scheme that the driver does not take; remove all up to `://`".to_owned())
        }
        None if unknown.is_some() => start_fault(known),
        None => fault(known),
    };
    if let Some(fault) = fault {
        let advice = if is_archive { "is an archive; for Docker, name the file in `load`" } else { &fault };
        cx.report(&INVALID_IMAGE, image.origin, format!("this image {advice}"));
        return None;
    }
    let (first, _) = known.split_once('/')?;
    if first.contains(char::is_uppercase) && !first.contains(['.', ':']) {
        let message =
            format!("`{first}` has a capital, so it is taken for a registry's host; write it in lower case");
        cx.report(&INVALID_IMAGE, image.origin, message).severity(Severity::Warning);
    }
    Some(())
}

/// What is wrong with `reference`, in words that follow it in a message.
fn fault(reference: &str) -> Option<String> {
    if reference.contains(char::is_whitespace) {
        return Some("has white space; remove it".to_owned());
    }
    let (named, digest) = reference.split_once('@').map_or((reference, None), |(a, b)| (a, Some(b)));
    let tagged = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let name = tagged.map_or(named, |(name, _)| name);
    let path = name.split_once('/').filter(|(first, _)| is_registry(first)).map_or(name, |(_, path)| path);
    path.split('/')
        .find_map(part_fault)
        .or_else(|| (path.len() > 255).then(|| "has a name of more than 255 characters".to_owned()))
        .or_else(|| tag_fault(tagged?.1).map(str::to_owned))
        .or_else(|| digest_fault(digest?))
}

/// Like [`fault`], for the text before an unknown part.
fn start_fault(start: &str) -> Option<String> {
    let (_, path) = start.split_once('/')?;
    let (whole, _) = path.split_once([':', '@']).or(path.rsplit_once('/'))?;
    whole.split('/').find_map(part_fault)
}

fn is_registry(text: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    let host = text.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(text, |(host, _)| host);
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => !address.is_empty() && address.chars().all(|c| c.is_ascii_hexdigit() || c == ':'),
        None => host.split('.').all(is_label),
    }
}

/// For what lies between two slashes of a name.
fn part_fault(part: &str) -> Option<String> {
    let is_word = |c: char| c.is_ascii_alphanumeric();
    let is_separator = |text: &str| matches!(text, "." | "_" | "__") || text.chars().all(|c| c == '-');
    let fault = if part.is_empty() {
        "has a name with an empty part; look for a stray `/`, or a value that is empty"
    } else if part.contains(':') {
        "has a `:` in its name; one goes only before a registry's port, and before the tag"
    } else if !part.starts_with(is_word) || !part.ends_with(is_word) || !part.split(is_word).all(is_separator)
    {
        "has a name that is not letters and digits, joined by `.`, `_`, `__` or `-`"
    } else if part.contains(char::is_uppercase) {
        return Some(format!("has capitals in its name; write `{}`", part.to_lowercase()));
    } else {
        return None;
    };
    Some(fault.to_owned())
}

fn tag_fault(tag: &str) -> Option<&'static str> {
    if tag.is_empty() {
        Some("has an empty tag; write one after the `:`, or remove that")
    } else if tag.starts_with(['.', '-'])
        || !tag.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    {
        Some("has a tag that is not letters, digits, `_`, `.` and `-`, or that starts with `.` or `-`")
    } else {
        (tag.len() > 128).then_some("has a tag of more than 128 characters")
    }
}

fn digest_fault(digest: &str) -> Option<String> {
    let (digits, hex) = match digest.split_once(':') {
        Some(("sha256", hex)) => (64, hex),
        Some(("sha384", hex)) => (96, hex),
        Some(("sha512", hex)) => (128, hex),
        _ => {
            return Some(
                "has no digest after its `@`; write `@sha256:` and the digest, or `:` before a tag".into(),
            );
        }
    };
    let is_whole = hex.len() == digits && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    (!is_whole).then(|| format!("has a digest that is not {digits} hexadecimal digits in lower case"))
}
