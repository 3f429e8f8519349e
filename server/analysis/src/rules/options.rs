//! Failures of the module system, with advice from the schema.

use nix::{
    Fault,
    eval::{Kind, Value},
    modules::{Def, Detail, Level, MergeError, Place, Step},
    spelling,
};
use schema::{Block, Dialect, Field, Schema, Type};

use super::{
    Cx, Rule, from_problem,
    other_names::{self, OtherName},
    registry::rules,
};
use crate::{
    base::Severity,
    job::{Duration, Origin},
};

rules! {
    page = "https://tristanpemble.github.io/nix-nomad/";

    /// Nothing declares an option of that name in that block. `lib.mkIf false` hides a bad value, but not a bad name.
    UNKNOWN_OPTION = "unknown-option", Nix, Error, Job { bad: r#"datacentres = [ "dc1" ];"#, good: r#"datacenters = [ "dc1" ];"# }

    /// nix-nomad renames HCL's options. Names are camelCase, a labelled block is a singular set (`group.<name>`), and a
    /// repeated block is a plural list (`templates`). Only the keys under a task's `config` keep their snake_case.
    HCL_SPELLING = "hcl-spelling", Nix, Error, Task { bad: "kill_timeout = 30 * second;", good: "killTimeout = 30 * second;" }

    /// nix-nomad's options are generated from one version of Nomad, and this option belongs to another. The version
    /// comes from `flake.lock`, or from `nomad-version` in `nix-nomad-ls.toml`.
    OPTION_OF_OTHER_VERSION = "option-of-other-version", Nix, Error, LegacyFile {
        bad: r#"{ job.web = { nodePool = "gpu"; group.app.task.t = { driver = "exec"; config.command = "true"; }; }; }"#,
        good: r#"{ job.web = { group.app.task.t = { driver = "exec"; config.command = "true"; }; }; }"#,
    }

    /// The value is not of the option's type. Unlike HCL, Nix converts nothing: `env` and `meta` take only strings.
    WRONG_TYPE = "wrong-type", Nix, Error, Task { bad: "env.PORT = 8080;", good: r#"env.PORT = "8080";"# }

    /// In nix-nomad a duration is an integer of nanoseconds. Multiply a unit of `nix-nomad.time`, or of the `time`
    /// argument in the legacy dialect.
    DURATION_AS_STRING = "duration-as-string", Nix, Error, Task { bad: r#"killTimeout = "30s";"#, good: "killTimeout = 30 * second;" }

    /// The option has no default, so its block must set it. nix-nomad requires a few that HCL does not, such as
    /// `changeScript.failOnError`.
    MISSING_OPTION = "missing-option", Nix, Error, Task {
        bad: "templates = [ { data = \"x\"; destination = \"local/x\"; wait.min = second; } ];",
        good: "templates = [ { data = \"x\"; destination = \"local/x\"; wait = { min = second; max = minute; }; } ];",
    }

    /// Two definitions of the same priority give an option different values. `lib.mkForce` makes one win, and
    /// `lib.mkDefault` makes one lose. Lists add up, except under a driver's `config`.
    CONFLICTING_DEFINITIONS = "conflicting-definitions", Nix, Error, Group {
        bad: "count = lib.mkMerge [ 2 3 ];",
        good: "count = lib.mkMerge [ (lib.mkDefault 2) 3 ];",
    }

    /// A module uses an argument that nothing passes. The current dialect passes `lib`, `config`, `nix-nomad` and
    /// `nomad`; the legacy one `lib`, `config`, `pkgs` and `time`.
    MISSING_MODULE_ARGUMENT = "missing-module-argument", Nix, Error, File {
        bad: "{ time, ... }: { jobs.web.group.app = { shutdownDelay = time.second; task.t = { driver = \"exec\"; config.command = \"true\"; }; }; }",
        good: "{ nix-nomad, ... }: { jobs.web.group.app = { shutdownDelay = nix-nomad.time.second; task.t = { driver = \"exec\"; config.command = \"true\"; }; }; }",
    }

    /// A module or an option declaration is malformed. A block that is written as a function is a module too, so in a
    /// task's function `config` is the module keyword, and the driver's settings go under `config.config`.
    BAD_MODULE = "bad-module", Nix, Error, Group {
        bad: r#"task.extra = { name, ... }: { driver = "docker"; config.image = "example/${name}:1"; };"#,
        good: r#"task.extra = { name, ... }: { config = { driver = "docker"; config.image = "example/${name}:1"; }; };"#,
    }
}

pub(crate) fn from_report<'a>(cx: &mut Cx<'_, 'a>, report: &MergeError<'a>) {
    let problem = report.failure.to_problem();
    let finding = match report.detail {
        Detail::None => {
            let field =
                field_of(cx.flavor.schema, report.place).filter(|_| problem.fault == Fault::MissingOption);
            let example = field.and_then(|(field, _)| example(cx.flavor.dialect, field));
            let finding = cx.push(from_problem(&problem, &|file| cx.source_to_search(file)));
            finding.message.extend(example.map(|example| format!(", such as {example}")));
            finding
        }
        Detail::Undeclared(def, level) => {
            let (rule, message) =
                undeclared(cx, def, level, report.place).unwrap_or((&UNKNOWN_OPTION, problem.message));
            let fix = if is_other_root(cx.flavor.dialect, def.name, report.place) {
                cx.key(def.key).and_then(|key| key.relabel(cx.flavor.dialect.root()))
            } else {
                cx.redeclare(block_of(cx.flavor.schema, level), def, level, report.place)
            };
            // The name is spelt as it should be, so a similar one is no repair.
            let fix = fix.filter(|_| rule.code != OPTION_OF_OTHER_VERSION.code);
            let finding = cx.push(rule.at(problem.span, message)).fix(fix);
            if rule.code == OPTION_OF_OTHER_VERSION.code && level.may_have_more() {
                finding.severity(Severity::Warning);
            }
            finding
        }
        Detail::WrongType(def, value) => {
            let field = field_of(cx.flavor.schema, report.place);
            let (rule, message) = wrong_type(cx.flavor.dialect, field, report.place, value, problem.message);
            let fix = field.and_then(|(_, ty)| cx.convert(ty, def, value, report.place));
            let finding =
                cx.report_mistyped(rule, Origin { key: def.key, value: problem.span }, message).fix(fix);
            finding.link =
                field.and_then(|(field, _)| field.doc()).map(schema::Doc::url).or(finding.link.take());
            finding
        }
    };
    if report.tentative {
        finding.severity = Severity::Warning;
        finding.fixes.iter_mut().for_each(|fix| fix.safe = false);
    }
}

/// Values that the option takes, where its type does not say enough.
fn example(dialect: Dialect, field: &Field) -> Option<String> {
    if field.ty == Type::Duration {
        return Some(format!("`{}`", duration_example(dialect, None)));
    }
    let values: Vec<_> =
        field.doc()?.values.iter().map(|value| format!("`{}`", spelling::quote(value))).collect();
    (!values.is_empty()).then(|| spelling::list(&values, "or"))
}

fn duration_example(dialect: Dialect, meant: Option<Duration>) -> String {
    meant.unwrap_or(Duration::seconds(30)).to_nix(&format!("{}.", dialect.time_path()))
}

fn block_of(schema: &'static Schema, level: &Level<'_>) -> Option<&'static Block> {
    schema.block_named(level.builtin()?.name)
}

/// The schema's option that `place` is in, and the type at `place` itself.
fn field_of(schema: &'static Schema, place: &Place<'_>) -> Option<(&'static Field, &'static Type)> {
    if let Step::Option(name, level) = place.step {
        return block_of(schema, level)?.field(name).filter(|it| !it.of_fork).map(|field| (field, &field.ty));
    }
    let (field, Type::List(element) | Type::Map(element)) = field_of(schema, place.parent?)? else {
        return None;
    };
    Some((field, element))
}

fn undeclared<'a>(
    cx: &Cx<'_, 'a>,
    def: Def<'a>,
    level: &Level<'a>,
    place: &'a Place<'a>,
) -> Option<(&'static Rule, String)> {
    let (schema, name) = (cx.flavor.schema, def.name);
    let Some(block) = block_of(schema, level) else { return at_root(cx.flavor.dialect, name, place) };
    let shown = spelling::attribute(name);
    let unknown =
        |advice: String| Some((&UNKNOWN_OPTION, format!("there is no option `{shown}` here; {advice}")));
    if block.removed.contains(&name) {
        return unknown("the project's fork of nix-nomad lacks it, so remove it".to_owned());
    }
    let written = |field: &Field| {
        if field.ty.block().is_some() { other_names::layout(field, "…") } else { field.nix.to_owned() }
    };
    let other_name = other_names::recognise(block, name);
    if let (Some(other), false) = (
        block.other_versions.iter().find(|field| field.nix == name || field.hcl == name),
        matches!(other_name, Some(OtherName::Hcl(_))),
    ) {
        let version = schema.version();
        let message = match other.until.filter(|&until| until < version) {
            Some(until) => format!(
                "`{name}` was last in Nomad {until}, and this project's options are those of {version}; remove it"
            ),
            None => format!(
                "`{name}` came with Nomad {}, and this project's options are those of {version}; update nix-nomad, or remove it",
                other.since
            ),
        };
        return Some((&OPTION_OF_OTHER_VERSION, message));
    }
    match other_name {
        Some(OtherName::Hcl(field)) => {
            return Some((
                &HCL_SPELLING,
                format!("`{shown}` is HCL's name; in nix-nomad, write `{}`", written(field)),
            ));
        }
        Some(OtherName::Plural(field)) => {
            return Some((
                &HCL_SPELLING,
                format!("labelled blocks are singular: write `{}.<name>` for `{shown}`", field.nix),
            ));
        }
        Some(OtherName::Operator(operator)) => {
            return Some((
                &HCL_SPELLING,
                format!("nix-nomad lacks HCL's shorthand `{shown}`; write `operator = \"{operator}\";`"),
            ));
        }
        Some(OtherName::Api(field)) => {
            return unknown(format!("that is the name in Nomad's JSON, so write `{}`", written(field)));
        }
        Some(OtherName::DriverKey) => {
            return unknown(format!("it is a setting of the driver, so write `config.{shown}`"));
        }
        Some(OtherName::Synonym(_)) | None => {}
    }
    if schema.dialect() == Dialect::Legacy
        && Schema::lenient(Dialect::Current).block_named(block.name)?.field(name).is_some()
    {
        return unknown(
            "only the current dialect of nix-nomad has it in this block, so set it on each task".to_owned(),
        );
    }
    if let Some(meant) = level.meant(name) {
        let contrast = other_names::Contrast::between(name, meant)?;
        return unknown(format!("the nearest is `{meant}`, {}", contrast.caution()));
    }
    let outer = place.outwards().skip(1).find_map(|outer| match outer.step {
        Step::Option(_, level) => block_of(schema, level).filter(|block| block.field(name).is_some()),
        _ => None,
    });
    let homes = other_names::inner_home(schema, block, name);
    if let Some(homes) =
        homes.filter(|homes| outer.is_none() || homes.iter().all(|home| other_names::is_main(home)))
    {
        return unknown(format!("it belongs further in: `{}`", other_names::nested(&homes, name)));
    }
    match outer {
        Some(outer) => unknown(format!("it belongs further out, in the {}", schema.title_of(outer))),
        None if block.fields.len() <= 10 => {
            let names: Vec<_> =
                block.fields.iter().filter(|field| !field.label).map(|field| field.nix).collect();
            unknown(format!("the options are `{}`", names.join("`, `")))
        }
        None => {
            let options = place.outwards().skip(1).filter(|outer| matches!(outer.step, Step::Option(..)));
            let name = options.filter_map(Place::name).next()?;
            unknown(format!("remove it, or run `nix-nomad-ls explain {name}` for what this block takes"))
        }
    }
}

fn is_other_root(dialect: Dialect, name: &str, place: &Place<'_>) -> bool {
    place.parent.is_some_and(|parent| parent.parent.is_none())
        && Dialect::ALL.iter().any(|&other| other != dialect && other.root() == name)
}

fn at_root(dialect: Dialect, name: &str, place: &Place<'_>) -> Option<(&'static Rule, String)> {
    let root = dialect.root();
    place.parent.filter(|parent| parent.parent.is_none())?;
    let message = if is_other_root(dialect, name, place) {
        format!(
            "this configuration uses nix-nomad's {dialect} dialect, where jobs go under `{root}`, not `{name}`"
        )
    } else {
        let schema = Schema::lenient(dialect);
        let homes = match schema.job().field(name) {
            Some(_) => Vec::new(),
            None => other_names::inner_home(schema, schema.job(), name)?,
        };
        format!(
            "`{name}` belongs in a job; write `{root}.<name> = {{ {} }};`",
            other_names::nested(&homes, name)
        )
    };
    Some((&UNKNOWN_OPTION, message))
}

fn wrong_type(
    dialect: Dialect,
    field: Option<(&Field, &Type)>,
    place: &Place<'_>,
    value: Value<'_>,
    message: String,
) -> (&'static Rule, String) {
    let Some((field, ty)) = field else { return (&WRONG_TYPE, message) };
    let (text, literal) = (value.as_text(), value.literal().unwrap_or_default());
    let advice = match (ty, value.kind) {
        (Type::Duration, Kind::Str(_)) => {
            let example = duration_example(dialect, text.and_then(Duration::parse));
            return (
                &DURATION_AS_STRING,
                format!("`{place}` takes nanoseconds as an integer, not {value}; write `{example}`"),
            );
        }
        (Type::Int(_), Kind::Str(_)) => match (
            text.and_then(|text| text.parse::<i64>().ok()),
            field.doc().and_then(|doc| doc.unit.as_ref()),
        ) {
            (Some(number), _) => format!("write `{number}`"),
            (None, Some(unit)) => format!("write a plain number of {unit}"),
            (None, None) => return (&WRONG_TYPE, message),
        },
        (Type::Int(_) | Type::Duration, Kind::Float(_)) => {
            match field.doc().and_then(|doc| doc.unit.as_ref()) {
                Some(unit) => format!("write a whole number of {unit}, or round it with `builtins.ceil`"),
                None => "write a whole number, or round it with `builtins.ceil`".to_owned(),
            }
        }
        (Type::Int(int), Kind::Int(number)) if !int.signed && number < 0 => "write 0 or more".to_owned(),
        (Type::Str | Type::Int(_) | Type::Duration | Type::Bool, _) if value.is_null() && field.required => {
            let example = example(dialect, field).map(|example| format!(", such as {example}"));
            format!("it is required, so give it a value{}", example.unwrap_or_default())
        }
        (Type::Bool, Kind::Str(_)) if matches!(text, Some("true" | "false")) => {
            "remove the quotes".to_owned()
        }
        (Type::Str, Kind::Int(_) | Kind::Float(_)) => format!("write `\"{literal}\"`, or use `toString`"),
        (Type::Str, Kind::False | Kind::True) => format!("write `\"{literal}\"`, or use `lib.boolToString`"),
        (Type::Str, Kind::Path(_)) if field.block == "Template" => {
            "to put a file of the project in the job, write `data = builtins.readFile ./file;`".to_owned()
        }
        (Type::Str, Kind::Path(_)) => {
            "put it in quotes for a path on the client, or use `builtins.readFile` for its text".to_owned()
        }
        (Type::Str, Kind::Attrs(attrs)) if attrs.get("outPath").is_some() => {
            "write `\"${…}\"` for its path, or `builtins.readFile (…)` for its text".to_owned()
        }
        (Type::List(element), Kind::Str(_)) if **element == Type::Str => format!("write `[ {literal} ]`"),
        (Type::List(_) | Type::Map(_) | Type::Block(_), _) if std::ptr::eq(ty, &field.ty) => {
            format!("write `{}`", other_names::layout(field, "…"))
        }
        _ => return (&WRONG_TYPE, message),
    };
    (&WRONG_TYPE, format!("{message}; {advice}"))
}
