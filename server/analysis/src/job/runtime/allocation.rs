//! The paths that Nomad keeps within an allocation's directory.

use nix::eval::HOLE;

/// Whether Nomad refuses `path`, which starts at `base` in the allocation's directory. An unknown part may undo a `..`.
pub(crate) fn leaves_allocation(base: &str, path: &str) -> bool {
    // Nomad resolves the path under these made-up folders, so it can leave and come back by their names.
    const ALLOCATION: [&str; 2] = ["alloc-dir", "alloc-id"];
    if !path.contains("..") || path.contains(HOLE) {
        return false;
    }
    let mut folders = ALLOCATION.to_vec();
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(folders.pop()),
            _ => folders.push(part),
        }
    }
    // It refuses any result that starts with two dots, such as `..data`.
    let inside = folders.strip_prefix(&ALLOCATION);
    inside.is_none_or(|inside| inside.first().is_some_and(|name| name.starts_with("..")))
}
