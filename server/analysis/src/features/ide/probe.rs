//! Asks the engine which option a place in a file belongs to.

use std::sync::Arc;

use nix::{Source, Span};

use super::cursor::syntax;
use crate::engine::{Engine, Found};

/// See [`Engine::probe`].
pub(super) fn probe<T>(
    engine: &Engine,
    source: Arc<Source>,
    place: Span,
    answer: impl FnOnce(Found<'_, '_>) -> Option<T>,
) -> Option<T> {
    engine.probe(&source, place, || syntax::is_in_task(&source, place), answer)
}
