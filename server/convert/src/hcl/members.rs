//! Gathers a body's attributes and blocks into bindings: repeated blocks into lists, and labelled ones into sets.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use super::Translator;
use crate::{
    code::{Binding, Code, Level, Notes, Set, Value, mark},
    strings,
    types::Ty,
};

/// One attribute or block, translated.
#[derive(Clone)]
pub(super) struct Member {
    /// Its name in Nix.
    pub(super) name: String,
    /// Where its name is.
    pub(super) at: Range<usize>,
    pub(super) shape: Shape,
    pub(super) value: Value,
    pub(super) notes: Notes,
    /// Whether `value` is the list that a `dynamic` block gives. Labelled blocks are name-value pairs in it.
    pub(super) is_dynamic: bool,
}

#[derive(Clone)]
pub(super) enum Shape {
    Single,
    Listed,
    Labelled(Code),
}

impl Member {
    pub(super) fn new(name: &str, at: Range<usize>, shape: Shape, value: Value) -> Member {
        Member { name: name.to_owned(), at, shape, value, notes: Notes::default(), is_dynamic: false }
    }

    pub(super) fn plain(name: &str, at: Range<usize>, code: Code) -> Member {
        Member::new(name, at, Shape::Single, Value::Code(code))
    }

    pub(super) fn literal(&self) -> Option<&serde_json::Value> {
        match &self.value {
            Value::Code(code) => code.literal.as_ref(),
            Value::Set(_) => None,
        }
    }

    fn key(&self) -> String {
        mark(&self.at) + &strings::key(&self.name)
    }
}

impl Translator<'_> {
    /// Members that must share a binding stand where the first of them did.
    pub(super) fn bindings(&mut self, members: Vec<Member>) -> Vec<Binding> {
        let is_shared = |member: &&Member| member.is_dynamic || matches!(member.shape, Shape::Listed);
        let shared: BTreeSet<_> =
            members.iter().filter(is_shared).map(|member| member.name.clone()).collect();
        let (mut groups, mut places, mut seen) =
            (Vec::<Vec<Member>>::new(), BTreeMap::new(), BTreeSet::new());
        for member in members {
            let path = match &member.shape {
                _ if member.is_dynamic => None,
                Shape::Listed => None,
                Shape::Single => Some(member.name.clone()),
                Shape::Labelled(label) => Some(format!("{}.{}", member.name, label.key())),
            };
            if let Some(path) = path.filter(|path| !seen.insert(path.clone())) {
                self.refuse(member.at, format!("`{path}` is given twice, and nix-nomad can hold only one"));
            } else if let Some(&place) = places.get(&member.name) {
                Vec::push(&mut groups[place], member);
            } else {
                places.extend(shared.contains(&member.name).then(|| (member.name.clone(), groups.len())));
                groups.push(vec![member]);
            }
        }
        groups.into_iter().map(|group| self.binding(group)).collect()
    }

    fn binding(&mut self, mut group: Vec<Member>) -> Binding {
        let (key, shape) = (group[0].key(), group[0].shape.clone());
        if group.len() == 1 && !group[0].is_dynamic && !matches!(shape, Shape::Listed) {
            let Member { value, notes, .. } = group.remove(0);
            let path =
                if let Shape::Labelled(label) = shape { format!("{key}.{}", label.key()) } else { key };
            return Binding { path, value, notes };
        }
        // The first member's comments introduce the binding if they cannot be taken for those of one element.
        let mut notes = Notes::default();
        if group.len() == 1 {
            notes = std::mem::take(&mut group[0].notes);
        } else if let Some(rest) = group[0].notes.above.strip_prefix('\n') {
            (notes.above, group[0].notes.above) = ("\n".to_owned(), rest.to_owned());
        }
        let mut operands = Vec::new();
        for run in group.chunk_by(|a, b| !a.is_dynamic && !b.is_dynamic) {
            operands.push(match (run, &shape) {
                ([member], _) if member.is_dynamic => {
                    notes.above += &(member.notes.above.trim_start().to_owned() + member.notes.beside.trim());
                    notes.above.extend((!member.notes.beside.is_empty()).then_some('\n'));
                    let list = member.value.clone().into_code();
                    if let Shape::Labelled(_) = shape {
                        self.call("lib.listToAttrs #0", &[&list], Ty::Any)
                    } else {
                        list
                    }
                }
                (_, Shape::Labelled(_)) => Set::of(run.iter().filter_map(labelled).collect()).to_code(),
                _ => {
                    let item =
                        |one: &Member| (one.notes.clone(), one.value.clone().into_code().marked(&one.at));
                    Code::list(&run.iter().map(item).collect::<Vec<_>>(), "")
                }
            });
        }
        let code = match shape {
            Shape::Labelled(_) => Code::chain(operands, "//", Level::Update),
            Shape::Listed => Code::chain(operands, "++", Level::Concatenation),
            Shape::Single => {
                let all = Code::chain(operands, "++", Level::Concatenation);
                self.call("lib.findFirst (_: true) null #0", &[&all], Ty::Any)
            }
        };
        Binding { path: key, value: Value::Code(code), notes }
    }
}

fn labelled(member: &Member) -> Option<Binding> {
    let Shape::Labelled(label) = &member.shape else { return None };
    Some(Binding {
        path: mark(&member.at) + &label.key(),
        value: member.value.clone(),
        notes: member.notes.clone(),
    })
}
