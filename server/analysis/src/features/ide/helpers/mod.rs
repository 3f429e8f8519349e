//! The helpers that modules get as arguments, through `_module.args` or the call of nix-nomad.
//!
//! A server for Nix alone cannot tell what those are. Syntax gives the [path](paths) from a module's argument to a
//! name, and the configuration gives the value there.

mod paths;

use std::sync::Arc;

use nix::{
    Source, Span,
    eval::{Attr, Attrs, Eval, Kind, Value},
    spelling,
    syntax::{
        SyntaxKind, SyntaxNode,
        ir::{ExprKind, Lambda},
    },
};

use self::paths::Path;
use super::{
    Completion, CompletionKind, Hover,
    cursor::{Cursor, binding_of, syntax::name_of},
    hover::place,
};
use crate::{
    engine::Engine,
    features::describe::{code, plain, short_value},
};

/// What the module system and nix-nomad give. Other features know these, unless the user passes their own.
const STANDARD: [&str; 7] = ["config", "lib", "nix-nomad", "nomad", "options", "pkgs", "time"];

/// How many attributes of a set are evaluated for their descriptions.
const MOST_DESCRIBED: usize = 200;
const MOST_NAMES: usize = 12;

/// The arguments for a module's pattern, or the attributes of the helper that `marker` is taken from.
pub(super) fn complete(engine: &Engine, source: &Arc<Source>, marker: Span) -> Vec<Completion> {
    let Some(node) = source.parse().token_at(marker.start).and_then(|token| token.parent()) else {
        return Vec::new();
    };
    // The names in a pattern, or in an `inherit`, are there once.
    let taken: Vec<_> = match node.parent() {
        Some(entry) if entry.kind() == SyntaxKind::NODE_PAT_ENTRY => {
            entry.parent().iter().flat_map(SyntaxNode::children).filter_map(|it| it.first_child()).collect()
        }
        Some(inherit) if inherit.kind() == SyntaxKind::NODE_INHERIT => inherit.children().collect(),
        _ => Vec::new(),
    };
    let taken: Vec<_> = taken.iter().map(name_of).collect();
    let of_owner = |owner: Path| {
        engine.with_module_arguments(
            source,
            Span::new(source.id, owner.function.text_range()),
            |ev, arguments| {
                let set = if owner.names.is_empty() {
                    arguments
                } else {
                    ev.attrs(follow(ev, arguments, &owner)?.value).ok()?
                };
                let mut attrs =
                    Vec::from_iter(set.entries.iter().filter(|it| !taken.iter().any(|name| name == it.name)));
                attrs.sort_by_key(|attr| (!attr.winning_key().is_written(), attr.name.starts_with('_')));
                let item = |attr: &&Attr<'_>| Completion {
                    label: attr.name.to_owned(),
                    kind: CompletionKind::Value,
                    text: spelling::attribute(attr.name).into_owned(),
                    ..Completion::default()
                };
                let mut items: Vec<_> = attrs.iter().map(item).collect();
                for (item, attr) in items.iter_mut().zip(attrs).take(MOST_DESCRIBED) {
                    if let Some(helper) = Helper::of(engine, source, ev, attr) {
                        (item.detail, item.documentation) = (Some(helper.summary), helper.comment);
                    }
                }
                Some(items)
            },
        )
    };
    paths::owners(&node).into_iter().filter_map(of_owner).flatten().collect()
}

pub(super) fn hover(engine: &Engine, cursor: &Cursor) -> Option<Hover> {
    let (node, helper) = at(engine, cursor)?;
    let mut markdown = format!("{}: {}", code(&name_of(&node)), code(&helper.summary));
    markdown.extend(helper.comment.map(|comment| format!("\n\n{comment}")));
    let defined = cursor.locate(engine.vfs(), helper.defined_at);
    markdown.extend(defined.map(|at| format!("\n\nDefined at {}", place(engine, &at))));
    Some(Hover { range: cursor.real_range(Span::new(cursor.source.id, node.text_range()))?, markdown })
}

pub(super) fn definitions(engine: &Engine, cursor: &Cursor) -> Vec<Span> {
    Vec::from_iter(at(engine, cursor).map(|(_, helper)| helper.defined_at))
}

/// The name at the cursor, and the helper or the helper's parameter that it is.
fn at(engine: &Engine, cursor: &Cursor) -> Option<(SyntaxNode, Helper)> {
    let source = Some(&cursor.source).filter(|source| source.path.ends_with(".nix"))?;
    let tokens = source.parse().root().token_at_offset((cursor.offset as u32).into());
    let node = tokens.filter_map(|token| token.parent()).find(|it| it.kind() == SyntaxKind::NODE_IDENT)?;
    let function = |path: &Path| Span::new(source.id, path.function.text_range());
    let named = paths::meanings(&node).iter().find_map(|path| {
        engine.with_module_arguments(source, function(path), |ev, arguments| {
            Helper::of(engine, source, ev, follow(ev, arguments, path)?)
        })
    });
    let parameter = || {
        let ((path, position), name) = (paths::callee(&node)?, name_of(&node));
        engine.with_module_arguments(source, function(&path), |ev, arguments| {
            let callee = ev.force(follow(ev, arguments, &path)?.value).ok()?;
            let formal = lambdas(ev, callee).nth(position)?.formals().iter().find(|it| *it.name == name)?;
            let home = text_of(engine, source, formal.span)?;
            let default = formal.default.as_ref().and_then(|default| home.text.get(default.span.range()));
            let summary =
                default.map_or("required parameter".to_owned(), |it| format!("parameter ? {}", one_line(it)));
            Some(Helper { summary, comment: comment_before(&home, formal.span), defined_at: formal.span })
        })
    };
    let helper = named.or_else(parameter)?;
    Some((node, helper))
}

fn follow<'a>(ev: &Eval<'a>, arguments: &'a Attrs<'a>, path: &Path) -> Option<&'a Attr<'a>> {
    let (first, rest) = path.names.split_first()?;
    let argument = arguments.get(first).filter(|it| !is_standard(it))?;
    rest.iter().try_fold(argument, |attr, name| ev.attrs(attr.value).ok()?.get(name))
}

fn is_standard(argument: &Attr<'_>) -> bool {
    STANDARD.contains(&argument.name) && !argument.winning_key().is_own()
}

struct Helper {
    /// Plain text, on one line.
    summary: String,
    /// Markdown.
    comment: Option<String>,
    defined_at: Span,
}

impl Helper {
    /// `None` for what nobody has written.
    fn of<'a>(engine: &Engine, source: &Arc<Source>, ev: &Eval<'a>, attr: &Attr<'a>) -> Option<Helper> {
        let key = attr.winning_key();
        let value = (!is_standard(attr)).then(|| ev.force(attr.value))?.ok();
        // A function is often passed on under its own name, far from its text.
        let function = value.filter(|it| matches!(it.kind, Kind::Lambda(..)) && it.span.is_written());
        let named = function.and_then(|it| name_of_function(&*text_of(engine, source, it.span)?, it.span));
        let defined_at = named.unwrap_or(key).or(value.map_or(Span::NONE, |it| it.span));
        let home = text_of(engine, source, defined_at)?;
        let summary = value.map_or("unknown".to_owned(), |value| summary(engine, source, ev, value));
        Some(Helper { summary, comment: comment_before(&home, defined_at), defined_at })
    }
}

fn summary<'a>(engine: &Engine, source: &Arc<Source>, ev: &Eval<'a>, value: Value<'a>) -> String {
    let parameter = |lambda: &Lambda| {
        let Some(pattern) = &lambda.pattern else { return lambda.name.as_deref().unwrap_or("_").to_owned() };
        let mut formals = Vec::from_iter(&pattern.formals);
        formals.sort_by_key(|formal| formal.span);
        let home = text_of(engine, source, pattern.span);
        let formals = formals.iter().map(|formal| match &formal.default {
            Some(default) => {
                let text = home.as_ref().and_then(|home| home.text.get(default.span.range()));
                format!("{} ? {}", formal.name, text.map_or("…", one_line))
            }
            None => formal.name.to_string(),
        });
        format!(
            "{{ {} }}",
            Vec::from_iter(formals.chain(pattern.ellipsis.then(|| "...".to_owned()))).join(", ")
        )
    };
    let parameters: String = lambdas(ev, value).map(|lambda| parameter(lambda) + ": ").collect();
    match value.kind {
        _ if value.is_callable() => {
            if parameters.is_empty() {
                "function".to_owned()
            } else {
                parameters + "…"
            }
        }
        Kind::Attrs(attrs) if !attrs.entries.is_empty() => {
            let more = (attrs.entries.len() > MOST_NAMES || attrs.open.is_some()).then_some("…");
            format!("set of {}", Vec::from_iter(attrs.names().take(MOST_NAMES).chain(more)).join(", "))
        }
        Kind::Path(_) => "path".to_owned(),
        Kind::List(_) => short_value(ev, value).unwrap_or_else(|| "list".to_owned()),
        _ => short_value(ev, value).unwrap_or_else(|| "set".to_owned()),
    }
}

/// The function that `value` is, and those that it gives straight away.
fn lambdas<'a>(ev: &Eval<'a>, value: Value<'a>) -> impl Iterator<Item = &'a Lambda> + use<'a> {
    let functor = value.as_attrs().and_then(|attrs| attrs.get("__functor"));
    let function = functor.map_or(Ok(value), |it| ev.apply(it.value, &[ev.ready(value)], value.span));
    let first =
        if let Ok(Value { kind: Kind::Lambda(lambda, _), .. }) = function { Some(lambda) } else { None };
    std::iter::successors(first, |outer| {
        if let ExprKind::Lambda(inner) = &outer.body.kind { Some(&**inner) } else { None }
    })
}

/// The key that the function at `span` is bound to, or else its parameter.
fn name_of_function(source: &Source, span: Span) -> Option<Span> {
    let mut around = source.parse().token_at(span.start)?.parent_ancestors();
    let function =
        around.find(|it| it.kind() == SyntaxKind::NODE_LAMBDA && it.text_range() == span.text_range())?;
    let outermost = function.ancestors().take_while(|it| it.kind() == SyntaxKind::NODE_LAMBDA).last()?;
    let key = outermost.parent().and_then(|binding| nix::syntax::keys_of(&binding).last());
    Some(Span::new(source.id, key.or(function.first_child())?.text_range()))
}

/// The comments on the lines right above the binding or the parameter at `span`.
fn comment_before(source: &Source, span: Span) -> Option<String> {
    source.text.get(span.range()).filter(|_| source.path.ends_with(".nix"))?;
    let start = binding_of(source, span)
        .and_then(|it| it.first_token())
        .or_else(|| source.parse().token_at(span.start))?;
    let (mut lines, mut token) = (Vec::new(), start);
    while let Some(space) = token.prev_token().filter(|it| it.kind() == SyntaxKind::TOKEN_WHITESPACE) {
        let Some(comment) = space.prev_token().filter(|it| it.kind() == SyntaxKind::TOKEN_COMMENT) else {
            break;
        };
        let is_on_own_line = comment.prev_token().is_none_or(|it| it.text().contains('\n'));
        if space.text().matches('\n').count() > 1 || !is_on_own_line {
            break;
        }
        let text = comment.text().trim_start_matches(['#', '/', '*']).trim_end_matches("*/");
        lines.extend(text.lines().rev().map(|line| line.trim().to_owned()));
        token = comment;
    }
    lines.reverse();
    Some(plain(lines.join("\n").trim())).filter(|text| !text.is_empty())
}

/// The text that `span` is in. `source` stands in for its real file.
fn text_of(engine: &Engine, source: &Arc<Source>, span: Span) -> Option<Arc<Source>> {
    span.is_written().then_some(())?;
    if span.file == source.id { Some(source.clone()) } else { engine.vfs().code(span.file) }
}

fn one_line(text: &str) -> &str {
    if text.contains('\n') { "…" } else { text }
}
