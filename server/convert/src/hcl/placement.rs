//! Spells out the operator of a constraint or an affinity, which HCL implies and nix-nomad does not.

use std::ops::Range;

use hcl_edit::structure::Attribute;

use super::{Translator, members::Member, span};
use crate::{code::Code, types::Ty};

const COMMON: [&str; 6] =
    ["version", "semver", "regexp", "set_contains", "set_contains_all", "set_contains_any"];
const OF_CONSTRAINTS: [&str; 4] = ["distinct_hosts", "distinct_property", "is_set", "is_not_set"];

pub(super) fn is_shorthand(kind: &schema::Block, name: &str) -> bool {
    match kind.name {
        "Constraint" => COMMON.contains(&name) || OF_CONSTRAINTS.contains(&name),
        "Affinity" => COMMON.contains(&name),
        _ => false,
    }
}

impl<'s> Translator<'s> {
    /// A member under the shorthand's own name, until [`Self::spell_out_operator`] replaces it.
    pub(super) fn shorthand(&mut self, attribute: &'s Attribute, kind: &schema::Block) -> Option<Member> {
        let (name, at) = (attribute.key.as_str(), span(&attribute.key));
        let code = match name {
            "set_contains_all" | "set_contains_any" | "is_set" | "is_not_set"
                if kind.name == "Constraint" =>
            {
                self.refuse(
                    at,
                    format!("Nomad ignores `{name}` in a constraint; write `operator = \"{name}\"`"),
                );
                return None;
            }
            "distinct_hosts" => {
                let flag = self.expression(&attribute.value, &Ty::Bool);
                self.convert(flag, &Ty::Str, span(&attribute.value))
            }
            _ => self.value(&attribute.value, &Ty::Str),
        };
        (code.as_str() != Some("")).then(|| Member::plain(name, at, code))
    }

    pub(super) fn spell_out_operator(&mut self, members: &mut Vec<Member>, at: &Range<usize>) {
        let is_short =
            |member: &Member| COMMON.iter().chain(&OF_CONSTRAINTS).any(|name| *name == member.name);
        if let Some(second) = members.iter().filter(|member| is_short(member)).nth(1) {
            self.refuse(
                second.at.clone(),
                format!("`{}` is a second operator; give it a block of its own", second.name),
            );
        }
        let short = members.iter().find(|member| is_short(member)).map(|member| member.name.clone());
        let operand = if short.as_deref() == Some("distinct_property") { "attribute" } else { "value" };
        members.retain(|member| match &*member.name {
            "operator" => {
                short.is_none() && member.literal().is_none_or(|value| !value.is_null() && value != "")
            }
            name => short.is_none() || name != operand,
        });
        if members.iter().any(|member| member.name == "operator") {
            return;
        }
        let mut place = members.iter().position(|member| member.name == "value").unwrap_or(members.len());
        let mut operator =
            Member::plain("operator", at.clone(), Code::literal(short.as_deref().unwrap_or("=")));
        if let Some(index) = members.iter().position(is_short) {
            operand.clone_into(&mut members[index].name);
            operator.notes.above = std::mem::take(&mut members[index].notes.above);
            place = index;
        }
        members.insert(place, operator);
    }
}
