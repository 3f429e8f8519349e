//! The integration tests of the Nix front end and evaluator.

mod eval;
mod syntax;
