//! Gathers the changed fields that one place in the code decides, so that each is told once.

use rustc_hash::FxHashMap;

use super::{Certainty, Diff, Effect, FieldChange, JobDiff};

/// One option, as one expression sets it.
pub struct Cause<'d> {
    /// The pairs of values that it has, in the order of their jobs. There is at least one.
    pub outcomes: Vec<Outcome<'d>>,
}

/// The places at which one value has become another.
pub struct Outcome<'d> {
    /// There is at least one.
    pub uses: Vec<(&'d JobDiff, &'d FieldChange)>,
}

impl<'d> Cause<'d> {
    pub fn first(&self) -> (&'d JobDiff, &'d FieldChange) {
        self.outcomes[0].uses[0]
    }

    pub fn uses(&self) -> impl Iterator<Item = (&'d JobDiff, &'d FieldChange)> {
        self.outcomes.iter().flat_map(|outcome| &outcome.uses).copied()
    }

    /// Whether it reaches more than one job.
    pub fn is_shared(&self) -> bool {
        self.uses().any(|(job, _)| !std::ptr::eq(job, self.first().0))
    }

    /// The gravest.
    pub fn effect(&self) -> Effect {
        self.uses().map(|(_, field)| field.effect).max().unwrap_or(Effect::InPlace)
    }
}

impl Diff {
    /// Without the fields of which nothing is known but that they are [unseen](Certainty::Unseen).
    pub fn causes(&self) -> Vec<Cause<'_>> {
        let (mut causes, mut by_place, mut by_values) =
            (Vec::new(), FxHashMap::default(), FxHashMap::default());
        let fields = self.jobs.iter().flat_map(|job| job.fields.iter().map(move |field| (job, field)));
        for (job, field) in fields.filter(|(_, field)| field.certainty > Certainty::Unseen) {
            let place = field.at.as_ref().map(|at| (&at.source.path, at.range.start));
            let cause = *by_place.entry((place, &field.option)).or_insert_with(|| {
                causes.push(Cause { outcomes: Vec::new() });
                causes.len() - 1
            });
            let outcomes = &mut causes[cause].outcomes;
            let values = [&field.old, &field.new].map(|value| value.as_ref().map(|value| &value.nix));
            let outcome = *by_values.entry((cause, values, field.certainty)).or_insert_with(|| {
                outcomes.push(Outcome { uses: Vec::new() });
                outcomes.len() - 1
            });
            outcomes[outcome].uses.push((job, field));
        }
        causes
    }
}
