//! From text to a tree, and from the tree to the form that is evaluated. All of it is a function of one file.

mod bindings;
mod bounds;
mod document;
mod errors;
mod green;
pub mod ir;
mod lower;
mod names;
mod outline;
mod parse;
mod reparse;
mod strings;
mod tokens;
mod unclosed;

pub use document::{Document, Encoding, Position, line_start, offset_of, position_of};
pub(crate) use lower::{lower_text, lower_tree};
pub use names::{binder, inherited_from, keys_of};
pub use parse::{Parse, SyntaxError};
pub use rnix::{SyntaxKind, SyntaxNode, SyntaxToken, tokenize};
pub use tokens::Token;
