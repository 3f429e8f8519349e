//! A diff for a terminal or an editor.

use analysis::Cause;
use anstyle::{AnsiColor, Style};

use super::{
    Comparison,
    causes::{self, Causes, Line},
    sentences::{self, Markup, Writer},
};
use crate::terminal::printable;

const QUOTED: Markup =
    Markup { code: |text| format!("`{text}`"), phrase: str::to_owned, most_names: usize::MAX };
pub(super) const BARE: Markup = Markup { code: str::to_owned, ..QUOTED };

pub(crate) fn write(comparison: &Comparison<'_>, has_styles: bool) -> String {
    let (diff, bold, plain) = (comparison.diff, Style::new().bold(), Style::new());
    let [writer, bare] = [QUOTED, BARE].map(|markup| Writer { comparison, markup });
    let mut lines = vec![(bold, writer.summary())];
    let mut section = |title: Option<String>, body: Vec<(Style, String)>| {
        lines
            .extend([(plain, String::new())].into_iter().chain(title.map(|title| (bold, title))).chain(body));
    };
    let notices = writer.notices();
    if !notices.is_empty() {
        section(None, notices.iter().map(|it| (AnsiColor::Yellow.on_default(), format!("! {it}"))).collect());
    }
    if !diff.old_errors.is_empty() {
        let errors = bare.errors(&diff.old_errors).into_iter().map(|error| (plain, format!("  {error}")));
        section(Some(format!("Errors at {}", comparison.revision)), errors.collect());
    }
    let styled = |causes: &[Cause<'_>]| {
        let lines = causes.iter().flat_map(|cause| causes::lines(&bare, cause)).map(|line| match line {
            Line::Heading(_) => (plain, format!("  {}", line.marked())),
            Line::Removed(_) => (AnsiColor::Red.on_default(), format!("    {}", line.marked())),
            Line::Added(_) => (AnsiColor::Green.on_default(), format!("    {}", line.marked())),
            Line::Plain(_) => (plain, format!("    {}", line.marked())),
        });
        Vec::from_iter(lines)
    };
    let causes = Causes::of(diff);
    if !causes.shared.is_empty() {
        section(Some("In several jobs".to_owned()), styled(&causes.shared));
    }
    let title = |job| format!("{}: {}", bare.name(job), sentences::of_groups(job, str::to_owned));
    let jobs = diff.jobs.iter().filter(|job| !job.is_only_in_doubt());
    let (brief, full): (Vec<_>, Vec<_>) = jobs.partition(|job| causes.of_job(job).is_empty());
    full.into_iter().for_each(|job| section(Some(title(job)), styled(causes.of_job(job))));
    if !brief.is_empty() {
        section(None, brief.into_iter().map(|job| (bold, title(job))).collect());
    }
    let line = |(style, text): (Style, String)| {
        let style = if has_styles { style } else { plain };
        format!("{style}{}{style:#}\n", printable(&text))
    };
    lines.into_iter().map(line).collect()
}
