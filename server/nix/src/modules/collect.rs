//! Follows `imports` to the full list of a configuration's or a submodule's modules.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::{Def, Instance, definitions::tag};
use crate::{
    Fault, Problem, Span,
    eval::{Attr, Attrs, Coercion, Eval, Kind, Res, Stop, Thunk, Unknown, Value},
};

/// The attributes that are about a module itself, rather than definitions.
const KEYWORDS: [&str; 6] = ["_class", "_file", "disabledModules", "freeformType", "imports", "key"];

/// A module that is yet to be loaded.
#[derive(Clone, Copy)]
pub struct Import<'a> {
    pub(super) def: Def<'a>,
    /// How many levels of `imports` nixpkgs puts around it.
    pub(super) wrappers: u8,
    /// Whether it is only a set of definitions, in which `imports` and `config` mean nothing special.
    pub(super) shorthand: bool,
}

impl<'a> Import<'a> {
    pub(super) fn of(module: Thunk<'a>) -> Import<'a> {
        Import { def: Def::nameless(module), wrappers: 0, shorthand: false }
    }

    /// The module as nixpkgs would hold it.
    pub(super) fn module(self, ev: &Eval<'a>) -> Thunk<'a> {
        let value = self.def.value;
        let inner = if self.shorthand { ev.ready(ev.record([("config", value)])) } else { value };
        let wrap = |inner, _| ev.ready(ev.record([("imports", ev.ready(ev.new_list([inner], None)))]));
        (0..self.wrappers).fold(inner, wrap)
    }
}

/// The parts of all modules, in the order in which they merge.
#[derive(Clone, Copy)]
pub(super) struct Collected<'a> {
    pub(super) options: &'a [Def<'a>],
    pub(super) configs: &'a [Def<'a>],
    /// Whether a module has a `freeformType`.
    pub(super) freeform: bool,
    /// A module that could not be loaded, which may declare and define anything.
    pub(super) unknown: Option<&'a Unknown<'a>>,
}

pub(super) fn collect<'a>(
    ev: &Eval<'a>,
    instance: &'a Instance<'a>,
    roots: &[Import<'a>],
) -> Res<'a, Collected<'a>> {
    if roots.iter().all(|root| root.shorthand) {
        let configs = ev.alloc_slice(roots.iter().rev().map(|root| root.def));
        return Ok(Collected { options: &[], configs, freeform: false, unknown: None });
    }
    let mut collector = Collector::new(ev, instance);
    collector.run(roots)?;
    if !collector.disabled.is_empty() {
        // A module can be disabled after it was met, so the walk is made again.
        collector =
            Collector { seen: std::mem::take(&mut collector.disabled), ..Collector::new(ev, instance) };
        collector.run(roots)?;
    }
    let Collector { options, configs, freeform, unknown, .. } = collector;
    let [options, configs] = [options, configs].map(|defs| ev.alloc_slice(defs.into_iter().rev()));
    Ok(Collected { options, configs, freeform, unknown })
}

struct Collector<'e, 'a> {
    ev: &'e Eval<'a>,
    instance: &'a Instance<'a>,
    queue: VecDeque<Import<'a>>,
    /// Paths and `key`s.
    seen: FxHashSet<&'a str>,
    disabled: FxHashSet<&'a str>,
    options: Vec<Def<'a>>,
    configs: Vec<Def<'a>>,
    freeform: bool,
    unknown: Option<&'a Unknown<'a>>,
}

impl<'e, 'a> Collector<'e, 'a> {
    fn new(ev: &'e Eval<'a>, instance: &'a Instance<'a>) -> Self {
        let (queue, seen, disabled, options, configs) = Default::default();
        Collector { ev, instance, queue, seen, disabled, options, configs, freeform: false, unknown: None }
    }

    /// Breadth first, as nixpkgs does.
    fn run(&mut self, roots: &[Import<'a>]) -> Res<'a, ()> {
        self.queue.extend(roots);
        while let Some(import) = self.queue.pop_front() {
            self.ev.step(import.def.key)?;
            if let Some(wrappers) = import.wrappers.checked_sub(1) {
                self.queue.push_back(Import { wrappers, ..import });
            } else if import.shorthand {
                self.configs.push(import.def);
            } else if let Err(stop) = self.load(import.def) {
                self.unknown =
                    Some(self.instance.cx.of(&import.def).recover(self.ev, stop, import.def.span())?);
            }
        }
        Ok(())
    }

    fn load(&mut self, def: Def<'a>) -> Res<'a, ()> {
        let ev = self.ev;
        let mut module = ev.force(def.value)?;
        // What a file or a function gives may be anything that `config` takes.
        if let Some(tag) = tag(ev, module).filter(|tag| !["if", "module", "override"].contains(tag))
            && !module.is_callable()
        {
            return Err(not_a_module(ev, tag, module, def));
        }
        let (mut path, mut file) = (None, None);
        let has_path = module.as_attrs().is_some_and(|attrs| attrs.get("outPath").is_some());
        if has_path || matches!(module.kind, Kind::Path(_) | Kind::Str(_)) {
            // To nixpkgs, a folder and its `default.nix` are two modules.
            let written = ev.as_path(module, def.span())?;
            let (source, value) = ev.import_lazily(written, module.span)?;
            if !self.seen.insert(written) {
                return Ok(());
            }
            (module, path, file) = (ev.force(value)?, Some(written), Some(source.id));
        }
        if self.instance.is_root() {
            ev.journal.note_import(module.span.file, def.span());
            let whole_file = file.map(|file| Span { file, start: 0, end: 0 });
            ev.journal.modules.borrow_mut().extend(if module.is_callable() {
                Some(module.span)
            } else {
                whole_file
            });
        }
        if module.is_callable() {
            module = ev.call(module, self.instance.arguments(ev, module)?, module.span)?;
        }
        let Kind::Attrs(attrs) = module.kind else {
            let advice = match module.kind {
                Kind::List(_) => "; join the lists with `++`",
                Kind::Lambda(..) => "; a module takes one argument, so pass it the others first",
                _ => "",
            };
            let message = format!(
                "a module is a set, a function that gives one, or a path, but this is {module}{advice}"
            );
            return Err(ev.fail(
                Problem::new(Fault::BadModule, module.span.or(def.span()), message)
                    .related(def.span(), "imported here"),
            ));
        };
        self.check_class(attrs, def)?;
        if let Some(key) = ev.field(attrs, "key")?.and_then(|key| key_text(ev, key).ok())
            && path != Some(key)
            && !self.seen.insert(key)
        {
            return Ok(());
        }
        self.split_module(module, attrs, def.condition)
    }

    fn check_class(&self, module: &Attrs<'a>, def: Def<'a>) -> Res<'a, ()> {
        let Some((wanted, attr)) = self.instance.ty.class.zip(module.get("_class")) else { return Ok(()) };
        let class = match self.ev.force(attr.value) {
            Err(Stop::Unknown(_)) => None,
            class => class?.as_text(),
        };
        let Some(class) = class.filter(|&class| class != wanted) else { return Ok(()) };
        let message = format!(
            "this module is of the class `{class}`, but is imported into a `{wanted}` configuration; remove the import, or write `_class = \"{wanted}\";`"
        );
        let problem = Problem::new(Fault::BadModule, attr.key.or(def.span()), message);
        Err(self.ev.fail(problem.related(def.span(), "imported here")))
    }

    /// The key of the module that an item of `disabledModules` names.
    fn disabled_key(&self, item: Value<'a>) -> Res<'a, &'a str> {
        let ev = self.ev;
        match item.kind {
            Kind::Str(name) if !name.exact()?.starts_with('/') => {
                let special = self.instance.ty.special_args(ev)?;
                // Unseen arguments are taken not to hold NixOS's folder of modules.
                let folder = ev.field(&special, "modulesPath")?.map_or(Ok(""), |path| key_text(ev, path))?;
                Ok(ev.alloc_str(&format!("{folder}/{}", name.text)))
            }
            Kind::Attrs(module) if module.get("outPath").or(module.get("__toString")).is_none() => {
                let message = "only a module with a `key` can be disabled by its value; give it one, or name the path of its file";
                let key =
                    module.lookup("key")?.ok_or_else(|| ev.error(Fault::BadModule, item.span, message))?;
                key_text(ev, ev.force(key.value)?)
            }
            _ => key_text(ev, item),
        }
    }

    fn split_module(
        &mut self,
        module: Value<'a>,
        attrs: &'a Attrs<'a>,
        condition: Option<&'a Unknown<'a>>,
    ) -> Res<'a, ()> {
        let ev = self.ev;
        let part = |name| attrs.get(name).map(|attr| Def::of(attr, condition));
        let only = |keep: &dyn Fn(&Attr<'a>) -> bool| {
            let kept = ev.new_attrs(attrs.entries.iter().copied().filter(keep), attrs.open);
            Def { name: "", key: Span::NONE, value: ev.ready(kept.or_at(module.span)), condition }
        };
        self.unknown = self.unknown.or(attrs.open);
        if let Some(&ty) = attrs.get("freeformType") {
            let setting = ev.record([("_module", ev.ready(ev.new_attrs([ty], None)))]);
            self.configs.push(Def { condition, ..Def::nameless(ev.ready(setting)) });
            self.freeform = true;
        }
        if tag(ev, module).is_some_and(|tag| tag != "module") {
            self.configs.push(only(&|_| true));
        } else if let Some(section) = part("config").or(part("options")) {
            self.options.extend(part("options"));
            self.configs.extend(part("meta").map(|_| only(&|attr| attr.name == "meta")));
            self.configs.extend(part("config"));
            let is_extra = |attr: &&Attr<'a>| {
                !KEYWORDS.contains(&attr.name) && !["config", "options", "meta"].contains(&attr.name)
            };
            if let Some(extra) = attrs.entries.iter().find(is_extra) {
                let message = format!(
                    "`{0}` cannot stand beside `{1}`, which is a keyword in a module or a block written as a function; write `config = {{ {0} = …; }};` with every definition inside",
                    extra.name, section.name
                );
                let problem = Problem::new(Fault::BadModule, extra.key, message)
                    .related(section.key, "this makes it a module with sections");
                self.unknown = Some(self.instance.cx.of(&section).report(ev, problem, super::Detail::None));
                // In a task, that `config` was meant for the driver, and is no set of options.
                self.configs
                    .pop_if(|last| last.value.is_same(section.value) && self.instance.builtin().is_some());
            }
        } else {
            self.configs.push(only(&|attr| !KEYWORDS.contains(&attr.name) && attr.name != "require"));
        }

        if let Some(disabled) = part("disabledModules") {
            for &item in ev.list(disabled.value)?.closed()? {
                match ev.force(item).and_then(|item| self.disabled_key(item)) {
                    Ok(key) => self.disabled.extend([key]),
                    Err(stop) => {
                        self.unknown = Some(self.instance.cx.of(&disabled).recover(ev, stop, item.span())?)
                    }
                }
            }
        }
        for imports in [part("require"), part("imports")].into_iter().flatten() {
            let list = ev.list(imports.value)?;
            let import = |&item| Import {
                def: Def { condition, ..Def::nameless(item) },
                wrappers: 0,
                shorthand: false,
            };
            self.queue.extend(list.items.iter().map(import));
            self.unknown = self.unknown.or(list.open);
        }
        Ok(())
    }
}

/// `toString key`
fn key_text<'a>(ev: &Eval<'a>, key: Value<'a>) -> Res<'a, &'a str> {
    ev.as_str(ev.coerce(Ok(key), Coercion::Everything, key.span)?, key.span)?.exact()
}

/// The fault of importing `value`, whose `_type` is `tag`.
fn not_a_module<'a>(ev: &Eval<'a>, tag: &str, value: Value<'a>, def: Def<'a>) -> Stop<'a> {
    let message = match tag {
        "merge" => "`mkMerge` does not give a module; write `{ config = lib.mkMerge [ … ]; }`, or list its items as modules".to_owned(),
        "order" => "`mkBefore`, `mkAfter` and `mkOrder` do not give a module; put them around the value of an option".to_owned(),
        "option" => "an option is not a module; write `{ options.<name> = lib.mkOption { … }; }`".to_owned(),
        "flake" => "a flake is not a module; name one of its outputs, such as `.nomadModules.default`".to_owned(),
        "configuration" => "an evaluated configuration is not a module; import the modules that it is made of".to_owned(),
        _ => format!("a set whose `_type` is `{tag}` is not a module; import a set of options, a function or a path"),
    };
    let problem = Problem::new(Fault::BadModule, def.span().or(value.span), message);
    ev.fail(problem.related(value.span, "the value comes from here"))
}
