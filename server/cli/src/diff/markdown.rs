//! A diff for a pull request's comment or a step's summary.

use std::cmp::Reverse;

use analysis::{Cause, markdown_code};

use super::{
    Comparison,
    causes::{self, Causes},
    sentences::{self, Markup, Writer},
    text::BARE,
};
use crate::{output::count, terminal::printable};

/// GitHub takes a comment of 65,536 characters. The rest is room for a heading of the user's own.
const MOST_BYTES: usize = 60_000;

/// What one part may take, so that it leaves room for the others.
const MOST_LINES: usize = 60;
const MOST_BYTES_OF_BLOCK: usize = 8_000;
const LONGEST_LINE: usize = 1_000;
const LONGEST_NAME: usize = 200;
const MOST_NAMES: usize = 40;

pub(super) fn write(comparison: &Comparison<'_>) -> String {
    let diff = comparison.diff;
    let writer = Writer { comparison, markup: Markup { code, phrase, most_names: MOST_NAMES } };
    let bare = Writer { comparison, markup: Markup { most_names: MOST_NAMES, ..BARE } };
    let mut page = Page { text: format!("**{}**\n\n", writer.summary()), left_out: 0 };
    // Long lists of stopped jobs must not crowd out the changes.
    writer.notices().iter().for_each(|notice| page.add(&format!("- {notice}\n"), MOST_BYTES / 2));
    for (title, errors) in
        [("Errors in the working tree", &diff.errors), ("Errors at the revision", &diff.old_errors)]
    {
        let lines: String = writer.errors(errors).iter().map(|error| format!("- {error}\n")).collect();
        if !lines.is_empty() {
            page.add(&format!("\n{title}:\n\n{lines}"), MOST_BYTES);
        }
    }
    let causes = Causes::of(diff);
    for (index, cause) in causes.shared.iter().enumerate() {
        let title = if index == 0 { "\nIn several jobs:\n" } else { "" };
        page.add(&format!("{title}\n{}", block(&bare, std::slice::from_ref(cause))), MOST_BYTES * 3 / 4);
    }
    let mut jobs = Vec::from_iter(diff.jobs.iter().filter(|job| !job.is_only_in_doubt()));
    jobs.sort_by_key(|job| Reverse(sentences::gravest(job)));
    for job in jobs {
        let title = format!("{}: {}", html_code(&bare.name(job)), sentences::of_groups(job, html_code));
        let body = match causes.of_job(job) {
            [] if job.fields.is_empty() => {
                format!("Groups: {}\n", writer.list(job.groups.iter().map(|group| group.group.clone())))
            }
            [] => format!(
                "Changed as above: {}\n",
                writer.list(job.fields.iter().map(|field| field.path.clone()))
            ),
            causes => block(&bare, causes),
        };
        page.add(&format!("\n<details><summary>{title}</summary>\n\n{body}\n</details>\n"), MOST_BYTES);
    }
    if page.left_out > 0 {
        page.text += &format!(
            "\nLeft out for lack of room: {}. Run `nix-nomad-ls diff` to see all.\n",
            count(page.left_out, "part")
        );
    }
    page.text.trim_end().to_owned() + "\n"
}

struct Page {
    text: String,
    left_out: usize,
}

impl Page {
    /// Adds all of `part` or nothing, so that no block stays open.
    fn add(&mut self, part: &str, limit: usize) {
        if self.text.len() + part.len() <= limit { self.text += part } else { self.left_out += 1 }
    }
}

fn block(writer: &Writer<'_>, causes: &[Cause<'_>]) -> String {
    let (mut body, mut left_out) = (String::new(), 0);
    for (index, line) in causes.iter().flat_map(|cause| causes::lines(writer, cause).into_iter().enumerate())
    {
        if index < MOST_LINES && body.len() < MOST_BYTES_OF_BLOCK {
            body += &(printable(&cut(&line.marked(), LONGEST_LINE)) + "\n");
        } else {
            left_out += 1;
        }
    }
    body.extend((left_out > 0).then(|| format!("  ({} left out)\n", count(left_out, "line"))));
    let fence = "`".repeat(body.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}diff\n{body}{fence}\n")
}

fn cut(text: &str, longest: usize) -> String {
    text.char_indices().nth(longest).map_or(text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

fn code(text: &str) -> String {
    markdown_code(&printable(&cut(if text.is_empty() { " " } else { text }, LONGEST_NAME)))
}

/// Only plain words stand outside code, where an address or an `@name` would become a link.
fn phrase(text: &str) -> String {
    let parts = Vec::from_iter(text.split('`'));
    let is_plain = |part: &&str| part.chars().all(|c| c.is_ascii_alphabetic() || " ,;'-".contains(c));
    if text.contains("``") || text.len() > LONGEST_LINE || !parts.iter().step_by(2).all(is_plain) {
        return markdown_code(&printable(&cut(text, LONGEST_LINE)));
    }
    let part = |(index, part): (usize, &&str)| if index % 2 == 1 { code(part) } else { (*part).to_owned() };
    parts.iter().enumerate().map(part).collect()
}

/// Markdown is not read inside `<summary>`.
fn html_code(text: &str) -> String {
    let escape = |c: char| match c.is_alphanumeric() || " -./".contains(c) {
        true => c.to_string(),
        false => format!("&#{};", u32::from(c)),
    };
    format!("<code>{}</code>", String::from_iter(printable(&cut(text, LONGEST_NAME)).chars().map(escape)))
}
