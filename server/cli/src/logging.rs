//! Sends `tracing` events to standard error, if `NIX_NOMAD_LS_LOG` names a level.
//!
//! People attach logs to bug reports, so an event holds paths, methods, counts and times, and never a file's text.

use std::{env, io};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::terminal;

const VARIABLE: &str = "NIX_NOMAD_LS_LOG";

pub(crate) fn init() {
    let Some(level) = level() else { return };
    // The prefix of all our crates. tower-lsp's own events quote whole messages, and so users' files.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = fmt::layer().with_timer(fmt::time::uptime()).with_writer(|| Stderr);
    tracing_subscriber::registry().with(ours).with(lines).init();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");
}

/// A wrong value is only a warning, since the work does not depend on it.
fn level() -> Option<LevelFilter> {
    let value = env::var_os(VARIABLE).filter(|value| !value.is_empty())?;
    let value = value.to_string_lossy();
    let level = value.parse().ok();
    if level.is_none() {
        terminal::warning(&format!(
            "{VARIABLE} is `{value}`, so nothing is logged; write `error`, `warn`, `info`, `debug`, `trace` or `off`"
        ));
    }
    level
}

/// Takes one event in each write, and keeps it on one line whatever a path in it holds.
struct Stderr;

impl io::Write for Stderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        terminal::eprint(&(terminal::printable(String::from_utf8_lossy(event).trim_end()) + "\n"));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
