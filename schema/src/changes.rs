//! How the options of a fork of nix-nomad differ from those of a Nomad version.

use std::sync::{Mutex, PoisonError};

use crate::{Block, Field, NomadVersion, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub block: String,
    pub option: String,
    pub kind: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Removed,
    /// The fork has its own declaration of the option, which is part of a job's JSON.
    Declared,
    /// The fork declares the option, and its JSON does not depend on it.
    Unread,
}

impl Change {
    /// A copy that lasts. Equal lists share one, so reading a fork again takes no more memory.
    pub fn keep(changes: Vec<Change>) -> &'static [Change] {
        static KEPT: Mutex<Vec<&'static [Change]>> = Mutex::new(Vec::new());
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        kept.iter().copied().find(|known| **known == changes).unwrap_or_else(|| {
            let changes = &*changes.leak();
            kept.push(changes);
            changes
        })
    }

    pub(crate) fn apply(&'static self, block: &mut Block) {
        let take = |fields: &mut Vec<Field>| {
            fields.iter().position(|field| field.nix == self.option).map(|index| fields.remove(index))
        };
        let stock = take(&mut block.fields);
        match self.kind {
            ChangeKind::Removed => block.removed.extend(stock.map(|field| field.nix)),
            ChangeKind::Unread => _ = take(&mut block.other_versions),
            ChangeKind::Declared => {
                let known = stock.or_else(|| take(&mut block.other_versions));
                let field = known.unwrap_or_else(|| self.new_field(block.name));
                block.fields.push(Field { of_fork: true, ..field });
                block.fields.sort_by_key(|field| field.nix);
            }
        }
    }

    fn new_field(&'static self, block: &'static str) -> Field {
        Field {
            block,
            nix: &self.option,
            hcl: &self.option,
            json: &self.option,
            ty: Type::Any,
            nullable: true,
            required: false,
            label: false,
            deprecated: None,
            deprecated_by_nomad: None,
            since: NomadVersion::OLDEST,
            since_patch: 0,
            until: None,
            json_is_list: false,
            of_fork: true,
        }
    }
}
