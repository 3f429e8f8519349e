//! The keys, names and strings of a file that say what it is about. Comments never count.

use std::sync::LazyLock;

use nix::syntax::ir::{Bindings, Bound, Expr, ExprKind, Key, Part};
use rustc_hash::FxHashSet;
use schema::{Dialect, Duration, Schema, TIME_UNITS};

use crate::project::api::EntryPoint;

/// The keys of a job for GitHub Actions, and of one in the shape of Nomad's API.
pub(super) const OTHER_TOOLS_KEYS: [&str; 3] = ["runs-on", "steps", "TaskGroups"];

/// Each flag says whether the file has that word, anywhere.
#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct Words {
    /// As a name, in a path or in a URL.
    pub(crate) nix_nomad: bool,
    /// An entry point, a near miss of one, or `extendModules`.
    entry_point: bool,
    /// An entry point that is taken from some `lib`.
    pub(crate) lib_entry_point: bool,
    /// The `/modules` of `"${nix-nomad}/modules"`.
    modules_folder: bool,
    /// A name with "nomad" in it.
    nomad: bool,
    pub(crate) mk_option: bool,
    /// The key `_module`.
    pub(super) module_internals: bool,
    /// The keys inside `args`, as in `_module.args`.
    args: Vec<String>,
    /// The key `_module.types`, `options.jobs` or `options.job`.
    job_types: bool,
    /// `config.jobs` or `config.job`, as a value.
    pub(crate) config_jobs: bool,
    /// The key `jobs` or `job`.
    pub(super) root: Option<Dialect>,
    group: bool,
    task: bool,
    driver: bool,
    datacenters: bool,
    /// A key that only another tool's jobs have.
    pub(super) other_tool: bool,
    /// The key under which a workflow has its triggers.
    pub(super) on: bool,
    nix_nomad_argument: bool,
    time: bool,
    time_unit: bool,
}

impl Words {
    pub(super) fn of(root: &Expr) -> Words {
        let mut words = Words::default();
        words.expr("", root);
        words
    }

    /// `outer` is the key of the nearest binding around `expr`.
    fn expr(&mut self, outer: &str, expr: &Expr) {
        match &expr.kind {
            ExprKind::Set(bindings) => return self.bindings(outer, bindings, true),
            ExprKind::Let(bindings, body) => {
                self.bindings(outer, bindings, false);
                return self.expr(outer, body);
            }
            ExprKind::Local { name, .. } | ExprKind::FromWith { name, .. } => self.name("", name),
            ExprKind::Select { set, path, .. } => {
                let mut before = set.last_name().unwrap_or_default();
                for key in path {
                    let name = if let Key::Static(name, _) = key { name } else { "" };
                    self.name(std::mem::replace(&mut before, name), name);
                }
            }
            ExprKind::Lambda(lambda) => {
                lambda.formals().iter().for_each(|formal| self.name("", &formal.name))
            }
            ExprKind::Text(text) => self.text(&text.value),
            ExprKind::Interpolated(parts) => {
                let texts = parts
                    .iter()
                    .filter_map(|part| if let Part::Text(text) = part { Some(text) } else { None });
                texts.for_each(|text| self.text(&text.value));
            }
            ExprKind::Path(path) => self.nix_nomad |= path.ends_with("/nix-nomad"),
            _ => {}
        }
        expr.for_each_child(|child| self.expr(outer, child));
    }

    fn bindings(&mut self, outer: &str, bindings: &Bindings, are_keys: bool) {
        for binding in &bindings.named {
            if are_keys {
                self.key(outer, &binding.name);
            }
            match &binding.value {
                Bound::Expr(value) | Bound::Inherit(value) => self.expr(&binding.name, value),
                &Bound::InheritFrom(index) => {
                    self.name(bindings.sources[index].last_name().unwrap_or_default(), &binding.name);
                }
            }
        }
        bindings.dynamic.iter().flatten().chain(&bindings.sources).for_each(|expr| self.expr("", expr));
    }

    /// A name on the left of `=`, directly inside the key `outer`.
    pub(super) fn key(&mut self, outer: &str, key: &str) {
        self.args.extend((outer == "args").then(|| key.to_owned()));
        match key {
            "group" => self.group = true,
            "task" => self.task = true,
            "driver" => self.driver = true,
            "datacenters" => self.datacenters = true,
            "runs-on" | "TaskGroups" => self.other_tool = true,
            "on" => self.on = true,
            "nix-nomad" => self.nix_nomad = true,
            "_module" => self.module_internals = true,
            "types" => self.job_types |= outer == "_module",
            "jobs" | "job" if outer == "options" => self.job_types = true,
            "jobs" | "job" => self.root = self.root.or(dialect_with_root(key)),
            _ => {}
        }
    }

    /// A variable, or an attribute that is taken from `before`.
    pub(super) fn name(&mut self, before: &str, name: &str) {
        match name {
            "nix-nomad" => (self.nix_nomad, self.nix_nomad_argument, self.nomad) = (true, true, true),
            "importNomadModule" => self.nix_nomad_argument = true,
            "mkOption" | "mkEnableOption" => self.mk_option = true,
            "extendModules" => self.entry_point = true,
            "jobs" | "job" => self.config_jobs |= before == "config",
            "time" => self.time = true,
            _ if TIME_UNITS.iter().any(|(unit, _)| *unit == name) => self.time_unit = true,
            _ => {
                self.nomad |= has(name, b"omad");
                self.entry_point |= EntryPoint::meant_by(name).is_some();
                self.lib_entry_point |= before == "lib" && EntryPoint::named(name).is_some();
            }
        }
    }

    pub(super) fn text(&mut self, text: &str) {
        self.modules_folder |= text.starts_with("/modules");
        self.nix_nomad |= !text.contains(' ') && names_nix_nomad(text);
    }

    pub(crate) fn may_call_entry_point(&self) -> bool {
        self.entry_point || self.modules_folder && (self.nomad || self.nix_nomad)
    }

    /// The names that it may pass to modules.
    pub(crate) fn module_args(&self) -> &[String] {
        if self.module_internals { &self.args } else { &[] }
    }

    /// Whether it adds options to nix-nomad's own types.
    pub(crate) fn extends_types(&self) -> bool {
        self.mk_option && self.job_types
    }

    /// Whether it takes something that only nix-nomad gives a module.
    pub(super) fn uses_nix_nomad(&self) -> bool {
        self.nix_nomad_argument || self.time && self.time_unit
    }

    pub(crate) fn has_task(&self) -> bool {
        self.group && self.task
    }

    pub(super) fn has_task_with_driver(&self) -> bool {
        self.has_task() && self.driver
    }

    /// How many it has of the keys that nearly every Nomad job has.
    pub(super) fn nomad_keys(&self) -> usize {
        [self.group, self.task, self.driver, self.datacenters].into_iter().filter(|&has| has).count()
    }
}

pub(super) fn dialect_with_root(key: &str) -> Option<Dialect> {
    Dialect::ALL.into_iter().find(|dialect| dialect.root() == key)
}

/// `str::contains` takes longer to get ready than a name takes to search.
fn has(text: &str, part: &[u8; 4]) -> bool {
    text.as_bytes().windows(4).any(|window| window == part)
}

/// Whether a URL names nix-nomad or a fork of it, rather than this program.
pub(in crate::project) fn names_nix_nomad(url: &str) -> bool {
    has(url, b"nix-") && url.split("nix-nomad").skip(1).any(|rest| !rest.starts_with("-ls"))
}

/// Whether there are `keys` or durations among `texts` that only HCL has, and no key that only nix-nomad has.
pub(super) fn is_spelt_as_hcl(keys: &[&str], texts: &[&str]) -> bool {
    static ONLY: LazyLock<[FxHashSet<&str>; 2]> = LazyLock::new(|| {
        let fields = || Schema::lenient(Dialect::Legacy).blocks().iter().flat_map(|block| &block.fields);
        let renamed = || fields().filter(|field| field.nix != field.hcl && !field.label);
        let nix = renamed().map(|field| field.nix).filter(|name| fields().all(|field| field.hcl != *name));
        [renamed().map(|field| field.hcl).collect(), nix.collect()]
    });
    let [has_hcl_key, has_nix_key] = ONLY.each_ref().map(|only| keys.iter().any(|key| only.contains(key)));
    (has_hcl_key || texts.iter().any(|text| Duration::parse(text).is_some())) && !has_nix_key
}
