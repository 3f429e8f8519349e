//! Makes random edits, with each kind of block in a job as likely as any other.

use std::collections::BTreeMap;

use fastrand::Rng;
use options::{Block, Dialect, Field, Schema, Type};
use serde_json::{Value, json};

use super::change::Edit;

const SECOND: i64 = 1_000_000_000;

/// They make another job, which is no update.
const ADDRESS: [&str; 3] = ["id", "namespace", "region"];

/// The places of the blocks in a job, by their kind.
type Blocks = BTreeMap<&'static str, (&'static Block, Vec<String>)>;

fn schema() -> &'static Schema {
    // The options that a newer Nomad has would be dropped by the server without a word.
    Schema::get(Dialect::Current, super::VERSION.parse().expect("the version is a known one"))
}

pub(super) fn kinds_of_block(job: &Value) -> Vec<&'static str> {
    blocks(job).into_keys().collect()
}

fn blocks(job: &Value) -> Blocks {
    fn collect(ty: &Type, value: &Value, place: String, found: &mut Blocks) {
        match (ty, value) {
            (Type::Block(id), Value::Object(options)) => {
                let block = schema().block(*id);
                for (field, value) in options.iter().filter_map(|(name, it)| Some((block.field(name)?, it))) {
                    collect(&field.ty, value, format!("{place}/{}", field.nix), found);
                }
                found.entry(block.name).or_insert((block, Vec::new())).1.push(place);
            }
            (Type::List(ty) | Type::Map(ty), _) => {
                parts(value)
                    .into_iter()
                    .for_each(|(name, part)| collect(ty, part, format!("{place}/{name}"), found));
            }
            _ => {}
        }
    }
    let mut found = Blocks::new();
    collect(&Type::Block(schema().job().id), job, String::new(), &mut found);
    found
}

fn parts(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        Value::Object(entries) => entries.iter().map(|(name, entry)| (name.clone(), entry)).collect(),
        _ => Vec::new(),
    }
}

/// An edit of one option of a block of that `kind`, or of any. Nix or Nomad may well reject the result.
pub(super) fn edit(rng: &mut Rng, job: &Value, kind: Option<&str>) -> Option<Edit> {
    let blocks = blocks(job);
    let (block, places) = kind.map_or_else(|| rng.choice(blocks.values()), |kind| blocks.get(kind))?;
    let field = rng.choice(&block.fields).filter(|it| block.name != "Job" || !ADDRESS.contains(&it.nix))?;
    let place = format!("{}/{}", rng.choice(places)?, field.nix);
    let Some(current) = job.pointer(&place) else {
        return Some(Edit::Set(place, value(rng, field, &field.ty)?));
    };
    let (Type::List(inner) | Type::Map(inner)) = &field.ty else {
        return Some(if rng.u8(..4) == 0 {
            Edit::Remove(place)
        } else {
            Edit::Set(place, value(rng, field, &field.ty)?)
        });
    };
    let parts = parts(current);
    let (name, part) = rng.choice(&parts)?;
    Some(match rng.u8(..5) {
        0 => Edit::Remove(place),
        1 => Edit::Remove(format!("{place}/{name}")),
        2 if current.is_array() => Edit::Reverse(place),
        _ if inner.block().is_some() => Edit::Set(format!("{place}/copy"), (*part).clone()),
        _ => Edit::Set(format!("{place}/{}", rng.choice(["a", "b", "c"])?), value(rng, field, inner)?),
    })
}

fn value(rng: &mut Rng, field: &Field, ty: &Type) -> Option<Value> {
    Some(match ty {
        Type::Bool => rng.bool().into(),
        Type::Duration => (rng.choice([0, 5, 15, 30, 90, 600, 3600])? * SECOND).into(),
        Type::Int(_) => (*rng.choice(numbers(field))?).into(),
        Type::Str | Type::Any => match field.doc().map(|doc| &doc.values).filter(|values| !values.is_empty())
        {
            Some(values) => rng.choice(values)?.clone().into(),
            None => (*rng.choice(texts(field))?).into(),
        },
        Type::List(inner) => json!([value(rng, field, inner)?]),
        Type::Map(inner) => json!({ rng.choice(["a", "b"])?: value(rng, field, inner)? }),
        Type::Block(id) => {
            let fields = &schema().block(*id).fields;
            let chosen = rng.choice(fields).map(|field| field.nix);
            let set =
                fields.iter().filter(|it| it.required || Some(it.nix) == chosen && it.ty.block().is_none());
            set.map(|field| Some((field.nix, value(rng, field, &field.ty)?))).collect::<Option<_>>()?
        }
    })
}

fn numbers(field: &Field) -> &'static [i64] {
    match field.nix {
        "cpu" | "memory" | "memoryMax" | "size" => &[0, 100, 300, 500],
        "localBindPort" | "localPathPort" | "localServicePort" | "port" | "static" | "to" => {
            &[0, 80, 8080, 9090]
        }
        "percent" | "priority" | "weight" => &[10, 50, 70],
        _ => &[0, 1, 2, 3, 10],
    }
}

fn texts(field: &Field) -> &'static [&'static str] {
    match field.nix {
        "address" | "ip" | "localBindAddress" | "localServiceAddress" | "servers" => {
            &["192.0.2.1", "192.0.2.9"]
        }
        "attribute" => &["${attr.kernel.name}", "${attr.cpu.arch}", "${node.datacenter}"],
        "changeSignal" | "killSignal" => &["SIGHUP", "SIGTERM", "sighup"],
        "cidr" | "excludeOutboundCidrs" => &["192.0.2.0/24"],
        "cluster" | "hostNetwork" | "partition" => &["", "default"],
        "cron" | "crons" => &["0 0 1 1 *", "0 0 3 1 *"],
        "datacenters" => &["*", "dc1", "dc2", "dc*"],
        "destination" | "filepath" => &["local/a", "local/c"],
        "driver" => &["docker", "podman"],
        "excludeUids" | "uid" => &["101", "102"],
        "listenerPort" | "port" => &["http", "admin", "8080", "9090"],
        "nodePool" => &["all", "default"],
        "path" => &["/a", "/c"],
        "perms" => &["0644", "644", "0600"],
        "source" | "volume" => &["data", "cache"],
        "timeZone" => &["UTC", "Europe/Oslo"],
        "value" => &["linux", "amd64", "dc1"],
        _ => &["a", "b", "1", "2", ""],
    }
}
