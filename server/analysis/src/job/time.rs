//! nix-nomad's units of time, as Nix code gets them.

use nix::eval::{Eval, Thunk};
use schema::TIME_UNITS;

pub(crate) fn time<'a>(ev: &Eval<'a>) -> Thunk<'a> {
    ev.lazy(|ev| Ok(ev.record(TIME_UNITS.map(|(unit, nanoseconds)| (unit, ev.ready(nanoseconds))))))
}
