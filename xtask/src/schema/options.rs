//! Turns Go fields into options, by nix-nomad's rules for names and types.

use std::collections::HashSet;
use std::ops::Not;

use anyhow::{Result, ensure};
use heck::{ToLowerCamelCase, ToUpperCamelCase};
use serde::Serialize;

use super::history::Named;
use super::structs::{GoField, GoType, Role, Structs};

/// One entry of options.json.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct JobOption {
    block: String,
    nix: String,
    hcl: String,
    json: String,
    #[serde(rename = "type")]
    ty: Type,
    #[serde(skip_serializing_if = "Not::not")]
    nullable: bool,
    #[serde(skip_serializing_if = "Not::not")]
    required: bool,
    #[serde(skip_serializing_if = "Not::not")]
    label: bool,
    #[serde(skip_serializing_if = "Not::not")]
    json_is_list: bool,
    #[serde(skip_serializing_if = "Not::not")]
    deprecated: bool,
}

impl Named for JobOption {
    fn name(&self) -> [String; 2] {
        [self.block.clone(), self.nix.clone()]
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Type {
    Str,
    Bool,
    Int(u8),
    Uint(u8),
    Duration,
    Any,
    List(Box<Type>),
    Map(Box<Type>),
    Block(String),
}

pub(super) fn from_structs(structs: &Structs) -> Result<Vec<JobOption>> {
    let mut options = Vec::new();
    for (owner, fields) in structs {
        let mut names = HashSet::new();
        for field in fields {
            let option = option(structs, owner, field);
            ensure!(
                names.insert(option.nix.clone()),
                "two fields of {owner} are both named `{}`",
                option.nix
            );
            options.push(option);
        }
    }
    Ok(options)
}

fn option(structs: &Structs, owner: &str, field: &GoField) -> JobOption {
    let mut nix = if field.hcl_name.is_empty() { &field.name } else { &field.hcl_name }.to_lower_camel_case();
    let mut ty = nix_type(&field.ty);
    let mut json_is_list = false;
    if let (GoType::Slice(element), GoType::Struct(nested)) = (&field.ty, field.ty.innermost()) {
        if field.role == Role::Block && structs[nested].iter().any(|field| is_label(nested, field)) {
            ty = Type::Map(Box::new(nix_type(element)));
            json_is_list = true;
        } else {
            nix = plural(&nix);
        }
    }
    let nullable = matches!(field.role, Role::Optional | Role::Block);
    let label = is_label(owner, field);
    JobOption {
        block: owner.to_upper_camel_case(),
        nix,
        hcl: field.hcl_name.clone(),
        json: field.name.clone(),
        // A collection that cannot be null defaults to an empty one.
        required: !nullable && !label && !matches!(ty, Type::List(_) | Type::Map(_)),
        ty,
        nullable,
        label,
        json_is_list,
        deprecated: field.marked_deprecated,
    }
}

/// Nomad's parser fills in a job's ID and name itself, so their tags do not call them labels.
fn is_label(owner: &str, field: &GoField) -> bool {
    field.role == Role::Label || (owner == "Job" && matches!(field.name.as_str(), "ID" | "Name"))
}

fn nix_type(ty: &GoType) -> Type {
    match ty {
        GoType::String => Type::Str,
        GoType::Bool => Type::Bool,
        GoType::Int { signed: true, bits } => Type::Int(*bits),
        GoType::Int { signed: false, bits } => Type::Uint(*bits),
        GoType::Duration => Type::Duration,
        GoType::Interface => Type::Any,
        GoType::Slice(element) => Type::List(Box::new(nix_type(element))),
        GoType::Map(element) => Type::Map(Box::new(nix_type(element))),
        GoType::Struct(name) => Type::Block(name.to_upper_camel_case()),
    }
}

/// A final `s` marks a name that is plural already, as `upstreams` is.
fn plural(name: &str) -> String {
    match name.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if name.ends_with('s') => name.to_owned(),
        _ if name.ends_with(['x', 'z']) || name.ends_with("ch") || name.ends_with("sh") => {
            format!("{name}es")
        }
        _ => format!("{name}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::structs::tests::read;

    #[test]
    fn labelled_blocks_are_singular_sets_and_others_plural_lists() {
        let structs = read(
            r#"type Job struct {
                Steps []*CLIStep 'hcl:"build_step,block"'
                Rules []*Policy 'hcl:"policy,block"'
            }
            type CLIStep struct { Name string 'hcl:",label"' }
            type Policy struct { Wait time.Duration 'hcl:"max_wait"' }"#,
        );
        let options = from_structs(&structs.unwrap()).unwrap();
        assert_eq!(
            options.iter().map(|option| serde_json::to_string(option).unwrap()).collect::<Vec<_>>(),
            [
                r#"{"block":"CliStep","nix":"name","hcl":"","json":"Name","type":"str","label":true}"#,
                r#"{"block":"Job","nix":"buildStep","hcl":"build_step","json":"Steps","type":{"map":{"block":"CliStep"}},"nullable":true,"json_is_list":true}"#,
                r#"{"block":"Job","nix":"policies","hcl":"policy","json":"Rules","type":{"list":{"block":"Policy"}},"nullable":true}"#,
                r#"{"block":"Policy","nix":"maxWait","hcl":"max_wait","json":"Wait","type":"duration","required":true}"#,
            ]
        );
    }

    #[test]
    fn refuses_two_fields_with_one_name() {
        let structs = read("type Job struct {\nA int 'hcl:\"a_b\"'\nB int 'hcl:\"a-b\"'\n}").unwrap();
        assert!(from_structs(&structs).unwrap_err().to_string().contains("both named `aB`"));
    }
}
