//! Sends each file's diagnostics when they differ from what the client has.

use std::collections::{BTreeMap, BTreeSet};

use analysis::{Cancel, Cancelled, Finding};
use futures::executor::block_on;
use tower_lsp::{
    Client,
    lsp_types::{Diagnostic, Url},
};

use super::{
    convert::{self, Places},
    session::OpenFiles,
};

pub(super) struct Publisher {
    client: Client,
    /// By path, for the files that have any.
    shown: BTreeMap<String, (Url, Vec<Diagnostic>)>,
    edited: BTreeSet<String>,
}

impl Publisher {
    pub(super) fn new(client: Client) -> Publisher {
        Publisher { client, shown: BTreeMap::new(), edited: BTreeSet::new() }
    }

    /// Has a file with new text published even if its diagnostics stay the same. Clients move diagnostics along with
    /// edits and drop those for an old version, so what they show is no longer what was sent.
    pub(super) fn mark_edited(&mut self, path: String) {
        self.edited.insert(path);
    }

    /// The files whose new text has not been published yet.
    pub(super) fn edited(&self) -> Vec<String> {
        self.edited.iter().cloned().collect()
    }

    /// Makes `findings` all that the client shows, starting with the open files.
    pub(super) fn publish(
        &mut self,
        findings: &[Finding],
        open: &OpenFiles,
        mut places: Places<'_>,
        cancel: &Cancel,
    ) -> Result<(), Cancelled> {
        let known = self.shown.keys().chain(&self.edited);
        let mut files: BTreeMap<String, Vec<&Finding>> =
            known.map(|path| (path.clone(), Vec::new())).collect();
        for finding in findings {
            files.entry(finding.at.source.path.to_string()).or_default().push(finding);
        }
        let mut files = Vec::from_iter(files);
        files.sort_by_key(|(path, _)| (!self.edited.contains(path), !open.contains_key(path)));
        for (path, findings) in files {
            if cancel.is_set() {
                return Err(Cancelled);
            }
            self.publish_file(path, findings, open, &mut places);
        }
        Ok(())
    }

    pub(super) fn publish_file(
        &mut self,
        path: String,
        findings: Vec<&Finding>,
        open: &OpenFiles,
        places: &mut Places<'_>,
    ) {
        let diagnostics = findings.into_iter().map(|finding| convert::diagnostic(finding, places));
        let diagnostics = diagnostics.collect();
        // A file that is closed keeps the spelling under which the client has its diagnostics.
        let shown_uri =
            self.shown.get(&path).filter(|_| !open.contains_key(&path)).map(|(uri, _)| uri.clone());
        if let Some(uri) = shown_uri.or_else(|| places.uri(&path)) {
            let version = open.get(&path).map(|file| file.version);
            self.update(path, uri, diagnostics, version);
        }
    }

    fn update(&mut self, path: String, uri: Url, diagnostics: Vec<Diagnostic>, version: Option<i32>) {
        let send =
            |uri, diagnostics, version| block_on(self.client.publish_diagnostics(uri, diagnostics, version));
        let is_edited = self.edited.remove(&path);
        let is_same = match self.shown.remove(&path) {
            Some((other_spelling, _)) if other_spelling != uri => {
                send(other_spelling, Vec::new(), None);
                false
            }
            Some((_, shown)) => shown == diagnostics,
            None => diagnostics.is_empty(),
        };
        if is_edited || !is_same {
            send(uri.clone(), diagnostics.clone(), version);
        }
        if !diagnostics.is_empty() {
            self.shown.insert(path, (uri, diagnostics));
        }
    }
}
