//! nixpkgs' module system, implemented natively.
//!
//! A merged configuration is an ordinary [`Value`](crate::eval::Value) whose thunks each merge one option. A fault
//! does not fail the merge: it goes to the [`Journal`], and the option at fault becomes unknown. That is how
//! one run finds every fault, each once.

mod collect;
mod configuration;
mod declarations;
mod definitions;
mod instance;
mod joins;
mod journal;
mod level;
mod library;
mod memo;
mod merge;
mod near_miss;
mod place;
mod probe;
mod reflection;
mod scalars;
mod types;
mod written;

pub use configuration::{Configuration, Entries, Entry, Setup, Unseen};
pub use declarations::{Declaration, Declared, Fallback, OptionDeclaration};
pub use definitions::Def;
pub use instance::Instance;
pub use journal::{Detail, Journal, MergeError, Notes};
pub use level::Level;
pub(crate) use library::{eval_modules, merge_definitions};
pub use place::{Place, Step};
pub use probe::{Hit, Merged};
pub use types::{BuiltinType, Type};

/// The functions of `lib` that only say when, and with what weight, the definitions in their last argument count.
pub const PROPERTIES: [&str; 10] = [
    "mkAfter",
    "mkBefore",
    "mkDefault",
    "mkForce",
    "mkIf",
    "mkMerge",
    "mkOrder",
    "mkOverride",
    "optionalAttrs",
    "optionals",
];
