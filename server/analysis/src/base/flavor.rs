//! Which nix-nomad, and which Nomad, a configuration is written for.

use schema::{Dialect, NomadVersion, Schema};

/// What a flake says about its nix-nomad input.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) enum Pin {
    /// Upstream, at no particular revision.
    #[default]
    None,
    Known(schema::Revision),
    /// A fork, or a revision that came after this program.
    Unrecognised,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Flavor {
    /// Decides the root option and the modules' arguments.
    pub(crate) dialect: Dialect,
    /// Its own dialect decides how jobs become JSON. A few revisions mix the two.
    pub(crate) schema: &'static Schema,
    /// Whether `port.<label>.static` reserves the port. `None` when the revision is not recognised.
    pub(crate) static_ports_work: Option<bool>,
}

impl Flavor {
    /// `version` is what the user says that the cluster runs.
    pub(crate) fn new(dialect: Dialect, pin: Pin, version: Option<NomadVersion>) -> Flavor {
        let revision = match pin {
            Pin::Known(revision) if revision.dialect == dialect => Some(revision),
            _ => None,
        };
        let options_of = revision.map_or(dialect, |revision| revision.options_of);
        let generated_from = revision.and_then(|revision| revision.version);
        let schema = match (revision, [version, generated_from].into_iter().flatten().min()) {
            (Some(revision), Some(version)) => revision.schema(version),
            (None, Some(version)) => Schema::get(dialect, version),
            (_, None) if options_of == Dialect::Legacy || matches!(pin, Pin::Unrecognised) => {
                Schema::lenient(options_of)
            }
            (_, None) => Schema::get(options_of, NomadVersion::NEWEST),
        };
        let schema = version.map_or(schema, |version| schema.on_newer_nomad(version));
        let static_ports_work = match (dialect, revision, pin) {
            (Dialect::Current, ..) => Some(true),
            (_, Some(revision), _) => Some(revision.static_ports_work),
            (_, None, Pin::None) => Some(false),
            _ => None,
        };
        Flavor { dialect, schema, static_ports_work }
    }
}
