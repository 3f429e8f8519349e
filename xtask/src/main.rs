//! Development tasks, run as `cargo xtask <task>`.

mod bench;
mod convert_rate;
mod differential;
mod git;
mod nomad;
mod plans;
mod record_eval;
mod record_jobs;
mod record_templates;
mod rules;
mod schema;
mod views;

use clap::Parser;

/// Development tasks for nix-nomad-ls.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure speed and memory, beside nil and the real toolchain.
    Bench(bench::Args),
    /// Regenerate schema/data from Nomad's Go source.
    Schema(schema::Args),
    /// Record the answers of real Nix in testdata/eval/recorded.
    RecordEval(record_eval::Args),
    /// Record how a Nomad server holds the jobs in testdata/registered and the valid cases.
    RecordJobs(record_jobs::Args),
    /// Record the answers of Go's text/template in testdata/templates.
    RecordTemplates,
    /// Regenerate the typed views of a job from the schema.
    Views,
    /// Compare our verdicts on mutated jobs with those of Nix and Nomad.
    Differential(differential::Args),
    /// Compare what `diff` says of random changes with the plans of Nomad's scheduler.
    Plans(plans::Args),
    /// Count the HCL jobs for which Nomad plans no change once they are converted.
    ConvertRate(convert_rate::Args),
    /// Regenerate docs/rules.md from the declarations of the rules.
    Rules,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::Schema(args) => schema::run(&args),
        Task::RecordEval(args) => record_eval::run(&args),
        Task::RecordJobs(args) => record_jobs::run(&args),
        Task::ConvertRate(args) => convert_rate::run(&args),
        Task::RecordTemplates => record_templates::run(),
        Task::Views => views::run(),
        Task::Differential(args) => differential::run(&args),
        Task::Plans(args) => plans::run(&args),
        Task::Rules => rules::run(),
    }
}
