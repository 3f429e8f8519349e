//! Names that nixpkgs is known not to have, although most of it is out of sight.

use nix::eval::{Attr, Attrs, Eval, Unknown};
use schema::Dialect;

use super::{ConfigurationSpec, configurations::attrs};

/// What only the legacy dialect adds to `lib`, and what takes its place.
const LEGACY_ADDITIONS: [(&str, &str); 6] = [
    (
        "time",
        "`lib` has no `time` in this dialect; take the module argument `nix-nomad` and write `nix-nomad.time`",
    ),
    ("importNomadModule", NO_IMPORTER),
    ("importNomadHCL", NO_IMPORTER),
    ("fromNomadHCL", NO_IMPORTER),
    ("evalNomadJobs", NO_ENTRY_POINT),
    ("mkNomadJobs", NO_ENTRY_POINT),
];
const NO_IMPORTER: &str = "`lib` cannot import HCL in this dialect; take the module arguments `nix-nomad` and `nomad`, \
    and write `nix-nomad.hcl.importModule { inherit nomad; path = …; }`";
const NO_ENTRY_POINT: &str =
    "`lib` cannot make jobs in this dialect; call `nix-nomad.lib.nomadConfiguration` in the flake";

/// Gives the modules a `lib` that is known to be nixpkgs' own, unless the user may have passed another.
pub(super) fn with_plain_lib<'a>(ev: &Eval<'a>, spec: ConfigurationSpec<'a>) -> ConfigurationSpec<'a> {
    if spec.flavor.dialect != Dialect::Current || !matches!(spec.special_args.lookup("lib"), Ok(None)) {
        return spec;
    }
    let lib = ev.lazy(|ev| {
        let Attrs { entries, open } = *ev.attrs(ev.lib())?;
        let open = open.map(|&why| ev.alloc(Unknown { absent: &LEGACY_ADDITIONS, ..why }));
        Ok(ev.new_attrs(entries.iter().copied(), open))
    });
    let arguments = spec.special_args.entries.iter().copied().chain([Attr::new("lib", lib)]);
    ConfigurationSpec { special_args: attrs(ev, arguments, None), ..spec }
}

/// Whether `${path}` is for Nomad or a shell to fill in. Nothing in nixpkgs is reached by such a path.
pub(super) fn is_run_time_variable(path: &[&str]) -> bool {
    match path {
        ["HOME" | "HOSTNAME" | "PATH" | "PWD" | "TMPDIR" | "USER"] => true,
        // `attr` is also a package, so only the groups of Nomad's node attributes count.
        ["attr", group, _, ..] => NODE_ATTRIBUTE_GROUPS.contains(group),
        ["node", "class" | "datacenter" | "pool" | "region"] | ["node", "unique", _] => true,
        ["meta", key, ..] => !PACKAGE_META.contains(key),
        [name, ..] => ["NOMAD_", "CONSUL_", "VAULT_"].iter().any(|prefix| name.starts_with(prefix)),
        [] => false,
    }
}

const NODE_ATTRIBUTE_GROUPS: [&str; 12] = [
    "consul", "cpu", "driver", "kernel", "memory", "nomad", "numa", "os", "platform", "plugins", "unique",
    "vault",
];

/// What a string may take from a package's own `meta`, as in `with pkgs.hello; "${meta.mainProgram}"`.
const PACKAGE_META: [&str; 8] =
    ["changelog", "description", "homepage", "license", "longDescription", "mainProgram", "name", "version"];
