//! Turns a Nomad job, in HCL or in the API's JSON, into nix-nomad's Nix.
//!
//! [`draft`] gives a file, [`import`] the values that nix-nomad's importer would, and [`paste`] the edits that convert
//! a block inside a Nix file. None reads the disk. Call them on a thread from [`nix::limits::thread`].

mod code;
mod computed;
mod evaluate;
mod given;
mod hcl;
mod helpers;
mod json;
mod paste;
mod strings;
mod types;

use std::{collections::BTreeMap, ops::Range};

use nix::{Source, Span};
use schema::{Dialect, NomadVersion, Schema};

pub use self::{
    evaluate::{Data, Member, Node},
    given::{Outline, outline, variable_file},
    paste::{Paste, paste},
};
use crate::hcl::{Purpose, Setting, Target};

/// The largest job that is converted, in bytes.
pub const MOST_BYTES: usize = 4 << 20;

/// Something that cannot be translated.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// Bytes of the input.
    pub range: Range<usize>,
    /// Plain text. Backquotes set off code, and may hold anything that a user wrote.
    pub message: String,
}

/// What is given for an HCL `variable`.
#[derive(Debug, Clone)]
pub enum Given {
    /// As on a command line: the text itself for a string or a number, and an HCL expression for other types.
    Text(String),
    /// As in a variable file: an HCL expression.
    Expression(String),
    Json(serde_json::Value),
    Unknown,
}

pub type Variables = BTreeMap<String, Given>;

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub dialect: Dialect,
    pub variables: Variables,
    /// Whether tasks and ports go by their own names even where Nix then sorts them into another order.
    pub plain_names: bool,
    /// The way from the module's folder to the one that the job's relative paths start in. Empty if they are the same.
    pub folder: String,
}

/// A formatted module, which throws where an expression could not be translated.
#[derive(Debug)]
pub struct Draft {
    /// The job's ID.
    pub name: String,
    pub module: String,
    /// Why it throws, in the order of the source.
    pub gaps: Vec<Error>,
    /// The relative paths that the job reads, as far as they are constants.
    pub paths: Vec<String>,
}

/// The module for the job in `source`. If more than expressions would be missing, all that stands in its way.
pub fn draft(source: &str, options: &Options) -> Result<Draft, Vec<Error>> {
    let source = &readable(source)?;
    let mut result = if source.trim_start().starts_with('{') {
        let job = json::to_hcl(source, Schema::get(Dialect::Current, NomadVersion::NEWEST))?;
        job.relocate(drafted(&job.hcl, options))
    } else {
        drafted(source, options)
    };
    let (Ok(Draft { gaps: errors, .. }) | Err(errors)) = &mut result;
    errors.sort_by(|a, b| (a.range.start, &a.message).cmp(&(b.range.start, &b.message)));
    errors.dedup();
    result
}

/// Like [`draft`], but a gap is an error.
pub fn module(source: &str, options: &Options) -> Result<String, Vec<Error>> {
    let Draft { module, gaps, .. } = draft(source, options)?;
    if gaps.is_empty() { Ok(module) } else { Err(gaps) }
}

/// Refuses the first bytes outside a comment that are not UTF-8, since the job's text has lost them.
pub fn require_utf8(source: &Source) -> Result<(), Error> {
    let mut replaced = source.not_utf8(0..source.text.len()).map(Span::range).peekable();
    // What is not readable at all has an error of its own.
    let Some(text) = replaced.peek().and_then(|_| readable(&source.text).ok()) else { return Ok(()) };
    let in_comment = hcl::in_comment(&text);
    match replaced.find(|range| !in_comment(range.start)) {
        Some(range) => {
            Err(Error { range, message: "this text is not UTF-8; save the file as UTF-8".to_owned() })
        }
        None => Ok(()),
    }
}

/// A job that nix-nomad's importer brings in.
#[derive(Debug)]
pub struct Imported {
    pub name: String,
    pub job: Node,
}

/// The HCL job in `source`, with what cannot be translated left unknown. `None` if even its name is unknown.
pub fn import(source: &str, schema: &'static Schema, variables: &Variables) -> Option<Imported> {
    let target = Target { schema, purpose: Purpose::Import };
    let translation =
        hcl::translate(&readable(source).ok()?, target, &Setting { variables, folder: "", failures: &[] })
            .ok()?;
    let Data::Set(mut root) = evaluate::run(&translation.module).0.data else { return None };
    let Data::Set(mut jobs) = root.pop()?.value.data else { return None };
    let Member { mut name, value: mut job, .. } = jobs.pop()?;
    // The importer files a job under its name, and drops its ID.
    if let Data::Set(options) = &mut job.data {
        match options.iter().find(|option| option.name == "name").map(|option| &option.value.data) {
            Some(Data::Str(own)) => name.clone_from(own),
            Some(_) => return None,
            None => {}
        }
        options.retain(|option| !matches!(&*option.name, "id" | "name"));
    }
    if translation.lacks_parts {
        job.data = Data::Unknown;
    }
    Some(Imported { name, job })
}

fn drafted(source: &str, options: &Options) -> Result<Draft, Vec<Error>> {
    let Options { dialect, variables, plain_names, folder } = options;
    let target = Target::newest(*dialect, Purpose::Module { keeps_order: !plain_names });
    let setting = Setting { variables, folder, failures: &[] };
    let mut translation = hcl::translate(source, target, &setting)?;
    let mut failures = evaluate::run(&translation.module).1;
    if !failures.is_empty() && !translation.lacks_parts {
        // A value that fails becomes a gap, so that it fails at its own line and quotes its HCL.
        let second = hcl::translate(source, target, &Setting { failures: &failures, ..setting })?;
        if evaluate::run(&second.module).1.is_empty() {
            (translation, failures) = (second, Vec::new());
        }
    }
    if !failures.is_empty() || translation.lacks_parts || translation.lacks_values {
        return Err([translation.errors, failures].concat());
    }
    let module = nixfmt_rs::format(&code::unmarked(&translation.module).0)
        .map_err(|error| Error::alone(0..0, format!("the module cannot be formatted: {error}")))?;
    Ok(Draft { name: translation.name, module, gaps: translation.errors, paths: translation.paths })
}

/// `source` with spaces in place of a byte order mark, so that offsets stay.
fn readable(source: &str) -> Result<String, Vec<Error>> {
    if source.len() > MOST_BYTES {
        return Err(Error::alone(
            0..0,
            format!("the job is larger than the limit of {} MiB", MOST_BYTES >> 20),
        ));
    }
    if let Some(at) = source.find('\0') {
        return Err(Error::alone(at..at + 1, "the file holds a NUL character; save it as UTF-8 text"));
    }
    Ok(source.strip_prefix('\u{feff}').map_or_else(|| source.to_owned(), |rest| format!("   {rest}")))
}

impl Error {
    fn alone(range: Range<usize>, message: impl Into<String>) -> Vec<Error> {
        vec![Error { range, message: message.into() }]
    }
}
