//! Translates iteration: `for` expressions and `dynamic` blocks.

use hcl_edit::{
    expr::{Expression, ForExpr},
    structure::{Block, Structure},
};

use super::{
    Translator,
    blocks::Written,
    members::{Member, Shape},
    name_of, span,
};
use crate::{
    code::{Code, Level, Value},
    types::Ty,
};

/// A name that a loop binds.
pub(super) struct Local {
    /// Its name in HCL, and for a `dynamic` block's iterator, `key` or `value`.
    pub(super) hcl: (String, Option<&'static str>),
    pub(super) code: Code,
    pub(super) is_used: bool,
}

impl<'s> Translator<'s> {
    /// The list of what `body` gives for each entry of `collection`. `names` are those of the key and the value.
    pub(super) fn each(
        &mut self,
        collection: &'s Expression,
        names: [(&str, Option<&'static str>); 2],
        body: impl FnOnce(&mut Self) -> Code,
    ) -> Code {
        let items = self.expression(collection, &Ty::Any);
        let key_type = match &items.ty {
            Ty::List(_) => Ty::Int,
            Ty::Map(_) | Ty::Object(_) => Ty::Str,
            _ => Ty::Any,
        };
        let [key, value] = names;
        let value_code = Code::new(self.fresh_name(value.0), Level::Atom, items.ty.element());
        self.locals.push(Local {
            hcl: (value.0.to_owned(), value.1),
            code: value_code.clone(),
            is_used: false,
        });
        let key_code = match items.ty {
            Ty::Set(_) => value_code.clone(),
            _ => Code::new(
                self.fresh_name(&(key.0.to_owned() + key.1.map_or("", |_| "Key"))),
                Level::Atom,
                key_type,
            ),
        };
        self.locals.push(Local { hcl: (key.0.to_owned(), key.1), code: key_code, is_used: false });
        let body = body(self);
        let key = self.locals.pop().filter(|key| key.is_used).map(|key| key.code.text);
        self.locals.pop();

        let both = format!("{}: {}", key.as_deref().unwrap_or("_"), value_code.text);
        let (template, parameters) = match (&items.ty, key) {
            (Ty::List(_), None) | (Ty::Set(_), _) => ("map #0 #1", value_code.text),
            (Ty::List(_), Some(_)) => ("lib.imap0 #0 #1", both),
            (Ty::Map(_) | Ty::Object(_), _) => ("lib.mapAttrsToList #0 #1", both),
            _ => ("mapEntries #0 #1", both),
        };
        let function = Code::new(format!("{parameters}: {}", body.text), Level::Loose, Ty::Any);
        self.call(template, &[&function, &items], body.ty.list())
    }

    pub(super) fn for_expression(&mut self, expr: &'s ForExpr, wanted: &Ty) -> Code {
        let key = expr.intro.key_var.as_ref().map_or("", |key| key.as_str());
        let mut element = Ty::Any;
        let names = [(key, None), (expr.intro.value_var.as_str(), None)];
        let mut list = self.each(&expr.intro.collection_expr, names, |this| {
            let mut item =
                this.expression(&expr.value_expr, &if expr.grouping { Ty::Any } else { wanted.element() });
            element = item.ty.clone();
            if let Some(key) = &expr.key_expr {
                let key = this.expression(key, &Ty::Str);
                item = if expr.grouping {
                    Code::new(format!("{{ {} = {}; }}", key.key(), item.text), Level::Atom, Ty::Any)
                } else {
                    this.call("lib.nameValuePair #0 #1", &[&key, &item], Ty::Any)
                };
            }
            let Some(condition) = &expr.cond else { return item };
            let condition = this.expression(&condition.expr, &Ty::Bool);
            this.call("lib.optional #0 #1", &[&condition, &item], Ty::Any)
        });
        if expr.cond.is_some() {
            list = self.call("lib.concatLists #0", &[&list], Ty::Any);
        }
        match expr.key_expr {
            None => list.typed(element.list()),
            Some(_) if expr.grouping => self.call("lib.zipAttrs #0", &[&list], element.list().map()),
            Some(_) => self.call("lib.listToAttrs #0", &[&list], element.map()),
        }
    }

    pub(super) fn dynamic(&mut self, block: &'s Block, parent: &'static schema::Block) -> Option<Member> {
        let attribute = |name| block.body.get_attribute(name).map(|attribute| &attribute.value);
        let contents: Vec<_> = block.body.get_blocks("content").collect();
        let ([label], Some(collection), [content]) =
            (&block.labels[..], attribute("for_each"), &contents[..])
        else {
            self.refuse(span(&block.ident), "`dynamic` needs one label, `for_each` and one `content` block");
            return None;
        };
        for item in &block.body {
            let is_expected = match (item, name_of(item).0) {
                (Structure::Attribute(_), "for_each") | (Structure::Block(_), "content") => true,
                (Structure::Attribute(labels), "labels") => labels.value.is_array(),
                (Structure::Attribute(iterator), "iterator") => iterator.value.is_variable(),
                _ => false,
            };
            if !is_expected {
                let message = "expected `for_each`, `iterator = name`, `labels = [ … ]` or a `content` block";
                self.refuse(name_of(item).1, message);
            }
        }
        let iterator = attribute("iterator").and_then(Expression::as_variable);
        let iterator = iterator.map_or(label.as_str(), |name| name.as_str());
        let mut generated = None;
        let list = self.each(collection, [(iterator, Some("key")), (iterator, Some("value"))], |this| {
            let labels = attribute("labels").and_then(Expression::as_array).into_iter().flatten();
            let labels = labels.map(|label| this.expression(label, &Ty::Str)).collect();
            generated =
                this.block(Written { name: label.as_str(), at: span(label), labels, block: content }, parent);
            let Some(member) = &generated else { return super::hole("") };
            let body = member.value.clone().into_code();
            match &member.shape {
                Shape::Labelled(name) => this.call("lib.nameValuePair #0 #1", &[name, &body], Ty::Any),
                _ => body,
            }
        });
        Some(Member { value: Value::Code(list), is_dynamic: true, ..generated? })
    }
}
