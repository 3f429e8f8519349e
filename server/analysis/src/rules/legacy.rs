//! What stands between a project and the current dialect. The move itself finds it, in `features::fixing::legacy`.

use super::{evaluation, options, registry::rules};

rules! {
    page = "https://github.com/tristanpemble/nix-nomad";

    /// The project's nix-nomad has the current dialect, and `check --fix` leaves some jobs in the legacy one, since
    /// moving them would change their JSON or make them fail. The usual cause is `port.<label>.static`, which the
    /// legacy dialect ignored. Write what the message names, and run the command again.
    LEFT_IN_LEGACY_DIALECT = "left-in-legacy-dialect", Nix, Warning, Shell {
        bad: "nix flake update nix-nomad && nix-nomad-ls check --fix",
        good: "nix flake update nix-nomad && $EDITOR dns.nix && nix-nomad-ls check --fix",
    }
}

/// Whether `code` is one that a name of the legacy dialect gets in the current one.
pub(crate) fn is_about_a_name(code: &str) -> bool {
    [&options::UNKNOWN_OPTION, &options::MISSING_MODULE_ARGUMENT, &evaluation::MISSING_ATTRIBUTE]
        .iter()
        .any(|rule| rule.code == code)
}
