//! Measures the real binary beside its peers, so that each ratio comes from one run. It needs Linux's `/proc`.

mod editor;
mod workspace;

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use self::{
    editor::Editor,
    workspace::{Style, Workspace},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, default_value = "target/release/nix-nomad-ls")]
    binary: PathBuf,
    /// The command that starts nil.
    #[arg(long)]
    nil: Option<String>,
    /// A command that takes a root module, evaluates it with Nix, and has Nomad validate each job over HTTP.
    #[arg(long)]
    toolchain: Option<String>,
    /// Run only these parts.
    #[arg(long, value_delimiter = ',', default_value = "check,file,project")]
    only: Vec<Part>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Check,
    File,
    Project,
}

const STYLES: [(Style, &str); 2] = [(Style::Literal, "literal"), (Style::Helpers, "helpers")];

/// A name that is in scope in every job, and that one more character makes undefined.
const NAME_IN_JOB: &str = "20 * second";

pub(crate) fn run(args: &Args) -> Result<()> {
    let binary = fs::canonicalize(&args.binary).context("build it with `cargo build --release`")?;
    let binary = binary.to_str().context("the binary's path is not UTF-8")?;
    println!("| Work | nix-nomad-ls | Compared with | Ratio |\n|---|---|---|---|");
    args.only.iter().try_for_each(|part| match part {
        Part::Check => check(binary, args.toolchain.as_deref()),
        Part::File => one_file(binary, args.nil.as_deref()),
        Part::Project => project(binary),
    })
}

fn check(binary: &str, toolchain: Option<&str>) -> Result<()> {
    for (style, name) in STYLES {
        let [small, large] = [1_000, 10_000].map(|files| Workspace::generate(style, files, 1));
        let ours = |workspace: &Workspace| {
            process(&format!("{binary} --check --deny-warnings --deny-incomplete"), workspace.path(""), 11)
        };
        let (small, large) = (small?, large?);
        let (time, memory) = ours(&small)?;
        let peer = toolchain.map(|command| process(command, small.path("default.nix"), 3)).transpose()?;
        row(
            &format!("`--check`, 1,000 jobs, {name}"),
            "ms",
            time,
            peer.map(|(time, _)| ("Nix and Nomad", time)),
        );
        row("its peak memory", "MiB", memory, peer.map(|(_, memory)| ("Nix", memory)));
        let (large_time, large_memory) = ours(&large)?;
        row(&format!("`--check`, 10,000 jobs, {name}"), "ms", large_time, Some(("1,000 jobs", time)));
        row("its peak memory", "MiB", large_memory, Some(("1,000 jobs", memory)));
    }
    Ok(())
}

/// The median time in milliseconds, and the largest peak memory in MiB.
fn process(line: &str, argument: PathBuf, runs: usize) -> Result<(f64, f64)> {
    let mut peak = 0;
    let time = median(runs, || {
        let start = Instant::now();
        let usage = command(line)?.arg(&argument).stdout(Stdio::null()).spawn()?.wait4()?;
        ensure!(usage.status.success(), "`{line}` failed");
        peak = peak.max(usage.rusage.maxrss);
        Ok(start.elapsed())
    })?;
    Ok((time, peak as f64 / f64::from(1 << 20)))
}

fn one_file(binary: &str, nil: Option<&str>) -> Result<()> {
    for (lines, jobs) in [("200", 5), ("2,000", 50), ("20,000", 500)] {
        let workspace = Workspace::generate(Style::Literal, 1, jobs)?;
        let (folder, file) = (workspace.path(""), workspace.job_file(0));
        let text = fs::read_to_string(&file)?.replacen(NAME_IN_JOB, &format!("{NAME_IN_JOB}_"), 1);
        let measure = |server: &str| -> Result<[f64; 3]> {
            let open = || {
                let mut editor = Editor::open(server, &folder, &file, text.clone())?;
                editor.wait_for_diagnostics(true).map(|()| editor)
            };
            let start = median(21, || {
                let start = Instant::now();
                open().map(|_running| start.elapsed())
            })?;
            let mut editor = open()?;
            editor.toggle_fault(NAME_IN_JOB)?;
            Ok([
                start,
                median(100, || editor.toggle_fault(NAME_IN_JOB))?,
                median(21, || editor.complete(server == binary))?,
            ])
        };
        let (ours, peer) = (measure(binary)?, nil.map(measure).transpose()?);
        for (index, work) in
            ["Start to diagnostics", "Edit to diagnostics", "Edit to completion"].into_iter().enumerate()
        {
            row(&format!("{work}, {lines} lines"), "ms", ours[index], peer.map(|peer| ("nil", peer[index])));
        }
    }
    Ok(())
}

fn project(binary: &str) -> Result<()> {
    let open = |workspace: &Workspace, file: PathBuf| -> Result<Editor> {
        let mut editor = Editor::open(binary, &workspace.path(""), &file, fs::read_to_string(&file)?)?;
        editor.wait_for_diagnostics(false)?;
        editor.settle().map(|()| editor)
    };
    let (few, many) =
        (Workspace::generate(Style::Helpers, 10, 1)?, Workspace::generate(Style::Helpers, 1_000, 1)?);
    let (mut among_few, mut among_many) = (open(&few, few.job_file(5))?, open(&many, many.job_file(5))?);
    let baseline = median(500, || among_few.toggle_fault(NAME_IN_JOB))?;
    let time = median(500, || among_many.toggle_fault(NAME_IN_JOB))?;
    row("Edit in one job file among 1,000", "ms", time, Some(("among 10", baseline)));

    let early = among_many.memory("VmHWM")?;
    median(10_000, || among_many.toggle_fault(NAME_IN_JOB))?;
    row(
        "The server's peak memory after 10,000 more edits",
        "MiB",
        among_many.memory("VmHWM")?,
        Some(("after 500", early)),
    );

    let mut helper = open(&many, many.path("kit.nix"))?;
    let time = median(20, || helper.settle().and_then(|()| helper.toggle_fault("10 * second")))?;
    row("Edit in a helper of 1,000 jobs, to its own diagnostics", "ms", time, None);
    let hurried = median(20, || helper.toggle_fault("10 * second"))?;
    row("The same while the last edit's check still runs", "ms", hurried, Some(("when idle", time)));
    Ok(())
}

/// In milliseconds.
fn median(runs: usize, mut measure: impl FnMut() -> Result<Duration>) -> Result<f64> {
    let mut times = (0..runs).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[runs / 2].as_secs_f64() * 1000.0)
}

fn row(work: &str, unit: &str, ours: f64, peer: Option<(&str, f64)>) {
    let show = |figure: f64| {
        format!("{figure:.*} {unit}", if figure < 1.0 { 2 } else { usize::from(figure < 100.0) })
    };
    let ratio = |theirs: f64| {
        if theirs > 10.0 * ours { format!("1/{:.0}", theirs / ours) } else { format!("{:.2}", ours / theirs) }
    };
    let (peer, ratio) =
        peer.map(|(name, theirs)| (format!("{name}: {}", show(theirs)), ratio(theirs))).unwrap_or_default();
    println!("| {work} | {} | {peer} | {ratio} |", show(ours));
}

/// The words of `line`, as a program and its arguments.
fn command(line: &str) -> Result<Command> {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().context("an empty command")?);
    command.args(words);
    Ok(command)
}
