//! The command line's grammar and help.

use std::{env, ffi::OsString, path::PathBuf};

use analysis::FixOptions;
use clap::{ArgGroup, ColorChoice, CommandFactory, Parser, Subcommand, error::ErrorKind};

use crate::{Status, output::Format, terminal};

/// Language server and linter for Nomad jobs written in Nix with nix-nomad.
///
/// Without a command, it runs the language server on standard input and output.
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUS)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    /// Run the language server (the default)
    #[arg(long)]
    stdio: bool,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", display_order = 100)]
    pub(crate) color: ColorChoice,
}

const EXIT_STATUS: &str =
    "Exit status: 0 when there is no error, 1 when there is one, 2 for wrong usage or a failure of the tool.";

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Check files and folders
    #[command(long_flag = "check", after_help = EXIT_STATUS)]
    Check(CheckArgs),
    /// Print the JSON that nix-nomad gives for each job
    #[command(after_help = EXIT_STATUS)]
    Render(RenderArgs),
    /// Print what each task of a job will see when it starts
    #[command(after_help = EXIT_STATUS)]
    Show(ShowArgs),
    /// Print what the working tree changes in the jobs since a Git revision
    #[command(after_help = EXIT_STATUS)]
    Diff(DiffArgs),
    /// Turn jobs in HCL or in Nomad's JSON into nix-nomad modules
    #[command(after_help = EXIT_STATUS)]
    Convert(ConvertArgs),
    /// Print the documentation of a rule or an option, or list the rules
    Explain {
        /// A rule's code (semicolon-in-id), an option (services.port) or a driver key (docker.image)
        #[arg(value_name = "CODE-OR-OPTION")]
        name: Option<String>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
#[command(group = ArgGroup::new("fixing").args(["fix", "diff"]).multiple(true))]
pub(crate) struct CheckArgs {
    /// Each is judged within its project, but only findings in these paths are printed
    #[arg(value_name = "PATH", default_value = ".")]
    pub(crate) paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_name = "FORMAT", default_value = "full")]
    pub(crate) output_format: Format,
    /// Apply the safe fixes to the files, then report what is left
    #[arg(long)]
    pub(crate) fix: bool,
    /// With --fix or --diff, also apply the fixes that guess what was meant; review the result
    #[arg(long, requires = "fixing")]
    pub(crate) unsafe_fixes: bool,
    /// Add a comment that silences each finding, after any fixes
    #[arg(long)]
    pub(crate) add_ignores: bool,
    /// Print the edits as a unified diff and write nothing; exit with 1 if there are any
    #[arg(long, conflicts_with_all = ["output_format", "deny_warnings", "deny_incomplete"])]
    pub(crate) diff: bool,
    /// Exit with 1 if there is a warning
    #[arg(long)]
    pub(crate) deny_warnings: bool,
    /// Exit with 1 if a job could not be fully analysed
    #[arg(long)]
    pub(crate) deny_incomplete: bool,
    /// Report and fix only these rules; `policy` stands for all policies
    #[arg(long, value_name = "CODES", value_delimiter = ',', value_parser = rule_code)]
    pub(crate) select: Vec<String>,
    /// Neither report nor fix these rules; hard-mandatory policies still apply
    #[arg(long, value_name = "CODES", value_delimiter = ',', value_parser = rule_code)]
    pub(crate) ignore: Vec<String>,
    #[command(flatten)]
    pub(crate) evaluation: EvaluationArgs,
    /// Check standard input as if it were this file; with --fix, print the fixed text
    #[arg(long, value_name = "FILE", conflicts_with = "paths")]
    pub(crate) stdin_filename: Option<PathBuf>,
}

impl CheckArgs {
    /// `None` if nothing is to be edited.
    pub(crate) fn fix_options(&self) -> Option<FixOptions<'_>> {
        let safe = self.fix || self.diff && (self.unsafe_fixes || !self.add_ignores);
        (safe || self.add_ignores).then_some(FixOptions {
            safe,
            r#unsafe: safe && self.unsafe_fixes,
            add_ignores: self.add_ignores,
            select: &self.select,
            ignore: &self.ignore,
        })
    }
}

/// The flags of every command that evaluates.
#[derive(clap::Args)]
pub(crate) struct EvaluationArgs {
    /// Use this settings file in place of each project's nix-nomad-ls.toml
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// Judge the jobs for a cluster of this version, whatever the settings say
    #[arg(long, value_name = "VERSION")]
    pub(crate) nomad_version: Option<schema::NomadVersion>,
    /// Use this folder for a flake input, such as `platform` or `platform/lib`; may be repeated
    #[arg(long, num_args = 2, value_names = ["NAME", "PATH"])]
    pub(crate) override_input: Vec<PathBuf>,
}

fn rule_code(code: &str) -> Result<String, String> {
    let code = code.trim();
    if code != "policy" {
        analysis::rules::check_code(code)?;
    }
    Ok(code.to_owned())
}

#[derive(clap::Args)]
pub(crate) struct RenderArgs {
    /// A project's folder, or one root module
    #[arg(default_value = ".")]
    pub(crate) path: PathBuf,
    /// The configuration to render [default: the only one, or the one named `default`]
    #[arg(long, value_name = "NAME")]
    pub(crate) configuration: Option<String>,
    /// Render only this job
    #[arg(long, value_name = "NAME")]
    pub(crate) job: Option<String>,
    /// Write one <job>.json file for each job into this folder, and print nothing
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) evaluation: EvaluationArgs,
}

#[derive(clap::Args)]
pub(crate) struct ShowArgs {
    /// A project's folder, or a module
    #[arg(default_value = ".")]
    pub(crate) path: PathBuf,
    /// The job to show
    #[arg(long, value_name = "NAME")]
    pub(crate) job: String,
    /// Show only this group
    #[arg(long, value_name = "NAME")]
    pub(crate) group: Option<String>,
    /// Show only this task
    #[arg(long, value_name = "NAME")]
    pub(crate) task: Option<String>,
    /// The configuration that has the job [default: the only one, or the one named `default`]
    #[arg(long, value_name = "NAME")]
    pub(crate) configuration: Option<String>,
    /// How to print the tasks
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub(crate) output_format: ShowFormat,
    #[command(flatten)]
    pub(crate) evaluation: EvaluationArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum ShowFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
pub(crate) struct DiffArgs {
    /// A commit, branch or tag; `main...` is the commit at which HEAD left main
    #[arg(value_name = "REV", default_value = "HEAD")]
    pub(crate) revision: String,
    /// Compare only this configuration
    #[arg(long, value_name = "NAME")]
    pub(crate) configuration: Option<String>,
    /// Compare only this job
    #[arg(long, value_name = "NAME")]
    pub(crate) job: Option<String>,
    /// Exit with 1 if anything differs, or may
    #[arg(long)]
    pub(crate) exit_code: bool,
    /// How to print the changes
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub(crate) output_format: DiffFormat,
    #[command(flatten)]
    pub(crate) evaluation: EvaluationArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum DiffFormat {
    Text,
    Json,
    Markdown,
}

#[derive(clap::Args)]
pub(crate) struct ConvertArgs {
    /// Job files, folders that hold them, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// Write <job>.nix for each job into this folder, overwriting nothing
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// The nix-nomad to write for: `current` (jobs.NAME) or `legacy` (job.NAME)
    #[arg(long, default_value = "current")]
    pub(crate) dialect: schema::Dialect,
    /// Set one of the job's HCL variables; may be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = assignment)]
    pub(crate) variables: Vec<(String, String)>,
    /// Set variables from a file in HCL or JSON; may be repeated, and `--var` wins
    #[arg(long = "var-file", value_name = "FILE")]
    pub(crate) variable_files: Vec<PathBuf>,
    /// Do not number tasks and ports to keep their order; Nomad may then plan one update
    #[arg(long)]
    pub(crate) plain_names: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

impl Args {
    /// The error is the status to exit with, once help, the version or a usage error has been printed.
    pub(crate) fn read() -> Result<Args, Status> {
        Args::parse_words(env::args_os().collect()).map_err(|error| {
            if error.use_stderr() {
                // The message repeats arguments, and those may be file names from a shell pattern.
                terminal::eprint(&terminal::printable_lines(&error.to_string()));
                return Status::Failure;
            }
            _ = error.print();
            Status::Success
        })
    }

    fn parse_words(mut words: Vec<OsString>) -> Result<Args, clap::Error> {
        if let Some(index) = position_of_check(&words) {
            words.remove(index);
            words.insert(1, "check".into());
        }
        let args = Args::try_parse_from(words)?;
        if args.stdio && args.command.is_some() {
            let message = "'--stdio' runs the language server, and cannot be used with a command";
            return Err(Args::command().error(ErrorKind::ArgumentConflict, message));
        }
        Ok(args)
    }
}

/// Where `--check` or the command `check` is. Its flags may come before it, but clap wants the command first.
fn position_of_check(words: &[OsString]) -> Option<usize> {
    let grammar = Args::command();
    let words = || words.iter().enumerate().skip(1).take_while(|(_, word)| *word != "--");
    let command = words().find(|(_, word)| *word == "help" || grammar.find_subcommand(word).is_some());
    let flag = words().find(|(_, word)| *word == "--check");
    flag.or(command.filter(|(_, word)| *word == "check")).map(|(index, _)| index)
}
