//! `cargo xtask differential`: mutates valid jobs, and compares our verdict on each with that of Nix and Nomad.

mod compare;
mod corpus;
mod module;
mod mutate;
mod real;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::compare::{Comparison, Outcome};
use self::corpus::Corpus;
use self::mutate::Mutant;
use self::real::{Nix, Nomad, Verdict};

/// Mutants for each run of Nix: enough to spread its start-up, few enough to bound its memory.
const BATCH: usize = 250;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A checkout of tristanpemble/nix-nomad, in the current dialect.
    #[arg(long)]
    nix_nomad: PathBuf,
    /// A checkout of nix-community/nixpkgs.lib.
    #[arg(long)]
    lib: PathBuf,
    /// A Nomad server on a loopback address. It is only asked to validate.
    #[arg(long, default_value = crate::nomad::DEFAULT_ADDRESS)]
    server: SocketAddr,
    /// The same seed and cases give the same mutants.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The number of distinct mutants.
    #[arg(long, default_value_t = 5000)]
    count: usize,
    /// Where each run makes a folder for its disagreements.
    #[arg(long, default_value = "target/differential")]
    out: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let nomad = Nomad::new(args.server)?;
    let nix = Nix::new(&args.nix_nomad, &args.lib)?;
    let corpus = Corpus::read(&nix, &Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/cases"))?;
    let mutants = mutate::mutants(&corpus, args.seed, args.count);

    let mut tally = Tally::default();
    for batch in mutants.chunks(BATCH) {
        let modules: Vec<_> = batch.iter().map(|mutant| mutant.module.as_str()).collect();
        for (mutant, evaluation) in batch.iter().zip(nix.render(&modules)?) {
            let real = nomad.judge(evaluation)?;
            let mut comparison = compare::compare(&mutant.module, &real);
            if comparison.outcome == Outcome::MissedRejection && real.jobs.is_none() {
                comparison.reason = nix.failure(&mutant.module)?;
            }
            tally.add(mutant, real, comparison);
        }
    }
    tally.print(&corpus, &mutants);
    let count: usize = tally.disagreements.values().map(Vec::len).sum();
    ensure!(count == 0, "{count} disagreements; see {}", tally.write(args)?.display());
    Ok(())
}

#[derive(Default)]
struct Tally {
    verdicts: BTreeMap<&'static str, usize>,
    outcomes: BTreeMap<Outcome, usize>,
    /// Each one's module with both verdicts in comments, by the slug of its message.
    disagreements: BTreeMap<(Outcome, String), Vec<String>>,
}

impl Tally {
    fn add(&mut self, mutant: &Mutant, real: Verdict, Comparison { outcome, reason, findings }: Comparison) {
        *self.verdicts.entry(real.summary()).or_default() += 1;
        *self.outcomes.entry(outcome).or_default() += 1;
        if outcome.is_disagreement() {
            let notes = [
                ("reason", &vec![reason.clone()]),
                ("mutation", &mutant.history),
                ("real error", &real.errors),
                ("real warning", &real.warnings),
                ("ours", &findings),
            ]
            .map(|(title, notes)| {
                String::from_iter(notes.iter().map(|note| format!("# {title}: {}\n", note.escape_debug())))
            });
            let text = notes.concat() + &mutant.module;
            self.disagreements.entry((outcome, compare::slug(&reason))).or_default().push(text);
        }
    }

    fn print(&self, corpus: &Corpus, mutants: &[Mutant]) {
        let reached: BTreeSet<_> = mutants.iter().flat_map(|mutant| &mutant.options).collect();
        println!(
            "{} mutants of {} jobs, with {} of {} options mutated",
            mutants.len(),
            corpus.seeds.len(),
            reached.len(),
            corpus.options.len()
        );
        self.verdicts.iter().for_each(|(verdict, count)| println!("{count:>7}  {verdict}"));
        println!("Compared with ours");
        self.outcomes.iter().for_each(|(outcome, count)| println!("{count:>7}  {}", outcome.name()));
        for ((outcome, slug), modules) in &self.disagreements {
            println!("{:>7}  {}: {slug}", modules.len(), outcome.name());
        }
    }

    /// Writes a folder for each message, with the shortest module first.
    fn write(&mut self, args: &Args) -> Result<PathBuf> {
        fs::create_dir_all(&args.out).with_context(|| format!("cannot create {}", args.out.display()))?;
        let run =
            tempfile::Builder::new().prefix(&format!("seed-{}-", args.seed)).tempdir_in(&args.out)?.keep();
        for ((outcome, slug), modules) in &mut self.disagreements {
            let folder = run.join(outcome.name()).join(slug);
            fs::create_dir_all(&folder)?;
            modules.sort_by_key(String::len);
            for (index, module) in modules.iter().enumerate() {
                fs::write(folder.join(format!("{index}.nix")), module)?;
            }
        }
        Ok(run)
    }
}
