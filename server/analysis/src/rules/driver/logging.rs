//! Docker's `logging`. Plugins add types and options, so only a near miss of a built-in one is judged.

use nix::spelling;

use super::{Config, blocks, entries, is_fixed, strings, values::BAD_DRIVER_VALUE};
use crate::{base::Severity, job::Node, rules::Cx};

const TYPES: &str = "awslogs etwlogs fluentd gcplogs gelf journald json-file local none splunk syslog";
const FILE_OPTIONS: &str =
    "compress env env-regex labels labels-regex max-buffer-size max-file max-size mode tag";

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, config: Config<'_, 'a>) {
    for block in blocks(config.node.get("logging")).filter(|_| config.driver == "docker") {
        logging(cx, block);
    }
}

fn logging<'a>(cx: &mut Cx<'_, 'a>, block: Node<'a>) -> Option<()> {
    let key = if block.get("type").value()?.is_null() { "driver" } else { "type" };
    let ty = strings(block.get(key)).next().filter(|ty| is_fixed(ty))?;
    if let Some(meant) = near_miss(&ty, TYPES) {
        let message =
            format!("Docker has no logging driver {ty}, unless a plugin adds it; write `\"{meant}\"`");
        let fix = cx.respell(ty.origin.value, &ty, meant);
        cx.report(&BAD_DRIVER_VALUE, ty.origin, message).severity(Severity::Warning).fix(fix);
    }
    for entry in entries(block.get("config")).filter(|_| matches!(*ty, "json-file" | "local")) {
        if let Some(meant) = near_miss(entry.name(), FILE_OPTIONS) {
            let name = spelling::attribute(entry.name());
            let message = format!("the logging driver {ty} has no option `{name}`; write `{meant}`");
            cx.report_key(&BAD_DRIVER_VALUE, entry.origin(), message);
        }
    }
    Some(())
}

fn near_miss(word: &str, known: &'static str) -> Option<&'static str> {
    spelling::closest(word, known.split(' ')).filter(|_| known.split(' ').all(|known| known != word))
}
