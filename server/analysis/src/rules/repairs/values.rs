//! Fixes for a literal of the wrong type.

use nix::{
    Span,
    eval::{Kind, Value},
    modules::{Def, Place, Step},
    syntax::{SyntaxKind::*, SyntaxNode},
};
use schema::Type;

use super::{node_at, sharing::is_in_option};
use crate::{base::Fix, job::Duration, rules::Cx};

impl<'a> Cx<'_, 'a> {
    /// Turns `value`, which `def` gives the option at `place`, into a `ty`.
    pub(in crate::rules) fn convert(
        &self,
        ty: &Type,
        def: Def<'a>,
        value: Value<'a>,
        place: &'a Place<'a>,
    ) -> Option<Fix<Span>> {
        if let (Type::List(element), Kind::Attrs(_)) = (ty, value.kind) {
            return self.enlist_block(self.flavor.schema.block(element.block()?), def, place.name()?, place);
        }
        let (at, source) = (value.span, self.source_to_search(value.span.file)?);
        let literal = node_at(&source, at).filter(is_literal)?;
        let change = |text: String| Fix::replace(format!("Change to `{text}`"), at, text);
        let (fix, is_certain) = match (ty, value.kind, value.as_text()) {
            (Type::Duration, _, Some(text)) => match Duration::parse(text) {
                Some(duration) => (self.write_duration(at, duration)?, true),
                None => (self.write_duration(at, Duration::seconds(text.parse().ok()?))?, false),
            },
            (Type::Int(int), _, Some(text)) => {
                let number = text
                    .parse::<i64>()
                    .ok()
                    .filter(|&number| number > i64::MIN && (int.signed || number >= 0))?;
                let written =
                    if number < 0 { in_place_of(&literal, number.to_string()) } else { number.to_string() };
                // A leading zero may stand for octal.
                (change(written), number.to_string() == text)
            }
            (Type::Bool, _, Some(text @ ("true" | "false"))) => (change(text.to_owned()), true),
            (Type::Str, Kind::Int(_) | Kind::Float(_) | Kind::False | Kind::True, _) => {
                (change(format!("\"{literal}\"")), has_one_text(&literal, value, place))
            }
            (Type::List(element), Kind::Str(string), _) if **element == Type::Str => {
                let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | ';');
                let is_one =
                    string.exact().is_ok_and(|text| !text.is_empty() && !text.contains(is_separator));
                (Fix::replace("Put it in a list", at, format!("[ {literal} ]")), is_one)
            }
            _ => return None,
        };
        Some(fix.safe_if(is_certain && is_in_option(&literal, place)))
    }
}

/// Whether `literal` in quotes is the only string that it can stand for. `1.10` and `0644` read as other numbers.
fn has_one_text(literal: &SyntaxNode, value: Value<'_>, place: &Place<'_>) -> bool {
    match value.kind {
        Kind::Int(number) => literal.to_string() == number.to_string(),
        Kind::Float(number) => literal.to_string() == number.to_string(),
        // Elsewhere, as in `user = false`, it is a switch and not a word.
        _ => matches!(place.step, Step::Entry(..) | Step::Option("value", _)),
    }
}

/// A string, a number with its sign, or a Boolean.
pub(super) fn is_literal(node: &SyntaxNode) -> bool {
    match node.kind() {
        NODE_STRING | NODE_LITERAL => true,
        NODE_UNARY_OP => node.first_child().is_some_and(|operand| operand.kind() == NODE_LITERAL),
        _ => node.text() == "true" || node.text() == "false",
    }
}

/// `operation` in the parentheses that it needs where `node` stands.
pub(super) fn in_place_of(node: &SyntaxNode, operation: String) -> String {
    match node.parent().map(|parent| parent.kind()) {
        Some(NODE_LIST | NODE_APPLY | NODE_SELECT | NODE_BIN_OP | NODE_UNARY_OP) => format!("({operation})"),
        _ => operation,
    }
}

/// The text of `node` in the parentheses that it needs in a list or before a dot.
pub(in crate::rules) fn as_operand(node: &SyntaxNode) -> String {
    match node.kind() {
        NODE_ATTR_SET | NODE_IDENT | NODE_LIST | NODE_LITERAL | NODE_PAREN | NODE_STRING => node.to_string(),
        NODE_SELECT if node.children().count() == 2 => node.to_string(),
        _ => format!("({node})"),
    }
}
