//! Fixes for a name that is no option.

use nix::{
    Span,
    modules::{Def, Level, Place},
    spelling,
    syntax::SyntaxKind::*,
};
use schema::{Block, Field, Type};

use super::Key;
use crate::{
    Fix,
    rules::{
        Cx,
        habits::{self, Habit},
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
        let is_certain = match block.and_then(|block| habits::recognise(block, def.name)) {
            Some(Habit::Operator(operator)) => {
                let (fix, is_certain) = spell_out_operator(&key, operator, level)?;
                return Some(fix.safe_if(is_certain && self.is_unshared(key.first(), def.key, place)));
            }
            Some(Habit::DriverKey) => {
                return key.if_it_loads(key.rename(&format!("config.{}", spelling::attribute(def.name)))?);
            }
            Some(Habit::Hcl(_) | Habit::Api(_) | Habit::Plural(_)) => true,
            Some(Habit::Synonym(_)) => false,
            None => self.is_only_spelling(def.name, meant, level),
        };
        let ty = block.and_then(|block| block.field(meant)).map(|field| &field.ty);
        if level.definitions().iter().any(|other| other.name == meant) {
            // Only sets by name can take in a second definition.
            return key.if_it_loads(key.rename(meant).filter(|_| matches!(ty, Some(Type::Map(_))))?);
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
            _ => key.rename(&spelling::attribute(meant))?.safe_if(self.is_unshared(
                key.first(),
                def.key,
                place,
            )),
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
            |name: &String| element.field(name).is_some() || habits::meant(element, name).is_some();
        // `service.web = { … }` names its block, and a list has no place for the name.
        key.inner_names().filter(|names| names.iter().all(is_option))?;
        Some(key.enlist(list)?.safe_if(self.is_unshared(key.first(), def.key, place)))
    }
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
