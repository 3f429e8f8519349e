//! Evaluates a NixOS module as far as it decides what `services.nomad` runs.

use std::sync::LazyLock;

use nix::{
    Files, Source, Span,
    eval::{Attr, Cause, Eval, HOLE, Kind, Res, Stop, Str, Thunk, Unknown, Value},
    modules::{Configuration, Setup, Unseen},
};

use super::{Reader, hcl, is_configuration};
use crate::{
    base::files::{NIXOS_MODULES_PATH, path::parent},
    job::client::{Data, Fact, Host, Setting},
    project::{
        configurations::attrs,
        models::{built_in, load, model},
    },
};

static OPTIONS: LazyLock<Source> = LazyLock::new(|| built_in(include_str!("nixos.nix")));

/// No setting that a rule reads lies deeper, even with a list around each block.
const MOST_DEPTH: usize = 10;

/// The merged options of a machine.
#[derive(Clone, Copy)]
struct Machine<'e, 'a> {
    ev: &'e Eval<'a>,
    config: Res<'a>,
}

impl<'a> Reader<'_, 'a> {
    /// The files that the agent of the module at `path` merges, and its host. `None` if it turns Nomad off.
    pub(super) fn nixos(&mut self, path: &str) -> Option<(Vec<Setting>, Host)> {
        let (ev, path) = (self.ev, self.ev.alloc_str(path));
        ev.reset_budget();
        if let Err(Stop::Failed(failure)) = ev.import(path, Span::NONE) {
            // Nix's own message may quote a value.
            let is_syntax = self.vfs.code(failure.span.file).is_some_and(|it| it.parse().error().is_some());
            self.report_at(failure.span, if is_syntax { "has a syntax error" } else { "does not evaluate" });
        }
        let machine = Machine::of(ev, path);
        let nomad = |name| machine.option(&["services", "nomad", name]);
        if machine
            .flag(&["services", "nomad", "enable"])
            .place_if(|is_on| !is_on)
            .is_some_and(Span::is_written)
        {
            return None;
        }
        // A module that cannot be read is assumed to add settings, and to override none that is written.
        let is_open = machine.flag(&["allModulesAreRead"]).value.is_none();
        let settings = Setting { at: Span::NONE, data: data(ev, nomad("settings"), 0) };
        let mut files = Vec::from_iter(is_open.then_some(Setting::UNKNOWN).into_iter().chain([settings]));
        let is_hidden = |name, why: Option<&Unknown<'a>>| {
            let is_written =
                machine.attribute(&["services", "nomad", name]).is_ok_and(|it| it.key.is_written());
            (is_written || !is_open) && !why.is_some_and(Unknown::is_unwritten)
        };
        let mut has_more = match nomad("extraSettingsPaths").ok().and_then(Value::as_list) {
            Some(paths) => {
                paths.items.iter().for_each(|&path| files.extend(self.extra_settings(machine, path)));
                paths.open.is_some() && is_hidden("extraSettingsPaths", paths.open)
            }
            None => is_hidden("extraSettingsPaths", None),
        };
        // Each credential is a further file of settings, which only the machine has.
        has_more |= match nomad("credentials").ok().and_then(Value::as_attrs) {
            Some(all) => !all.entries.is_empty() || all.open.is_some() && is_hidden("credentials", all.open),
            None => is_hidden("credentials", None),
        };
        has_more |= machine.service("ExecStart").map_or(!is_open, |command| !command.is_null());
        files.extend(has_more.then_some(Setting::UNKNOWN));
        Some((files, machine.host()))
    }

    /// The files for an element of `extraSettingsPaths`.
    fn extra_settings(&mut self, machine: Machine<'_, 'a>, path: Thunk<'a>) -> Vec<Setting> {
        let path = self.ev.force(path).ok();
        let found = match path.and_then(|path| path.as_text()?.strip_prefix("/etc/")) {
            Some(name) => self.in_etc(machine, name),
            None => path.and_then(|path| self.in_store(path)),
        };
        found.unwrap_or_else(|| vec![Setting::UNKNOWN])
    }

    /// The file or folder `name` that `environment.etc` makes.
    fn in_etc(&mut self, machine: Machine<'_, 'a>, name: &str) -> Option<Vec<Setting>> {
        let (ev, name) = (self.ev, name.trim_end_matches('/'));
        let etc = machine.option(&["environment", "etc"]).ok()?.as_attrs()?;
        let is_read =
            |file: &&Attr<'a>| file.name == name || parent(file.name) == name && is_configuration(file.name);
        let mut files = Vec::new();
        for file in etc.entries.iter().filter(is_read) {
            let file = ev.attrs(file.value).ok()?;
            let part = |name| ev.force(file.get(name)?.value).ok();
            match part("source") {
                Some(source) => files.extend(self.in_store(source)?),
                None => files.push(self.embedded(ev.as_str(part("text")?, Span::NONE).ok()?)),
            }
        }
        let may_have_more = etc.get(name).is_none() && etc.open.is_some_and(|why| !why.is_unwritten());
        (!files.is_empty() && !may_have_more).then_some(files)
    }

    /// A path in the repository, or a file that `pkgs` writes.
    fn in_store(&mut self, file: Value<'a>) -> Option<Vec<Setting>> {
        let ev = self.ev;
        match file.kind {
            Kind::Path(path) => self.vfs.resolve(path).is_ok().then(|| self.files(path)),
            // Any other string is a path on the machine.
            Kind::Str(path) if !path.text.contains(HOLE) => (path.text.starts_with('/')
                && self.vfs.kind(path.text).is_some())
            .then(|| self.files(path.text)),
            _ => {
                let text = ev.force(ev.built_text(file, Span::NONE).ok()??).ok()?;
                Some(vec![self.embedded(ev.as_str(text, Span::NONE).ok()?)])
            }
        }
    }

    /// HCL or JSON in a Nix string.
    fn embedded(&mut self, text: &Str<'a>) -> Setting {
        let locate = |range| text.source_of(range).unwrap_or(Span::NONE);
        hcl::parse(text.text, &locate).unwrap_or_else(|error| {
            // An unknown part may be what is missing.
            if text.exact().is_ok() {
                let at = text.text.len().saturating_sub(1).min(error.offset);
                self.report_at(
                    locate(at..at + 1),
                    &format!("has settings that do not parse: {}", error.message),
                );
            }
            Setting::UNKNOWN
        })
    }
}

impl<'e, 'a> Machine<'e, 'a> {
    fn of(ev: &'e Eval<'a>, path: &'a str) -> Machine<'e, 'a> {
        let rest = Some(ev.unknown(Cause::Outside("the rest of NixOS"), Span::NONE));
        let arguments = [
            Attr::new("modulesPath", ev.ready(ev.borrowed_string(NIXOS_MODULES_PATH))),
            Attr::new("pkgs", model(ev, "pkgs")),
        ];
        let setup = Setup {
            modules: ev.alloc_slice([ev.lazy(|ev| load(ev, &OPTIONS)), ev.ready(Kind::Path(path))]),
            special_args: attrs(ev, arguments, rest),
            class: Some("nixos"),
            options: &[],
            types: &[],
            unseen: Unseen { root_options: rest, ..Unseen::default() },
            exhaustive: false,
            span: Span::NONE,
        };
        Machine { ev, config: Configuration::new(ev, setup).config(ev) }
    }

    fn attribute(self, path: &[&str]) -> Res<'a, &'a Attr<'a>> {
        let (ev, mut found) = (self.ev, self.ev.alloc(Attr::new("", self.ev.ready(self.config?))));
        for name in path {
            found =
                ev.attrs(found.value)?.lookup(name)?.ok_or_else(|| ev.outside("an option", Span::NONE))?;
        }
        Ok(found)
    }

    fn option(self, path: &[&str]) -> Res<'a> {
        self.ev.force(self.attribute(path)?.value)
    }

    fn service(self, name: &str) -> Res<'a> {
        self.option(&["systemd", "services", "nomad", "serviceConfig", name])
    }

    fn flag(self, path: &[&str]) -> Fact<bool> {
        let Ok(option) = self.attribute(path) else { return Fact::UNKNOWN };
        let value = self.ev.bool(option.value).ok();
        // A definition under a false condition has a place too, and a default's value has none.
        let is_set = self.ev.force(option.value).is_ok_and(|value| value.span.is_written());
        let at = Setting::entry(option.name, option.winning_key(), Data::Unknown).1.at;
        Fact { value, at: if is_set { at } else { Span::NONE } }
    }

    fn host(self) -> Host {
        let is_off = |path: &[&str]| self.flag(path).place_if(|is_on| !is_on);
        let keeps_user =
            ["DynamicUser", "User"].iter().all(|name| self.service(name).is_ok_and(Value::is_null));
        let has_no_daemon = is_off(&["virtualisation", "docker", "enable"]).and(is_off(&[
            "virtualisation",
            "podman",
            "dockerSocket",
            "enable",
        ]));
        let plugins =
            self.option(&["services", "nomad", "extraSettingsPlugins"]).ok().and_then(Value::as_list);
        Host {
            without_root: self
                .flag(&["services", "nomad", "dropPrivileges"])
                .place_if(|drops| *drops && keeps_user),
            without_docker: has_no_daemon.and(is_off(&["services", "nomad", "enableDocker"])),
            has_no_plugins: plugins.is_some_and(|all| all.items.is_empty() && all.open.is_none()),
        }
    }
}

/// `value` as the JSON that NixOS writes of it.
fn data<'a>(ev: &Eval<'a>, value: Res<'a>, depth: usize) -> Data {
    let Some(value) = value.ok().filter(|_| depth < MOST_DEPTH && ev.step(Span::NONE).is_ok()) else {
        return Data::Unknown;
    };
    let inner = |thunk| {
        Some(ev.force(thunk)).filter(|it| !it.is_ok_and(Value::is_null)).map(|it| data(ev, it, depth + 1))
    };
    match value.kind {
        Kind::False | Kind::True => Data::Text(value.is_true().to_string()),
        Kind::Int(value) => Data::Text(value.to_string()),
        Kind::Str(string) => string.exact().map_or(Data::Unknown, |text| Data::Text(text.to_owned())),
        Kind::List(list) => {
            let items =
                list.items.iter().filter_map(|&item| inner(item)).chain(list.open.map(|_| Data::Unknown));
            Data::List(items.map(|data| Setting { at: Span::NONE, data }).collect())
        }
        Kind::Attrs(attrs) if attrs.get("outPath").is_none() => {
            let entry = |attr: &Attr<'a>| {
                let data = inner(attr.value)?;
                Some(Setting::entry(attr.name, attr.winning_key(), data))
            };
            Data::Block {
                entries: attrs.entries.iter().filter_map(entry).collect(),
                is_open: attrs.open.is_some(),
            }
        }
        _ => Data::Unknown,
    }
}
