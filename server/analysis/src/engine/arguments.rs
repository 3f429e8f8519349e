//! Finds what a module is called with.

use std::sync::Arc;

use nix::{
    Source, Span,
    eval::{Attrs, Eval},
};

use super::{Engine, Focus, users::UsersOfFile};

impl Engine {
    /// The first `answer` for the arguments of a configuration that has the `function` in `source` as a module.
    pub(crate) fn with_module_arguments<T>(
        &self,
        source: &Arc<Source>,
        function: Span,
        answer: impl for<'a> Fn(&Eval<'a>, &'a Attrs<'a>) -> Option<T>,
    ) -> Option<T> {
        let users = Some(UsersOfFile::new(self, source)).filter(|users| !users.is_unattached())?;
        self.evaluate(vec![source.clone()], Focus::File, |evaluation| {
            let ev = evaluation.ev;
            users.specs(evaluation).iter().find_map(|spec| {
                let arguments = evaluation.checker.configure(spec, false).arguments_of(ev, function)?;
                answer(ev, arguments)
            })
        })
    }
}
