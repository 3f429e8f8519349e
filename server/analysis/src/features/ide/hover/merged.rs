//! Says what the definitions of an option come to, in each job and configuration that one of them reaches.

use std::ops::ControlFlow;

use nix::{
    Span,
    eval::{Eval, Kind, Stop, Value},
    modules::{Hit, Merged, Step},
    spelling,
};
use rustc_hash::FxHashSet;
use schema::{Field, Type};

use crate::{
    engine::{Engine, Focus, Visit},
    features::{
        describe::{code, plain, scalar, short_value},
        ide::cursor::Cursor,
    },
    job::Duration,
};

const MOST_USES: usize = 100;
const MOST_VALUES: usize = 6;
const MOST_NAMES: usize = 3;

/// What the option comes to in one job.
struct Use {
    configuration: Option<String>,
    job: String,
    markdown: String,
}

/// Markdown for the option whose name is at `key`. `None` for a block, and for a definition that takes no part.
pub(super) fn summary(engine: &Engine, cursor: &Cursor, key: Span, is_in_job: bool) -> Option<String> {
    let place = |span: Span| match cursor.locate(engine.vfs(), span) {
        Some(_) if span.contains(key) => Some("here".to_owned()),
        at => at.map(|at| format!("at {}", super::place(engine, &at))),
    };
    let (mut uses, mut was_around, mut seen) = (Vec::new(), false, FxHashSet::default());
    engine.visit_users(cursor.source.clone(), Focus::Watch(key), |visit| {
        if uses.len() >= MOST_USES || is_in_job && (visit.is_past_own_jobs || was_around && !visit.is_around)
        {
            return ControlFlow::Break(());
        }
        was_around = visit.is_around;
        let configuration = visit.configuration.map(str::to_owned);
        let (job, hits) = match is_in_job {
            true => (visit.entry.name, visit.hits()),
            false if seen.insert((visit.made_in, configuration.clone())) => ("", visit.hits_outside_jobs()),
            false => ("", Vec::new()),
        };
        let described = hits.into_iter().filter_map(|hit| describe(visit, hit, &place));
        uses.extend(described.map(|markdown| Use {
            configuration: configuration.clone(),
            job: job.to_owned(),
            markdown,
        }));
        ControlFlow::Continue(())
    });
    collapse(&uses)
}

fn describe<'a>(
    visit: &Visit<'_, 'a>,
    hit: Hit<'a>,
    place: &dyn Fn(Span) -> Option<String>,
) -> Option<String> {
    let field = match hit.place().step {
        Step::Option(name, level) => {
            level.builtin().and_then(|builtin| visit.flavor.schema.block_named(builtin.name)?.field(name))
        }
        _ => None,
    };
    if !hit.on_key || field.is_some_and(|field: &Field| field.ty.block().is_some()) {
        return None;
    }
    let Merged { value, winners, priority } = hit.merged(visit.ev)?;
    let value = match value {
        Ok(Value { kind: Kind::Int(count), .. }) if field.is_some_and(|field| field.ty == Type::Duration) => {
            code(&Duration(count).to_string())
        }
        Ok(value) => code(&source_of(visit.ev, value)?),
        Err(Stop::Unknown(why)) if why.is_outside() => {
            return Some(format!("unknown, as it depends on {}", plain(&why.to_string())));
        }
        Err(_) => return None,
    };
    let places = distinct(winners.iter().filter_map(|def| place(def.key)));
    let wrapper = priority.map(|priority| match priority {
        50 => " with `mkForce`".to_owned(),
        1000 => " with `mkDefault`".to_owned(),
        _ => format!(" with priority {priority}"),
    });
    Some(match places.is_empty() {
        true => format!("{value}, the option's default"),
        false => format!("{value}, set {}{}", some_of(&places), wrapper.unwrap_or_default()),
    })
}

/// A scalar, a list, or a set of scalars, as Nix source that may be cut short.
fn source_of<'a>(ev: &Eval<'a>, value: Value<'a>) -> Option<String> {
    let scalar = |thunk| ev.force(thunk).ok().and_then(scalar);
    let cut = |is_complete: bool| if is_complete { "" } else { "… " };
    short_value(ev, value).or_else(|| match value.kind {
        Kind::List(list) => {
            let shown = list.items.iter().take(MOST_VALUES);
            let items: String =
                shown.map(|&item| scalar(item).unwrap_or_else(|| "…".to_owned()) + " ").collect();
            Some(format!("[ {items}{}]", cut(list.open.is_none() && list.items.len() <= MOST_VALUES)))
        }
        Kind::Attrs(attrs) => {
            let bindings = attrs.entries.iter().take(MOST_VALUES).map(|attr| {
                let value = scalar(attr.value).filter(|value| value != "null")?;
                Some(format!("{} = {value}; ", nix::spelling::attribute(attr.name)))
            });
            let is_complete = attrs.open.is_none() && attrs.entries.len() <= MOST_VALUES;
            Some(format!("{{ {}{}}}", bindings.collect::<Option<String>>()?, cut(is_complete)))
        }
        _ => None,
    })
}

/// One line if all uses agree, and otherwise one for each value.
fn collapse(uses: &[Use]) -> Option<String> {
    let values = distinct(uses.iter().map(|one| &one.markdown));
    let caveat =
        if uses.len() >= MOST_USES { format!(" in its first {} uses", uses.len()) } else { String::new() };
    if values.len() <= 1 {
        return Some(format!("**Value{caveat}:** {}", values.first()?));
    }
    let jobs = |uses: &[&Use]| distinct(uses.iter().map(|one| code(&one.job)));
    let configurations =
        |uses: &[&Use]| distinct(uses.iter().filter_map(|one| one.configuration.as_deref().map(code)));
    let all: Vec<_> = uses.iter().collect();
    let mut markdown = format!("**Values{caveat}:**\n");
    for value in values.iter().take(MOST_VALUES) {
        let same: Vec<_> = uses.iter().filter(|one| one.markdown == **value).collect();
        // Only what tells the uses apart is named.
        let named = |noun: &str, names: Vec<String>, of_all: usize| {
            let plural = if names.len() == 1 { "" } else { "s" };
            (1..of_all).contains(&names.len()).then(|| format!("{noun}{plural} {}", some_of(&names)))
        };
        let jobs = named("job", jobs(&same), jobs(&all).len());
        let configurations = named("configuration", configurations(&same), configurations(&all).len());
        let users: Vec<_> = jobs.into_iter().chain(configurations).collect();
        let users = if users.is_empty() { String::new() } else { format!(" ({})", users.join(" of ")) };
        markdown += &format!("\n- {value}{users}");
    }
    if values.len() > MOST_VALUES {
        markdown += &format!("\n- and {} more", values.len() - MOST_VALUES);
    }
    Some(markdown)
}

fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = FxHashSet::default();
    items.filter(|item| seen.insert(item.clone())).collect()
}

/// "a, b and c", or "a, b, c and 4 more".
fn some_of(names: &[String]) -> String {
    let more = (names.len() > MOST_NAMES).then(|| format!("{} more", names.len() - MOST_NAMES));
    spelling::list(&names.iter().take(MOST_NAMES).cloned().chain(more).collect::<Vec<_>>(), "and")
}
