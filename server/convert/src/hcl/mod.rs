//! Translates HCL to Nix, by the rules of Nomad's `jobspec2` parser.

mod blocks;
mod comments;
mod constants;
mod conversions;
mod expressions;
mod functions;
mod loops;
mod members;
mod order;
mod placement;
mod syntax;
mod templates;
mod variables;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use hcl_edit::{
    Span,
    structure::{Block, Body, Structure},
};
use schema::{Dialect, NomadVersion, Schema, TIME_UNITS};

pub(crate) use self::syntax::parse;
use self::{comments::Comments, loops::Local, members::Member, variables::Definition};
use crate::{
    Error, Variables,
    code::{self, Binding, Code, Level, Notes, Set, Value, mark},
    helpers, strings,
    types::Ty,
};

#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) schema: &'static Schema,
    pub(crate) purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Module {
        keeps_order: bool,
    },
    /// What nix-nomad's importer makes of the JSON that Nomad's parser gives it.
    Import,
    /// A part of someone's file, which has no `let` of its own.
    Fragment,
}

/// What a translation takes besides the job's text.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'s> {
    pub(crate) variables: &'s Variables,
    /// See [`Options::folder`](crate::Options::folder).
    pub(crate) folder: &'s str,
    /// The values that an earlier translation showed to fail.
    pub(crate) failures: &'s [Error],
}

pub(crate) struct Translation {
    pub(crate) name: String,
    /// With marks, and with a hole for each value that has an error.
    pub(crate) module: String,
    pub(crate) errors: Vec<Error>,
    /// Whether an error left something out with no hole in its place.
    pub(crate) lacks_parts: bool,
    /// Whether a variable needs a value, or another one.
    pub(crate) lacks_values: bool,
    pub(crate) paths: Vec<String>,
}

pub(crate) fn translate(
    source: &str,
    target: Target,
    setting: &Setting<'_>,
) -> Result<Translation, Vec<Error>> {
    let file = parse(source)?;
    let mut translator = Translator::new(source, &file, target);
    translator.folder = setting.folder;
    translator.failures =
        setting.failures.iter().map(|it| ((it.range.start, it.range.end), &*it.message)).collect();
    let module = translator.module(&file, setting.variables);
    let label = file.get_blocks("job").next().and_then(|job| job.labels.first());
    let name = label.map(|label| label.as_str().to_owned()).unwrap_or_default();
    let Translator { errors, lacks_parts, lacks_values, paths, .. } = translator;
    Ok(Translation { name, module, errors, lacks_parts, lacks_values, paths })
}

/// The bindings for the blocks in `source`, and the module arguments that they use. Without a `parent`, they are jobs.
pub(crate) fn fragment(
    source: &str,
    parent: Option<&'static schema::Block>,
    target: Target,
) -> Option<(Vec<Binding>, Vec<&'static str>)> {
    let file = parse(source).ok()?;
    let mut translator = Translator::new(source, &file, target);
    let bindings = match parent {
        Some(parent) => {
            let (members, _) = translator.members(&file, 0..source.len(), parent);
            translator.bindings(members)
        }
        None => file.blocks().map(|job| translator.job(job, Notes::default())).collect(),
    };
    translator.errors.is_empty().then(|| (bindings, translator.arguments()))
}

/// Tells whether an offset lies in a comment. Text that is not HCL has none.
pub(crate) fn in_comment(source: &str) -> impl Fn(usize) -> bool + use<> {
    let comments = parse(source).ok().map(|file| Comments::of(source, &file));
    move |offset| comments.as_ref().is_some_and(|comments| comments.covers(offset))
}

impl Target {
    pub(crate) fn newest(dialect: Dialect, purpose: Purpose) -> Target {
        Target { schema: Schema::get(dialect, NomadVersion::NEWEST), purpose }
    }

    fn is_legacy(self) -> bool {
        self.schema.dialect() == Dialect::Legacy
    }
}

struct Translator<'s> {
    source: &'s str,
    target: Target,
    comments: Comments,
    /// By `var` or `local`, and name.
    definitions: BTreeMap<(&'static str, &'s str), Definition<'s>>,
    /// The keys of the definitions, by their Nix names.
    taken: BTreeMap<String, (&'static str, &'s str)>,
    /// The names that loops bind here, innermost last.
    locals: Vec<Local>,
    /// The `vault` and `secret` blocks that go to the tasks below, outermost first.
    inherited: Vec<Member>,
    copied_bytes: usize,
    /// Which of `lib`, the helpers and the time units the code refers to.
    used: BTreeSet<&'static str>,
    depth: usize,
    /// How many more bytes of code may be evaluated to find constants.
    evaluable: usize,
    folder: &'s str,
    paths: Vec<String>,
    /// The message for each value that is known to fail, by its start and end.
    failures: BTreeMap<(usize, usize), &'s str>,
    errors: Vec<Error>,
    /// How many of the errors Nomad would give too.
    invalid: usize,
    lacks_parts: bool,
    lacks_values: bool,
}

impl<'s> Translator<'s> {
    fn new(source: &'s str, file: &Body, target: Target) -> Translator<'s> {
        Translator {
            source,
            target,
            comments: Comments::of(source, file),
            definitions: BTreeMap::new(),
            taken: BTreeMap::new(),
            locals: Vec::new(),
            inherited: Vec::new(),
            copied_bytes: 0,
            used: BTreeSet::new(),
            depth: 0,
            evaluable: constants::MOST_EVALUATED,
            folder: "",
            paths: Vec::new(),
            failures: BTreeMap::new(),
            errors: Vec::new(),
            invalid: 0,
            lacks_parts: false,
            lacks_values: false,
        }
    }

    fn module(&mut self, file: &'s Body, given: &Variables) -> String {
        let first = file.iter().next().map_or(0, |item| span(item).start);
        let heading = self.comments.heading(self.source, first);
        self.declare(file, given);
        let (mut definitions, mut assertions, mut jobs, mut end) =
            (String::new(), String::new(), Vec::new(), 0);
        for item in file {
            let notes = self.comments.around(self.source, end, &span(item));
            end = span(item).end;
            match (item, name_of(item).0) {
                (Structure::Block(block), "job") if jobs.is_empty() => jobs.push(self.job(block, notes)),
                (Structure::Block(_), "job") => {
                    self.refuse(name_of(item).1, "a file can hold only one `job`")
                }
                (Structure::Block(block), "variable" | "variables" | "locals") => {
                    definitions
                        .extend(self.define(block, notes, &mut assertions).iter().map(Binding::to_string));
                }
                (_, name) => self.refuse(
                    name_of(item).1,
                    format!(
                        "`{name}` cannot stand outside a job; expected a `job`, `variable` or `locals` block"
                    ),
                ),
            }
        }
        if jobs.is_empty() {
            self.refuse(0..0, "there is no `job` block");
        }
        let closing = self.comments.within(self.source, 0..self.source.len());
        let body = Set { bindings: jobs, closing, is_prominent: true }.to_code().text;

        // Code that lost to a plainer one has noted its names too.
        let code = code::unmarked(&[&*definitions, &assertions, &body].concat()).0;
        let mentioned: BTreeSet<_> = helpers::identifiers(&code).collect();
        // Strings are spelt without a translator, so nothing has noted this one.
        self.used.insert("keepIndentation");
        self.used.retain(|name| mentioned.contains(name));
        let needed = helpers::needed_for(self.used.iter().copied());
        self.used.extend(needed.iter().any(|helper| helper.mentions.contains("lib")).then_some("lib"));

        let mut bindings = match self.units().join(" ").as_str() {
            "" => String::new(),
            units => format!("inherit ({}) {units};\n\n", self.target.schema.dialect().time_path()),
        };
        bindings.extend(needed.iter().flat_map(|helper| [helper.binding, "\n\n"]));
        bindings += &definitions;
        let pattern = match self.arguments().join(", ").as_str() {
            "" => String::new(),
            names => format!("{{ {names}, ... }}:\n\n"),
        };
        match bindings.trim() {
            "" => format!("{heading}{pattern}{assertions}{body}\n"),
            bindings => format!("{heading}{pattern}let\n{bindings}\nin\n{assertions}{body}\n"),
        }
    }

    fn job(&mut self, block: &'s Block, mut notes: Notes) -> Binding {
        let [name] = &block.labels[..] else {
            let hole = self.hole(span(&block.ident), "`job` takes one label, its name");
            self.lacks_parts = true;
            return Binding::new(self.target.schema.dialect().root(), Value::Code(hole));
        };
        let job = self.options(block, self.target.schema.job());
        notes.above += &self.comments.within(self.source, span(block));
        let name = mark(&span(name)) + &self.string(name.as_str(), span(name)).key();
        Binding {
            path: format!("{}.{name}", self.target.schema.dialect().root()),
            value: Value::Set(job),
            notes,
        }
    }

    fn units(&self) -> Vec<&'static str> {
        TIME_UNITS.iter().map(|(unit, _)| *unit).filter(|unit| self.used.contains(unit)).collect()
    }

    fn arguments(&self) -> Vec<&'static str> {
        let time = (!self.units().is_empty()).then_some(self.target.schema.dialect().time_argument());
        self.used.get("lib").copied().into_iter().chain(time).collect()
    }

    /// Fills `#0`, `#1` and so on in a function call with `arguments`, and notes the names that it uses.
    fn call(&mut self, template: &str, arguments: &[&Code], ty: Ty) -> Code {
        let mut text = String::new();
        let words = template.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
        let named: Vec<_> = words.filter_map(helpers::named).map(|helper| helper.name).collect();
        let is_inline = self.target.purpose == Purpose::Fragment && !named.is_empty();
        if is_inline {
            let needed = helpers::needed_for(named.iter().copied());
            self.used.extend(needed.iter().any(|helper| helper.mentions.contains("lib")).then_some("lib"));
            text = format!("let\n{}\nin ", needed.iter().map(|it| it.binding).collect::<Vec<_>>().join("\n"));
        }
        self.used.extend(named);
        self.used.extend(template.contains("lib.").then_some("lib"));
        let mut pieces = template.split('#');
        text.extend(pieces.next());
        for piece in pieces {
            text += &arguments[usize::from(piece.as_bytes()[0] - b'0')].atom();
            text += &piece[1..];
        }
        Code::new(text, if is_inline { Level::Loose } else { Level::Call }, ty)
    }

    fn string(&mut self, text: &str, at: Range<usize>) -> Code {
        if text.contains('\0') {
            self.hole(at, "a Nix string cannot hold a NUL character")
        } else {
            Code::literal(text)
        }
    }

    /// Reports a value that cannot be translated, and gives what stands in for it.
    fn hole(&mut self, range: Range<usize>, message: impl Into<String>) -> Code {
        let code = hole(&self.excerpt(range.clone()));
        self.errors.push(Error { range, message: message.into() });
        code
    }

    /// A [`hole`](Self::hole) for a value that fails in Nomad too, so that `try` passes it over.
    fn invalid(&mut self, range: Range<usize>, message: impl Into<String>) -> Code {
        self.invalid += 1;
        self.hole(range, message)
    }

    /// The start of the HCL in `range`, on one line.
    fn excerpt(&self, range: Range<usize>) -> String {
        const LONGEST: usize = 200;
        let words = self.source.get(range).unwrap_or_default().split_whitespace();
        let mut chars = words.flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
        let start: String = chars.by_ref().take(LONGEST).collect();
        if chars.next().is_some() { start + "…" } else { start }
    }

    /// Reports something that is left out.
    fn refuse(&mut self, range: Range<usize>, message: impl Into<String>) {
        self.lacks_parts = true;
        self.errors.push(Error { range, message: message.into() });
    }
}

/// How the code for what has no translation starts.
pub(crate) const HOLE: &str = "throw \"untranslated HCL: ";

fn hole(hcl: &str) -> Code {
    let quoted = nix::spelling::escape(&strings::visible(hcl));
    Code::new(format!("{HOLE}{quoted}\""), Level::Call, Ty::Any)
}

fn span(node: &impl Span) -> Range<usize> {
    node.span().unwrap_or_default()
}

fn name_of(item: &Structure) -> (&str, Range<usize>) {
    let name = match item {
        Structure::Attribute(attribute) => &attribute.key,
        Structure::Block(block) => &block.ident,
    };
    (name.as_str(), span(name))
}

/// `; did you mean …?`, or nothing.
fn suggestion<'n>(name: &str, known: impl IntoIterator<Item = &'n str>) -> String {
    let closest = nix::spelling::closest(name, known.into_iter().take(1_000));
    closest.map(|closest| format!("; did you mean `{closest}`?")).unwrap_or_default()
}
