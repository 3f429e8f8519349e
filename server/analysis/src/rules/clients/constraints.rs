//! The constraints that a client's configuration decides.

use nix::Span;
use regex::RegexBuilder;

use super::{Candidates, NO_MATCHING_CLIENT, Need, suggestion};
use crate::{
    job::{
        client::{Client, Fact},
        effective::Group,
        views::Constraint,
    },
    rules::driver::is_fixed,
};

/// A larger pattern is left undecided.
const MOST_REGEX_BYTES: usize = 1 << 18;

/// Says whether a client may meet them all.
pub(super) fn check<'a>(clients: &mut Candidates<'_, '_, 'a>, group: Group<'a>) -> bool {
    let mut all = group.all_constraints().flat_map(|list| list.iter());
    all.all(|constraint| check_one(clients, *constraint) != Some(false))
}

fn check_one<'a>(clients: &mut Candidates<'_, '_, 'a>, constraint: Constraint<'a>) -> Option<bool> {
    let attribute = constraint.attribute().written_text()?;
    let variable =
        Variable::named(attribute.strip_prefix("${")?.strip_suffix('}').filter(|it| is_fixed(it))?)?;
    let operator = constraint.operator().written_text()?;
    let value = constraint.value().written_text().filter(|value| is_fixed(value))?;
    let holds = test(&operator, *value)?;
    let is_meta = matches!(variable, Variable::Meta(_));
    let origin = if value.is_default { attribute.origin } else { value.origin };
    let refusal = |client: &Client| {
        let (own, at) = variable.of(client)?;
        (!holds(own)).then_some((at, "does not meet it"))
    };
    let is_met = clients.require(Need::new(&NO_MATCHING_CLIENT, origin).certain_if(!is_meta), refusal, |clients| {
        let fault = format!("no client that can take this group meets the constraint on {attribute}");
        // The values of meta are not printed, since any text may be kept there.
        if is_meta {
            return format!("{fault}, unless its meta was set through the API; change the constraint, or a client's `meta`");
        }
        let known = clients.clients().filter_map(|client| variable.of(client)?.0).filter(|it| !it.is_empty());
        let advice = if matches!(*operator, "=" | "==" | "is") { suggestion(&value, known) } else { "change it".to_owned() };
        format!("{fault}; {advice}, or set a client's `{}`", variable.setting())
    });
    Some(is_met || is_meta)
}

#[derive(Clone, Copy)]
enum Variable<'t> {
    Class,
    Datacenter,
    Name,
    Pool,
    Meta(&'t str),
}

impl<'t> Variable<'t> {
    fn named(name: &'t str) -> Option<Variable<'t>> {
        Some(match name {
            "node.class" => Variable::Class,
            "node.datacenter" => Variable::Datacenter,
            "node.unique.name" => Variable::Name,
            "node.pool" => Variable::Pool,
            // A client adds the keys for Connect by itself.
            _ => Variable::Meta(name.strip_prefix("meta.").filter(|key| !key.starts_with("connect."))?),
        })
    }

    fn setting(self) -> &'static str {
        match self {
            Variable::Class => "node_class",
            Variable::Datacenter => "datacenter",
            Variable::Name => "name",
            Variable::Pool => "node_pool",
            Variable::Meta(_) => "meta",
        }
    }

    /// What `client` has for it, if that is known, and where.
    fn of(self, client: &Client) -> Option<(Option<&str>, Span)> {
        let Fact { value, at } = match self {
            Variable::Class => &client.node_class,
            Variable::Datacenter => &client.datacenter,
            Variable::Name => &client.node_name,
            Variable::Pool => &client.node_pool,
            Variable::Meta(key) if client.meta.lacks(key) => return Some((None, client.meta.at)),
            Variable::Meta(key) => client.meta.known.get(key)?,
        };
        Some((Some(value.as_deref()?), *at))
    }
}

type Test<'t> = Box<dyn Fn(Option<&str>) -> bool + 't>;

/// Whether a variable's value, or its absence, meets the constraint. `None` for an operator that is not followed.
fn test<'t>(operator: &str, wanted: &'t str) -> Option<Test<'t>> {
    let members = move || wanted.split(',').map(str::trim);
    let has =
        |own: Option<&str>, member: &str| own.is_some_and(|own| own.split(',').any(|it| it.trim() == member));
    Some(match operator {
        "is_set" => Box::new(|own| own.is_some()),
        "is_not_set" => Box::new(|own| own.is_none()),
        // Nomad refuses the others without a value.
        _ if wanted.is_empty() => return None,
        "=" | "==" | "is" => Box::new(move |own| own == Some(wanted)),
        "!=" | "not" => Box::new(move |own| own != Some(wanted)),
        "set_contains" | "set_contains_all" => Box::new(move |own| members().all(|member| has(own, member))),
        "set_contains_any" => Box::new(move |own| members().any(|member| has(own, member))),
        "regexp" => {
            let pattern = RegexBuilder::new(wanted).size_limit(MOST_REGEX_BYTES).build().ok()?;
            Box::new(move |own| own.is_some_and(|own| pattern.is_match(own)))
        }
        "<" | "<=" | ">" | ">=" | "version" | "semver" => Box::new(|own| own.is_some()),
        _ => return None,
    })
}
