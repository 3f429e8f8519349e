//! The `explain` command.

use analysis::rules::{self, Rule};
use anstyle::Style;
use anyhow::bail;

use crate::{Status, terminal};

pub(crate) fn run(name: Option<&str>) -> anyhow::Result<Status> {
    let Some(name) = name else {
        return terminal::print(&list_rules()).map(|()| Status::Success);
    };
    let advice = match analysis::explain(name) {
        Ok(page) => return terminal::print(&format!("{}\n", page.trim_end())).map(|()| Status::Success),
        Err(Some(closest)) => format!("did you mean `{closest}`?"),
        Err(None) => "`nix-nomad-ls explain` lists the rules".to_owned(),
    };
    bail!("there is no rule or option named `{name}`; {advice}")
}

fn list_rules() -> String {
    let heading = Style::new().bold();
    let width = rules::all().map(|rule| rule.code.len()).max().unwrap_or_default();
    let row =
        |rule: &&Rule| format!("  {:width$}  {:7}  {}\n", rule.code, rule.severity.to_string(), gist(rule));
    let topics = rules::TOPICS.iter().map(|(topic, rules)| {
        format!("{heading}{topic}{heading:#}\n{}\n", rules.iter().map(row).collect::<String>())
    });
    topics.collect::<String>() + "`nix-nomad-ls explain CODE` says more about a rule.\n"
}

/// The first sentence of the rule's explanation.
pub(crate) fn gist(rule: &Rule) -> String {
    let explanation = rule.explanation().replace('\n', " ");
    explanation.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
}
