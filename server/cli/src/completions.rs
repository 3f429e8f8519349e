//! The `completions` command.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Status, args::Args, terminal};

pub(crate) fn run(shell: Shell) -> anyhow::Result<Status> {
    // clap_complete panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), env!("CARGO_BIN_NAME"), &mut script);
    terminal::print(&String::from_utf8(script)?).map(|()| Status::Success)
}
