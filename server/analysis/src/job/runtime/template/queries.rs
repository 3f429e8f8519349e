//! The functions that ask Nomad, Consul or Vault, and the grammar that consul-template wants of their queries.

use std::ops::Range;

use super::{
    Mistake, MistakeKind,
    call::{Argument, Call},
    types::{Named, Type},
    value::{AtFirst, shortened},
    walk::Walk,
};

const HEALTH_STATES: [&str; 6] = ["", "any", "passing", "warning", "critical", "maintenance"];
const PARAMETERS: [&str; 5] = ["", "ns", "partition", "peer", "sameness-group"];

/// A lookup of a service in the task's own datacenter and namespace.
pub(crate) struct ServiceQuery {
    /// `service`, `connect` or `nomadService`.
    pub(crate) function: &'static str,
    pub(crate) tag: Option<String>,
    pub(crate) name: String,
    /// Of the argument.
    pub(crate) range: Range<usize>,
}

impl ServiceQuery {
    pub(crate) const FUNCTIONS: [&str; 3] = ["service", "connect", "nomadService"];

    /// Where the tag and the name are in the template's `text`, if the query is a literal.
    pub(crate) fn parts_in(&self, text: &str) -> Option<(Range<usize>, Range<usize>)> {
        let query = text.get(self.range.clone())?.strip_prefix(['"', '`'])?;
        let name = self.tag.as_ref().map_or(Some(query), |tag| query.strip_prefix(tag)?.strip_prefix('.'))?;
        let (tag, start) = (self.range.start + 1, self.range.end - name.len());
        let tag = tag..tag + self.tag.as_ref().map_or(0, String::len);
        name.starts_with(&self.name).then_some((tag, start..start + self.name.len()))
    }

    fn of(function: &str, query: &str, range: &Range<usize>) -> Option<ServiceQuery> {
        let function =
            Self::FUNCTIONS.into_iter().find(|it| *it == function && !query.contains(['@', '?']))?;
        let service = query.split(['~', '|']).next()?;
        let (tag, name) = service.rsplit_once('.').map_or((None, service), |(tag, name)| (Some(tag), name));
        Some(ServiceQuery {
            function,
            tag: tag.map(str::to_owned),
            name: name.to_owned(),
            range: range.clone(),
        })
    }
}

/// The type of the answer, if `call` is a query.
pub(super) fn answer(walk: &mut Walk<'_, '_>, call: &Call<'_>) -> Result<Option<Type>, Mistake> {
    let mut parts = call.arguments;
    let (is_valid, form): (fn(&str) -> Option<()>, _) = match call.name {
        "secret" | "pkiCert" => return secret(call).map(Some),
        "nomadService" => {
            parts = nomad_service_arguments(walk, call)?;
            (|query| service(suffix(query, '@', ".-")?), "tag.name@region")
        }
        "service" | "connect" => (consul_service, "tag.name?ns=namespace@datacenter~near|passing,warning"),
        "key" | "keyExists" | "keyOrDefault" | "ls" | "safeLs" | "tree" | "safeTree" => {
            parts = &parts[..1];
            (|query| path(scoped(query)?, &['@', '?']), "path?ns=namespace@datacenter")
        }
        "nomadVar" | "nomadVarExists" => (
            |query| path(suffix(query.trim().trim_matches('/'), '@', ".-")?, &['@']),
            "path@namespace.region",
        ),
        "nomadVarList" | "nomadVarListSafe" => {
            (|query| suffix(query, '@', ".-*").map(drop), "prefix@namespace.region")
        }
        "nomadServices" => (|query| empty(suffix(query, '@', ".-")?), "@region"),
        "services" => (|query| empty(scoped(query)?), "?ns=namespace@datacenter"),
        "nodes" => (|query| empty(scoped(suffix(query, '~', ".-")?)?), "?partition=name@datacenter~near"),
        "node" => (|query| word(scoped(query)?, ".-"), "name?partition=name@datacenter"),
        "secrets" | "datacenters" | "peerings" | "partitions" => return Ok(Some(call.signature.result)),
        _ => return Ok(None),
    };
    if let ("service" | "connect", [name, states]) = (call.name, parts) {
        health_states(name, states)?;
    }
    let texts: Option<Vec<_>> = parts.iter().map(|part| part.value.exact()).collect();
    let separator = if matches!(call.name, "service" | "connect") { "|" } else { "" };
    // The empty query gives an empty answer.
    let is_asked =
        |texts: &Vec<&str>| call.name == "nomadService" || texts.first().is_some_and(|it| !it.is_empty());
    let query = texts.filter(is_asked).map(|texts| texts.join(separator));
    if let (Some(query), Some(first)) = (query.as_deref().filter(|it| is_valid(it).is_some()), parts.first())
    {
        walk.outcome.services.extend(ServiceQuery::of(call.name, query, &first.range));
    }
    // A reference is reported for what it is.
    match query.filter(|query| !query.contains("${") && is_valid(query).is_none()).zip(parts.last()) {
        Some((query, last)) => {
            let hint = match call.name {
                "service" | "connect" | "nomadService" if query.contains(':') => {
                    "; an instance has its port in `.Port`"
                }
                _ => "",
            };
            let (name, query) = (call.name, shortened(&query));
            let message = format!(
                "`{name}` refuses the query \"{query}\"; write the parts that you need of `{form}`{hint}"
            );
            Err(MistakeKind::Query.at(&last.range, message))
        }
        None => Ok(Some(call.signature.result)),
    }
}

pub(super) fn at_first(function: &str) -> AtFirst {
    match function {
        "secret" | "pkiCert" | "node" => AtFirst::Nil,
        "nomadVar" => AtFirst::NilPointer,
        _ => AtFirst::Empty,
    }
}

/// No name repairs these, so it need not be known.
fn health_states(name: &Argument, states: &Argument) -> Result<(), Mistake> {
    let is_valid = |text: &&str| !text.is_empty() && are_health_states(text);
    match states.value.exact().filter(|text| !is_valid(text) && name.value.exact().is_none()) {
        Some(text) => {
            let message = format!(
                "\"{}\" is no list of health states; write some of `{}` with commas and no spaces between them",
                shortened(text),
                HEALTH_STATES[1..].join("`, `")
            );
            Err(MistakeKind::Query.at(&states.range, message))
        }
        None => Ok(()),
    }
}

fn are_health_states(states: &str) -> bool {
    states.split(',').all(|state| HEALTH_STATES.contains(&state))
}

/// The argument that is the query.
fn nomad_service_arguments<'c>(walk: &Walk<'_, '_>, call: &Call<'c>) -> Result<&'c [Argument], Mistake> {
    let parameters: &[Type] = match call.arguments.len() {
        1 => &[Type::String],
        3 => &[Type::Int, Type::String, Type::String],
        _ => {
            let message =
                "`nomadService` takes a query such as `\"tag.name\"`, or a count, a key and a query";
            return Err(MistakeKind::ArgumentCount.at(&call.range, message));
        }
    };
    match call.arguments.iter().zip(parameters).find(|(argument, of)| !argument.value.type_of().fits(**of)) {
        Some((argument, of)) => Err(walk.wrong_type(call, argument, *of)),
        None => Ok(&call.arguments[parameters.len() - 1..]),
    }
}

fn secret(call: &Call<'_>) -> Result<Type, Mistake> {
    let is_bare =
        |it: &&Argument| it.value.exact().is_some_and(|text| !text.is_empty() && !text.contains('='));
    if let Some(bare) = call.arguments.iter().skip(1).find(is_bare) {
        let message = format!(
            "after its path, `{}` takes `\"key=value\"` pairs to send; read a value from its `.Data`",
            call.name
        );
        return Err(MistakeKind::Query.at(&bare.range, message));
    }
    let is_versioned = |path: &Argument| {
        let path = path.value.text().text;
        matches!(Vec::from_iter(path.trim_matches('/').splitn(3, '/'))[..], [_, "data", _])
    };
    Ok(match call.arguments {
        [path] if call.name == "secret" && is_versioned(path) => Type::Named(Named::KvSecret),
        _ => call.signature.result,
    })
}

fn consul_service(query: &str) -> Option<()> {
    let states = query.split_once('|').map_or("", |(_, states)| states);
    are_health_states(states).then_some(())?;
    service(scoped(suffix(suffix(query, '|', ",")?, '~', ".-")?)?)
}

fn service(query: &str) -> Option<()> {
    match query.rsplit_once('.') {
        Some((tag, name)) => word(tag, "=:.-").and(word(name, "-")),
        None => word(query, "-"),
    }
}

/// What comes before Consul's `?parameters@datacenter`.
fn scoped(query: &str) -> Option<&str> {
    let query = suffix(query, '@', ".-")?;
    let parameters = query.split_once('?').map_or("", |(_, parameters)| parameters);
    let mut names = parameters.split('&').filter_map(|pair| pair.split('=').next());
    suffix(query, '?', "-=&").filter(|_| names.all(|name| PARAMETERS.contains(&name)))
}

/// What comes before `mark`, if a [`word`] follows it, or all of a query that has no such mark.
fn suffix<'q>(query: &'q str, mark: char, others: &str) -> Option<&'q str> {
    query.split_once(mark).map_or(Some(query), |(before, after)| word(after, others).map(|()| before))
}

fn word(text: &str, others: &str) -> Option<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || others.contains(c);
    (!text.is_empty() && text.chars().all(is_allowed)).then_some(())
}

fn path(text: &str, marks: &[char]) -> Option<()> {
    (!text.is_empty() && !text.contains(marks)).then_some(())
}

fn empty(text: &str) -> Option<()> {
    text.is_empty().then_some(())
}
