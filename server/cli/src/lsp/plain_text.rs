//! Markdown as plain text, for clients that render none.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

pub(super) fn of(markdown: &str) -> String {
    let (mut plain, mut link) = (String::new(), None);
    for event in Parser::new(markdown) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                plain += &text
            }
            Event::SoftBreak
            | Event::HardBreak
            | Event::End(TagEnd::Item | TagEnd::CodeBlock | TagEnd::List(_)) => {
                plain.push('\n');
            }
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_)) => plain += "\n\n",
            Event::Start(Tag::Item) => plain += "- ",
            Event::Start(Tag::Link { dest_url, .. }) => link = Some(dest_url),
            Event::End(TagEnd::Link) => {
                let address = link.take().filter(|address| !plain.ends_with(&**address));
                plain.extend(address.map(|address| format!(": {address}")));
            }
            _ => {}
        }
    }
    plain.trim_end().to_owned()
}

#[test]
fn marks_go_and_text_stays() {
    let markdown = "**Value:** `\"*a*\"`, a\\_b\n\n```nix\n# c\n```\n- [Docs](https://example.com)\n- d";
    assert_eq!(of(markdown), "Value: \"*a*\", a_b\n\n# c\n\n- Docs: https://example.com\n- d");
}
