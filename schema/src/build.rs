//! Builds a schema's blocks from the generated entries, with what each dialect does differently.

use crate::data::{EntryType, OPTIONS, OptionEntry};
use crate::{Block, BlockId, Dialect, Field, IntType, NomadVersion, Type, deprecations};

/// Which Nomad versions' options a schema has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    Only(NomadVersion),
    /// One version's, and a volume's `sticky`.
    WithSticky(NomadVersion),
    Every,
}

impl Coverage {
    pub(crate) fn newest(self) -> NomadVersion {
        match self {
            Self::Only(version) | Self::WithSticky(version) => version,
            Self::Every => NomadVersion::NEWEST,
        }
    }

    fn includes(self, entry: &OptionEntry) -> bool {
        match self {
            Self::Only(version) => version.is_within(entry.since, entry.until),
            Self::WithSticky(version) => {
                Self::Only(version).includes(entry) || (entry.block, entry.nix) == ("VolumeRequest", "sticky")
            }
            Self::Every => true,
        }
    }
}

/// The blocks that `Job` leads to, starting with it. The deprecations are those of `nomad`.
pub(crate) fn blocks(dialect: Dialect, coverage: Coverage, nomad: NomadVersion) -> Vec<Block> {
    let added = if dialect == Dialect::Current { added_options() } else { Vec::new() };
    let mut builder = Builder { dialect, coverage, nomad, names: vec!["Job"] };
    let mut blocks = Vec::new();
    while let Some(&name) = builder.names.get(blocks.len()) {
        let mut entries: Vec<_> = OPTIONS.iter().chain(&added).filter(|entry| entry.block == name).collect();
        entries.sort_by_key(|entry| (entry.nix, entry.since));
        blocks.push(builder.block(name, &entries));
    }
    blocks
}

/// The options that the current dialect has beyond Nomad's structs, to mirror what HCL allows.
fn added_options() -> Vec<OptionEntry> {
    let option = |block, name, ty, since| OptionEntry {
        block,
        nix: name,
        hcl: name,
        json: "",
        ty,
        nullable: true,
        required: false,
        label: false,
        json_is_list: false,
        deprecated: false,
        since,
        since_patch: 0,
        until: None,
    };
    let secrets = || EntryType::Map(Box::new(EntryType::Block("Secret")));
    let (always, with_secrets) = (NomadVersion::OLDEST, NomadVersion::new(1, 11));
    vec![
        option("Job", "secret", secrets(), with_secrets),
        option("Job", "vault", EntryType::Block("Vault"), always),
        option("TaskGroup", "secret", secrets(), with_secrets),
        option("TaskGroup", "vault", EntryType::Block("Vault"), always),
        option("Task", "scaling", EntryType::Block("TaskScaling"), always),
        option("TaskScaling", "cpu", EntryType::Block("ScalingPolicy"), always),
        option("TaskScaling", "mem", EntryType::Block("ScalingPolicy"), always),
    ]
}

struct Builder {
    dialect: Dialect,
    coverage: Coverage,
    nomad: NomadVersion,
    /// The blocks met so far, in the order of their ids.
    names: Vec<&'static str>,
}

impl Builder {
    /// `entries` must be sorted by name, then by age.
    fn block(&mut self, name: &'static str, entries: &[&OptionEntry]) -> Block {
        let id = self.id(name).expect("a block is named before it is built");
        let mut block =
            Block { id, name, fields: Vec::new(), other_versions: Vec::new(), removed: Vec::new() };
        for shapes in entries.chunk_by(|a, b| a.nix == b.nix) {
            if let Some(entry) = shapes.iter().rfind(|entry| self.coverage.includes(entry)) {
                self.names.extend(entry.ty.block().filter(|nested| self.id(nested).is_none()));
                block.fields.push(self.field(entry, shapes));
            } else {
                block.other_versions.push(self.field(shapes[shapes.len() - 1], shapes));
            }
        }
        block
    }

    fn field(&self, entry: &OptionEntry, shapes: &[&OptionEntry]) -> Field {
        let deprecated_by_nomad = deprecations::by_nomad(entry, self.nomad).or_else(|| {
            let is_gone = self.coverage != Coverage::Every
                && shapes[shapes.len() - 1].until.is_some_and(|until| until < self.nomad);
            is_gone.then_some("remove it; this version of Nomad ignores it")
        });
        Field {
            block: entry.block,
            nix: entry.nix,
            hcl: entry.hcl,
            json: entry.json,
            ty: self.ty(&entry.ty),
            nullable: entry.nullable
                || shapes.iter().any(|shape| self.coverage.includes(shape) && shape.nullable),
            required: entry.required
                && shapes.iter().all(|shape| !self.coverage.includes(shape) || shape.required),
            label: entry.label,
            deprecated: match self.dialect {
                Dialect::Current => deprecated_by_nomad.or_else(|| deprecations::by_nix_nomad(entry)),
                Dialect::Legacy => None,
            },
            deprecated_by_nomad,
            since: shapes[0].since,
            since_patch: shapes[0].since_patch,
            until: shapes[shapes.len() - 1].until,
            json_is_list: entry.json_is_list,
            of_fork: false,
        }
    }

    fn ty(&self, ty: &EntryType) -> Type {
        match ty {
            EntryType::Str => Type::Str,
            EntryType::Bool => Type::Bool,
            EntryType::Int(bits) => Type::Int(IntType { signed: true, bits: *bits }),
            EntryType::Uint(bits) => Type::Int(IntType { signed: false, bits: *bits }),
            EntryType::Duration => Type::Duration,
            EntryType::Any => Type::Any,
            EntryType::List(element) => Type::List(Box::new(self.element(element))),
            EntryType::Map(element) => Type::Map(Box::new(self.element(element))),
            EntryType::Block(name) => self.id(name).map_or(Type::Any, Type::Block),
        }
    }

    /// The legacy generator sees only the outermost collection, so a check's `header` is a set of strings.
    fn element(&self, ty: &EntryType) -> Type {
        match (self.dialect, ty) {
            (Dialect::Legacy, EntryType::List(inner) | EntryType::Map(inner)) => self.element(inner),
            _ => self.ty(ty),
        }
    }

    fn id(&self, name: &str) -> Option<BlockId> {
        self.names.iter().position(|known| *known == name).map(|index| BlockId(index as u16))
    }
}
