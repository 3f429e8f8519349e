//! Fixes for a name that is no option.

use nix::{
    Span,
    modules::{Def, Level, Place, Step},
    spelling,
    syntax::SyntaxKind::*,
};
use schema::{Block, Field, Type};

use super::{
    Key,
    certainty::{is_slip, suits},
    sharing::is_in_option,
};
use crate::{
    base::Fix,
    rules::{
        Cx,
        other_names::{self, Contrast, OtherName},
    },
};

impl<'a> Cx<'_, 'a> {
    /// Turns the undeclared `def` into the option that it was meant for. `block` is what the schema calls `level`.
    pub(in crate::rules) fn redeclare(
        &self,
        block: Option<&'static Block>,
        def: Def<'a>,
        level: &Level<'a>,
        place: &'a Place<'a>,
    ) -> Option<Fix<Span>> {
        let (meant, key) = (level.meant(def.name)?, self.key(def.key)?);
        let ty = block.and_then(|block| block.field(meant)).map(|field| &field.ty);
        let is_certain = match block.and_then(|block| other_names::recognise(block, def.name)) {
            Some(OtherName::Operator(operator)) => {
                let (fix, is_certain) = spell_out_operator(&key, operator, level)?;
                return Some(fix.safe_if(is_certain && is_in_option(key.first(), place)));
            }
            Some(OtherName::DriverKey) => {
                return key.if_it_loads(key.rename(&format!("config.{}", spelling::attribute(def.name)))?);
            }
            Some(OtherName::Hcl(_) | OtherName::Api(_) | OtherName::Plural(_)) => true,
            Some(OtherName::Synonym(_)) => false,
            None => {
                // Nothing is known of the words in a project's own options.
                let is_same_word = spelling::fold(def.name) == spelling::fold(meant)
                    || ty.is_some() && is_slip(def.name, meant);
                is_same_word && self.is_only_spelling(def.name, meant, level)
            }
        };
        if level.definitions().iter().any(|other| other.name == meant) {
            // Only sets by name can take in a second definition.
            return key.if_it_loads(key.rename(meant).filter(|_| matches!(ty, Some(Type::Map(_))))?);
        }
        match Contrast::between(def.name, meant) {
            Some(Contrast::Opposite) if ty == Some(&Type::Bool) => return negate(&key, meant),
            Some(_) => return None,
            None => {}
        }
        let written = key.value().map(|value| value.kind());
        let fix = match ty {
            Some(Type::List(element)) if key.inner_names().is_some() => {
                self.enlist_block(self.flavor.schema.block(element.block()?), def, meant, place)?
            }
            Some(Type::Map(_) | Type::Block(_))
                if matches!(written, Some(NODE_LIST | NODE_STRING | NODE_LITERAL)) =>
            {
                return None;
            }
            _ => key.rename(&spelling::attribute(meant))?.safe_if(
                is_certain
                    && is_in_option(key.first(), place)
                    && ty.is_none_or(|ty| suits(self.ev, def.value, ty)),
            ),
        };
        let is_rival = |other: &Def<'a>| {
            other.name != def.name
                && level.declaration(other.name).is_none()
                && level.meant(other.name) == Some(meant)
        };
        let is_safe = fix.safe && is_certain && !level.definitions().iter().any(is_rival);
        Some(fix.safe_if(is_safe))
    }

    /// Whether `name` is close to no other option here, and is no block's option, which might only be misplaced.
    fn is_only_spelling(&self, name: &str, meant: &str, level: &Level<'a>) -> bool {
        let others = level.declarations.iter().map(|option| option.name).filter(|other| *other != meant);
        let is_named = |field: &Field| field.nix == name || field.hcl == name;
        spelling::closest(name, others).is_none()
            && !self.flavor.schema.blocks().iter().any(|block| block.fields.iter().any(is_named))
    }

    /// Makes the set that `def` defines the one `element` of the list `list`.
    pub(super) fn enlist_block(
        &self,
        element: &'static Block,
        def: Def<'a>,
        list: &str,
        place: &'a Place<'a>,
    ) -> Option<Fix<Span>> {
        let key = self.key(def.key)?;
        let is_option =
            |name: &String| element.field(name).is_some() || other_names::meant(element, name).is_some();
        // `service.web = { … }` names its block, and a list has no place for the name.
        let names = key.inner_names().filter(|names| names.iter().all(is_option))?;
        // An empty set may stand for no element, and two sets for the halves of one.
        let is_one_block =
            !names.is_empty() && is_only_definition(def, place) && self.has_values_of(element, def);
        Some(key.enlist(list)?.safe_if(is_one_block && is_in_option(key.first(), place)))
    }

    /// Whether the entries of the set that `def` defines suit the options of `block`, rather than only share their names.
    fn has_values_of(&self, block: &Block, def: Def<'a>) -> bool {
        let set = self.ev.force(def.value).ok().and_then(|value| value.as_attrs());
        set.is_some_and(|set| {
            set.entries.iter().all(|attr| match block.field(attr.name) {
                Some(Field { ty: Type::List(_), .. }) | None => true,
                Some(field) => suits(self.ev, attr.value, &field.ty),
            })
        })
    }
}

fn is_only_definition(def: Def<'_>, place: &Place<'_>) -> bool {
    let Step::Option(name, level) = place.step else { return false };
    level.definitions().iter().all(|other| other.name != name || other.key == def.key)
}

/// Turns `secure = true` into `insecure = false`.
fn negate(key: &Key, opposite: &str) -> Option<Fix<Span>> {
    let negated = !key.value()?.to_string().parse::<bool>().ok()?;
    let fix = key.rewrite(opposite, |_| Some(negated.to_string()))?;
    Some(Fix { title: format!("Change to `{opposite} = {negated};`"), ..fix })
}

/// The fix, and whether it is just what HCL makes of the shorthand.
fn spell_out_operator(key: &Key, operator: &str, level: &Level<'_>) -> Option<(Fix<Span>, bool)> {
    let value = key.value()?;
    let is_flag = value.text() == "true" || value.text() == "false";
    let operand = match operator {
        "distinct_hosts" | "is_set" | "is_not_set" if value.text() == "true" => None,
        "distinct_hosts" if is_flag => Some(("value", format!("\"{value}\""))),
        "distinct_hosts" if value.kind() != NODE_STRING => return None,
        _ if is_flag => return None,
        "distinct_property" | "is_set" | "is_not_set" => Some(("attribute", value.to_string())),
        _ => Some(("value", value.to_string())),
    };
    let name = key.first().to_string();
    let is_taken = |other: &Def<'_>| {
        operand.as_ref().is_some_and(|(option, _)| *option == other.name)
            || other.name != name && (other.name == "operator" || level.meant(other.name) == Some("operator"))
    };
    if level.definitions().iter().any(is_taken) {
        return None;
    }
    let mut bindings = vec![format!("operator = \"{operator}\";")];
    bindings.extend(operand.map(|(option, value)| format!("{option} = {value};")));
    Some((key.expand(&bindings)?, !operator.starts_with("is_")))
}
