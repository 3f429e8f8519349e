//! Translates blocks: those that the schema describes, and free-form ones such as `config`.

use std::ops::Range;

use hcl_edit::{
    expr::Expression,
    structure::{Attribute, Block, Body, Structure},
};
use schema::{Field, Type};

use super::{
    Purpose, Translator,
    members::{Member, Shape},
    name_of, order, placement, span, suggestion,
};
use crate::{
    code::{Binding, Code, Notes, Set, Value},
    types::Ty,
};

/// A block to translate: a written one, or the `content` of a `dynamic` one.
pub(super) struct Written<'s> {
    pub(super) name: &'s str,
    pub(super) at: Range<usize>,
    pub(super) labels: Vec<Code>,
    pub(super) block: &'s Block,
}

/// Copies of `vault` and `secret` may add this much to a module.
const MOST_COPIED_BYTES: usize = crate::MOST_BYTES;

impl<'s> Translator<'s> {
    /// The options that `block` sets.
    pub(super) fn options(&mut self, block: &'s Block, kind: &'static schema::Block) -> Set {
        let (mut members, closing) = self.members(&block.body, span(block), kind);
        let at = span(&block.ident);
        match kind.name {
            "Constraint" | "Affinity" => self.spell_out_operator(&mut members, &at),
            "ChangeScript" if members.iter().all(|member| member.name != "failOnError") => {
                members.push(Member::plain("failOnError", at.clone(), Code::literal(false)));
            }
            "Port" => self.settle_static_port(&mut members),
            "Task" => self.inherit(&mut members, &at),
            _ => {}
        }
        for field in kind.fields.iter().filter(|field| field.required) {
            if block.body.iter().all(|item| name_of(item).0 != field.hcl)
                && members.iter().all(|member| member.name != field.nix)
            {
                let message =
                    format!("nix-nomad requires `{}` in `{}`; add it", field.hcl, block.ident.as_str());
                self.refuse(at.clone(), message);
            }
        }
        if self.target.purpose == (Purpose::Module { keeps_order: true }) {
            order::keep(&mut members);
        }
        let is_prominent = matches!(kind.name, "Job" | "TaskGroup" | "Task");
        Set { bindings: self.bindings(members), closing, is_prominent }
    }

    /// The members of `body`, which lies in `range`, and the comments after them.
    pub(super) fn members(
        &mut self,
        body: &'s Body,
        range: Range<usize>,
        kind: &'static schema::Block,
    ) -> (Vec<Member>, String) {
        let outer = self.inherited.len();
        let hands_down = self.hands_down(kind);
        let is_handed = |item: &Structure| hands_down && matches!(block_type(item), Some("vault" | "secret"));
        let (handed, own): (Vec<_>, _) =
            self.noted(body, range.start).into_iter().partition(|(item, _)| is_handed(item));
        if let Some(task) = self.target.schema.block_named("Task") {
            let handed = self.translated(handed, |this, item| this.member(item, task));
            self.inherited.extend(handed.into_iter().rev());
        }
        let members = self.translated(own, |this, item| this.member(item, kind));
        self.inherited.truncate(outer);
        (members, self.comments.within(self.source, range))
    }

    pub(super) fn noted(&mut self, body: &'s Body, mut end: usize) -> Vec<(&'s Structure, Notes)> {
        let noted = |item| {
            let after = std::mem::replace(&mut end, span(item).end);
            (item, self.comments.around(self.source, after, &span(item)))
        };
        body.iter().map(noted).collect()
    }

    fn translated(
        &mut self,
        items: Vec<(&'s Structure, Notes)>,
        translate: impl Fn(&mut Self, &'s Structure) -> Option<Member>,
    ) -> Vec<Member> {
        let member = |(item, mut notes): (&'s Structure, Notes)| {
            let member = translate(self, item)?;
            notes.above += &self.comments.within(self.source, span(item));
            Some(Member { notes, ..member })
        };
        items.into_iter().filter_map(member).collect()
    }

    fn member(&mut self, item: &'s Structure, kind: &'static schema::Block) -> Option<Member> {
        match item {
            Structure::Attribute(attribute) => self.attribute(attribute, kind),
            Structure::Block(block) if block.has_ident("dynamic") => self.dynamic(block, kind),
            Structure::Block(block) => {
                let labels = self.labels(block);
                self.block(
                    Written { name: block.ident.as_str(), at: span(&block.ident), labels, block },
                    kind,
                )
            }
        }
    }

    fn labels(&mut self, block: &Block) -> Vec<Code> {
        block.labels.iter().map(|label| self.string(label.as_str(), span(label))).collect()
    }

    fn attribute(&mut self, attribute: &'s Attribute, kind: &'static schema::Block) -> Option<Member> {
        let (name, at) = (attribute.key.as_str(), span(&attribute.key));
        if placement::is_shorthand(kind, name) {
            return self.shorthand(attribute, kind);
        }
        let field = self.field(kind, name, &at)?;
        if field.ty.block().is_some() {
            self.refuse(at, format!("`{name}` is a block; write `{name} {{ … }}` without `=`"));
            return None;
        }
        let code = self.value(&attribute.value, &Ty::of_option(&field.ty));
        Some(Member::plain(field.nix, at, code))
    }

    pub(super) fn block(&mut self, written: Written<'s>, parent: &'static schema::Block) -> Option<Member> {
        match (parent.name, written.name) {
            ("Job", "task") => return self.lone_task(written),
            ("Task", "scaling") => return self.task_scaling(written),
            _ => {}
        }
        let Written { name, at, mut labels, block } = written;
        let field = self.field(parent, name, &at)?;
        let kind = field.ty.block().map(|id| self.target.schema.block(id));
        let takes_label = matches!(field.ty, Type::Map(_)) && kind.is_some();
        if labels.len() != usize::from(takes_label) {
            self.refuse(
                at,
                format!("`{name}` takes {}", if takes_label { "one label, its name" } else { "no label" }),
            );
            return None;
        }
        let (shape, set) = match (&field.ty, kind) {
            (Type::List(_), Some(kind)) => (Shape::Listed, self.options(block, kind)),
            (_, Some(kind)) => {
                (labels.pop().map_or(Shape::Single, Shape::Labelled), self.options(block, kind))
            }
            (Type::Map(element), None) => {
                (Shape::Single, self.free_form(block, &Ty::of_option(element), true))
            }
            _ => {
                self.refuse(at, format!("`{name}` is not a block; write `{name} = …`"));
                return None;
            }
        };
        let mut option = field.nix;
        if self.target.is_legacy() {
            match (parent.name, name) {
                (_, "port") if set.has("static") => {
                    option = "reservedPorts";
                }
                // That importer reads only the named identities.
                ("Task", "identity")
                    if self.target.purpose == Purpose::Import && is_default_identity(block) =>
                {
                    return None;
                }
                _ => {}
            }
        }
        Some(Member::new(option, at, shape, Value::Set(set)))
    }

    fn field(
        &mut self,
        kind: &'static schema::Block,
        name: &str,
        at: &Range<usize>,
    ) -> Option<&'static Field> {
        let settable = || kind.fields.iter().filter(|field| !field.label || kind.name == "Job");
        let message = match settable().find(|field| field.hcl == name) {
            Some(field) if field.nix == "header" && self.target.is_legacy() => {
                "the legacy dialect cannot give a check's `header` the lists that Nomad needs".to_owned()
            }
            Some(field) => return Some(field),
            None if kind.other_versions.iter().any(|field| field.hcl == name) => {
                format!("nix-nomad for Nomad {} has no option for `{name}`", self.target.schema.version())
            }
            None => format!(
                "`{name}` is not expected here{}",
                suggestion(name, settable().map(|field| field.hcl))
            ),
        };
        self.refuse(at.clone(), message);
        None
    }

    /// Nomad's parser gives a list for each type of block, a level for each label, and a list around an object.
    fn free_form(&mut self, block: &'s Block, element: &Ty, is_outermost: bool) -> Set {
        let items = self.noted(&block.body, span(block).start);
        let members = self.translated(items, |this, item| {
            let (name, at) = name_of(item);
            let in_list = |code: Code| Code::list(&[(Notes::default(), code)], "");
            match item {
                Structure::Attribute(Attribute { value, .. }) => {
                    let code = this.value(value, element);
                    let is_wrapped = *element == Ty::Any && matches!(value, Expression::Object(_));
                    let is_unset = is_outermost && matches!(value, Expression::Null(_));
                    (!is_unset)
                        .then(|| Member::plain(name, at, if is_wrapped { in_list(code) } else { code }))
                }
                Structure::Block(_) if *element != Ty::Any => {
                    this.refuse(
                        at,
                        format!("`{}` holds only attributes; write `{name} = …`", block.ident.as_str()),
                    );
                    None
                }
                Structure::Block(inner) => {
                    let mut set = this.free_form(inner, element, false);
                    for label in this.labels(inner).iter().rev() {
                        set = Set::of(vec![Binding::new(label.key(), Value::Code(in_list(set.to_code())))]);
                    }
                    Some(Member::new(name, at, Shape::Listed, Value::Set(set)))
                }
            }
        });
        let closing = self.comments.within(self.source, span(block));
        Set { bindings: self.bindings(members), closing, is_prominent: false }
    }

    /// A task outside any group gets a group of its own name.
    fn lone_task(&mut self, written: Written<'s>) -> Option<Member> {
        let task = self.block(written, self.target.schema.block_named("TaskGroup")?)?;
        let (at, shape) = (task.at.clone(), task.shape.clone());
        Some(Member::new("group", at, shape, Value::Set(Set::of(self.bindings(vec![task])))))
    }

    fn task_scaling(&mut self, Written { at, labels, block, .. }: Written<'s>) -> Option<Member> {
        let resource =
            labels.first().and_then(Code::as_str).map(str::to_lowercase).filter(|_| labels.len() == 1);
        let Some(resource @ ("cpu" | "mem")) = resource.as_deref() else {
            self.refuse(at, "a task's `scaling` takes one label, `\"cpu\"` or `\"mem\"`");
            return None;
        };
        let mut policy = self.options(block, self.target.schema.block_named("ScalingPolicy")?);
        if !self.target.is_legacy() {
            return Some(Member::new(
                "scaling",
                at,
                Shape::Labelled(Code::literal(resource)),
                Value::Set(policy),
            ));
        }
        if !block.body.has_attribute("type") {
            policy
                .bindings
                .insert(0, Binding::new("type", Value::Code(Code::literal(format!("vertical_{resource}")))));
        }
        Some(Member::new("scalings", at, Shape::Listed, Value::Set(policy)))
    }

    /// HCL takes `static = 0` for a dynamic port, and nix-nomad takes any number for a reserved one.
    fn settle_static_port(&mut self, port: &mut Vec<Member>) {
        let Some(index) = port.iter().position(|member| member.name == "static") else { return };
        let code = port[index].value.clone().into_code();
        match self.constant(&code).map(|number| number.as_i64().is_some_and(|number| number > 0)) {
            Some(true) => {}
            Some(false) if code.literal.is_some() || self.target.is_legacy() => drop(port.remove(index)),
            _ if self.target.is_legacy() => {
                let check = "lib.throwIf (positive #0 == null) \"a reserved port needs a number above 0\" #0";
                port[index].value = Value::Code(self.call(check, &[&code], Ty::Int));
            }
            _ => port[index].value = Value::Code(self.call("positive #0", &[&code], Ty::Int)),
        }
    }

    /// Whether the `vault` and `secret` of such a block are copied to its tasks here, and not by nix-nomad.
    fn hands_down(&self, kind: &schema::Block) -> bool {
        matches!(kind.name, "Job" | "TaskGroup")
            && (self.target.is_legacy() || self.target.purpose == Purpose::Import)
    }

    /// The nearest `vault` wins, and secrets add up.
    fn inherit(&mut self, task: &mut Vec<Member>, at: &Range<usize>) {
        for member in self.inherited.iter().rev() {
            if self.copied_bytes > MOST_COPIED_BYTES {
                return self
                    .refuse(at.clone(), "the copies of `vault` and `secret` make the module too large");
            }
            self.copied_bytes += member.value.clone().into_code().text.len() + member.notes.above.len();
            if member.name != "vault" || task.iter().all(|own| own.name != "vault" || own.is_dynamic) {
                task.push(member.clone());
            }
        }
    }
}

/// The type of block that `item` is or generates.
fn block_type(item: &Structure) -> Option<&str> {
    let block = item.as_block()?;
    Some(if block.has_ident("dynamic") { block.labels.first()?.as_str() } else { block.ident.as_str() })
}

fn is_default_identity(block: &Block) -> bool {
    block.body.get_attribute("name").is_none_or(|name| matches!(name.value.as_str(), Some("" | "default")))
}
