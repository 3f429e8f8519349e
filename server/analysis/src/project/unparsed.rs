//! Tells from its tokens whether a file that does not parse holds nix-nomad jobs.

use std::sync::LazyLock;

use nix::syntax::{SyntaxKind, tokenize};
use regex::Regex;
use schema::{Dialect, Schema};

use crate::job::Duration;

/// Past a limit the lexer is no help, and the start of a job tells enough.
const BYTES_READ: usize = 8_000;

/// The keys of a job for GitHub Actions, and of one in the shape of Nomad's API.
pub(crate) const OTHER_TOOLS_KEYS: [&str; 3] = ["runs-on", "steps", "TaskGroups"];

type Token<'t> = (SyntaxKind, &'t str);

/// The dialect of the jobs that `text` seems to define.
pub(super) fn dialect(text: &str) -> Option<Dialect> {
    let tokens = first_tokens(text);
    let dialect = root_option(&tokens)?;
    let keys: Vec<_> = (0..tokens.len()).filter_map(|index| key_at(&tokens, index)).collect();
    let count = |names: &[&str]| names.iter().filter(|name| keys.contains(name)).count();
    let is_named = names_nix_nomad_api(text);
    let is_nomad = count(&["group", "task", "driver", "datacenters"]) + usize::from(is_named) >= 2;
    let is_other_library = dialect == Dialect::Legacy && !is_named && is_spelt_as_hcl(&tokens, &keys);
    (is_nomad && !is_other_library && count(&OTHER_TOOLS_KEYS) == 0).then_some(dialect)
}

/// Whether `text` defines `jobs` or `job`, whichever tool they are for.
pub(crate) fn has_root_option(text: &str) -> bool {
    root_option(&first_tokens(text)).is_some()
}

fn first_tokens(text: &str) -> Vec<Token<'_>> {
    let start = (0..=BYTES_READ).rev().find_map(|end| text.get(..end)).unwrap_or_default();
    let tokens = tokenize(start.trim_start_matches('\u{feff}')).filter(|(kind, _)| !kind.is_trivia());
    tokens.take(BYTES_READ).collect()
}

/// Whether `text` names nix-nomad or uses its units of time.
pub(crate) fn names_nix_nomad_api(text: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"nix-nomad|\btime\.(\w*second|minute|hour|day|week)|\bwith (lib\.)?time;|importNomadModule",
        )
        .expect("the pattern is valid")
    });
    NAME.is_match(text)
}

fn key_at<'t>(tokens: &[Token<'t>], index: usize) -> Option<&'t str> {
    match tokens[index..] {
        [(SyntaxKind::TOKEN_IDENT, name), (SyntaxKind::TOKEN_DOT | SyntaxKind::TOKEN_ASSIGN, _), ..] => {
            Some(name)
        }
        _ => None,
    }
}

/// Finds `job` or `jobs` as a set at the top of a module, or directly under its `config`.
fn root_option(tokens: &[Token<'_>]) -> Option<Dialect> {
    // The keys that lead to the token, for each set around it.
    let mut sets: Vec<Vec<&str>> = Vec::new();
    for (index, &(_, text)) in tokens.iter().enumerate() {
        match (text, key_at(tokens, index)) {
            ("{" | "${", _) => sets.push(Vec::new()),
            ("}", _) => _ = sets.pop(),
            (";", _) => sets.last_mut().into_iter().for_each(Vec::clear),
            (_, Some(key)) => {
                let is_at_top = sets.iter().flatten().all(|outer| ["config", "lib"].contains(outer));
                let is_list = tokens.get(index + 2).is_some_and(|next| next.1 == "[");
                let dialect = Dialect::ALL.into_iter().find(|dialect| dialect.root() == key);
                if dialect.is_some() && is_at_top && !is_list {
                    return dialect;
                }
                sets.last_mut().into_iter().for_each(|keys| keys.push(key));
            }
            _ => {}
        }
    }
    None
}

/// Whether there are names or durations that only HCL has, and no name that only nix-nomad has.
fn is_spelt_as_hcl(tokens: &[Token<'_>], keys: &[&str]) -> bool {
    let fields = || Schema::lenient(Dialect::Legacy).blocks().iter().flat_map(|block| &block.fields);
    let renamed = || fields().filter(|field| field.nix != field.hcl && !field.label);
    let is_duration = |(kind, text): &Token<'_>| {
        *kind == SyntaxKind::TOKEN_STRING_CONTENT && Duration::parse(text).is_some()
    };
    let is_nix_only =
        |key: &str| fields().all(|field| field.hcl != key) && renamed().any(|field| field.nix == key);
    let is_hcl = renamed().any(|field| keys.contains(&field.hcl)) || tokens.iter().any(is_duration);
    is_hcl && !keys.iter().copied().any(is_nix_only)
}
