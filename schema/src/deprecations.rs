//! Deprecated options, and what to write instead.

use crate::NomadVersion;
use crate::data::OptionEntry;

/// Nomad's advice for an option, as of `version`.
pub(crate) fn by_nomad(entry: &OptionEntry, version: NomadVersion) -> Option<&'static str> {
    let since = |major, minor, advice| (version >= NomadVersion::new(major, minor)).then_some(advice);
    match (entry.block, entry.nix) {
        ("NetworkResource", "mbits") => Some("remove it; Nomad does not schedule by bandwidth"),
        ("Resources", "iops") => Some("remove it; Nomad does not schedule by disk operations"),
        ("Template", "vaultGrace") => Some("remove it; it has no effect on when secrets are renewed"),
        ("LogConfig", "enabled") => since(1, 5, "use `disabled`, with the opposite value"),
        ("PeriodicConfig", "cron") => since(1, 6, "use `crons`, which takes a list of expressions"),
        ("TaskGroup", "maxClientDisconnect") => since(1, 8, "use `disconnect.lostAfter`"),
        ("TaskGroup", "preventRescheduleOnLost") => {
            since(1, 8, "use `disconnect.replace`, with the opposite value")
        }
        ("TaskGroup", "stopAfterClientDisconnect") => since(1, 8, "use `disconnect.stopOnClientAfter`"),
        ("UpdateStrategy", "stagger") => since(1, 11, "use `minHealthyTime`"),
        _ => entry.deprecated.then_some("remove it; Nomad keeps it only for compatibility"),
    }
}

/// Advice for the legacy spellings that the current dialect still accepts.
pub(crate) fn by_nix_nomad(entry: &OptionEntry) -> Option<&'static str> {
    match (entry.block, entry.nix) {
        ("NetworkResource", "reservedPorts") => Some("use `port.<label>.static`"),
        ("Task", "scalings") => Some("use `scaling.cpu` or `scaling.mem`"),
        _ => None,
    }
}
