//! The `nix-nomad-ls` program: a language server, and the same analysis as commands.

mod args;
mod check;
mod completions;
mod convert;
mod diff;
mod disk;
mod explain;
mod fix;
mod git;
mod logging;
mod lsp;
mod output;
mod paths;
mod render;
mod revision;
mod show;
mod stdin;
mod terminal;

use std::{panic, process::ExitCode};

use crate::args::{Args, Command};

/// Parsing allocates every node, and glibc's allocator is slow at that on any thread but the first.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    panic::set_hook(Box::new(|panic| {
        terminal::error(&format!("nix-nomad-ls has a bug, please report it: {panic}").replace('\n', " "));
    }));
    panic::catch_unwind(run).unwrap_or(Status::Failure.into())
}

fn run() -> ExitCode {
    let args = match Args::read() {
        Ok(args) => args,
        Err(status) => return status.into(),
    };
    terminal::set_color(args.color);
    logging::init();
    let Some(command) = args.command else { return lsp::serve() };
    let outcome = nix::limits::with_stack(|| match command {
        Command::Check(args) => check::run(&args),
        Command::Render(args) => render::run(args),
        Command::Show(args) => show::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Convert(args) => convert::run(args),
        Command::Explain { name } => explain::run(name.as_deref()),
        Command::Completions { shell } => completions::run(shell),
    });
    outcome.inspect_err(|error| terminal::error(&format!("{error:#}"))).unwrap_or(Status::Failure).into()
}

#[derive(Clone, Copy)]
enum Status {
    Success = 0,
    /// The jobs are at fault.
    Rejected = 1,
    /// Wrong usage, or the program could not do its work.
    Failure = 2,
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> ExitCode {
        ExitCode::from(status as u8)
    }
}
