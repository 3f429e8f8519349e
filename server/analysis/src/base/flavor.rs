//! Which nix-nomad, and which Nomad, a configuration is written for.

use schema::{Change, Dialect, NomadVersion, Schema};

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
    pub(crate) fork: Option<ForkFlavor>,
}

/// What the files of a fork say.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ForkFlavor {
    /// That of its root option.
    pub(crate) dialect: Dialect,
    /// The options that its `generated.nix` is nearest to, and how it differs from them.
    pub(crate) nearest: &'static Schema,
    pub(crate) changes: &'static [Change],
    /// Whether it generates its options from the Nomad package, so that the file is only a sample of them.
    pub(crate) builds_options: bool,
    pub(crate) static_ports_work: Option<bool>,
    /// Whether it throws on a reserved port without a number.
    pub(crate) checks_reserved_ports: bool,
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
        Flavor { dialect, schema, static_ports_work, fork: None }
    }

    pub(crate) fn of_fork(fork: ForkFlavor, version: Option<NomadVersion>) -> Flavor {
        let (options_of, own) = (fork.nearest.dialect(), fork.nearest.version());
        let stock = match version {
            Some(version) if fork.builds_options => Schema::get(options_of, version),
            Some(version) => Schema::get(options_of, version.min(own)).on_newer_nomad(version),
            // Its Nomad may be as old as its file, or as new as any.
            None if fork.builds_options && own < NomadVersion::NEWEST => Schema::lenient(options_of),
            None => fork.nearest,
        };
        let ForkFlavor { dialect, static_ports_work, .. } = fork;
        Flavor { dialect, schema: stock.changed(fork.changes), static_ports_work, fork: Some(fork) }
    }

    /// Whether the root option `name` holds the jobs, or what nix-nomad makes of them.
    pub(crate) fn holds_jobs(self, name: &str) -> bool {
        name == self.dialect.root() || self.fork.is_some() && ["nomad", "_nix-nomad"].contains(&name)
    }
}
