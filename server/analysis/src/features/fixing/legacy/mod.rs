//! Moves a project whose nix-nomad is the current one out of the legacy dialect.
//!
//! Its edits depend on each other across files, so they are planned and tried together. A file whose jobs would
//! change keeps its text, which Nix goes on refusing, and gets a finding that says why.

mod call;
mod jobs;
mod module;
mod text;
mod trial;

use std::{collections::BTreeMap, sync::Arc};

use nix::{FileId, Source, Span};
use rustc_hash::FxHashSet;
use schema::Dialect;

use self::{module::Rewrite, text::Edits};
use super::FixedFile;
use crate::{
    base::{Cancelled, Edit, Fix, RawFinding, Severity},
    engine::{DialectMove, Engine, Scope},
    rules,
};

const TITLE: &str = "Move to the current dialect of nix-nomad";

/// The edits of each file.
#[derive(Default)]
struct Plan(BTreeMap<FileId, (Arc<Source>, Edits)>);

/// Works out [`Engine::dialect_move`], unless that is known. The results must be up to date.
pub(crate) fn prepare(engine: &Engine) -> Result<(), Cancelled> {
    if engine.dialect_move.get().is_some() {
        return Ok(());
    }
    let signs = signs(engine);
    let is_called_for = (!signs.is_empty() || engine.may_load_legacy_files())
        && engine.project.settings.dialect != Some(Dialect::Legacy)
        && engine.vfs().broken_buffers().is_empty();
    let planned = is_called_for.then(|| plan(engine, signs)).flatten();
    if is_called_for && engine.cancel.is_set() {
        return Err(Cancelled);
    }
    _ = engine.dialect_move.set(planned.unwrap_or_default());
    Ok(())
}

/// The files in `scope` after the move. Modules wait for the call that loads them.
pub(crate) fn moved_files(engine: &Engine, scope: &Scope) -> Vec<FixedFile> {
    let Some(DialectMove { fix: Some(fix), callers, signs, .. }) = engine.dialect_move.get() else {
        return Vec::new();
    };
    let may_edit = |file: &FileId| {
        engine.vfs().path(*file).is_some_and(|it| scope.covers(&it) && !engine.project.settings.excludes(&it))
    };
    let mut plan = Plan::default();
    for Edit { at, text } in
        fix.edits.iter().filter(|it| may_edit(&it.at.file) && callers.iter().all(may_edit))
    {
        let Some(source) = engine.vfs().code(at.file) else { continue };
        plan.of(&source).replace(at.text_range(), text);
    }
    let fixed = plan.0.into_values().map(|(before, edits)| FixedFile {
        after: edits.apply(&before.text),
        fixes: signs.iter().filter(|sign| sign.file == before.id).count().max(1),
        before,
    });
    fixed.collect()
}

/// Whether `fix` is the move.
pub(crate) fn is_move<At>(fix: &Fix<At>) -> bool {
    fix.title == TITLE
}

fn plan(engine: &Engine, signs: FxHashSet<Span>) -> Option<DialectMove> {
    let survey = jobs::survey(engine)?;
    let (mut forward, mut backward, mut obstacles) = (Plan::default(), Plan::default(), Vec::new());
    let mut needs = call::Needs::default();
    let mut holders = FxHashSet::default();
    for (source, Rewrite { edits, back, has_root, takes_pkgs, foreign_lib }) in &survey.rewrites {
        forward.of(source).extend(edits);
        backward.of(source).extend(back);
        holders.extend(has_root.then_some(source.id));
        needs.pkgs |= takes_pkgs;
        needs.lib |= foreign_lib.is_some();
        if let Some((at, name)) = foreign_lib.as_ref().filter(|_| *has_root && survey.has_plain_lib) {
            let message = format!(
                "modules now get nixpkgs' own `lib`, without overlays, and that has no `{}`; pass `lib = pkgs.lib;` in `extraSpecialArgs`",
                nix::spelling::attribute(name)
            );
            obstacles.push(trial::Obstacle::new(*at, message, vec![source.id]));
        }
    }
    for outdated in &survey.calls {
        let source = engine.vfs().code(outdated.site.file).filter(|_| outdated.site.is_own())?;
        match call::rewrite(&source, outdated, needs) {
            Ok(edits) => forward.of(&source).extend(&edits),
            Err(advice) => obstacles.push(trial::Obstacle::new(outdated.site, advice.to_owned(), Vec::new())),
        }
    }
    forward.0.retain(|_, (_, edits)| !edits.is_empty());
    let callers = Vec::from_iter(survey.calls.iter().map(|call| call.site.file));
    // Modules that are moved without their call would only gain errors.
    let stops_all =
        |it: &trial::Obstacle| it.holds.is_empty() || it.holds.iter().any(|it| callers.contains(it));
    if !forward.0.is_empty() && !obstacles.iter().any(stops_all) {
        obstacles.extend(trial::obstacles(engine, &survey, &forward, &backward, &holders));
    }
    let held: FxHashSet<_> = obstacles.iter().flat_map(|it| &it.holds).collect();
    forward.0.retain(|file, _| !held.contains(file) && !obstacles.iter().any(stops_all));

    let signs = signs.into_iter().filter(|sign| forward.0.contains_key(&sign.file)).collect();
    let edits = forward.0.iter().flat_map(|(&file, (_, edits))| {
        edits.iter().map(move |(range, text)| Edit { at: Span::of(file, range), text: text.to_owned() })
    });
    let fix =
        (!forward.0.is_empty()).then(|| Fix { title: TITLE.to_owned(), edits: edits.collect(), safe: true });
    let obstacles = obstacles.into_iter().map(|it| rules::LEFT_IN_LEGACY_DIALECT.at(it.at, it.message));
    Some(DialectMove { fix, signs, callers, obstacles: obstacles.collect() })
}

/// The places of the errors that are about a name of the legacy dialect. Nothing is planned without one.
fn signs(engine: &Engine) -> FxHashSet<Span> {
    let of_results = engine.results().iter().flat_map(|result| result.all_findings().map(|(it, _)| it));
    let is_sign = |finding: &&RawFinding| {
        finding.severity > Severity::Info
            && finding.at.is_own()
            && rules::is_about_a_name(&finding.code)
            && engine.vfs().code(finding.at.file).is_some_and(|it| text::has_legacy_name(&it, finding.at))
    };
    of_results.chain(engine.own_findings()).filter(is_sign).map(|finding| finding.at).collect()
}

impl Plan {
    fn of(&mut self, source: &Arc<Source>) -> &mut Edits {
        &mut self.0.entry(source.id).or_insert_with(|| (source.clone(), Edits::default())).1
    }

    /// The edited files, or the first one that Nix would no longer load.
    fn sources(&self) -> Result<Vec<Arc<Source>>, FileId> {
        let changed = self.0.values().filter(|(_, edits)| !edits.is_empty());
        let edited = changed.map(|(old, edits)| {
            let new = Source::new(old.id, old.path.clone(), edits.apply(&old.text));
            let loads =
                new.lowered().root.is_ok() && new.lowered().problems.len() <= old.lowered().problems.len();
            if loads { Ok(Arc::new(new)) } else { Err(old.id) }
        });
        edited.collect()
    }

    /// Where a place in the edited text was before.
    fn back(&self, at: Span) -> Span {
        let Some((_, edits)) = self.0.get(&at.file) else { return at };
        Span::of(at.file, edits.back(at.range().start)..edits.back(at.range().end))
    }
}
