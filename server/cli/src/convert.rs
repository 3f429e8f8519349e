//! The `convert` command.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use analysis::{Finding, Location, Severity};
use anyhow::Context;
use convert::{Given, Options};
use nix::{FileId, Source};

use crate::{
    Status,
    args::ConvertArgs,
    output::{Places, full},
    paths::WorkingFolder,
    terminal,
};

pub(crate) fn run(
    ConvertArgs { file, dialect, variables, plain_names }: ConvertArgs,
) -> anyhow::Result<Status> {
    let bytes = read(&file).with_context(|| format!("cannot read `{}`", file.display()))?;
    let path = std::path::absolute(if file == Path::new("-") { Path::new("<stdin>") } else { &file })?;
    let source = Arc::new(Source::from_bytes(FileId(0), path.to_string_lossy().into(), bytes));
    let variables = variables.into_iter().map(|(name, value)| (name, Given::Text(value))).collect();
    let module = convert::require_utf8(&source)
        .map_err(|error| vec![error])
        .and_then(|()| convert::module(&source.text, &Options { dialect, variables, plain_names }));
    let errors = match module {
        Ok(module) => return terminal::print(&module).map(|()| Status::Success),
        Err(errors) => errors,
    };
    let finding = |convert::Error { range, message }| Finding {
        code: "untranslatable".into(),
        severity: Severity::Error,
        at: Location::new(source.clone(), range),
        message,
        related: Vec::new(),
        fixes: Vec::new(),
        link: None,
        is_mandatory: false,
    };
    let findings: Vec<_> = errors.into_iter().map(finding).collect();
    terminal::eprint(&full::findings(&findings, &mut Places::new(&WorkingFolder::current()?)));
    terminal::error("nothing was converted");
    Ok(Status::Rejected)
}

/// Stops soon after the converter's limit, so that an endless input is refused too.
fn read(file: &Path) -> io::Result<Vec<u8>> {
    let input: Box<dyn Read> =
        if file == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    input.take(convert::MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
