//! Compares what `diff` says of random changes with what Nomad's scheduler plans for them.

mod change;
mod generate;
mod scheduler;

use std::{collections::BTreeMap, fs::File, io::Write, net::SocketAddr, path::PathBuf};

use analysis::Notice;
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::{
    change::{Change, Prediction},
    scheduler::{Plan, Scheduler},
};
use crate::{convert_rate::Server, nomad::DEFAULT_ADDRESS, record_jobs::stand_in_for_consul};

/// The server's.
const VERSION: &str = "1.11";

const BASES: &str = include_str!("../../../testdata/changes/bases.json");

/// How often a kind of block is tried before the next takes its turn.
const ATTEMPTS: usize = 30;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A new, throw-away server without clients, which has a `default_identity` for Vault. It is left with made-up nodes.
    #[arg(long, default_value = DEFAULT_ADDRESS)]
    server: SocketAddr,
    /// Its RPC address.
    #[arg(long, default_value = "127.0.0.1:14647")]
    rpc: SocketAddr,
    /// Where to stand in for Consul. It has to be the server's `consul.address`.
    #[arg(long, default_value = "127.0.0.1:14650")]
    consul: SocketAddr,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many changes to compare. Those that Nix or Nomad rejects do not count.
    #[arg(long, default_value_t = 500)]
    count: usize,
    /// Write each change with its plan to this file, as in testdata/changes/planned.jsonl.
    #[arg(long)]
    record: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Case {
    #[serde(flatten)]
    change: Change,
    plan: Plan,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Agrees,
    /// The plan shows no difference, but the server stores one, and the scheduler does what `diff` says.
    BlindSpotOfPlan,
    /// The server stores a new version in which neither finds a difference, as when a set is in another order.
    OnlyNewVersion,
    /// The nodes do not fit the new job, and `diff` has said that allocations may move.
    DependsOnNodes,
    Disagrees,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let scheduler = Scheduler(Server::new(args.server)?);
    stand_in_for_consul(&scheduler.0, args.consul)?;
    scheduler.add_nodes(args.rpc)?;
    nix::limits::with_stack(|| compare(args, &scheduler))
}

fn compare(args: &Args, scheduler: &Scheduler) -> Result<()> {
    let (bases, mut rng): (Value, _) = (serde_json::from_str(BASES)?, Rng::with_seed(args.seed));
    let mut bases_by_kind = BTreeMap::<_, Vec<_>>::new();
    for (name, job) in bases.as_object().context("the bases are no object")? {
        let job_as_is = rendered(job, name).with_context(|| format!("Nix rejects the base {name}"))?;
        let plan =
            scheduler.plan(&job_as_is, &job_as_is)?.with_context(|| format!("Nomad rejects {name}"))?;
        ensure!(!plan.shows_difference, "Nomad sees a change in {name} as it is: {:?}", plan.paths);
        generate::kinds_of_block(job)
            .into_iter()
            .for_each(|kind| bases_by_kind.entry(kind).or_default().push(name));
    }
    // Kinds take turns. These have most of the options, and so get more turns.
    let large = ["Job", "Resources", "Service", "Task", "TaskGroup"].repeat(4);
    let mut turns = bases_by_kind.keys().copied().chain(large).cycle();
    let (mut tally, mut ids) = (BTreeMap::<_, usize>::new(), 0..);
    let mut record = args.record.as_ref().map(File::create).transpose()?;
    while tally.values().sum::<usize>() < args.count {
        let kind = turns.next().context("the bases have no block")?;
        let mut attempts = ids.by_ref().take(ATTEMPTS).map(|id| {
            let base = rng.choice(&bases_by_kind[kind])?;
            ask(scheduler, random_change(&mut rng, base, &bases[base], kind)?, &bases, id).transpose()
        });
        let Some(case) = attempts.find_map(|case| case).transpose()? else { continue };
        let (prediction, line) =
            (change::predict(&case.change.sides(&bases)?)?, serde_json::to_string(&case)?);
        let verdict = judge(&prediction, &case.plan);
        if verdict != Verdict::Agrees {
            println!("{verdict:?}: {line} at {:?}, and diff says {:?}", case.plan.paths, prediction.effects);
        }
        *tally.entry(verdict).or_default() += 1;
        record.iter_mut().try_for_each(|file| writeln!(file, "{line}"))?;
    }
    println!("{} kinds of block: {tally:?}", bases_by_kind.len());
    ensure!(!tally.contains_key(&Verdict::Disagrees), "diff and the scheduler disagree");
    Ok(())
}

/// One or two edits, of a job that may have had one already.
fn random_change(rng: &mut Rng, base: &str, job: &Value, kind: &str) -> Option<Change> {
    let mut job = job.clone();
    let mut edits = |kinds: &[Option<&str>], rng: &mut Rng| -> Option<Vec<_>> {
        let edit = |&kind| generate::edit(rng, &job, kind).filter(|edit| edit.apply(&mut job).is_some());
        kinds.iter().map(edit).collect()
    };
    let before = edits(&[Some(kind)][..rng.usize(..2)], rng)?;
    let edits = edits(&[Some(kind), None][..if rng.u8(..5) == 0 { 2 } else { 1 }], rng)?;
    Some(Change { base: base.to_owned(), before, edits })
}

fn ask(scheduler: &Scheduler, change: Change, bases: &Value, id: usize) -> Result<Option<Case>> {
    let sides = change.sides(bases)?;
    let side = |index: usize| rendered(&sides[index], &id.to_string()).filter(|_| sides[0] != sides[1]);
    let Some(after) = side(1) else { return Ok(None) };
    let Some(before) = scheduler.accepts(&after)?.then(|| side(0)).flatten() else { return Ok(None) };
    Ok(scheduler.plan(&before, &after)?.map(|plan| Case { change, plan }))
}

fn rendered(options: &Value, id: &str) -> Option<Value> {
    let mut job = change::render(options)?;
    job["ID"] = format!("change-{id}").into();
    Some(job)
}

fn judge(Prediction { effects, notices }: &Prediction, plan: &Plan) -> Verdict {
    let restarts = plan.effects.values().any(|effect| effect == "destructive");
    match (effects.is_empty(), *effects == plan.effects) {
        (true, _) if !plan.shows_difference && !restarts && plan.is_new_version => Verdict::OnlyNewVersion,
        (true, _) if !plan.shows_difference && !restarts => Verdict::Agrees,
        (_, true) if plan.shows_difference => Verdict::Agrees,
        (_, true) if plan.is_new_version => Verdict::BlindSpotOfPlan,
        _ if !plan.fits && notices.contains(&Notice::MayMove) => Verdict::DependsOnNodes,
        _ => Verdict::Disagrees,
    }
}

#[test]
fn diff_agrees_with_the_recorded_plans() {
    let bases = serde_json::from_str(BASES).unwrap();
    let lines = include_str!("../../../testdata/changes/planned.jsonl").lines();
    let disagrees = |line: &&str| {
        let Case { change, plan } = serde_json::from_str(line).unwrap();
        judge(&change::predict(&change.sides(&bases).unwrap()).unwrap(), &plan) == Verdict::Disagrees
    };
    assert!(lines.clone().count() >= 100);
    let wrong = nix::limits::with_stack(|| Vec::from_iter(lines.filter(disagrees)));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
