//! Constraints, affinities and spreads, as Nomad validates them.

pub(super) mod attributes;
pub(super) mod feasibility;
mod re2;
mod variables;
mod versions;

use std::ops::Range;

use self::{feasibility::Chain, variables::Subject};
use super::{
    Cx, Rule,
    registry::rules,
    table::{Get, OUT_OF_RANGE, Row},
};
use crate::job::{
    At, FromNode, Many, Opt, View,
    effective::JobType,
    views::{Affinity, Constraint, Job, Spread, SpreadTarget},
};

rules! {
    page = "job-specification/constraint";

    /// Nomad's HCL parser takes a missing `operator` for `=`. nix-nomad does not, and Nomad refuses a constraint or an
    /// affinity without one.
    MISSING_OPERATOR = "missing-operator", Validate, Error, Job {
        bad: r#"constraints = [ { attribute = "\${attr.kernel.name}"; value = "linux"; } ];"#,
        good: r#"constraints = [ { attribute = "\${attr.kernel.name}"; operator = "="; value = "linux"; } ];"#,
    }

    /// Regular expressions are Go's, which have no lookaround, no backreferences and no repetition above 1000.
    BAD_REGEXP = "bad-regexp", Validate, Error, Job {
        bad: r#"constraints = [ { attribute = "\${node.class}"; operator = "regexp"; value = "*-edge"; } ];"#,
        good: r#"constraints = [ { attribute = "\${node.class}"; operator = "regexp"; value = ".*-edge"; } ];"#,
    }

    /// A version range is comparisons with commas between them, all of which must hold. There are no wildcards and no
    /// alternatives, and only `version` has the `~>` operator.
    BAD_VERSION_RANGE = "bad-version-range", Validate, Error, Job {
        bad: r#"constraints = [ { attribute = "\${attr.nomad.version}"; operator = "semver"; value = "^1.9"; } ];"#,
        good: r#"constraints = [ { attribute = "\${attr.nomad.version}"; operator = "semver"; value = ">= 1.9, < 2"; } ];"#,
    }

    /// `is_set` and `is_not_set` take no `value`. That of `distinct_property` is how many allocations may share one
    /// value of the attribute, so it is at least 1.
    BAD_CONSTRAINT_VALUE = "bad-constraint-value", Validate, Error, Job {
        bad: r#"constraints = [ { attribute = "\${meta.gpu}"; operator = "is_set"; value = "true"; } ];"#,
        good: r#"constraints = [ { attribute = "\${meta.gpu}"; operator = "is_set"; } ];"#,
    }

    /// A constraint's `attribute` that starts with `$` must be one whole variable: one of five `node.*` names, or a
    /// name under `attr.`, `meta.` or `device.`.
    BAD_CONSTRAINT_ATTRIBUTE = "bad-constraint-attribute", Validate, Error, Job {
        bad: r#"constraints = [ { attribute = "\${node.name}"; operator = "="; value = "alpha"; } ];"#,
        good: r#"constraints = [ { attribute = "\${node.unique.name}"; operator = "="; value = "alpha"; } ];"#,
    }

    /// `distinct_hosts` and `distinct_property` keep allocations apart, so they belong to a job or a group.
    MISPLACED_DISTINCT_CONSTRAINT = "misplaced-distinct-constraint", Validate, Error, Group {
        bad: r#"task.server.constraints = [ { operator = "distinct_hosts"; } ];"#,
        good: r#"constraints = [ { operator = "distinct_hosts"; } ];"#,
    }

    /// A system job runs on every node that meets its constraints, so there is no choice for an affinity or a spread
    /// to guide, and Nomad refuses them.
    PREFERENCE_IN_SYSTEM_JOB = "preference-in-system-job", Validate, Error, Job {
        bad: r#"type = "system"; affinities = [ { attribute = "\${node.class}"; operator = "="; value = "edge"; } ];"#,
        good: r#"type = "system"; constraints = [ { attribute = "\${node.class}"; operator = "="; value = "edge"; } ];"#,
    }

    /// Each of a spread's targets needs a `value` of its own, and their percentages add up to at most 100.
    CONFLICTING_SPREAD_TARGETS = "conflicting-spread-targets", Validate, Error, Job {
        bad: r#"spreads = [ { attribute = "\${node.datacenter}"; target = { east.percent = 70; west.percent = 40; }; } ];"#,
        good: r#"spreads = [ { attribute = "\${node.datacenter}"; target = { east.percent = 60; west.percent = 40; }; } ];"#,
    }
}

const OPERATORS: &[&str] = &[
    "=",
    "==",
    "is",
    "!=",
    "not",
    "<",
    "<=",
    ">",
    ">=",
    "regexp",
    "version",
    "semver",
    "set_contains",
    "set_contains_all",
    "set_contains_any",
    "is_set",
    "is_not_set",
    "distinct_hosts",
    "distinct_property",
];

/// An affinity lacks the last four.
const AFFINITY_OPERATORS: &[&str] = OPERATORS.split_at(OPERATORS.len() - 4).0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    JobOrGroup,
    Task,
    Device,
}

/// What a constraint and an affinity have in common.
#[derive(Clone, Copy)]
struct Comparison<'a> {
    attribute: Opt<'a, &'a str>,
    operator: Opt<'a, &'a str>,
    value: Opt<'a, &'a str>,
    is_constraint: bool,
    subject: Subject,
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, job: Job<'a>) {
    let mut of_job = Chain::new(job);
    constraints(cx, job.constraints(), Level::JobOrGroup, Some(&mut of_job));
    preferences(cx, job, job.affinities(), Some(job.spreads()));
    for group in job.groups() {
        // A group's tasks run on one node, so their constraints add up too.
        let mut chain = of_job.clone();
        constraints(cx, group.constraints(), Level::JobOrGroup, Some(&mut chain));
        preferences(cx, job, group.affinities(), Some(group.spreads()));
        for task in group.tasks() {
            constraints(cx, task.constraints(), Level::Task, Some(&mut chain));
            preferences(cx, job, task.affinities(), None);
        }
        for device in group.task_resources().flat_map(|resources| resources.device().iter()) {
            constraints(cx, device.constraints(), Level::Device, None);
            device.affinities().iter().for_each(|written| affinity(cx, *written, Subject::Device));
        }
    }
}

fn constraints<'a>(
    cx: &mut Cx<'_, 'a>,
    all: Many<'a, Constraint<'a>>,
    level: Level,
    mut chain: Option<&mut Chain<'a>>,
) {
    for block in all.iter() {
        let (attribute, operator, value) = (block.attribute(), block.operator(), block.value());
        let subject = if level == Level::Device { Subject::Device } else { Subject::Node };
        let comparison = Comparison { attribute, operator, value, is_constraint: true, subject };
        let distinct =
            operator.set().filter(|operator| matches!(**operator, "distinct_hosts" | "distinct_property"));
        if let Some(operator) = distinct.filter(|_| level != Level::JobOrGroup) {
            let message =
                format!("{operator} is not for a task or a device; move this constraint to the group");
            cx.report(&MISPLACED_DISTINCT_CONSTRAINT, operator.origin, message);
            continue;
        }
        validate(cx, *block, [Constraint::attribute, Constraint::operator, Constraint::value], comparison);
        feasibility::comparison(cx, comparison);
        if subject == Subject::Node {
            attributes::comparison(cx, comparison);
        }
        chain.as_mut().and_then(|chain| chain.add(cx, comparison));
    }
}

fn preferences<'a>(
    cx: &mut Cx<'_, 'a>,
    job: Job<'a>,
    affinities: Many<'a, Affinity<'a>>,
    spreads: Option<Many<'a, Spread<'a>>>,
) {
    if in_system_job(cx, job, affinities).is_none() {
        affinities.iter().for_each(|written| affinity(cx, *written, Subject::Node));
    }
    if let Some(spreads) = spreads.filter(|&spreads| in_system_job(cx, job, spreads).is_none()) {
        spreads.iter().for_each(|written| spread(cx, *written));
    }
}

fn in_system_job<'a, T: FromNode<'a>>(cx: &mut Cx<'_, 'a>, job: Job<'a>, blocks: Many<'a, T>) -> Option<()> {
    blocks.iter().next()?;
    let ty = job.job_type().filter(|ty| ty.value == JobType::System)?;
    let message = format!(
        "a system job runs on every node that fits, so it cannot have `{}`; remove them, or use `constraints`",
        blocks.node().name()
    );
    cx.report_key(&PREFERENCE_IN_SYSTEM_JOB, blocks.node().origin(), message)
        .related(ty.origin.value, "the job's type");
    Some(())
}

fn affinity<'a>(cx: &mut Cx<'_, 'a>, block: Affinity<'a>, subject: Subject) {
    let (attribute, operator, value) = (block.attribute(), block.operator(), block.value());
    let comparison = Comparison { attribute, operator, value, is_constraint: false, subject };
    validate(cx, block, [Affinity::attribute, Affinity::operator, Affinity::value], comparison);
    feasibility::comparison(cx, comparison);
    if subject == Subject::Node {
        attributes::comparison(cx, comparison);
    }
    cx.table(&[block], &[Row::between(Affinity::weight, -100, 100)]);
    if let Some(weight) = block.weight().set().filter(|weight| weight.value == 0) {
        let message =
            "`weight` cannot be 0; write 1 to 100 to prefer these nodes, or -1 to -100 to avoid them";
        cx.report(&OUT_OF_RANGE, weight.origin, message);
    }
}

fn validate<'a, V: View<'a>>(
    cx: &mut Cx<'_, 'a>,
    block: V,
    [get_attribute, get_operator, get_value]: [Get<'a, V, &'a str>; 3],
    comparison: Comparison<'a>,
) -> Option<()> {
    let Comparison { attribute, operator, value, is_constraint, subject } = comparison;
    let Some(operator) = operator.known()? else {
        let has_both = attribute.is_blank() == Some(false) && value.is_blank() == Some(false);
        let fix =
            cx.add_binding(block.origin().value, Some(attribute.node().origin().key), r#"operator = "=";"#);
        let is_safe = has_both && cx.is_in_job(block.origin().value);
        let noun = if is_constraint { "constraint" } else { "affinity" };
        let message = format!(
            "this {noun} needs `operator`, which has no default in nix-nomad; add `operator = \"=\";`"
        );
        cx.report_key(&MISSING_OPERATOR, block.origin(), message).fix(fix.map(|fix| fix.safe_if(is_safe)));
        return None;
    };
    let operators = if is_constraint { OPERATORS } else { AFFINITY_OPERATORS };
    cx.table(&[block], &[Row::one_of(get_operator, operators)]);
    if !operators.contains(&operator) || *operator == "distinct_hosts" {
        return None;
    }
    cx.table(&[block], &[Row::required(get_attribute)]);
    if !matches!(*operator, "regexp" | "is_set" | "is_not_set" | "distinct_property") {
        cx.table(&[block], &[Row::required(get_value)]);
    }
    if is_constraint {
        constraint_attribute(cx, attribute, subject);
    }
    operand(cx, operator, value)
}

fn constraint_attribute<'a>(
    cx: &mut Cx<'_, 'a>,
    attribute: Opt<'a, &'a str>,
    subject: Subject,
) -> Option<()> {
    let attribute = attribute.set().filter(|attribute| !variables::passes_validation(attribute))?;
    let (advice, fix) = variables::advise(cx, attribute, subject);
    let message = format!("{attribute} is not a variable that a constraint can test; {advice}");
    cx.report(&BAD_CONSTRAINT_ATTRIBUTE, attribute.origin, message).fix(fix);
    Some(())
}

fn operand<'a>(cx: &mut Cx<'_, 'a>, operator: At<&str>, value: Opt<'a, &'a str>) -> Option<()> {
    let written = value.partial().set().filter(|written| !written.text().is_empty())?;
    let (rule, range, message): (&Rule, Option<Range<usize>>, _) = match *operator {
        "regexp" => {
            let (range, why) = re2::check(&value.set()?).err()?;
            (&BAD_REGEXP, Some(range), format!("Go cannot compile this regular expression: {why}"))
        }
        "version" | "semver" => {
            let (range, why) = versions::check(&value.set()?, *operator == "semver").err()?;
            (&BAD_VERSION_RANGE, Some(range), format!("this is not a `{}` range: {why}", *operator))
        }
        "distinct_property" => {
            let limit = value
                .set()
                .filter(|limit| limit.starts_with('+') || !limit.parse().is_ok_and(|limit: u64| limit > 0))?;
            let message = format!(
                "`value` is {limit}, but must be the number of allocations that may share the property, from `\"1\"` up"
            );
            (&BAD_CONSTRAINT_VALUE, None, message)
        }
        "is_set" | "is_not_set" => {
            value.set()?;
            (&BAD_CONSTRAINT_VALUE, None, format!("{operator} takes no `value`; remove it"))
        }
        _ => return None,
    };
    let origin =
        range.filter(|range| !range.is_empty()).map_or(written.origin, |range| written.origin_of(range));
    cx.report(rule, origin, message);
    Some(())
}

fn spread<'a>(cx: &mut Cx<'_, 'a>, spread: Spread<'a>) {
    cx.table(&[spread], &[Row::required(Spread::attribute), Row::between(Spread::weight, 1, 100)]);
    feasibility::spread(cx, spread);
    attributes::spread(cx, spread);
    let mut values = rustc_hash::FxHashMap::default();
    for target in spread.target().iter() {
        cx.table(&[*target], &[Row::between(SpreadTarget::percent, 0, 100)]);
        let Some(value) = target.value().set() else { continue };
        if let Some(first) = values.insert(value.value, value) {
            let message = format!("two targets have the value {value}; join them into one");
            cx.report(&CONFLICTING_SPREAD_TARGETS, value.origin, message)
                .related(first.origin.value, "the other one");
        }
    }
    let percents = spread
        .target()
        .iter()
        .filter_map(|target| target.percent().set())
        .filter(|percent| (0..=100).contains(&percent.value));
    let sum: i64 = percents.clone().map(|percent| percent.value).sum();
    if let Some(last) = percents.clone().last().filter(|_| sum > 100) {
        let message = format!("the targets' percentages add up to {sum}, but may reach at most 100");
        let finding = cx.report(&CONFLICTING_SPREAD_TARGETS, last.origin, message);
        percents.for_each(|percent| _ = finding.related(percent.origin.value, "together with this"));
    }
}
