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
mod memory;
mod output;
mod paths;
mod render;
mod revision;
mod show;
mod stdin;
mod terminal;

use std::{panic, process::ExitCode};

use crate::args::{Args, Command};

fn main() -> ExitCode {
    let has_huge_pages = memory::start_with_small_pages();
    panic::set_hook(Box::new(|panic| {
        terminal::error(&format!("nix-nomad-ls has a bug, please report it: {panic}").replace('\n', " "));
    }));
    panic::catch_unwind(|| run(has_huge_pages)).unwrap_or(Status::Failure.into())
}

fn run(has_huge_pages: bool) -> ExitCode {
    let args = match Args::read() {
        Ok(args) => args,
        Err(status) => return status.into(),
    };
    terminal::set_color(args.color);
    logging::init();
    let Some(command) = args.command else { return lsp::serve() };
    if has_huge_pages {
        memory::use_huge_pages_if_large();
    }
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
