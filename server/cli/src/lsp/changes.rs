//! What the uncommitted edits do to the running jobs: a code lens on each changed job, and the diff behind it.

use std::collections::{BTreeMap, HashMap};

use analysis::{Cancel, Cancelled, Certainty, Diff, Selection, Snapshot, Workspace};
use serde_json::json;
use tokio::runtime::Handle;
use tower_lsp::{Client, jsonrpc, lsp_types::*};

use super::{
    capabilities::Features,
    commands::{self, Preview, Target},
    failure,
    session::Session,
};
use crate::{
    diff::{self, Comparison},
    paths::WorkingFolder,
    revision::{Revision, RevisionDisk},
};

/// The jobs at `HEAD`, by project. Each is kept until `HEAD` moves.
#[derive(Default)]
pub(super) struct Baselines(HashMap<String, Baseline>);

struct Baseline {
    revision: Revision,
    /// It is kept apart from the jobs, so that an evaluation that gives way to an edit need not parse again.
    workspace: Workspace,
    jobs: Option<Snapshot>,
}

/// Has the client ask for its lenses again.
pub(super) struct Lenses {
    client: Client,
    runtime: Handle,
    /// Whether the client has ever asked.
    are_wanted: bool,
}

impl Lenses {
    pub(super) fn new(client: Client, runtime: Handle) -> Lenses {
        Lenses { client, runtime, are_wanted: false }
    }

    pub(super) fn refresh(&self, features: Features) {
        if features.lens_refresh && self.are_wanted {
            let client = self.client.clone();
            self.runtime.spawn(async move { client.code_lens_refresh().await });
        }
    }
}

impl Baselines {
    /// Says whether `HEAD` has moved in any project.
    pub(super) fn forget_outdated(&mut self) -> bool {
        let count = self.0.len();
        self.0.retain(|_, kept| kept.revision.is_head());
        self.0.len() < count
    }

    fn at(
        &mut self,
        revision: &Revision,
        project: &str,
        (workspace, now): (&Workspace, &Snapshot),
        cancel: &Cancel,
    ) -> anyhow::Result<Result<&Snapshot, Cancelled>> {
        let kept = self.0.remove(project).filter(|kept| kept.revision.commit == revision.commit);
        let baseline = match kept {
            Some(kept) => kept,
            None => {
                let workspace = workspace.with_disk(RevisionDisk::new(revision, Vec::new(), None)?);
                Baseline { revision: revision.clone(), workspace, jobs: None }
            }
        };
        let Baseline { workspace, jobs, .. } = self.0.entry(project.to_owned()).or_insert(baseline);
        if jobs.is_none() {
            workspace.set_cancel(cancel.clone());
            *jobs = workspace.snapshot_like(project, now).ok();
        }
        Ok(jobs.as_ref().ok_or(Cancelled))
    }
}

/// There is none outside a repository, nor for a job that has an error or is only in doubt.
pub(super) fn lenses(session: &mut Session, params: &CodeLensParams) -> Option<Vec<CodeLens>> {
    session.lenses.are_wanted = true;
    let uri = &params.text_document.uri;
    let path = session.path_of(uri).filter(|_| session.preferences.code_lens)?;
    let now = session.workspace.snapshot_of_file(&path).ok()??;
    let project = session.workspace.project_path(&path);
    let revision = Revision::find(&project, "HEAD").ok()?;
    let cancel = session.workspace.cancel();
    let old = session.baselines.at(&revision, &project, (&session.workspace, &now), &cancel).ok()?.ok()?;
    let diff = Diff::new(old, &now, &Selection::default(), Certainty::Possible).ok()?;

    let mut by_place = BTreeMap::<_, Vec<_>>::new();
    for job in diff.jobs.iter().filter(|job| !job.notices.contains(&analysis::Notice::Fails)) {
        let keys = job.keys.iter().filter(|key| *key.source.path == path);
        if let Some(first) = keys.map(|key| (key.range.start, key.range.end)).min() {
            by_place.entry((first, &job.job)).or_default().push(job);
        }
    }
    // Jobs that one expression names share its place.
    let places = Vec::from_iter(by_place.keys().map(|(place, _)| *place));
    let lens = |((place, name), jobs): ((_, &String), Vec<_>)| {
        let (start, end) = place;
        let range = session.places().in_open_file(&path, &(start..end))?;
        let mut title = diff::lens_title(&jobs);
        if places.iter().filter(|&&other| other == place).nth(1).is_some() {
            title = format!("{}: {title}", name.replace(char::is_control, " "));
        }
        let arguments = vec![json!({ "uri": uri, "job": name })];
        Some(CodeLens {
            range,
            command: Some(Command::new(title, commands::SHOW_DIFF.to_owned(), Some(arguments))),
            data: None,
        })
    };
    Some(by_place.into_iter().filter_map(lens).collect())
}

/// The diff of the target's job, or else of its whole project.
pub(super) fn show_diff(session: &mut Session, Target { uri, job, .. }: Target) -> jsonrpc::Result<Preview> {
    let path = session.path_of(&uri).ok_or_else(|| failure("Save the file first."))?;
    let project = session.workspace.project_path(&path);
    let revision = Revision::find(&project, "HEAD").map_err(failure)?;
    let (cancel, cancelled) = (session.workspace.cancel(), |Cancelled| jsonrpc::Error::request_cancelled());
    let now = session.workspace.snapshot(&project).map_err(cancelled)?;
    let old = session.baselines.at(&revision, &project, (&session.workspace, &now), &cancel);
    let selection = Selection { configuration: None, job };
    let diff = Diff::new(old.map_err(failure)?.map_err(cancelled)?, &now, &selection, Certainty::Unseen)
        .map_err(|_| failure("The job is no longer there."))?;
    let here = WorkingFolder::at(project);
    let comparison = Comparison { diff: &diff, revision: "HEAD", commit: revision.short_id(), here: &here };
    let name = format!("{}-changes", selection.job.as_deref().unwrap_or("all"));
    Ok(Preview { name, extension: "txt", text: diff::text::write(&comparison, false) })
}
