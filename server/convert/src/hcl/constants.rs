//! Evaluates code while it is translated, to choose the plainest Nix that is exact, or to write a result out.

use std::{collections::BTreeSet, ops::Range};

use serde_json::Value as Json;

use super::{Translator, hole};
use crate::{
    code::{self, Binding, Code, Level, Notes, Set, Value},
    evaluate::{self, Outcome},
    helpers, strings,
    types::Ty,
};

/// How much code may be evaluated for one job, in bytes. Past it, nothing more counts as constant.
pub(super) const MOST_EVALUATED: usize = 8 << 20;
/// What an evaluation costs besides its code.
const SETUP: usize = 2_000;

impl Translator<'_> {
    /// Unknown if the code reads a file, a loop's variable or a gap.
    pub(super) fn outcome(&mut self, code: &Code) -> Outcome {
        if let Some(literal) = &code.literal {
            return Outcome::Value(literal.clone());
        }
        if self.evaluable == 0 {
            return Outcome::Unknown;
        }
        let body = code::unmarked(&code.text).0;
        let mut pending: Vec<_> = helpers::identifiers(&body).map(str::to_owned).collect();
        let (mut seen, mut bindings) = (BTreeSet::new(), String::new());
        while let Some(name) = pending.pop() {
            if !seen.insert(name.clone()) {
                continue;
            }
            let value = match self.definition_named(&name) {
                Some(value) => code::unmarked(&value.text).0,
                None if self.locals.iter().any(|local| local.code.text == name) => hole("").text,
                None => continue,
            };
            pending.extend(helpers::identifiers(&value).map(str::to_owned));
            bindings += &format!("{name} = {value};\n");
        }
        // The evaluator has no files here, and would say that none exists.
        if seen.contains("pathExists") || seen.contains("filesMatching") {
            return Outcome::Unknown;
        }
        for helper in helpers::needed_for(seen.iter().map(String::as_str)) {
            bindings.extend([helper.binding, "\n"]);
        }
        let (outcome, is_exhausted) = evaluate::outcome(&format!("{{ lib, ... }}: let\n{bindings}in {body}"));
        let cost = if is_exhausted { MOST_EVALUATED } else { SETUP + bindings.len() + body.len() };
        self.evaluable = self.evaluable.saturating_sub(cost);
        outcome
    }

    pub(super) fn evaluated(&mut self, code: &Code) -> Option<Json> {
        match self.outcome(code) {
            Outcome::Value(value) => Some(value),
            Outcome::Fails | Outcome::Unknown => None,
        }
    }

    /// `plain` where it is seen to give the same as `exact`.
    pub(super) fn plainest(&mut self, plain: Code, exact: Code) -> Code {
        match self.evaluated(&plain) {
            Some(value) if self.evaluated(&exact).as_ref() == Some(&value) => plain,
            _ => exact,
        }
    }

    /// `code` if it gives `result`, and otherwise that result, written out in place of the call `at`.
    pub(super) fn exactly(&mut self, code: Option<Code>, result: &Json, at: Range<usize>) -> Code {
        if let Some(code) = code.filter(|code| self.evaluated(code).as_ref() == Some(result)) {
            return code;
        }
        let code = self.written_out(result, &at);
        let comment = strings::inline_comment(&format!("computed from {}", self.excerpt(at)));
        Code::new(format!("{comment} {}", code.atom()), Level::Atom, code.ty)
    }

    fn written_out(&mut self, value: &Json, at: &Range<usize>) -> Code {
        match value {
            Json::String(text) => self.string(text, at.clone()),
            Json::Array(items) => {
                let items: Vec<_> =
                    items.iter().map(|item| (Notes::default(), self.written_out(item, at))).collect();
                Code::list(&items, "")
            }
            Json::Object(members) => {
                let (mut bindings, mut types) = (Vec::new(), Vec::new());
                for (name, value) in members {
                    let code = self.written_out(value, at);
                    types.push((name.clone(), code.ty.clone()));
                    bindings.push(Binding::new(self.string(name, at.clone()).key(), Value::Code(code)));
                }
                Set::of(bindings).to_code().typed(Ty::Object(types.into_iter().collect()))
            }
            _ => Code::literal(value.clone()),
        }
    }
}
