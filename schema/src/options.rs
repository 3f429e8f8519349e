//! The options of a job, for one dialect and one Nomad version.

use std::sync::{Mutex, OnceLock, PoisonError};

use crate::build::{self, Coverage};
use crate::{Change, Dialect, Doc, NomadVersion, docs};

#[derive(Debug)]
pub struct Schema {
    dialect: Dialect,
    coverage: Coverage,
    nomad: NomadVersion,
    blocks: Vec<Block>,
}

/// An index into [`Schema::blocks`]. It means nothing in another schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u16);

/// A submodule type.
#[derive(Clone, Debug)]
pub struct Block {
    pub id: BlockId,
    /// As in `_module.types.<Name>`.
    pub name: &'static str,
    /// Sorted by Nix name.
    pub fields: Vec<Field>,
    /// Options that only other Nomad versions have. A block that this schema lacks has the type `Any`.
    pub other_versions: Vec<Field>,
    /// Options of this version that a fork lacks.
    pub removed: Vec<&'static str>,
}

/// An option.
#[derive(Clone, Debug)]
pub struct Field {
    /// The name of the block that has it.
    pub block: &'static str,
    pub nix: &'static str,
    /// Empty for a label that HCL gives no name.
    pub hcl: &'static str,
    /// The key that nix-nomad emits. Empty for the options that it adds to Nomad's.
    pub json: &'static str,
    pub ty: Type,
    /// Whether the option's type is `nullOr ty`.
    pub nullable: bool,
    /// Whether it has no default.
    pub required: bool,
    /// Whether it defaults to the block's attribute name.
    pub label: bool,
    /// What to write instead, if nix-nomad warns of the option. The legacy dialect never does.
    pub deprecated: Option<&'static str>,
    /// What to write instead, if Nomad itself has deprecated the option. Set in both dialects.
    pub deprecated_by_nomad: Option<&'static str>,
    /// The first version that has it, or the oldest known.
    pub since: NomadVersion,
    /// The patch release of that version that brought it: 5 for Nomad 2.0.5.
    pub since_patch: u16,
    /// The last version that has it, if a later one does not.
    pub until: Option<NomadVersion>,
    /// Whether this set of labelled blocks is a list in JSON (`group`) rather than an object (`volume`).
    pub json_is_list: bool,
    /// Whether a fork declares it in its own way, so that the type and default here may not hold.
    pub of_fork: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Str,
    Bool,
    Int(IntType),
    /// An integer number of nanoseconds.
    Duration,
    Any,
    List(Box<Type>),
    Map(Box<Type>),
    Block(BlockId),
}

/// The Go integer that Nomad decodes into. nix-nomad checks its sign but not its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntType {
    pub signed: bool,
    pub bits: u8,
}

impl Schema {
    /// The options of one version, which is capped at [`Dialect::newest_version`].
    pub fn get(dialect: Dialect, version: NomadVersion) -> &'static Self {
        const VERSIONS: usize = NomadVersion::ALL.len();
        static SCHEMAS: [[OnceLock<Schema>; VERSIONS]; 2] =
            [const { [const { OnceLock::new() }; VERSIONS] }; 2];

        let version = version.min(dialect.newest_version());
        let index = NomadVersion::ALL.iter().rposition(|known| *known <= version).unwrap_or(0);
        SCHEMAS[dialect as usize][index]
            .get_or_init(|| Self::new(dialect, Coverage::Only(NomadVersion::ALL[index])))
    }

    /// An option whose value is `block`, or several of it. A job has none.
    pub fn holder_of(&'static self, block: &Block) -> Option<&'static Field> {
        self.blocks().iter().flat_map(|outer| &outer.fields).find(|field| field.ty.block() == Some(block.id))
    }

    /// What users call `block`: "job", "group", "`update` block".
    pub fn title_of(&'static self, block: &Block) -> String {
        match self.holder_of(block) {
            None => "job".to_owned(),
            Some(field) if matches!(field.hcl, "group" | "task" | "service" | "check" | "network") => {
                field.hcl.to_owned()
            }
            Some(field) => format!("`{}` block", field.nix),
        }
    }

    /// For an unrecognised revision or a fork: the options of every version. Each has its newest shape, and is
    /// required only if every version requires it.
    pub fn lenient(dialect: Dialect) -> &'static Self {
        static SCHEMAS: [OnceLock<Schema>; 2] = [const { OnceLock::new() }; 2];
        SCHEMAS[dialect as usize].get_or_init(|| Self::new(dialect, Coverage::Every))
    }

    pub(crate) fn with_early_sticky() -> &'static Self {
        static SCHEMA: OnceLock<Schema> = OnceLock::new();
        SCHEMA.get_or_init(|| Self::new(Dialect::Legacy, Coverage::WithSticky(NomadVersion::new(1, 9))))
    }

    fn new(dialect: Dialect, coverage: Coverage) -> Self {
        let nomad = coverage.newest();
        Self { dialect, coverage, nomad, blocks: build::blocks(dialect, coverage, nomad) }
    }

    /// The same options, with what a cluster that runs the newer `nomad` says of them.
    pub fn on_newer_nomad(&'static self, nomad: NomadVersion) -> &'static Self {
        static SCHEMAS: Mutex<Vec<&'static Schema>> = Mutex::new(Vec::new());
        let Self { dialect, coverage, .. } = *self;
        let mut schemas = SCHEMAS.lock().unwrap_or_else(PoisonError::into_inner);
        let is_wanted =
            |schema: &&Self| (schema.dialect, schema.coverage, schema.nomad) == (dialect, coverage, nomad);
        let known = if nomad <= self.nomad { Some(self) } else { schemas.iter().copied().find(is_wanted) };
        known.unwrap_or_else(|| {
            let schema = Box::leak(Box::new(Self {
                dialect,
                coverage,
                nomad,
                blocks: build::blocks(dialect, coverage, nomad),
            }));
            schemas.push(schema);
            schema
        })
    }

    /// The same options with a fork's `changes`, which come from [`Change::keep`].
    pub fn changed(&'static self, changes: &'static [Change]) -> &'static Self {
        type Changed = (&'static Schema, &'static [Change], &'static Schema);
        static SCHEMAS: Mutex<Vec<Changed>> = Mutex::new(Vec::new());
        if changes.is_empty() {
            return self;
        }
        let mut schemas = SCHEMAS.lock().unwrap_or_else(PoisonError::into_inner);
        let known = schemas.iter().find(|it| std::ptr::eq(it.0, self) && std::ptr::eq(it.1, changes));
        known.map(|it| it.2).unwrap_or_else(|| {
            let mut blocks = self.blocks.clone();
            for change in changes {
                blocks.iter_mut().filter(|it| it.name == change.block).for_each(|it| change.apply(it));
            }
            let schema = &*Box::leak(Box::new(Self { blocks, ..*self }));
            schemas.push((self, changes, schema));
            schema
        })
    }

    /// The version of the cluster, which is at least that of the options.
    pub fn nomad_version(&self) -> NomadVersion {
        self.nomad
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The newest version whose options it has.
    pub fn version(&self) -> NomadVersion {
        self.coverage.newest()
    }

    pub fn is_lenient(&self) -> bool {
        self.coverage == Coverage::Every
    }

    pub fn job(&'static self) -> &'static Block {
        &self.blocks[0]
    }

    pub fn blocks(&'static self) -> &'static [Block] {
        &self.blocks
    }

    pub fn block(&'static self, id: BlockId) -> &'static Block {
        &self.blocks[usize::from(id.0)]
    }

    pub fn block_named(&'static self, name: &str) -> Option<&'static Block> {
        self.blocks.iter().find(|block| block.name == name)
    }
}

impl Block {
    pub fn field(&self, nix: &str) -> Option<&Field> {
        // A block is small, and lengths and first bytes rule out most of its names.
        let is_alike = |name: &str| name.len() == nix.len() && name.bytes().next() == nix.bytes().next();
        self.fields.iter().find(|field| is_alike(field.nix) && field.nix == nix)
    }

    pub fn is_labelled(&self) -> bool {
        self.fields.iter().any(|field| field.label)
    }
}

impl Field {
    pub fn doc(&self) -> Option<&'static Doc> {
        docs::option(self.block, self.nix)
    }
}

impl Type {
    /// What a list or a map holds. Inside any other type, that is anything.
    pub fn element(&self) -> &Type {
        if let Self::List(element) | Self::Map(element) = self { element } else { &Self::Any }
    }

    /// The block inside all lists and maps.
    pub fn block(&self) -> Option<BlockId> {
        match self {
            Self::List(element) | Self::Map(element) => element.block(),
            Self::Block(id) => Some(*id),
            _ => None,
        }
    }
}

impl IntType {
    pub fn min(self) -> i64 {
        if self.signed { i64::MIN >> (64 - self.bits) } else { 0 }
    }

    /// At most `i64::MAX`, the largest integer that Nix has.
    pub fn max(self) -> i64 {
        let value_bits = (self.bits - u8::from(self.signed)).min(63);
        i64::MAX >> (63 - value_bits)
    }
}
