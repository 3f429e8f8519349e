//! What fails in a template's first run, which only learns what to ask the cluster for.

use std::ops::Range;

use super::{
    MistakeKind,
    call::Call,
    types::Type,
    value::{AtFirst, Value},
    walk::Walk,
};

impl Walk<'_, '_> {
    pub(super) fn early_arguments(&mut self, call: &Call<'_>) {
        for (index, argument) in call.arguments.iter().enumerate() {
            let is_container = index == 0 && matches!(call.name, "index" | "len");
            let is_list = matches!(argument.value.type_of(), Type::List(_));
            let name = call.name;
            match argument.value.at_first() {
                AtFirst::Empty if is_container && is_list && name == "index" && call.arguments.len() > 1 => {
                    self.early(
                        &call.range,
                        "this list is empty and `index` fails; put it in a `with` on the list",
                    );
                }
                AtFirst::Nil
                    if is_container || call.signature.parameter(index).is_some_and(Type::is_basic) =>
                {
                    let written = self.written(&argument.range);
                    let effect = format!(
                        "`{written}` has no value and `{name}` fails; put it in a `with` on the query"
                    );
                    self.early(&argument.range, &effect);
                }
                _ if is_container => self.early_read(&argument.value, &argument.range),
                _ => {}
            }
        }
    }

    /// For a field, an element or the length of `value`.
    pub(super) fn early_read(&mut self, value: &Value, range: &Range<usize>) {
        if value.at_first() == AtFirst::NilPointer {
            self.early(range, "this read fails before Nomad 2.0.1; put it in a `with` on the `nomadVar`");
        }
    }

    fn early(&mut self, range: &Range<usize>, effect: &str) {
        if self.is_certain {
            let message = format!("a template first runs before the cluster has answered, so {effect}");
            self.report(MistakeKind::EarlyIndex.at(range, message));
        }
    }
}
