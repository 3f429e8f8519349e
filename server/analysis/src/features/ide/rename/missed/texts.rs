//! Finds a name in a string, a script or a template: in Nomad's variables, and in the paths that hold a task's name.

use std::{borrow::Cow, sync::LazyLock};

use nix::eval::HOLE;
use regex::{Captures, Regex};
use rustc_hash::FxHashSet;

use super::{Reason, Target};
use crate::{
    features::ide::names::{fields::Kind, index::Index, mentions::is_in_shell_name},
    job::runtime::{catalog, clean},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clue {
    Name,
    /// The name would be where the text has a [`HOLE`].
    Hole,
    /// The name would be where the text has a placeholder, such as `%s` or `$1`.
    Placeholder,
    /// A shell is given the new name, which has a dash.
    Dash,
    VariablePath,
    /// The path of a Nomad variable, with a placeholder for the task. That is most likely the one that reads it.
    OwnVariablePath,
}

impl Clue {
    pub(super) fn reason(self) -> Option<Reason> {
        match self {
            Clue::Name => Some(Reason::Spelt),
            Clue::Placeholder => Some(Reason::Built),
            Clue::VariablePath | Clue::OwnVariablePath => Some(Reason::VariablePath),
            Clue::Dash => Some(Reason::Dash),
            Clue::Hole => None,
        }
    }
}

pub(super) struct Patterns<'p> {
    target: &'p Target<'p>,
    job_and_group_names: &'p FxHashSet<String>,
    prefixes: &'static [catalog::Entry],
    /// What follows a prefix in a variable that goes away with the old name, [plainly](plain) spelt.
    lost: Vec<String>,
    /// The names that can still follow a prefix.
    kept: FxHashSet<String>,
    /// Where a task's name has a meaning, with the name as the only group that matches.
    task: Option<Regex>,
}

impl<'p> Patterns<'p> {
    pub(super) fn new(
        target: &'p Target<'p>,
        index: &Index<'_>,
        names: &'p FxHashSet<String>,
    ) -> Patterns<'p> {
        let defined = |kind| {
            let beside =
                index.symbols.iter().filter(|symbol| target.has_group(symbol.id.job, &symbol.id.group));
            let defined = beside.filter(move |one| one.id.kind == kind && one.is_declared());
            defined.map(|symbol| symbol.id.name.as_str())
        };
        let old = target.old;
        // A port of a task's own network has the task's name before it.
        let (prefixes, lost, follows): (_, Vec<_>, _) = match target.kind {
            Kind::Port => {
                let of_tasks = defined(Kind::Task).map(|task| format!("{task}_{old}"));
                (catalog::PORT_PREFIXES, of_tasks.chain([old.to_owned()]).collect(), Kind::Port)
            }
            Kind::Task => {
                let ports = defined(Kind::Port).map(|port| format!("{old}_{port}"));
                (catalog::PORT_PREFIXES, ports.collect(), Kind::Port)
            }
            Kind::Service => (catalog::UPSTREAM_PREFIXES, vec![old.to_owned()], Kind::Service),
            Kind::Volume | Kind::Variable => (&[], Vec::new(), target.kind),
        };
        Patterns {
            target,
            job_and_group_names: names,
            prefixes,
            lost: lost.iter().map(|name| plain(name)).collect(),
            kept: defined(follows).flat_map(|name| [name.to_owned(), clean(name).into_owned()]).collect(),
            task: (target.kind == Kind::Task).then(|| task_pattern(old)).flatten(),
        }
    }

    /// The clues in `text`, each with an offset in its line.
    pub(super) fn find(&self, text: &str) -> Vec<(usize, Clue)> {
        let text = &*with_literals_printed(text);
        let starts = text.match_indices("NOMAD_").map(|(start, _)| start);
        let mut found: Vec<_> = starts.filter_map(|at| Some((at, self.in_variable(&text[at..])?))).collect();
        let has_dash = |&(at, _): &(usize, _)| {
            let label = catalog::split_prefix(&text[at + 1..], self.prefixes);
            self.target.new.contains('-') && label.is_some_and(|(_, rest)| rest.starts_with(self.target.new))
        };
        found.extend(text.match_indices("$NOMAD_").filter(has_dash).map(|(at, _)| (at, Clue::Dash)));
        if let Some(task) = &self.task {
            for name in task.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next()) {
                found.push((
                    name.start(),
                    if name.as_str() == self.target.old { Clue::Name } else { Clue::Hole },
                ));
            }
            let paths = VARIABLE_PATH.captures_iter(text);
            found
                .extend(paths.filter_map(|path| Some((path.get(0)?.start(), self.in_variable_path(&path)?))));
        }
        found
    }

    /// `text` starts with a word that starts as Nomad's variables do.
    fn in_variable(&self, text: &str) -> Option<Clue> {
        let rest = text.trim_start_matches(|c| is_in_shell_name(c) || c == '-');
        let word = &text[..text.len() - rest.len()];
        let label = catalog::split_prefix(word, self.prefixes).map(|(_, label)| label);
        if let Some(label) = label.filter(|label| !self.kept.contains(*label)) {
            // A shell ends the name at a dash.
            let ends = label.match_indices('-').map(|(end, _)| end).chain([label.len()]);
            let names = ends.map(|end| &label[..end]).filter(|name| !self.kept.contains(*name));
            if names.map(plain).any(|name| self.lost.contains(&name)) {
                return Some(Clue::Name);
            }
        }
        let is_cut = word.ends_with(['_', '-']);
        let clue = match rest.chars().next() {
            Some(HOLE) => Clue::Hole,
            Some('%') => Clue::Placeholder,
            Some('$' | '@' | '{' | '"' | '\'' | '`' | '\\') if is_cut => Clue::Placeholder,
            _ => return None,
        };
        let may_go_on = match label {
            // Without the task's name before it, a label is one of the group's.
            Some("") | None if self.target.kind == Kind::Task => false,
            Some(label) => self.lost.iter().any(|name| name.starts_with(&plain(label))),
            None => self.prefixes.iter().any(|(prefix, _)| prefix.starts_with(word)),
        };
        may_go_on.then_some(clue)
    }

    fn in_variable_path(&self, path: &Captures<'_>) -> Option<Clue> {
        let is_computed = |part: &str| part.contains(['%', '$', '@', '{', HOLE]);
        let is_own = |part: &str| is_computed(part) || self.job_and_group_names.contains(part);
        match &path[3] {
            _ if !is_own(&path[1]) || !is_own(&path[2]) => None,
            // `@` starts the namespace.
            task if task.split('@').next() == Some(self.target.old) => Some(Clue::VariablePath),
            task if task.contains(HOLE) => Some(Clue::Hole),
            task => {
                (task.is_empty() || task.starts_with(['%', '$', '@', '{'])).then_some(Clue::OwnVariablePath)
            }
        }
    }
}

static VARIABLE_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let part = r#"((?:\{\{[^{}]*\}\}|[^/\s"'`\\;)|?,])*)"#;
    Regex::new(&format!("nomad/jobs/{part}/{part}/{part}")).expect("the pattern is valid")
});

/// `None` for a name that is too long for a pattern.
fn task_pattern(name: &str) -> Option<Regex> {
    let (name, end) = (format!(r"({}|\x00)", regex::escape(name)), r"(?:$|[^\w.-])");
    let places = [
        // Its folder, from a sibling's or from the allocation's.
        format!(r"\.\./{name}/(?:local|secrets|tmp)\b"),
        format!(r"(?:ALLOC_DIR\W*|\balloc)/\.\./{name}{end}"),
        format!(r"(?:TASK_DIR|SECRETS_DIR)\W*/\.\./\.\./{name}{end}"),
        format!(r"ALLOC_ID\W*/{name}/"),
        format!(r"\blogs/\.?{name}\.(?:std|\*|\{{)"),
        // Its network, its container, and the flag of `nomad alloc`.
        format!(r"\btask:{name}{end}"),
        format!(r#"(?:^|[^\w.-]){name}-(?:\\|'')?(?:\$\{{?|\{{\{{\W*env\W*)NOMAD_ALLOC_ID"#),
        format!(r#"(?:^|\s)-task[= ]+\\?["']?{name}{end}"#),
        format!(r"/v1/client/\S*[?&]task={name}{end}"),
        // A comparison with the name of the task that runs.
        format!(r#"NOMAD_TASK_NAME[}}"'\\)]*\s+(?:[=!]=?\s+\\?["']?|\\?"){name}{end}"#),
    ];
    // Anything may be in `../`, so only the name itself counts there.
    let folder = format!(r#"(?:^|[\s"'=:])\.\./{}{end}"#, name.replace(r"|\x00", ""));
    Regex::new(&format!("{}|{folder}", places.join("|"))).ok()
}

/// Without what tells a name from its cleaned or upper-cased spelling.
fn plain(name: &str) -> String {
    clean(name).to_ascii_lowercase()
}

/// `text` with each `print` and `printf` of a template replaced by its result, as far as the arguments are literals.
/// Offsets stay as they are.
fn with_literals_printed(text: &str) -> Cow<'_, str> {
    const STRING: &str = r#"\\?["`]([^"`\\\n]*)\\?["`]"#;
    static LITERAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(STRING).expect("the pattern is valid"));
    static VERB: LazyLock<Regex> = LazyLock::new(|| Regex::new("%[sv]").expect("the pattern is valid"));
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = format!(
            r"(?<piped>{STRING} *\| *)?\bprint(?<format>f)?(?<given>(?: +{STRING})+)(?<more> +[$.(\w])?"
        );
        Regex::new(&pattern).expect("the pattern is valid")
    });
    CALL.replace_all(text, |call: &Captures<'_>| {
        let lists = ["given", "piped"].map(|name| call.name(name).map_or("", |list| list.as_str()));
        let literals = lists.into_iter().flat_map(|list| LITERAL.captures_iter(list));
        let mut arguments = literals.filter_map(|literal| Some(literal.get(1)?.as_str()));
        let printed = if call.name("format").is_some() {
            let format = arguments.next().unwrap_or_default();
            VERB.replace_all(format, |_: &Captures<'_>| arguments.next().unwrap_or("%s")).into_owned()
        } else {
            arguments.chain(call.name("more").map(|_| "%s")).collect()
        };
        format!("\"{printed}\"{}", " ".repeat(call[0].len().saturating_sub(printed.len() + 2)))
    })
}
