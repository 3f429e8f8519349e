//! The jobs, groups and tasks that have nothing to run. An override with a misspelt name leaves such a one.

use super::Written;
use crate::job::{Node, View, views::Job};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Job,
    Group,
    Task,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Fragment {
    pub(crate) level: Level,
    pub(crate) name: Written<String>,
    /// The groups or tasks beside it that have something to run.
    pub(crate) siblings: Vec<Written<String>>,
    /// The names of the blocks in it, and its own, that lack a group, a task or a driver.
    pub(crate) lacking: Vec<Written<()>>,
}

/// Comparing each with all its siblings must not take long.
const MOST_FRAGMENTS: usize = 16;

impl Fragment {
    /// The outermost ones.
    pub(super) fn all(job: Job<'_>, name: &Written<String>) -> Vec<Fragment> {
        let mut found = Vec::new();
        match lacking(job.node(), Level::Job) {
            Some(lacking) => {
                found.push(Fragment { level: Level::Job, name: name.clone(), siblings: Vec::new(), lacking })
            }
            None => add_inside(job.node(), Level::Job, &mut found),
        }
        found
    }
}

/// The set of blocks that a job or a group runs.
fn parts(node: Node<'_>, level: Level) -> Option<(Node<'_>, Level)> {
    match level {
        Level::Job => Some((node.option("group"), Level::Group)),
        Level::Group => Some((node.option("task"), Level::Task)),
        Level::Task => None,
    }
}

/// `None` if `node` may have something to run.
fn lacking(node: Node<'_>, level: Level) -> Option<Vec<Written<()>>> {
    let own = || vec![Written { value: (), at: node.origin().key }];
    let Some((parts, inner)) = parts(node, level) else {
        return node.option("driver").value()?.is_null().then(own);
    };
    parts.closed()?;
    // Nomad adds the task of a gateway.
    if level == Level::Group {
        let services = node.option("services");
        services.closed()?;
        let is_plain =
            |it: Node<'_>| it.option("connect").option("gateway").value().is_some_and(|it| it.is_null());
        services.children().all(is_plain).then_some(())?;
    }
    let inside = parts.children().map(|part| lacking(part, inner)).collect::<Option<Vec<_>>>()?;
    Some(if inside.is_empty() { own() } else { inside.concat() })
}

fn add_inside(node: Node<'_>, level: Level, found: &mut Vec<Fragment>) {
    let Some((parts, level)) = parts(node, level) else { return };
    let name = |node: Node<'_>| Written { value: node.name().to_owned(), at: node.origin().key };
    for part in parts.children() {
        match lacking(part, level) {
            None => add_inside(part, level, found),
            Some(_) if found.len() >= MOST_FRAGMENTS => return,
            Some(own) => {
                let siblings = parts.children().filter(|other| lacking(*other, level).is_none());
                found.push(Fragment {
                    level,
                    name: name(part),
                    siblings: siblings.map(name).collect(),
                    lacking: own,
                });
            }
        }
    }
}
