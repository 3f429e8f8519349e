//! A lazy evaluator that carries on past what it cannot know.
//!
//! Every result is a [`Res`]. Its error side, [`Stop`], covers unknown values as well as failures, so `?` is all
//! that code needs in order to pass either on.

mod attrs;
mod builtins;
mod call;
mod convert;
mod expr;
mod generated;
mod heap;
mod identity;
mod import;
mod library;
mod marks;
mod operators;
mod scope;
mod string;
mod value;

pub use attrs::{Attr, Attrs};
pub use call::{Call, Native, NativeFn};
pub use convert::Coercion;
pub use generated::{BuiltFile, Format};
pub use heap::{Eval, Heap, Thunk};
pub use identity::{Identifier, Identity, Piece};
pub(crate) use identity::{ThunkSource, ThunkSources};
pub(crate) use library::OPTION_ARGUMENTS;
pub use marks::Marks;
pub use scope::Env;
pub use string::{HOLE, Str, StrBuilder};
pub use value::{Cause, Failure, Kind, List, Res, Stop, Unknown, Value};
