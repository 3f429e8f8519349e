//! The `convert` command.

mod inputs;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use analysis::{Finding, Location, Severity};
use anyhow::{Context, bail};
use convert::{Draft, Given, Options, Variables};

use self::inputs::Input;
use crate::{
    Status,
    args::ConvertArgs,
    output::{Places, full},
    paths::{self, WorkingFolder},
    terminal,
};

pub(crate) fn run(args: ConvertArgs) -> anyhow::Result<Status> {
    let ConvertArgs { paths, out, dialect, variables, variable_files, plain_names } = args;
    let here = WorkingFolder::current()?;
    let jobs = inputs::jobs(&paths)?;
    match (jobs.len(), &out) {
        (0, _) => bail!(
            "found no job to convert; name its file, if that does not end in `.hcl`, `.nomad` or `.json`"
        ),
        (count @ 2.., None) => bail!("found {count} jobs, and can print only one; pass `--out DIR`"),
        _ => {}
    }

    let mut given = Variables::new();
    for path in &variable_files {
        let file = Input::read(path)?;
        match file.text().and_then(convert::variable_file) {
            Ok(values) => given.extend(values),
            Err(errors) => {
                report(&file, errors, &here);
                terminal::error("nothing was converted");
                return Ok(Status::Rejected);
            }
        }
    }
    let is_declared = |name: &str| jobs.iter().any(|job| job.declares(name) != Some(false));
    for name in given.keys().filter(|name| !is_declared(name)) {
        terminal::warning(&format!("a variable file sets `{name}`, but no job has such a variable"));
    }
    given.retain(|name, _| is_declared(name));
    given.extend(variables.into_iter().map(|(name, value)| (name, Given::Text(value))));

    let (mut written, mut complete) = (BTreeMap::new(), 0);
    for job in &jobs {
        // A `--var` that no job has goes to all of them, so that they refuse it.
        let is_own = |name: &str| job.declares(name) != Some(false) || !is_declared(name);
        let variables = given.iter().filter(|(name, _)| is_own(name)).map(|(a, b)| (a.clone(), b.clone()));
        let options = Options { dialect, variables: variables.collect(), plain_names, folder: String::new() };
        let Draft { name, module, gaps, .. } = match draft(job, options, out.as_deref())? {
            Ok(draft) => draft,
            Err(errors) => {
                report(job, errors, &here);
                terminal::error(&format!("`{}` was not converted", job.path.display()));
                continue;
            }
        };
        let place = match &out {
            None => terminal::print(&module).map(|()| "the module".to_owned())?,
            Some(out) => {
                let file = out.join(file_name(&name));
                if !save(&module, &file, job, &mut written)? {
                    continue;
                }
                format!("`{}`", file.display())
            }
        };
        if gaps.is_empty() {
            complete += 1;
        } else {
            report(job, gaps, &here);
            terminal::error(&format!("{place} has gaps; replace each `throw \"untranslated HCL: …\"`"));
        }
    }
    if let Some(out) = out {
        let summary = format!("converted {complete} of {} into `{}`", jobs.len(), out.display());
        terminal::eprint(&(terminal::printable(&summary) + "\n"));
    }
    Ok(if complete == jobs.len() { Status::Success } else { Status::Rejected })
}

/// Nomad reads a relative path from its working folder. That is taken to be ours, unless only the job's own has the files.
fn draft(
    job: &Input,
    mut options: Options,
    out: Option<&Path>,
) -> anyhow::Result<Result<Draft, Vec<convert::Error>>> {
    let attempt = |options: &Options| job.text().and_then(|text| convert::draft(text, options));
    let Some(out) = out else { return Ok(attempt(&options)) };
    let out = paths::without_links(out)?;
    let way_to = |folder: &Path| anyhow::Ok(paths::way(&out, &paths::without_links(folder)?));
    options.folder = way_to(Path::new("."))?;
    let result = attempt(&options);
    let own = job.path.parent().filter(|own| !own.as_os_str().is_empty());
    if let (Ok(Draft { paths, .. }), Some(own)) = (&result, own) {
        let found = |folder: &Path| paths.iter().filter(|path| folder.join(path).exists()).count();
        if found(own) > found(Path::new(".")) {
            options.folder = way_to(own)?;
            return Ok(attempt(&options));
        }
    }
    Ok(result)
}

/// Whether the file was free. `written` holds the job that each new file came from.
fn save<'j>(
    module: &str,
    file: &Path,
    job: &'j Input,
    written: &mut BTreeMap<PathBuf, &'j Path>,
) -> anyhow::Result<bool> {
    if let Some(folder) = file.parent() {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create the folder `{}`", folder.display()))?;
    }
    match File::create_new(file).and_then(|mut new| new.write_all(module.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let reason = match written.get(file) {
                Some(first) => format!(
                    "holds the job of the same name from `{}`; give this one another `--out`",
                    first.display()
                ),
                None => "exists; remove it first".to_owned(),
            };
            terminal::error(&format!(
                "`{}` was not converted: `{}` {reason}",
                job.path.display(),
                file.display()
            ));
            Ok(false)
        }
        result => {
            result.with_context(|| format!("cannot write `{}`", file.display()))?;
            written.insert(file.to_owned(), &job.path);
            Ok(true)
        }
    }
}

/// A name that stays in its folder, is not hidden, needs no quotes in a shell or in Nix, and makes no flake.
fn file_name(job: &str) -> String {
    let is_plain = |index: usize, c: char| c.is_ascii_alphanumeric() || index > 0 && matches!(c, '-' | '.');
    let stem: String = job
        .chars()
        .take(200)
        .enumerate()
        .map(|(index, c)| if is_plain(index, c) { c } else { '_' })
        .collect();
    if matches!(&*stem, "" | "flake") { format!("{stem}_.nix") } else { format!("{stem}.nix") }
}

fn report(input: &Input, errors: Vec<convert::Error>, here: &WorkingFolder) {
    let finding = |convert::Error { range, message }| Finding {
        code: "untranslatable".into(),
        severity: Severity::Error,
        at: Location::new(input.source.clone(), range),
        message,
        related: Vec::new(),
        fixes: Vec::new(),
        link: None,
        is_mandatory: false,
    };
    let findings: Vec<_> = errors.into_iter().map(finding).collect();
    terminal::eprint(&full::findings(&findings, &mut Places::new(here)));
}
