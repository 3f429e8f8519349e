//! Finds the ACL policies that the project's Terraform files attach to jobs.

use std::collections::VecDeque;

use hcl_edit::structure::{Block, Body};
use nix::{EntryKind, Files};

use crate::{
    base::files::{Vfs, path::join},
    job::client::Grants,
};

/// The search goes outside in, and ends after this many.
const MOST_FOLDERS: usize = 2_000;
const RESOURCE: &str = "nomad_acl_policy";

pub(super) fn grants(vfs: &Vfs, root: &str) -> Grants {
    let (mut grants, mut folders) = (Grants::default(), VecDeque::from([root.to_owned()]));
    for _ in 0..MOST_FOLDERS {
        let Some(folder) = folders.pop_front() else { break };
        for (name, kind) in vfs.read_dir(&folder).unwrap_or_default() {
            if kind == EntryKind::Directory && !name.starts_with('.') {
                folders.push_back(join(&folder, &name));
            } else if name.ends_with(".tf")
                && let Ok(source) = vfs.read(&join(&folder, &name))
                && source.text.contains(RESOURCE)
            {
                match hcl_edit::parser::parse_body(&source.text) {
                    Ok(file) => add(&mut grants, &file),
                    Err(_) => grants.may_cover_any = true,
                }
            }
        }
    }
    grants
}

fn add(grants: &mut Grants, file: &Body) {
    let is_of = |block: &Block, label: &str| block.labels.first().is_some_and(|it| it.as_str() == label);
    for policy in file.get_blocks("resource").filter(|block| is_of(block, RESOURCE)) {
        grants.may_cover_any |= policy.body.get_blocks("dynamic").any(|block| is_of(block, "job_acl"));
        for attachment in policy.body.get_blocks("job_acl") {
            match attachment.body.get_attribute("job_id").and_then(|id| id.value.as_str()) {
                Some(id) => _ = grants.jobs.insert(id.to_owned()),
                None => grants.may_cover_any = true,
            }
        }
    }
}
