//! The report for people: findings in the style of rustc, the incomplete jobs, and a summary.

use analysis::{Finding, IncompleteJob, Location, Report, Severity};
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet, Title};
use anstream::adapter::strip_str;
use anstyle::Style;

use super::{Places, count, describe_incomplete, excerpt::Excerpt, found_no_job};
use crate::terminal::printable;

/// More places than this, for one finding or one job, are only counted.
const MOST_PLACES: usize = 5;

pub(super) fn write(report: &Report, places: &mut Places<'_>) -> String {
    let mut text = findings(&report.findings, places);
    text.extend(report.incomplete.iter().map(|job| incomplete_job(job, places)));
    let bold = Style::new().bold();
    text + &format!("{bold}{}{bold:#}\n", summary(report))
}

pub(crate) fn findings(findings: &[Finding], places: &mut Places<'_>) -> String {
    findings.iter().map(|one| finding(one, places)).collect()
}

fn finding(finding: &Finding, places: &mut Places<'_>) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let title = level.primary_title(printable(&finding.message)).id(printable(&finding.code));
    let help = finding.fixes.first().map(|fix| Level::HELP.message(printable(&fix.title)));
    let link = finding.link.as_ref().map(|url| Level::NOTE.message(format!("see {}", printable(url))));
    let mut groups =
        vec![quote(title, &finding.at, AnnotationKind::Primary, places).elements(help).elements(link)];
    for (at, message) in finding.related.iter().take(MOST_PLACES) {
        groups.push(quote(
            Level::NOTE.secondary_title(printable(message)),
            at,
            AnnotationKind::Context,
            places,
        ));
    }
    groups
        .extend(left_out(&finding.related).map(|more| Group::with_title(Level::NOTE.secondary_title(more))));
    draw(&groups)
}

fn incomplete_job(job: &IncompleteJob, places: &mut Places<'_>) -> String {
    let causes = job.causes.iter().take(MOST_PLACES);
    let causes = causes.map(|(at, cause)| format!("{}: depends on {cause}", places.of(at)));
    let lines =
        causes.chain(left_out(&job.causes)).map(|line| Level::NOTE.no_name().message(printable(&line)));
    draw(&[Level::NOTE.primary_title(printable(&describe_incomplete(job))).elements(lines)])
}

fn left_out(places: &[(Location, String)]) -> Option<String> {
    (places.len() > MOST_PLACES).then(|| format!("and {}", count(places.len() - MOST_PLACES, "more place")))
}

fn quote<'a>(title: Title<'a>, at: &Location, kind: AnnotationKind, places: &mut Places<'_>) -> Group<'a> {
    let (place, Excerpt { text, marked }) = (places.of(at), Excerpt::of(at));
    // The snippet would count the column in the excerpt, so the origin is given apart from it.
    let origin = Origin::path(printable(&place.file)).line(place.line).char_column(place.column);
    title.element(origin).element(Snippet::source(text).line_start(place.line).annotation(kind.span(marked)))
}

fn draw(groups: &[Group<'_>]) -> String {
    // A snippet that follows its own origin gets an empty `:::` header.
    let is_empty_header = |line: &str| strip_str(line).to_string().trim() == ":::";
    let drawing = Renderer::styled().render(groups);
    drawing.lines().filter(|line| !is_empty_header(line)).chain([""]).flat_map(|line| [line, "\n"]).collect()
}

fn summary(report: &Report) -> String {
    let jobs = match report.incomplete.len() {
        _ if found_no_job(report) => "Found no job to check".to_owned(),
        0 => format!("Checked {}", count(report.jobs_checked, "job")),
        incomplete => format!("Checked {} ({incomplete} incomplete)", count(report.jobs_checked, "job")),
    };
    let kinds = [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Info, "hint")];
    let totals = kinds.into_iter().filter_map(|(severity, noun)| {
        let total = report.findings.iter().filter(|finding| finding.severity == severity).count();
        (total > 0).then(|| count(total, noun))
    });
    let fixable = match report.findings.iter().filter(|finding| finding.is_fixable()).count() {
        0 => String::new(),
        fixable => format!(" `--fix` would repair {fixable}."),
    };
    match totals.collect::<Vec<_>>().join(", ").as_str() {
        "" if found_no_job(report) => format!("{jobs}."),
        "" => format!("{jobs}: no findings."),
        totals => format!("{jobs}: {totals}.{fixable}"),
    }
}
