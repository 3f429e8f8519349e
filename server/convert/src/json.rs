//! Rewrites a job in the API's JSON as HCL, without what the server sets and what means the same when left out.

use std::ops::Range;

use schema::{Block, Field, Schema, Type};
use serde_json::Value as Json;

use crate::{Draft, Error};

pub(crate) struct Rewritten {
    pub(crate) hcl: String,
    /// For the offset of each line of the HCL, the key in the JSON that it comes from.
    origins: Vec<(usize, Range<usize>)>,
    errors: Vec<Error>,
}

pub(crate) fn parse(source: &str) -> Result<Json, Vec<Error>> {
    serde_json::from_str(source).map_err(|error| {
        let line: usize =
            source.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let end = line + error.column().saturating_sub(1);
        let at = (0..=end).rfind(|&at| source.is_char_boundary(at)).unwrap_or(0);
        Error::alone(at..at, format!("this is not valid JSON: {error}"))
    })
}

pub(crate) fn to_hcl(source: &str, schema: &'static Schema) -> Result<Rewritten, Vec<Error>> {
    parse(source)?;
    let root = Reader { source, at: 0 }.node(String::new(), 0..0);
    if let Some(syntax) = root.children.iter().find(|child| child.name == "job" && child.get("ID").is_none())
    {
        let message = "this is HCL's JSON syntax; convert what `nomad job run -output` prints for it";
        return Err(Error::alone(syntax.at.clone(), message));
    }
    let job = root.get("Job").unwrap_or(&root);
    let Some(id) = job.text("ID").or(job.text("Name")) else {
        return Err(Error::alone(job.at.clone(), "this is not a job: it has neither `ID` nor `Name`"));
    };
    let mut writer = Rewritten { hcl: String::new(), origins: Vec::new(), errors: Vec::new() };
    writer.block(&format!("job {}", quoted(id)), job, schema.job(), schema);
    Ok(writer)
}

/// `value` as an HCL expression on one line.
pub(crate) fn expression(value: &Json) -> String {
    match value {
        Json::String(text) => quoted(text),
        Json::Array(items) => format!("[{}]", items.iter().map(expression).collect::<Vec<_>>().join(", ")),
        Json::Object(members) => {
            let members =
                members.iter().map(|(name, value)| format!("{} = {}", quoted(name), expression(value)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

fn quoted(text: &str) -> String {
    let is_special = |c: char| c.is_control() || matches!(c, '$' | '%' | '"' | '\\');
    let spelt = |c: char| if is_special(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    format!("\"{}\"", text.chars().map(spelt).collect::<String>())
}

impl Rewritten {
    /// Adds this step's errors to the result for the HCL, and moves that one's into the JSON.
    pub(crate) fn relocate(&self, result: Result<Draft, Vec<Error>>) -> Result<Draft, Vec<Error>> {
        let moved = |errors: Vec<Error>| {
            let moved = errors.into_iter().map(|error| {
                let line = self.origins.partition_point(|(offset, _)| *offset <= error.range.start);
                Error { range: self.origins[line.saturating_sub(1)].1.clone(), ..error }
            });
            self.errors.iter().cloned().chain(moved).collect()
        };
        match result {
            Ok(draft) if self.errors.is_empty() => Ok(Draft { gaps: moved(draft.gaps), ..draft }),
            Ok(Draft { gaps: errors, .. }) | Err(errors) => Err(moved(errors)),
        }
    }

    fn line(&mut self, text: &str, from: &Node) {
        self.origins.push((self.hcl.len(), from.at.clone()));
        self.hcl.extend([text, "\n"]);
    }

    fn refuse(&mut self, node: &Node, message: String) {
        self.errors.push(Error { range: node.at.clone(), message });
    }

    fn block(&mut self, header: &str, node: &Node, kind: &'static Block, schema: &'static Schema) {
        if !node.value.is_object() {
            return self.refuse(node, "expected an object".to_owned());
        }
        if matches!(kind.name, "TaskGroup" | "Task" | "Service" | "Template") {
            self.line("", node);
        }
        self.line(&format!("{header} {{"), node);
        let mut nested = Vec::new();
        for child in node.children.iter().filter(|child| !child.value.is_null()) {
            let name = alias(kind.name, &child.name);
            match kind.fields.iter().find(|field| !name.is_empty() && field.json.eq_ignore_ascii_case(name)) {
                Some(field) if field.label => {
                    if (kind.name, field.nix) == ("Job", "name")
                        && node.text("ID").is_some_and(|id| child.value != id)
                    {
                        self.line(&format!("name = {}", expression(&child.value)), child);
                    }
                }
                Some(field) if field.ty.block().is_some() => nested.push((field, child)),
                Some(field) if child.is_zero() && !keeps_zero(field, &child.value) => {}
                Some(field) if (field.block, field.nix) == ("ScalingPolicy", "type") => {}
                Some(field) => self.line(&format!("{} = {}", field.hcl, expression(&child.value)), child),
                None if child.is_zero() || is_set_by_nomad(kind.name, name) => {}
                None => self.refuse(child, format!("nix-nomad has no option for `{name}`")),
            }
        }
        nested.sort_by_key(|(field, _)| matches!(field.nix, "group" | "task"));
        nested.into_iter().for_each(|(field, child)| self.nested(field, child, schema));
        self.line("}", node);
    }

    fn nested(&mut self, field: &Field, node: &Node, schema: &'static Schema) {
        let Some(kind) = field.ty.block().map(|id| schema.block(id)) else { return };
        let name = if field.nix == "reservedPorts" { "port" } else { field.hcl };
        if matches!(field.ty, Type::Block(_)) || node.name.eq_ignore_ascii_case("Identity") {
            return self.block(name, node, kind, schema);
        }
        if !node.value.is_array() && !node.value.is_object() {
            return self.refuse(node, "expected a list".to_owned());
        }
        for item in &node.children {
            let label = match kind.fields.iter().find(|field| field.label) {
                _ if field.nix == "scalings" => {
                    item.text("Type").map(|ty| ty.trim_start_matches("vertical_"))
                }
                Some(_) if node.value.is_object() => Some(&*item.name),
                Some(label) => Some(item.text(label.json).unwrap_or_default()),
                None => None,
            };
            self.block(&format!("{name} {}", label.map(quoted).unwrap_or_default()), item, kind, schema);
        }
    }
}

/// The field that Nomad takes `key` for.
fn alias<'k>(block: &str, key: &'k str) -> &'k str {
    match (block, key) {
        ("Task", "Identity") => "Identities",
        ("ConsulProxy", "ExposeConfig") => "Expose",
        ("ConsulExposeConfig", "Path") => "Paths",
        _ => key,
    }
}

fn is_set_by_nomad(block: &str, key: &str) -> bool {
    let keys = match block {
        "Job" => {
            "CreateIndex DispatchIdempotencyToken Dispatched JobModifyIndex ModifyIndex NomadTokenID ParentID Stable \
             Status StatusDescription Stop SubmitTime Version VersionTag"
        }
        "ScalingPolicy" => "CreateIndex ID ModifyIndex Namespace Target",
        "PeriodicConfig" => "SpecType",
        _ => "",
    };
    keys.split(' ').any(|known| known == key)
}

/// Whether leaving the field out would give a default or an inherited value in place of 0 or `false`.
fn keeps_zero(field: &Field, zero: &Json) -> bool {
    let is_default_other = matches!(
        (field.block, field.nix),
        (
            "UpdateStrategy"
                | "RestartPolicy"
                | "ReschedulePolicy"
                | "MigrateStrategy"
                | "DisconnectStrategy",
            _
        ) | ("ScalingPolicy" | "ConsulIngressService" | "SidecarTask" | "ChangeScript" | "LogConfig", _)
            | ("TaskGroup", "count" | "shutdownDelay" | "maxClientDisconnect" | "stopAfterClientDisconnect")
            | ("MultiregionRegion" | "RequestedDevice", "count")
            | ("Affinity" | "Spread", "weight")
            | ("Resources", "cpu" | "memory")
            | ("Template", "splay" | "uid" | "gid")
            | ("Task", "killTimeout")
            | ("EphemeralDisk", "size")
            | ("ConsulGatewayProxy", "connectTimeout")
            | ("PeriodicConfig", "enabled")
            | ("Vault", "env")
    );
    field.required || is_default_other && (zero.is_number() || zero.is_boolean())
}

/// A JSON value with its place and the order of its members, which [`Json`] lacks.
struct Node {
    /// Its key, if it has one.
    name: String,
    /// Where the key is, or else where the value starts.
    at: Range<usize>,
    value: Json,
    children: Vec<Node>,
}

impl Node {
    fn get(&self, key: &str) -> Option<&Node> {
        self.children.iter().find(|child| child.name.eq_ignore_ascii_case(key))
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.value.as_str().filter(|text| !text.is_empty())
    }

    fn is_zero(&self) -> bool {
        match &self.value {
            Json::Array(_) | Json::Object(_) => self.children.is_empty(),
            value => value.is_null() || *value == false || *value == 0 || *value == "",
        }
    }
}

/// Walks a text that is known to be valid JSON, and so to be nested at most 128 deep.
struct Reader<'s> {
    source: &'s str,
    at: usize,
}

impl Reader<'_> {
    fn node(&mut self, name: String, at: Range<usize>) -> Node {
        let mut children = Vec::new();
        let value = match self.peek() {
            Some(open @ (b'[' | b'{')) => {
                self.at += 1;
                while !matches!(self.peek(), Some(b']' | b'}') | None) {
                    let start = self.at;
                    let key = if open == b'{' { self.scalar() } else { Json::Null };
                    let name = key.as_str().unwrap_or_default().to_owned();
                    children.push(self.node(name, start..self.at));
                }
                self.at += 1;
                let members = children.iter().map(|child| (child.name.clone(), child.value.clone()));
                if open == b'{' { members.collect() } else { members.map(|(_, value)| value).collect() }
            }
            _ => self.scalar(),
        };
        Node { name, at, value, children }
    }

    /// The first byte of the next token that is no separator.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.source.get(self.at..)?.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        self.at = self.source.len() - rest.len();
        rest.bytes().next()
    }

    fn scalar(&mut self) -> Json {
        let mut values = serde_json::Deserializer::from_str(&self.source[self.at..]).into_iter();
        let value = values.next().and_then(Result::ok);
        self.at = if value.is_some() { self.at + values.byte_offset() } else { self.source.len() };
        value.unwrap_or_default()
    }
}
