//! Writes a job as nix-nomad's transformers do. Nomad's own defaults play no part.

use nix::{
    Span,
    eval::{Attrs, Eval, Kind, Stop, Thunk, Value},
};
use schema::{Block, Dialect, Field, Type};
use serde_json::{Map, Value as Json};

use super::read::is_emitted;
use crate::base::Flavor;

/// The JSON, or all that stands in its way: unknown parts, each with its place.
pub(crate) fn to_json<'a>(
    ev: &Eval<'a>,
    flavor: Flavor,
    job: Value<'a>,
) -> Result<Json, Vec<(Span, Stop<'a>)>> {
    let mut writer = Writer { ev, flavor, stops: Vec::new() };
    let json = writer.value(job, &Type::Block(flavor.schema.job().id), false);
    if writer.stops.is_empty() { Ok(json) } else { Err(writer.stops) }
}

struct Writer<'e, 'a> {
    ev: &'e Eval<'a>,
    flavor: Flavor,
    stops: Vec<(Span, Stop<'a>)>,
}

type Object = Map<String, Json>;

impl<'a> Writer<'_, 'a> {
    fn stop(&mut self, span: Span, stop: Stop<'a>) -> Json {
        self.stops.push((span, stop));
        Json::Null
    }

    fn thunk(&mut self, thunk: Thunk<'a>, span: Span, ty: &Type, as_list: bool) -> Json {
        match self.ev.force(thunk) {
            Ok(value) => self.value(value.or_at(span), ty, as_list),
            Err(stop) => self.stop(span, stop),
        }
    }

    /// With `as_list`, a set of labelled blocks becomes a list in the order of its names.
    fn value(&mut self, value: Value<'a>, ty: &Type, as_list: bool) -> Json {
        match (value.kind, ty) {
            (Kind::Attrs(attrs), Type::Block(id)) => {
                self.block(self.flavor.schema.block(*id), attrs, value.span).into()
            }
            (Kind::Attrs(attrs @ Attrs { open: None, .. }), Type::Map(element)) => {
                let entries = attrs
                    .entries
                    .iter()
                    .map(|attr| (attr.name, self.thunk(attr.value, attr.key.or(value.span), element, false)));
                if as_list { entries.map(|(_, json)| json).collect() } else { entries.collect() }
            }
            (Kind::List(list), Type::List(element)) if list.open.is_none() => {
                list.items.iter().map(|&item| self.thunk(item, value.span, element, false)).collect()
            }
            _ => self.ev.to_json(value).unwrap_or_else(|stop| self.stop(value.span, stop)),
        }
    }

    fn block(&mut self, block: &Block, attrs: &Attrs<'a>, span: Span) -> Object {
        let mut object = Object::new();
        for field @ Field { nix, json, .. } in &block.fields {
            let Some(attr) = attrs.get(nix).filter(|_| is_emitted(self.ev, attrs, field)) else { continue };
            let value = self.thunk(attr.value, attr.key.or(span), &field.ty, field.json_is_list);
            // An option that nix-nomad adds to Nomad's stays under its own name until it is moved.
            if !value.is_null() {
                object.insert(if json.is_empty() { nix } else { json }.to_string(), value);
            }
        }
        let is_current = self.flavor.schema.dialect() == Dialect::Current;
        match block.name {
            "NetworkResource" if self.flavor.static_ports_work == Some(true) => sort_ports(&mut object),
            "PeriodicConfig"
                if is_current && (object.contains_key("Spec") || object.contains_key("Specs")) =>
            {
                object.insert("SpecType".to_owned(), "cron".into());
            }
            "Task" if is_current => finish_task(&mut object),
            "TaskGroup" => hand_down(&mut object, &["Tasks"]),
            "Job" => hand_down(&mut object, &["TaskGroups", "Tasks"]),
            _ => {}
        }
        object
    }
}

fn take_list(object: &mut Object, key: &str) -> Vec<Json> {
    match object.remove(key) {
        Some(Json::Array(items)) => items,
        Some(Json::Object(entries)) => entries.into_iter().map(|(_, value)| value).collect(),
        _ => Vec::new(),
    }
}

fn put_list(object: &mut Object, key: &str, items: Vec<Json>) {
    if !items.is_empty() {
        object.insert(key.to_owned(), items.into());
    }
}

/// A port with a number is reserved, whichever option it is written under.
fn sort_ports(network: &mut Object) {
    let (mut reserved, dynamic): (Vec<_>, _) =
        take_list(network, "DynamicPorts").into_iter().partition(|port| port.get("Value").is_some());
    let written_as_reserved = take_list(network, "ReservedPorts");
    if !written_as_reserved.is_empty() && !reserved.is_empty() {
        reserved.extend(written_as_reserved);
        reserved.sort_by(|a, b| a["Label"].as_str().cmp(&b["Label"].as_str()));
    } else {
        reserved.extend(written_as_reserved);
    }
    put_list(network, "DynamicPorts", dynamic);
    put_list(network, "ReservedPorts", reserved);
}

fn finish_task(task: &mut Object) {
    let is_default = |identity: &Json| matches!(identity["Name"].as_str(), None | Some("" | "default"));
    let (default, named): (Vec<_>, _) = take_list(task, "Identities").into_iter().partition(is_default);
    task.extend(default.into_iter().map(|identity| ("Identity".to_owned(), identity)));
    put_list(task, "Identities", named);

    let mut policies = take_list(task, "ScalingPolicies");
    if let Some(Json::Object(scaling)) = task.remove("scaling") {
        for (resource, mut policy) in scaling {
            policy
                .as_object_mut()
                .map(|policy| policy.insert("Type".to_owned(), format!("vertical_{resource}").into()));
            policies.push(policy);
        }
    }
    put_list(task, "ScalingPolicies", policies);
    let secrets = take_list(task, "Secrets");
    put_list(task, "Secrets", secrets);
}

/// Copies a job's or a group's `vault` and `secret` to the tasks under `path`: the nearest vault wins, secrets add up.
fn hand_down(owner: &mut Object, path: &[&str]) {
    let (vault, secrets) = (owner.remove("vault"), take_list(owner, "secret"));
    let mut tasks = vec![owner];
    for key in path {
        tasks = tasks
            .into_iter()
            .filter_map(|outer| outer.get_mut(*key)?.as_array_mut())
            .flatten()
            .filter_map(Json::as_object_mut)
            .collect();
    }
    for task in tasks {
        if let Some(vault) = &vault {
            task.entry("Vault").or_insert_with(|| vault.clone());
        }
        let all = [take_list(task, "Secrets"), secrets.clone()].concat();
        put_list(task, "Secrets", all);
    }
}
