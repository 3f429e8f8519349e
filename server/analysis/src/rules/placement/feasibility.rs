//! Constraints that Nomad accepts and no node can meet, and placement blocks that decide nothing.

use nix::eval::HOLE;

use super::{
    Comparison, OPERATORS,
    variables::{Subject, Target, advise},
};
use crate::{
    job::{
        At, Opt,
        views::{Job, Spread},
    },
    rules::{Cx, Rule, registry::rules},
};

rules! {
    page = "reference/runtime-variable-interpolation";

    /// No node can meet the constraint, so the job is accepted and never placed. The scheduler knows only the node's
    /// own variables, each as a whole string in `${…}`, and compares anything else as plain text.
    UNSATISFIABLE_CONSTRAINT = "unsatisfiable-constraint", Runtime, Error, Job {
        bad: r#"constraints = [ { attribute = "attr.kernel.name"; operator = "="; value = "linux"; } ];"#,
        good: r#"constraints = [ { attribute = "\${attr.kernel.name}"; operator = "="; value = "linux"; } ];"#,
    }

    /// One node has to meet all the constraints of the job, of the group and of each of its tasks, and be in the job's
    /// datacenters and node pool. To allow one of several values, use `set_contains_any` or `regexp`.
    CONTRADICTORY_CONSTRAINTS = "contradictory-constraints", Runtime, Error, Job {
        bad: r#"constraints = map (value: { attribute = "\${node.class}"; operator = "="; inherit value; }) [ "edge" "core" ];"#,
        good: r#"constraints = [ { attribute = "\${node.class}"; operator = "set_contains_any"; value = "edge,core"; } ];"#,
    }

    /// The constraint, affinity or spread does not depend on the node in the way that it seems to: it names a variable
    /// that no node has, or has plain text where a variable was meant.
    INEFFECTIVE_PLACEMENT = "ineffective-placement", Runtime, Warning, Job {
        bad: r#"spreads = [ { attribute = "\${node.zone}"; } ];"#,
        good: r#"spreads = [ { attribute = "\${meta.zone}"; } ];"#,
    }

    /// `distinct_hosts` is turned off by `"false"`. Nomad takes any `value` that is not a Boolean for true, even `"no"`.
    DISTINCT_HOSTS_VALUE = "distinct-hosts-value", Runtime, Warning, Job {
        bad: r#"constraints = [ { operator = "distinct_hosts"; value = "no"; } ];"#,
        good: r#"constraints = [ { operator = "distinct_hosts"; value = "false"; } ];"#,
    }
}

/// The text, if all of it is known. One that is not set is empty.
pub(super) fn whole_text<'a>(option: Opt<'a, &'a str>) -> Option<At<&'a str>> {
    let option = option.as_written();
    let is_whole = option.partial().known()?.is_none_or(|text| !text.text().contains(HOLE));
    is_whole.then(|| option.or(""))?
}

pub(super) fn comparison<'a>(cx: &mut Cx<'_, 'a>, comparison: Comparison<'a>) -> Option<()> {
    let Comparison { attribute, operator, value, .. } = comparison;
    let operator = whole_text(operator).filter(|operator| OPERATORS.contains(operator))?.value;
    if operator == "distinct_hosts" {
        return distinct_hosts(cx, whole_text(value)?);
    }
    let attribute = whole_text(attribute).filter(|attribute| !attribute.is_empty())?;
    cx.assuming_valid(attribute, |cx| operands(cx, comparison, operator, attribute))
}

fn operands<'a>(
    cx: &mut Cx<'_, 'a>,
    comparison: Comparison<'a>,
    operator: &str,
    attribute: At<&'a str>,
) -> Option<()> {
    let Comparison { value, is_constraint, subject, .. } = comparison;
    let never = if is_constraint {
        (&UNSATISFIABLE_CONSTRAINT, "no node can meet this constraint")
    } else {
        (&INEFFECTIVE_PLACEMENT, "this affinity never matches")
    };
    let idle = (&INEFFECTIVE_PLACEMENT, "this does not tell nodes apart");
    let if_unresolved = if matches!(operator, "!=" | "not" | "is_not_set") { idle } else { never };
    let left = subject.classify(&attribute);
    if left == Target::Unresolvable {
        return no_variable(cx, if_unresolved, attribute, subject);
    }
    // A range with a variable in it does not parse, which has been said.
    let value = whole_text(value)
        .filter(|value| !(matches!(operator, "version" | "semver") && value.contains("${")))?;
    let is_equality = matches!(operator, "=" | "==" | "is");
    cx.assuming_valid(value, |cx| match (left, subject.classify(&value)) {
        (_, Target::Unresolvable) if operator != "distinct_property" => {
            no_variable(cx, if_unresolved, value, subject)
        }
        (Target::Literal, Target::Literal) if is_equality && *attribute == *value => None,
        (Target::Literal, Target::Literal) => {
            // Devices compare quantities, so different texts can be equal.
            let differs = is_equality && subject == Subject::Node && !value.is_empty();
            no_variable(
                cx,
                if differs || operator == "is_not_set" { never } else { idle },
                attribute,
                subject,
            )
        }
        (_, Target::Literal) if operator != "regexp" && value.contains("${") => {
            no_variable(cx, (&INEFFECTIVE_PLACEMENT, "it is compared as it is written"), value, subject)
        }
        _ if operator == "is_not_set" && attribute.starts_with("${node.") => {
            let message = format!(
                "every node has {attribute}, even if it is empty, so no node can meet this constraint"
            );
            cx.report(&UNSATISFIABLE_CONSTRAINT, attribute.origin, message);
            Some(())
        }
        _ => None,
    })
}

pub(super) fn spread<'a>(cx: &mut Cx<'_, 'a>, spread: Spread<'a>) -> Option<()> {
    let attribute = whole_text(spread.attribute())
        .filter(|text| !text.is_empty() && Subject::Node.classify(text) != Target::Variable)?;
    no_variable(cx, (&INEFFECTIVE_PLACEMENT, "nothing is spread"), attribute, Subject::Node)
}

fn no_variable(
    cx: &mut Cx<'_, '_>,
    (rule, effect): (&'static Rule, &str),
    text: At<&str>,
    subject: Subject,
) -> Option<()> {
    let fault = match (subject.classify(&text), subject) {
        (Target::Literal, _) => "is plain text",
        (_, Subject::Node) => "is not a variable of a node",
        (_, Subject::Device) => "is not a variable of a device",
    };
    let (advice, fix) = advise(cx, text, subject);
    cx.report(rule, text.origin, format!("{text} {fault}, so {effect}; {advice}")).fix(fix);
    Some(())
}

fn distinct_hosts(cx: &mut Cx<'_, '_>, value: At<&str>) -> Option<()> {
    if !matches!(
        *value,
        "" | "1" | "t" | "T" | "true" | "True" | "TRUE" | "0" | "f" | "F" | "false" | "False" | "FALSE"
    ) {
        let message = format!("`distinct_hosts` takes {value} for true; write `\"true\"` or `\"false\"`");
        cx.report(&DISTINCT_HOSTS_VALUE, value.origin, message);
    }
    Some(())
}

/// What a constraint demands of one variable.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Demand<'a> {
    Equal(&'a str),
    Differ(&'a str),
    Present,
    Absent,
}

impl Demand<'_> {
    fn excludes(self, other: Self) -> bool {
        match (self, other) {
            (Demand::Equal(one), Demand::Equal(other)) => one != other,
            (Demand::Equal(one), Demand::Differ(other)) => one == other,
            (Demand::Equal(_) | Demand::Present, Demand::Absent) => true,
            _ => false,
        }
    }
}

/// The demands that one node has to meet together, by variable.
#[derive(Clone)]
pub(super) struct Chain<'a> {
    job: Job<'a>,
    demands: Vec<(&'a str, At<Demand<'a>>)>,
}

impl<'a> Chain<'a> {
    /// Each demand is compared with all that are kept.
    const MOST_KEPT: usize = 256;

    pub(super) fn new(job: Job<'a>) -> Self {
        Chain { job, demands: Vec::new() }
    }

    pub(super) fn add(&mut self, cx: &mut Cx<'_, 'a>, constraint: Comparison<'a>) -> Option<()> {
        let attribute = whole_text(constraint.attribute)
            .filter(|text| Subject::Node.classify(text) == Target::Variable)?;
        let operator = whole_text(constraint.operator).filter(|operator| OPERATORS.contains(operator))?;
        let value =
            whole_text(constraint.value).filter(|value| !value.is_empty() && !value.starts_with("${"));
        let demand = match *operator {
            "=" | "==" | "is" => value?.map(Demand::Equal),
            "!=" | "not" => value?.map(Demand::Differ),
            "is_not_set" => operator.map(|_| Demand::Absent),
            "distinct_hosts" => return None,
            _ => operator.map(|_| Demand::Present),
        };
        let mut earlier =
            self.demands.iter().filter(|(variable, _)| *variable == *attribute).map(|&(_, earlier)| earlier);
        if let Some(earlier) = earlier.find(|earlier| earlier.excludes(*demand) || demand.excludes(**earlier))
        {
            let message = format!(
                "no node can meet both this constraint on {attribute} and an earlier one; all constraints of a job, a group and its tasks must hold at once"
            );
            cx.assuming_valid(attribute, |cx| {
                _ = cx.report_pair(&CONTRADICTORY_CONSTRAINTS, demand, earlier, message)
            });
        } else if self.demands.len() < Self::MOST_KEPT {
            self.demands.push((*attribute, demand));
        }
        self.outside_job(cx, &attribute, value.filter(|_| matches!(*demand, Demand::Equal(_)))?)
    }

    /// A node outside the job's datacenters or node pool is never considered.
    fn outside_job(&self, cx: &mut Cx<'_, 'a>, variable: &str, wanted: At<&str>) -> Option<()> {
        let (option, is_outside) = match variable {
            "${node.datacenter}" => {
                let all = self.job.datacenters().all_written().filter(|all| !all.is_empty())?;
                (
                    self.job.datacenters().node(),
                    all.iter().all(|name| **name != *wanted && !name.contains('*')),
                )
            }
            "${node.pool}" => {
                let pool = self.job.node_pool();
                (pool.node(), !["", "all", *wanted].contains(&pool.set()?.value))
            }
            _ => return None,
        };
        // A region may bring its own of both.
        if is_outside && !self.job.multiregion().as_written().is_set()? {
            let message = format!(
                "the job's `{}` leaves out {wanted}, so no node can meet this constraint",
                option.name()
            );
            cx.report(&CONTRADICTORY_CONSTRAINTS, wanted.origin, message)
                .related(option.origin().key, "set here")
                .unless_added_by(option.unseen_module());
        }
        Some(())
    }
}
