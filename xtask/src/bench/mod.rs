//! Measures the real binary beside its peers, so that each ratio comes from one run. It needs Linux's `/proc`.

mod changes;
mod cluster;
mod editor;
mod requests;
mod shapes;
mod workspace;

use std::{
    fs,
    path::{Path, PathBuf},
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
    #[arg(long, value_delimiter = ',', default_value = "check,diff,cluster,growth,file,project,requests")]
    only: Vec<Part>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Check,
    Diff,
    Cluster,
    Growth,
    File,
    Project,
    Requests,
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
        Part::Diff => changes::run(binary),
        Part::Cluster => cluster::run(binary),
        Part::Growth => growth(binary),
        Part::File => one_file(binary, args.nil.as_deref()),
        Part::Project => project(binary),
        Part::Requests => requests::run(binary),
    })
}

fn check(binary: &str, toolchain: Option<&str>) -> Result<()> {
    let ours = format!("{binary} --check --deny-warnings --deny-incomplete");
    for (style, name) in STYLES {
        let [small, large] = [1_000, 10_000].map(|files| Workspace::generate(style, files, 1));
        let (small, large) = (small?, large?);
        // The first run after a pause can be slower than those that follow it, so both are shown.
        let mut runs =
            Vec::from([&small, &small, &large].map(|workspace| Run::new(&ours, workspace.path(""))));
        runs.extend(toolchain.map(|command| Run::new(command, small.path("default.nix"))));
        let times = in_turns(11, &mut runs, Run::time)?;
        let (first, time, peak) = (times[0], times[1], runs[1].peak);
        let peer = times.get(3).map(|&time| ("Nix and Nomad", time));
        row(&format!("`--check`, 1,000 jobs, {name}"), "ms", time, peer);
        row("as the first run after the peer's", "ms", first, peer);
        row("its peak memory", "MiB", peak, runs.get(3).map(|run| ("Nix", run.peak)));
        row(&format!("`--check`, 10,000 jobs, {name}"), "ms", times[2], Some(("1,000 jobs", time)));
        row("its peak memory", "MiB", runs[2].peak, Some(("1,000 jobs", peak)));
    }
    Ok(())
}

fn growth(binary: &str) -> Result<()> {
    let ours = format!("{binary} --check --output-format concise");
    let compare = |work: &str, peer: &str, status: i32, workspaces: [Result<Workspace>; 2]| -> Result<()> {
        let [large, small] = workspaces;
        let workspaces = [large?, small?];
        let mut runs =
            workspaces.each_ref().map(|workspace| Run { status, ..Run::new(&ours, workspace.path("")) });
        let times = in_turns(5, &mut runs, Run::time)?;
        row(&format!("`--check`, {work}"), "ms", times[0], Some((peer, times[1])));
        row("its peak memory", "MiB", runs[0].peak, Some((peer, runs[1].peak)));
        Ok(())
    };
    let unseen = [true, false].map(|has_module| shapes::unloaded_files(1_000, 100, has_module));
    compare("1,000 jobs, 100 unloaded files and a module from an input", "without the module", 0, unseen)?;
    compare("3,000 faulty jobs in one file", "300", 1, [3_000, 300].map(shapes::faults))?;
    compare("5,000 configurations", "500", 0, [5_000, 500].map(shapes::configurations))?;
    let unloaded = [10_000, 1_000].map(|files| shapes::unloaded_files(1, files, false));
    compare("10,000 unloaded files", "1,000", 0, unloaded)
}

/// A command that is run to its end.
struct Run<'l> {
    line: &'l str,
    argument: PathBuf,
    /// Where it runs, unless that is here.
    folder: Option<&'l Path>,
    /// What it has to exit with.
    status: i32,
    /// The most memory that it has taken, in MiB.
    peak: f64,
}

impl Run<'_> {
    fn new(line: &str, argument: PathBuf) -> Run<'_> {
        Run { line, argument, folder: None, status: 0, peak: 0.0 }
    }

    fn time(&mut self) -> Result<Duration> {
        let start = Instant::now();
        let mut command = command(self.line)?;
        command.current_dir(self.folder.unwrap_or(Path::new(".")));
        let usage = command.arg(&self.argument).stdout(Stdio::null()).spawn()?.wait4()?;
        ensure!(usage.status.code() == Some(self.status), "`{}` ended with {}", self.line, usage.status);
        self.peak = self.peak.max(usage.rusage.maxrss as f64 / f64::from(1 << 20));
        Ok(start.elapsed())
    }
}

fn one_file(binary: &str, nil: Option<&str>) -> Result<()> {
    for (lines, jobs) in [("200", 5), ("2,000", 50), ("20,000", 500)] {
        let workspace = Workspace::generate(Style::Literal, 1, jobs)?;
        let (folder, file) = (workspace.path(""), workspace.job_file(0));
        let text = fs::read_to_string(&file)?.replacen(NAME_IN_JOB, &format!("{NAME_IN_JOB}_"), 1);
        let open = |server: &str| {
            let mut editor = Editor::open(server, &folder, &file, text.clone())?;
            editor.wait_for_diagnostics(true).map(|()| editor)
        };
        let show = |work: &str, times: Vec<f64>| {
            row(&format!("{work}, {lines} lines"), "ms", times[0], times.get(1).map(|&time| ("nil", time)));
        };
        let mut servers: Vec<_> = [binary].into_iter().chain(nil).collect();
        let starts = in_turns(21, &mut servers, |server| {
            let start = Instant::now();
            open(server).map(|_running| start.elapsed())
        });
        show("Start to diagnostics", starts?);

        let editors = servers.iter().map(|&server| Ok((open(server)?, server == binary)));
        let mut editors = editors.collect::<Result<Vec<_>>>()?;
        // An odd number of edits leaves the file without its fault.
        show(
            "Edit to diagnostics",
            in_turns(101, &mut editors, |(editor, _)| editor.toggle_fault(NAME_IN_JOB))?,
        );
        show(
            "Edit to completion",
            in_turns(101, &mut editors, |(editor, is_ours)| editor.complete(*is_ours))?,
        );
    }
    Ok(())
}

fn project(binary: &str) -> Result<()> {
    let open = |workspace: &Workspace, file: PathBuf| Editor::ready(binary, &workspace.path(""), &file);
    let (few, many) =
        (Workspace::generate(Style::Helpers, 10, 1)?, Workspace::generate(Style::Helpers, 1_000, 1)?);
    let mut editors = [open(&few, few.job_file(5))?, open(&many, many.job_file(5))?];
    let times = in_turns(500, &mut editors, |editor| editor.toggle_fault(NAME_IN_JOB))?;
    row("Edit in one job file among 1,000", "ms", times[1], Some(("among 10", times[0])));

    let [_, mut among_many] = editors;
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

    drop((among_many, helper));
    many.replace("kit.nix", "  job =", "  patience = 3 * minute;\n  job =")?;
    for job in 0..10 {
        many.replace(&format!("jobs/{job}.nix"), "delay = 20 * second", "delay = kit.patience")?;
    }
    let mut helper = open(&many, many.path("kit.nix"))?;
    let mut bindings = ["3 * minute", "10 * second"];
    let times = in_turns(11, &mut bindings, |binding| {
        helper.work_on_fault(binding).and_then(|_| helper.work_on_fault(binding))
    })?;
    let work = "Edit in a binding of the helper that 10 jobs read, until the server is idle";
    row(work, "ms", times[0], Some(("that all read", times[1])));
    Ok(())
}

/// The median of each rival, in milliseconds. Taking turns spreads the machine's slow spells over all of them.
fn in_turns<R>(
    rounds: usize,
    rivals: &mut [R],
    mut measure: impl FnMut(&mut R) -> Result<Duration>,
) -> Result<Vec<f64>> {
    let mut times = vec![Vec::new(); rivals.len()];
    for _ in 0..rounds {
        for (rival, times) in rivals.iter_mut().zip(&mut times) {
            times.push(measure(rival)?);
        }
    }
    Ok(times.iter_mut().map(|times| times.select_nth_unstable(rounds / 2).1.as_secs_f64() * 1000.0).collect())
}

fn median(rounds: usize, mut measure: impl FnMut() -> Result<Duration>) -> Result<f64> {
    Ok(in_turns(rounds, &mut [()], |()| measure())?[0])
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
