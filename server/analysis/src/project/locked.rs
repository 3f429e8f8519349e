//! What a flake input is locked to, with the inputs that it has in turn.

use nix::eval::Identity;
use serde_json::Value as Json;

use super::inputs::{MOST_FOLLOWS, lock_node};

/// `None` if the lock file does not fix the input's content, as for a relative path.
pub(super) fn identity(lock: &Json, name: &str) -> Option<Identity> {
    let mut nodes = vec![lock_node(lock, &[name.into()], MOST_FOLLOWS)?];
    let mut parts = Vec::new();
    let mut next = 0;
    while let Some(&node) = nodes.get(next) {
        next += 1;
        let locked = &node["locked"];
        locked.get("narHash").or(locked.get("rev"))?;
        parts.push(Identity::of("locked", locked.to_string()));
        for (name, target) in node["inputs"].as_object().into_iter().flatten() {
            let target = match target {
                Json::Array(followed) => lock_node(lock, followed, MOST_FOLLOWS)?,
                key => lock["nodes"].get(key.as_str()?)?,
            };
            let index = nodes.iter().position(|node| std::ptr::eq(*node, target)).unwrap_or_else(|| {
                nodes.push(target);
                nodes.len() - 1
            });
            parts.push(Identity::of("input", format!("{index} {name}")));
        }
    }
    Identity::combine("flake", parts.into_iter().map(Some))
}
