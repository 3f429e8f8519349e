//! Finds an HCL block that was pasted into a Nix file, and converts it where it stands.

use std::ops::Range;

use nix::syntax::{Parse, SyntaxKind, SyntaxNode, keys_of, line_start};
use schema::{Block, Dialect, Schema, Type};

use crate::{
    code::{self, Binding},
    hcl::{self, Purpose, Target},
};

#[derive(Debug)]
pub struct Paste {
    /// The type of the block, such as `task`.
    pub block: String,
    /// Ranges of the file, in order, each with its new text.
    pub edits: Vec<(Range<usize>, String)>,
}

/// How far from the cursor a block may start and end, in bytes.
const REACH: usize = 64 << 10;
/// How many texts are tried as HCL.
const MOST_PARSES: usize = 64;

/// Converts the outermost HCL block on the line at `offset`, if all of it can be translated.
pub fn paste(text: &str, offset: usize, dialect: Dialect) -> Option<Paste> {
    let (range, name) = find_block(text, offset)?;
    let blanked = format!("{}{}{}", &text[..range.start], " ".repeat(range.len()), &text[range.end..]);
    let root = Parse::new(&blanked).root();
    let holds = |node: &SyntaxNode| extent(node).start < range.start && range.end <= extent(node).end;
    let around: Vec<_> =
        std::iter::successors(Some(root.clone()), |node| node.children().find(holds)).collect();
    let mut path: Vec<_> = around.iter().flat_map(binding_path).collect();
    let container = around
        .iter()
        .rfind(|node| matches!(node.kind(), SyntaxKind::NODE_ATTR_SET | SyntaxKind::NODE_LIST))?;
    let is_in_list = container.kind() == SyntaxKind::NODE_LIST;
    let list_name = if is_in_list { path.pop() } else { None };

    let target = Target::newest(dialect, Purpose::Fragment);
    let parent = if name == "job" { None } else { Some(parent_block(target.schema, &path, name)?) };
    let (bindings, arguments) = hcl::fragment(&text[range.clone()], parent, target)?;
    let [binding] = &bindings[..] else { return None };
    let option = code::unmarked(&binding.path).0;
    if list_name.is_some_and(|list| list != option) {
        return None;
    }

    let mut edits = Vec::from_iter(add_arguments(&root, &arguments));
    let sibling = container.children().find(|node| binding_path(node) == [option.clone()]);
    match sibling.and_then(|node| node.last_child()).filter(|value| value.kind() == SyntaxKind::NODE_LIST) {
        Some(list) => {
            let end = extent(&list).end - 1;
            let (last, outer) = (text[..end].trim_end().len(), indentation(text, end));
            let inner = format!("{outer}  ");
            edits.push((last..end, format!("\n{inner}{}\n{outer}", laid_out(binding, true, &inner)?)));
            edits.push((text[..range.start].trim_end().len()..range.end, String::new()));
        }
        None => edits.push((range.clone(), laid_out(binding, is_in_list, indentation(text, range.start))?)),
    }
    edits.sort_by_key(|(range, _)| range.start);
    if text.contains("\r\n") {
        edits.iter_mut().for_each(|(_, new)| *new = new.replace('\n', "\r\n"));
    }
    Some(Paste { block: name.to_owned(), edits })
}

fn find_block(text: &str, offset: usize) -> Option<(Range<usize>, &str)> {
    let mut lines = Vec::new();
    text.split_inclusive('\n').fold(0usize, |start, line| {
        if start.abs_diff(offset) < REACH {
            lines.push((start, line));
        }
        start + line.len()
    });
    let cursor = lines.iter().rposition(|(start, _)| *start <= offset)?;
    let mut parses = 0..MOST_PARSES;
    for (index, &(start, line)) in lines[..=cursor].iter().enumerate() {
        let Some(name) = header(line) else { continue };
        let (start, mut depth) = (start + line.len() - line.trim_start().len(), 0);
        for (last, &(end, line)) in lines.iter().enumerate().skip(index) {
            depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
            // Strings and comments may hold braces, so a line that lines up with the header may end the block too.
            let lines_up = line.trim() == "}" && indentation(text, end) == indentation(text, start);
            if depth > 0 && !lines_up {
                continue;
            }
            let Some(end) = line.rfind('}').map(|brace| end + brace + 1) else { continue };
            if last < cursor && lines_up {
                break;
            }
            parses.next()?;
            if hcl::parse(&text[start..end]).is_ok() {
                if last >= cursor {
                    return Some((start..end, name));
                }
                break;
            }
            if depth < 0 {
                break;
            }
        }
    }
    None
}

/// The type of the block that `line` opens, as in `task "web" {`.
fn header(line: &str) -> Option<&str> {
    let head = line.split_once('{')?.0.trim();
    let (name, labels) = head.split_at(head.find([' ', '\t', '"']).unwrap_or(head.len()));
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let has_only_labels = labels.split('"').step_by(2).all(|between| between.trim().is_empty());
    (is_name && has_only_labels).then_some(name)
}

/// The block that the longest tail of `path` leads to, among those that can hold a block called `name`.
fn parent_block(schema: &'static Schema, path: &[String], name: &str) -> Option<&'static Block> {
    let follow = |mut block: &'static Block, mut path: &[String]| {
        while let [option, rest @ ..] = path {
            let ty = &block.field(option)?.ty;
            block = schema.block(ty.block()?);
            path = if let Type::Map(_) = ty { rest.get(1..)? } else { rest };
        }
        Some(block)
    };
    let holds = |block: &&Block| {
        block.fields.iter().any(|field| field.hcl == name) || (block.name, name) == ("Job", "task")
    };
    let is_job = |tail: &[String]| matches!(tail, [root, _] if root == schema.dialect().root());
    let tails = || (0..path.len()).map(|start| &path[start..]);
    let placed = tails().find_map(|tail| match is_job(tail) {
        true => Some(schema.job()),
        false => schema.blocks().iter().find_map(|block| follow(block, tail)),
    });
    // Where the place says nothing, as in a `let`, the name decides. Tasks belong to groups before jobs.
    let named = || schema.blocks().iter().skip(1).chain([schema.job()]).find(holds);
    placed.or_else(named).filter(holds)
}

/// The edit that makes the file's outermost function take `names`.
fn add_arguments(root: &SyntaxNode, names: &[&str]) -> Option<(Range<usize>, String)> {
    let top = root.first_child()?;
    let pattern = top.first_child().filter(|node| node.kind() == SyntaxKind::NODE_PATTERN);
    let taken: Vec<_> =
        pattern.iter().flat_map(SyntaxNode::children).filter_map(|entry| entry.first_child()).collect();
    let missing = names.iter().filter(|name| taken.iter().all(|own| own.text() != **name));
    let missing: String = missing.map(|name| format!(" {name},")).collect();
    if missing.is_empty() {
        return None;
    }
    let Some(pattern) = pattern else {
        let (start, header) = (extent(&top).start, format!("{{{missing} ... }}"));
        return Some(match top.first_child().filter(|_| top.kind() == SyntaxKind::NODE_LAMBDA) {
            Some(unused) if unused.text() == "_" => (extent(&unused), header),
            Some(_) => (start..start, header + "@"),
            None => (start..start, header + ":\n"),
        });
    };
    let brace = pattern.children_with_tokens().find(|token| token.kind() == SyntaxKind::TOKEN_L_BRACE)?;
    let inside = usize::from(brace.text_range().end());
    Some((inside..inside, missing))
}

/// The binding, or only the elements of its list, formatted to start where a line has `indentation`.
fn laid_out(binding: &Binding, only_elements: bool, indentation: &str) -> Option<String> {
    let whole = if only_elements {
        let list = binding.value.clone().into_code().text;
        format!("[\n# first\n{}", list.strip_prefix('[')?)
    } else {
        format!("{{\n# first\n{binding}}}")
    };
    // The comment keeps the brackets on lines of their own.
    let formatted =
        nixfmt_rs::format(&crate::strings::without_anchor_helper(&code::unmarked(&whole).0)).ok()?;
    let lines: Vec<_> = formatted.lines().collect();
    let moved = lines.get(2..lines.len() - 1)?.iter().map(|line| match line.strip_prefix("  ") {
        Some(line) => format!("{indentation}{line}"),
        None => (*line).to_owned(),
    });
    Some(moved.collect::<Vec<_>>().join("\n").trim_start().to_owned())
}

fn binding_path(node: &SyntaxNode) -> Vec<String> {
    keys_of(node).map(|name| name.to_string()).collect()
}

fn extent(node: &SyntaxNode) -> Range<usize> {
    node.text_range().into()
}

/// The white space that opens the line at `offset`.
fn indentation(text: &str, offset: usize) -> &str {
    let line = &text[line_start(text, offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
