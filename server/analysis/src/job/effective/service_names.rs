//! A service's name as Nomad fills it in: on submission, for Connect, and on the client.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use super::{Group, Task};
use crate::job::views::Service;

impl<'a> Group<'a> {
    /// Its own services and those of its tasks, each with the task that has it.
    pub(crate) fn all_services(self) -> impl Iterator<Item = (Service<'a>, Option<Task<'a>>)> {
        let of_tasks = self.tasks().flat_map(|task| task.services().iter().map(move |it| (*it, Some(task))));
        self.services().iter().map(|it| (*it, None)).chain(of_tasks)
    }

    /// A service's name, with the variables that Nomad replaces on submission replaced. `task` is the one that has
    /// the service, if it is not the group's.
    pub(crate) fn service_name(self, service: Service<'a>, task: Option<Task<'a>>) -> Option<Cow<'a, str>> {
        let default = if task.is_some() { "${BASE}" } else { "${JOB}-${TASKGROUP}" };
        let (job, group) = (|| self.job.name().set(), || self.name().set());
        let task = || task.map_or(Some("group"), |task| Some(task.name().set()?.value));
        substitute(service.name().or_if_empty(default)?.value, |variable| {
            Some(Some(match variable {
                "JOB" => job()?.value.into(),
                "TASKGROUP" => group()?.value.into(),
                "TASK" => task()?.into(),
                "BASE" => format!("{}-{}-{}", job()?.value, group()?.value, task()?).into(),
                _ => return Some(None),
            }))
        })
    }

    /// The name of a service with a sidecar or a gateway, in which the server replaces what it knows of the job.
    /// `None` if that takes the cluster.
    pub(crate) fn connect_name(self, service: Service<'a>) -> Option<Cow<'a, str>> {
        let name = self.service_name(service, None)?;
        if !name.contains("${") {
            return Some(name);
        }
        let replaced = substitute(&name, |variable| match variable {
            "NOMAD_ALLOC_INDEX" | "NOMAD_REGION" => None,
            _ => Some(self.job_variable(variable, None)?.map(Cow::from)),
        });
        Some(replaced?.into_owned().into())
    }

    /// The value of a run-time variable that the job itself decides. `Some(None)` for any other.
    pub(crate) fn job_variable(self, variable: &str, task: Option<Task<'a>>) -> Option<Option<&'a str>> {
        let option = match (variable, task) {
            ("NOMAD_JOB_NAME", _) => self.job.name(),
            ("NOMAD_JOB_ID", _) => self.job.id(),
            ("NOMAD_GROUP_NAME", _) => self.name(),
            ("NOMAD_TASK_NAME", Some(task)) => task.name(),
            _ => {
                let Some(key) = variable.strip_prefix("NOMAD_META_") else { return Some(None) };
                let mut scopes =
                    task.map(|task| task.meta()).into_iter().chain([self.meta(), self.job.meta()]);
                for meta in scopes.clone() {
                    meta.node().closed_as_written()?;
                    let mut entries = meta.entries();
                    if let Some((_, value)) =
                        entries.find(|(name, _)| name.value == key || name.to_uppercase() == key)
                    {
                        return Some(Some(value.set().filter(|value| !value.contains("${"))?.value));
                    }
                }
                return scopes.all(|meta| meta.node().closed().is_some()).then_some(None);
            }
        };
        Some(Some(option.set()?.value))
    }
}

/// Replaces each `${variable}`. `value_of` gives `Some(None)` for one that stays, and `None` if it cannot tell.
pub(crate) fn substitute<'t, 'v>(
    text: &'t str,
    value_of: impl Fn(&str) -> Option<Option<Cow<'v, str>>>,
) -> Option<Cow<'t, str>> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{([a-zA-Z0-9_.-]+)\}").expect("the pattern is valid"));
    if !text.contains("${") {
        return Some(text.into());
    }
    /// Names are short, and many uses of a long value would fill the memory.
    const MOST_ADDED: usize = 64 << 10;
    let (mut is_known, mut added) = (true, 0);
    let replaced = VARIABLE.replace_all(text, |found: &regex::Captures<'_>| {
        let value = is_known.then(|| value_of(&found[1])).flatten();
        added += value.iter().flatten().map(|text| text.len()).sum::<usize>();
        is_known &= value.is_some() && added <= MOST_ADDED;
        value.flatten().map_or_else(|| found[0].to_owned(), Cow::into_owned)
    });
    is_known.then_some(replaced)
}
