//! `cargo xtask schema`: writes the data that the `schema` crate embeds.

mod drivers;
mod go;
mod history;
mod options;
mod structs;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::git::{Release, Repository};
use history::History;

/// The same list as `NomadVersion::ALL`; a test of the `schema` crate compares it with the data.
const SERIES: [(u8, u8); 9] = [(1, 4), (1, 5), (1, 6), (1, 7), (1, 8), (1, 9), (1, 10), (1, 11), (2, 0)];

const BUILT_IN_DRIVERS: [(&str, &str); 5] = [
    ("docker", "drivers/docker/config.go"),
    ("exec", "drivers/exec/driver.go"),
    ("java", "drivers/java/driver.go"),
    ("qemu", "drivers/qemu/driver.go"),
    ("raw_exec", "drivers/rawexec/driver.go"),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A git clone of hashicorp/nomad, with its tags.
    nomad: PathBuf,
    /// A git clone of hashicorp/nomad-driver-podman, with its tags. Without it, podman's data is kept.
    #[arg(long, value_name = "CHECKOUT")]
    podman: Option<PathBuf>,
    /// Write nothing, and fail if the data is out of date.
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut files = nomad_files(&Repository(&args.nomad))?;
    if let Some(podman) = &args.podman {
        files.push(("podman.json", podman_file(&Repository(podman))?));
    }
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../schema/data");
    for (name, text) in files {
        let path = directory.join(name);
        if args.check {
            let fresh = fs::read_to_string(&path).is_ok_and(|old| old.lines().eq(text.lines()));
            ensure!(fresh, "schema/data/{name} is out of date; run the same command without --check");
            println!("schema/data/{name} is up to date");
        } else {
            fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
            println!("wrote schema/data/{name}");
        }
    }
    Ok(())
}

fn nomad_files(nomad: &Repository<'_>) -> Result<Vec<(&'static str, String)>> {
    let releases = nomad.releases()?;
    let (mut options, mut keys) = (History::default(), History::default());
    for series @ (major, minor) in SERIES {
        let releases: Vec<_> = releases.iter().copied().filter(|release| release.series == series).collect();
        ensure!(
            !releases.is_empty(),
            "{} has no tag v{major}.{minor}.*; run `git fetch --tags` there",
            nomad.0.display()
        );
        options.record(&releases, |release| {
            job_options(nomad, release).with_context(|| format!("in Nomad {release}"))
        })?;
        keys.record(&releases, |release| {
            let mut keys = Vec::new();
            for (driver, path) in BUILT_IN_DRIVERS {
                keys.extend(driver_keys(nomad, release, driver, path)?);
            }
            Ok(keys)
        })?;
    }
    Ok(vec![("options.json", options.to_json()?), ("drivers.json", keys.to_json()?)])
}

fn podman_file(podman: &Repository<'_>) -> Result<String> {
    let release = podman.releases()?.pop().with_context(|| format!("{} has no tags", podman.0.display()))?;
    let mut keys = driver_keys(podman, release, "podman", "config.go")?;
    keys.sort();
    // The plugin is released on its own, so its keys belong to no Nomad version.
    history::document(&[release], &keys)
}

fn job_options(nomad: &Repository<'_>, release: Release) -> Result<Vec<options::JobOption>> {
    let mut files = Vec::new();
    for path in nomad.list(release, "api")? {
        if path.ends_with(".go") && !path.ends_with("_test.go") {
            files.push(parse(nomad, release, &path)?);
        }
    }
    options::from_structs(&structs::reachable_from("Job", &files)?)
}

fn driver_keys(
    repository: &Repository<'_>,
    release: Release,
    driver: &str,
    path: &str,
) -> Result<Vec<drivers::Key>> {
    drivers::keys(driver, &parse(repository, release, path)?).with_context(|| format!("in {release}:{path}"))
}

fn parse(repository: &Repository<'_>, release: Release, path: &str) -> Result<gosyn::ast::File> {
    gosyn::parse_source(repository.read(release, path)?)
        .with_context(|| format!("cannot parse {release}:{path}"))
}
