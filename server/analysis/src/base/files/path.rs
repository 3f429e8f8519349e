//! Absolute, normalized paths, by their text alone.

pub(crate) fn join(folder: &str, name: &str) -> String {
    nix::normalize_path(&[if name.starts_with('/') { "" } else { folder }, "/", name].concat())
}

/// The folders around `path`, innermost first.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    let slashes = path.bytes().enumerate().rev().filter(|&(at, byte)| byte == b'/' && at + 1 < path.len());
    slashes.map(|(at, _)| &path[..at.max(1)])
}

pub(crate) fn parent(path: &str) -> &str {
    ancestors(path).next().unwrap_or("/")
}

/// Whether `path` is `folder` or lies below it.
pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder.trim_end_matches('/'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn with_ancestors(path: &str) -> impl Iterator<Item = &str> {
    [path].into_iter().chain(ancestors(path))
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// Whether the file is named as jobs in HCL are.
pub fn is_hcl(path: &str) -> bool {
    path.ends_with(".hcl") || path.ends_with(".nomad")
}
