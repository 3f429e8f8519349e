//! The model equals what a Nomad server holds, as `cargo xtask record-jobs` has recorded it.

use std::collections::BTreeMap;

use nix_nomad_ls_analysis::{Node, Value};
use schema::{Dialect, Schema, Type};
use serde_json::{Value as Json, json};

use crate::fixture::FLAKE;

const TESTDATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata");

/// The fields of the server's job that no option sets, by the end of their path.
const SERVER_ONLY: [&str; 5] = [
    // The state of the running job.
    "/Status",
    // Always `cron`.
    "/Periodic/SpecType",
    // The namespace, job and group that the policy is in.
    "/Scaling/Target",
    "/ScalingPolicies/Target",
    // The job's for a Nomad service, and `default` for a Consul one.
    "/Services/Namespace",
];

/// The model under the server's names. A hole in a string is `*`, and so is one for a block's other options.
fn to_json(schema: &'static Schema, node: &Node, ty: &Type, as_list: bool) -> Json {
    let inner = if let Type::List(inner) | Type::Map(inner) = ty { inner } else { &Type::Any };
    match (&node.value, ty) {
        (Value::Set { entries, rest }, Type::Block(id)) => {
            let fields = entries.iter().map(|(name, option)| {
                let field = schema.block(*id).field(name);
                let field = field.unwrap_or_else(|| panic!("`{}` has no `{name}`", schema.block(*id).name));
                (field.json, to_json(schema, option, &field.ty, field.json_is_list))
            });
            let zeros = [json!(false), json!(0), json!(""), json!([]), json!({})];
            fields
                .filter(|(_, json)| !zeros.contains(json))
                .chain(rest.as_ref().map(|_| ("*", json!(true))))
                .collect()
        }
        (Value::Set { entries, rest: None }, _) if !as_list => {
            entries.iter().map(|(name, entry)| (name, to_json(schema, entry, inner, false))).collect()
        }
        (Value::Set { rest: None, .. } | Value::List { rest: None, .. }, _) => {
            node.children().map(|child| to_json(schema, child, inner, false)).collect()
        }
        (Value::Text(text), _) => text.text.replace('\0', "*").into(),
        (&Value::Int(number), _) => number.into(),
        (&Value::Float(bits), _) => f64::from_bits(bits).into(),
        (&Value::Bool(flag), _) => flag.into(),
        (Value::Null, _) => Json::Null,
        (other, _) => format!("{other:?}").into(),
    }
}

fn compare(path: &str, ours: &Json, theirs: &Json, differences: &mut Vec<String>) {
    match (ours, theirs) {
        (Json::Object(ours), Json::Object(theirs)) => {
            let extra = theirs.keys().filter(|key| !ours.contains_key(*key) && !ours.contains_key("*"));
            for key in ours.keys().filter(|key| *key != "*").chain(extra) {
                let [ours, theirs] = [ours, theirs].map(|fields| fields.get(key).unwrap_or(&Json::Null));
                compare(&format!("{path}/{key}"), ours, theirs, differences);
            }
        }
        (Json::Array(ours), Json::Array(theirs)) if ours.len() == theirs.len() => {
            // The model files these under their names.
            let is_named = ["Tasks", "TaskGroups", "DynamicPorts", "ReservedPorts", "Secrets"]
                .map(|it| path.ends_with(it));
            let [ours, theirs] = [ours, theirs].map(|items| {
                let mut items = Vec::from_iter(items);
                if is_named.contains(&true) {
                    items.sort_by_key(|item| item["Name"].as_str().or(item["Label"].as_str()));
                }
                items
            });
            ours.iter().zip(theirs).for_each(|(ours, theirs)| compare(path, ours, theirs, differences));
        }
        (Json::String(ours), Json::String(theirs))
            if path.contains("Port")
                && ours.strip_suffix("_ck_*").is_some_and(|start| theirs.starts_with(start)) => {}
        // Go reads every number in a driver's `config` as a float.
        (Json::Number(ours), Json::Number(theirs)) if theirs.is_f64() && ours.as_f64() == theirs.as_f64() => {
        }
        (Json::Null, _) if SERVER_ONLY.iter().any(|end| path.ends_with(end)) => {}
        _ if ours == theirs => {}
        _ => differences.push(format!("{path}: {ours} in the model, {theirs} on the server")),
    }
}

#[test]
fn the_model_is_what_the_server_holds() {
    let recorded = std::fs::read_to_string(format!("{TESTDATA}/registered/held.jsonl")).unwrap();
    let (mut modules, mut differences) = (BTreeMap::new(), Vec::new());
    let schema = Schema::lenient(Dialect::Current);
    for line in recorded.lines() {
        let answer: Json = serde_json::from_str(line).unwrap();
        let file = answer["file"].as_str().unwrap().to_owned();
        let models = modules.entry(file.clone()).or_insert_with(|| {
            super::models(&(std::fs::read_to_string(format!("{TESTDATA}/{file}")).unwrap() + FLAKE))
        });
        let model = models.iter().find(|model| model.name == answer["name"]).unwrap();
        let ours = to_json(schema, model.job.as_ref().unwrap(), &Type::Block(schema.job().id), false);
        compare(&format!("{file} {}", model.name), &ours, &answer["held"], &mut differences);
    }
    assert!(recorded.lines().count() > 100);
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
