//! Completes a job's options, and the keys and levels of policies, in a policy file.

use nix::{Source, Span, spelling};

use super::{Completion, CompletionKind, read_option};
use crate::{
    engine::Engine,
    features::ide::{
        cursor::half_typed::Role,
        policy::{Meaning, name_at},
    },
    rules::policy::{LEVELS, Part},
};

pub(super) fn items(engine: &Engine, source: &Source, marker: Span, role: Role) -> Option<Vec<Completion>> {
    let schema = engine.usual_flavor().schema;
    Some(match name_at(schema, source, marker)?.meaning {
        Meaning::Option(block) => {
            let mut items: Vec<_> = block.fields.iter().map(|field| read_option(schema, field, "")).collect();
            items.sort_by_key(|item| item.deprecated);
            items
        }
        Meaning::Key(keys, set) => {
            let is_taken = |name| set.named.iter().any(|binding| is_same_part(&binding.name, name));
            keys.iter().filter(|key| !is_taken(key.name)).map(key).collect()
        }
        Meaning::Level => {
            let item = |level: &str| Completion {
                label: level.to_owned(),
                kind: CompletionKind::Value,
                text: if role == Role::InString { level.to_owned() } else { spelling::quote(level) },
                ..Completion::default()
            };
            LEVELS.map(item).into()
        }
    })
}

fn is_same_part(one: &str, other: &str) -> bool {
    one == other || matches!((one, other), ("check", "checkAll") | ("checkAll", "check"))
}

fn key(key: &Part) -> Completion {
    let value = match key.name {
        "level" => format!("\"${{1|{}|}}\"", LEVELS.join(",")),
        "check" => "job: [\n\t$1\n]".to_owned(),
        "checkAll" => "jobs: [\n\t$1\n]".to_owned(),
        "description" | "message" => "\"$1\"".to_owned(),
        _ => "${1:null}".to_owned(),
    };
    Completion {
        label: key.name.to_owned(),
        documentation: Some(key.doc.to_owned()),
        text: key.name.to_owned(),
        snippet: Some(format!("{} = {value};", key.name)),
        ..Completion::default()
    }
}
