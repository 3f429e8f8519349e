//! What completion inserts for a name, in LSP's snippet syntax.

use schema::{Doc, Field, Key, KeyKind, KeyType, Schema, Type};

use crate::job::{
    Duration,
    defaults::{self, Context, Scalar},
};

/// The options that a new block nearly always needs, beyond those that nix-nomad requires.
const STARTERS: [(&str, &[&str]); 14] = [
    ("Affinity", &["attribute", "operator", "value", "weight"]),
    ("Constraint", &["attribute", "operator", "value"]),
    ("NetworkResource", &["port"]),
    ("PeriodicConfig", &["crons"]),
    ("Resources", &["cpu", "memory"]),
    ("Secret", &["provider", "path"]),
    ("Service", &["name", "port", "provider"]),
    ("ServiceCheck", &["type", "interval", "timeout"]),
    ("Spread", &["attribute"]),
    ("Task", &["driver", "config"]),
    ("TaskArtifact", &["source"]),
    ("Template", &["destination", "data"]),
    ("VolumeMount", &["volume", "destination"]),
    ("VolumeRequest", &["type", "source"]),
];

/// Numbers the tab stops of one snippet.
#[derive(Default)]
pub(super) struct Snippet<'s> {
    stops: u32,
    /// How nix-nomad's `second` is written where the snippet goes, if it is in scope.
    second: Option<&'s str>,
}

impl<'s> Snippet<'s> {
    pub(super) fn new(second: Option<&'s str>) -> Self {
        Snippet { stops: 0, second }
    }

    fn stop(&mut self) -> u32 {
        self.stops += 1;
        self.stops
    }

    pub(super) fn field(&mut self, schema: &'static Schema, field: &Field) -> String {
        let name = field.nix;
        let values = field.doc().map_or(&[][..], |doc| &doc.values);
        match &field.ty {
            Type::Block(id) => format!("{name} = {};", self.block(schema, *id)),
            Type::List(element) => match element.block() {
                Some(id) => format!("{name} = [\n\t{}\n];", indent(&self.block(schema, id))),
                None if **element == Type::Str => format!("{name} = [ {} ];", self.string(values)),
                None => format!("{name} = [ ${} ];", self.stop()),
            },
            Type::Map(element) => match element.block() {
                Some(id) => format!("{name}.${{{}:name}} = {};", self.stop(), self.block(schema, id)),
                None => format!("{name} = {{\n\t${}\n}};", self.stop()),
            },
            Type::Str if name == "data" => format!("{name} = ''\n\t${}\n'';", self.stop()),
            Type::Str => format!("{name} = {};", self.string(values)),
            Type::Bool => format!("{name} = {};", self.boolean()),
            Type::Int(_) => format!("{name} = {};", self.number(default_of(field))),
            Type::Duration => format!("{name} = {};", self.duration(default_of(field))),
            Type::Any => format!("{name} = ${{{}:null}};", self.stop()),
        }
    }

    fn block(&mut self, schema: &'static Schema, id: schema::BlockId) -> String {
        let block = schema.block(id);
        let usual =
            STARTERS.iter().find(|(name, _)| *name == block.name).map_or(&[][..], |(_, options)| options);
        let fields = usual
            .iter()
            .filter_map(|name| block.field(name))
            .chain(block.fields.iter().filter(|field| field.required && !usual.contains(&field.nix)));
        let lines: Vec<_> = fields.map(|field| self.field(schema, field)).collect();
        let body = if lines.is_empty() { format!("${}", self.stop()) } else { lines.join("\n") };
        format!("{{\n\t{}\n}}", indent(&body))
    }

    pub(super) fn key(&mut self, key: &Key) -> String {
        let value = match &key.kind {
            KeyKind::Attr(KeyType::String) => self.string(key.doc().map_or(&[][..], |doc| &doc.values)),
            KeyKind::Attr(KeyType::Bool) => self.boolean(),
            KeyKind::Attr(KeyType::List(element)) if matches!(**element, KeyType::String) => {
                format!("[ {} ]", self.string(&[]))
            }
            KeyKind::Attr(KeyType::List(element)) if matches!(**element, KeyType::Map(_)) => {
                format!("[ {{ ${} }} ]", self.stop())
            }
            KeyKind::Attr(KeyType::List(_)) => format!("[ ${} ]", self.stop()),
            KeyKind::Attr(KeyType::Number) => self.number(key.doc().and_then(stated_number)),
            KeyKind::Attr(KeyType::Any) => format!("${{{}:null}}", self.stop()),
            KeyKind::BlockList(_) => format!("[\n\t{{\n\t\t${}\n\t}}\n]", self.stop()),
            KeyKind::Attr(KeyType::Map(_)) | KeyKind::Block(_) | KeyKind::BlockAttrs(_) => {
                format!("{{\n\t${}\n}}", self.stop())
            }
        };
        format!("{} = {value};", key.name)
    }

    fn string(&mut self, values: &[String]) -> String {
        let values: Vec<_> = values
            .iter()
            .map(|value| value.replace('\\', "\\\\").replace(',', "\\,").replace('|', "\\|"))
            .collect();
        match &values[..] {
            [] => format!("\"${}\"", self.stop()),
            _ => format!("\"${{{}|{}|}}\"", self.stop(), values.join(",")),
        }
    }

    fn number(&mut self, default: Option<i64>) -> String {
        format!("${{{}:{}}}", self.stop(), default.unwrap_or(0))
    }

    /// A count of seconds, since a number typed alone would be nanoseconds.
    fn duration(&mut self, default: Option<Duration>) -> String {
        let second = Duration::seconds(1).0;
        let count = default.map(|default| default.0 / second).filter(|count| *count > 0).unwrap_or(10);
        format!("${{{}:{count}}} * {}", self.stop(), self.second.map_or(second.to_string(), str::to_owned))
    }

    fn boolean(&mut self) -> String {
        format!("${{{}|true,false|}}", self.stop())
    }
}

/// A job that runs as it stands: as plain text, and with tab stops.
pub(super) fn whole_job(root: &str) -> (String, String) {
    let job = |[job, group, task, image]: [&str; 4]| {
        let task = format!("task.{task} = {{\n\tdriver = \"docker\";\n\tconfig.image = \"{image}\";\n}};");
        let group = format!("group.{group} = {{\n\t{}\n}};", indent(&task));
        format!("{root}.{job} = {{\n\tdatacenters = [ \"dc1\" ];\n\t{}\n}};", indent(&group))
    };
    (
        job(["web", "app", "server", "nginx:1.27"]),
        job(["${1:web}", "${2:app}", "${3:server}", "${4:nginx:1.27}"]),
    )
}

/// A user's text, with nothing in it taken for a tab stop.
pub(super) fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('$', "\\$").replace('}', "\\}")
}

fn default_of<T: Scalar>(field: &Field) -> Option<T> {
    T::from_literal(defaults::of(field.block, field.nix)?.value(Context::default())?)
}

/// A driver key's default, where its description opens with a number.
fn stated_number(doc: &Doc) -> Option<i64> {
    doc.default.as_ref()?.strip_prefix('`')?.split('`').next()?.parse().ok()
}

pub(super) fn indent(text: &str) -> String {
    text.replace('\n', "\n\t")
}
