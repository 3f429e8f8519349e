//! The Go types of a template's values, with their fields and methods.

use std::fmt;

use super::signatures::Signature;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    /// As a parameter it takes everything, and of a value nothing is known. In a list or a map it is Go's `any`.
    Any,
    Nil,
    Bool,
    Int,
    Int64,
    Uint64,
    Float,
    String,
    List(&'static Type),
    /// With strings for keys.
    Map(&'static Type),
    /// What `loop` gives.
    Channel,
    Named(Named),
}

pub(super) const STRINGS: Type = Type::List(&Type::String);
pub(super) const LIST: Type = Type::List(&Type::Any);
pub(super) const STRING_MAP: Type = Type::Map(&Type::String);
pub(super) const MAP: Type = Type::Map(&Type::Any);
pub(super) const ITEM: Type = Type::Named(Named::NomadVarItem);

/// consul-template's own types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Named {
    CatalogNode,
    CatalogNodeService,
    ExportedService,
    HealthService,
    ImportedService,
    KeyPair,
    /// The `.Data` of a [`Named::KvSecret`].
    KvData,
    /// A secret whose path is like those of Vault's KV engine, version 2.
    KvSecret,
    /// The `.Data.data` of one.
    KvValues,
    Node,
    NomadService,
    NomadVarItem,
    NomadVarItems,
    NomadVarMeta,
    NomadVarTuple,
    NomadVariable,
    Partition,
    Peering,
    PemEncoded,
    Scratch,
    Secret,
    SecretAuth,
    SecretWrapInfo,
    ServiceAddress,
    ServiceSummary,
    Weights,
}

impl Type {
    pub(super) fn is_integer(self) -> bool {
        matches!(self, Type::Int | Type::Int64 | Type::Uint64)
    }

    pub(super) fn is_number(self) -> bool {
        self.is_integer() || self == Type::Float
    }

    pub(super) fn is_basic(self) -> bool {
        self.is_number() || matches!(self, Type::Bool | Type::String)
    }

    /// The type of the values, if this is a map.
    pub(super) fn entry(self) -> Option<Type> {
        match self {
            Type::Map(entry) => Some(*entry),
            Type::Named(Named::NomadVarItems) => Some(ITEM),
            Type::Named(Named::KvData | Named::KvValues) => Some(Type::Any),
            _ => None,
        }
    }

    /// Whether a value of this type may be passed as a `parameter`.
    pub(super) fn fits(self, parameter: Type) -> bool {
        match (self, parameter) {
            (Type::Any, _) | (_, Type::Any) | (Type::Nil, Type::List(_) | Type::Map(_)) => true,
            (_, Type::Map(entry)) => self.entry() == Some(*entry),
            _ => self == parameter,
        }
    }

    /// For a sentence, with its article.
    pub(super) fn described(self) -> String {
        match self {
            Type::Nil => "no value".to_owned(),
            Type::Bool => "a boolean".to_owned(),
            Type::String => "a string".to_owned(),
            Type::Float => "a float".to_owned(),
            Type::Int | Type::Int64 => format!("an `{self}`"),
            Type::List(_) => format!("a list (`{self}`)"),
            Type::Map(_) => format!("a map (`{self}`)"),
            ITEM => "an item of a Nomad variable".to_owned(),
            _ => format!("a `{self}`"),
        }
    }

    pub(crate) fn fields(self) -> impl Iterator<Item = (&'static str, Type)> {
        let groups = if let Type::Named(named) = self { named.fields() } else { &[] };
        groups.iter().flat_map(|&(names, of)| names.split(' ').map(move |name| (name, of)))
    }

    pub(crate) fn methods(self) -> impl Iterator<Item = (&'static str, Signature)> {
        let groups = if let Type::Named(named) = self { named.methods() } else { &[] };
        groups.iter().flat_map(|&(names, signature)| names.split(' ').map(move |name| (name, signature)))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Any => f.write_str("any"),
            Type::Nil => f.write_str("nil"),
            Type::Bool => f.write_str("bool"),
            Type::Int => f.write_str("int"),
            Type::Int64 => f.write_str("int64"),
            Type::Uint64 => f.write_str("uint64"),
            Type::Float => f.write_str("float64"),
            Type::String => f.write_str("string"),
            Type::List(element) => write!(f, "[]{element}"),
            Type::Map(entry) => write!(f, "map[string]{entry}"),
            Type::Channel => f.write_str("chan int64"),
            Type::Named(Named::KvSecret) => f.write_str("Secret"),
            Type::Named(Named::KvData | Named::KvValues) => MAP.fmt(f),
            Type::Named(named) => write!(f, "{named:?}"),
        }
    }
}

impl Named {
    /// Names of one type are listed together.
    fn fields(self) -> &'static [(&'static str, Type)] {
        use Type::{Any, Bool, Int, List, Map, Named as Of, String, Uint64};
        const fn secret(data: Type) -> [(&'static str, Type); 7] {
            [
                ("Data", data),
                ("RequestID LeaseID", String),
                ("LeaseDuration", Int),
                ("Renewable", Bool),
                ("Warnings", STRINGS),
                ("Auth", Of(Named::SecretAuth)),
                ("WrapInfo", Of(Named::SecretWrapInfo)),
            ]
        }
        match self {
            Named::CatalogNode => {
                &[("Node", Of(Named::Node)), ("Services", List(&Of(Named::CatalogNodeService)))]
            }
            Named::CatalogNodeService => &[
                ("ID Service Address", String),
                ("Port", Int),
                ("Tags", STRINGS),
                ("Meta", STRING_MAP),
                ("EnableTagOverride", Bool),
            ],
            Named::ExportedService => &[("Service Partition Namespace", String), ("Consumers", Any)],
            Named::HealthService => &[
                ("Address ID Name Node NodeID NodeAddress Status", String),
                ("Port", Int),
                ("Tags", STRINGS),
                ("NodeTaggedAddresses NodeMeta ServiceMeta", STRING_MAP),
                ("ServiceTaggedAddresses", Map(&Of(Named::ServiceAddress))),
                ("Checks", Any),
                ("Weights", Of(Named::Weights)),
            ],
            Named::ImportedService => &[("Service Namespace SourcePartition", String)],
            Named::KeyPair => {
                &[("Key Value Path Session", String), ("CreateIndex ModifyIndex LockIndex Flags", Uint64)]
            }
            Named::KvData => &[("data", Of(Named::KvValues)), ("metadata", MAP)],
            Named::KvSecret => const { &secret(Of(Named::KvData)) },
            Named::Node => &[("ID Node Address Datacenter", String), ("TaggedAddresses Meta", STRING_MAP)],
            Named::NomadService => {
                &[("Address ID Name Node Datacenter JobID AllocID", String), ("Port", Int), ("Tags", STRINGS)]
            }
            Named::NomadVarItem => &[("Key Value", String)],
            Named::NomadVarMeta => &[
                ("Namespace Path", String),
                ("CreateIndex ModifyIndex", Uint64),
                ("CreateTime ModifyTime", Any),
            ],
            Named::NomadVarTuple => &[("K V", String)],
            Named::NomadVariable => &[
                ("Namespace Path", String),
                ("CreateIndex ModifyIndex", Uint64),
                ("CreateTime ModifyTime", Any),
                ("Items", Of(Named::NomadVarItems)),
            ],
            Named::Partition => &[("Name Description", String)],
            Named::Peering => &[
                ("ID Name Partition PeeringState PeerID PeerServerName", String),
                ("Meta", STRING_MAP),
                ("PeerServerAddresses", STRINGS),
                ("StreamStatus Remote", Any),
            ],
            Named::PemEncoded => &[("Cert Key CA", String), ("CAChain", STRINGS)],
            Named::Secret => const { &secret(MAP) },
            Named::SecretAuth => &[
                ("ClientToken Accessor", String),
                ("Policies", STRINGS),
                ("Metadata", STRING_MAP),
                ("LeaseDuration", Int),
                ("Renewable", Bool),
            ],
            Named::SecretWrapInfo => {
                &[("Token WrappedAccessor", String), ("TTL", Int), ("CreationTime", Any)]
            }
            Named::ServiceAddress => &[("Address", String), ("Port", Int)],
            Named::ServiceSummary => &[("Name", String), ("Tags", STRINGS)],
            Named::Weights => &[("Passing Warning", Int)],
            Named::KvValues | Named::NomadVarItems | Named::Scratch => &[],
        }
    }

    fn methods(self) -> &'static [(&'static str, Signature)] {
        use Type::{Any, Bool, List, Named as Of, String};

        use super::signatures::fixed;
        const METADATA: (&str, Signature) = ("Metadata", fixed(&[], Of(Named::NomadVarMeta)));
        const PARENT: (&str, Signature) = ("Parent", fixed(&[], Of(Named::NomadVariable)));
        const STRING: (&str, Signature) = ("String", fixed(&[], String));
        match self {
            Named::NomadVarItem => const { &[STRING, METADATA, PARENT, ("MarshalJSON", fixed(&[], Any))] },
            Named::NomadVarItems => {
                const {
                    &[
                        ("Keys Values", fixed(&[], STRINGS)),
                        ("Tuples", fixed(&[], List(&Of(Named::NomadVarTuple)))),
                        ("ItemsMap", fixed(&[], MAP)),
                        METADATA,
                        PARENT,
                    ]
                }
            }
            Named::NomadVarMeta => &[STRING],
            Named::NomadVariable => &[METADATA],
            Named::PemEncoded => {
                const {
                    &[
                        ("Data", fixed(&[], Of(Named::PemEncoded))),
                        ("Equals", fixed(&[Of(Named::PemEncoded)], Bool)),
                        ("CaChainContains", fixed(&[String], Bool)),
                    ]
                }
            }
            Named::Scratch => {
                const {
                    &[
                        ("Key", fixed(&[String], Bool)),
                        ("Get", fixed(&[String], Any)),
                        ("Set SetX", fixed(&[String, Any], String)),
                        ("MapSet MapSetX", fixed(&[String, String, Any], String)),
                        ("MapValues", fixed(&[String], LIST)),
                    ]
                }
            }
            _ => &[],
        }
    }
}
