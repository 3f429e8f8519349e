//! The `builtins` set.

use super::{Attr, Cause, Eval, NativeFn, Value};
use crate::Span;

const FUNCTIONS: &[(&str, usize, NativeFn)] = &[
    ("import", 1, |ev, call| {
        let path = ev.force(call.args[0])?;
        ev.import(ev.as_path(path, call.span)?, path.span)
    }),
    ("toString", 1, |ev, call| ev.coerce(ev.force(call.args[0]), super::Coercion::Everything, call.span)),
];

impl<'a> Eval<'a> {
    pub fn builtins(&self) -> Value<'a> {
        *self.builtins.get_or_init(|| {
            let functions = FUNCTIONS
                .iter()
                .map(|&(name, arity, run)| Attr::new(name, self.ready(self.native(arity, run))));
            self.new_attrs(functions, Some(self.unknown(Cause::NewerLibrary, Span::NONE)))
        })
    }
}
