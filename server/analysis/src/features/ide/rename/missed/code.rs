//! Finds a name in the code and the files that the renamed groups reach, whether they are evaluated or not.

use std::sync::Arc;

use nix::{
    Source, Span,
    eval::HOLE,
    syntax::{SyntaxKind::*, SyntaxNode},
};
use regex::Regex;
use rustc_hash::FxHashSet;

use super::{
    MissedUse, Reason, Renamed,
    folding::{self, Folded},
    texts::{Clue, Patterns},
};
use crate::features::ide::{
    cursor::syntax::name_of,
    names::{fields::Kind, keys},
};

/// Options with keys of the user's own choosing, among which `port` or `task` means nothing to Nomad.
const FREE_FORM: &[&str] = &["env", "meta", "canaryMeta", "labels", "options", "header"];

pub(super) fn in_nix(
    renamed: &Renamed<'_>,
    patterns: &Patterns<'_>,
    nodes: &[(Arc<Source>, SyntaxNode)],
) -> Option<MissedUse> {
    let mut search = Search { renamed, patterns, parameters: FxHashSet::default(), loose: Vec::new() };
    nodes.iter().find_map(|(source, node)| search.node(source, node)).or_else(|| search.passed_on())
}

/// Searches a script, a template or HCL.
pub(super) fn in_file(renamed: &Renamed<'_>, patterns: &Patterns<'_>, file: &Source) -> Option<MissedUse> {
    let is_evaluated = renamed.jobs.are_written_in(Span::of(file.id, 0..file.text.len()));
    // In a file, that character is no unknown part.
    let clues = patterns.find(&file.text.replace(HOLE, " ")).into_iter();
    let clues = clues.filter(|&(_, clue)| clue != Clue::OwnVariablePath || !is_evaluated);
    let mut found = clues.filter_map(|(offset, clue)| Some((offset, clue.reason()?)));
    let (offset, reason) = found.next().or_else(|| Some((label_in_hcl(renamed, file)?, Reason::Spelt)))?;
    Some(MissedUse { span: Span::of(file.id, offset..offset), reason })
}

/// A label in a part of an imported job that evaluation passes over.
fn label_in_hcl(renamed: &Renamed<'_>, file: &Source) -> Option<usize> {
    renamed.jobs.all.iter().find(|job| job.is_renamed && job.files.contains(&file.id))?;
    let options = match renamed.target.kind {
        Kind::Port => "port|ports|listener_port|exclude_inbound_ports",
        Kind::Service => "destination_name",
        Kind::Volume => "volume",
        Kind::Task | Kind::Variable => "task",
    };
    let name = regex::escape(renamed.target.old);
    let pattern = Regex::new(&format!(r#"(?m)(?:^|\{{)\s*(?:{options})\b[^\n#{{}}]*"({name})""#)).ok()?;
    let others: FxHashSet<_> = renamed.index.symbols.iter().flat_map(|symbol| symbol.written()).collect();
    let names = pattern.captures_iter(&file.text).filter_map(|found| found.get(1));
    names
        .map(|name| Span::of(file.id, name.range()))
        .find(|span| !others.contains(span))
        .map(|span| span.range().start)
}

struct Search<'s> {
    renamed: &'s Renamed<'s>,
    patterns: &'s Patterns<'s>,
    /// The variables and attributes from which a label is made, as `label` is in `port = label;`.
    parameters: FxHashSet<String>,
    /// The old name as a string that goes somewhere else than into an option.
    loose: Vec<(Span, Destination)>,
}

/// What takes the value of an expression.
enum Destination {
    /// A binding, by the keys that lead to it.
    Attribute(Vec<String>),
    /// A function, or a `let` that does not show it as it is.
    Code,
    /// Nothing that can make a label of it.
    Nowhere,
}

impl Search<'_> {
    fn node(&mut self, source: &Source, node: &SyntaxNode) -> Option<MissedUse> {
        let span = Span::new(source.id, node.text_range());
        let spelt = Some(MissedUse { span, reason: Reason::Spelt });
        let outer = node.parent()?;
        if outer.kind() == NODE_ATTRPATH || outer.kind() == NODE_INHERIT && node.kind() == NODE_IDENT {
            if self.is_label_key(source, node, &outer) {
                return spelt;
            }
            if outer.kind() == NODE_ATTRPATH {
                return None;
            }
        }
        if !folding::is_whole(node) {
            return None;
        }
        let (mut folded, destination) = (Folded::of(source, node), destination(node));
        let is_evaluated = self.renamed.jobs.are_written_in(span);
        let is_label = matches!(&destination, Destination::Attribute(path) if self.is_label_option(path));
        if folded.text.eq_ignore_ascii_case(self.renamed.target.old) {
            let is_exact = folded.text == self.renamed.target.old;
            if is_label && is_exact && !is_evaluated {
                return spelt;
            }
            self.loose.extend(is_exact.then_some((span, destination)));
            return None;
        }
        // What follows is added by other code.
        if folded.text.ends_with(['_', '/']) {
            folded.text.push(HOLE);
        }
        let mut has_parameters = is_label;
        for (offset, clue) in self.patterns.find(&folded.text) {
            has_parameters |= clue == Clue::Hole;
            if clue == Clue::OwnVariablePath && (is_evaluated || self.is_in_other_task(node)) {
                continue;
            }
            if let Some(reason) = clue.reason() {
                let start = folded.offset_in_file(offset).unwrap_or(span.start);
                return Some(MissedUse { span: Span { start, end: start, ..span }, reason });
            }
        }
        if has_parameters {
            self.add_parameters(&folded);
        }
        None
    }

    /// Whether `key` is the old name in `port.http`, in a binding or a selection.
    fn is_label_key(&mut self, source: &Source, key: &SyntaxNode, outer: &SyntaxNode) -> bool {
        let is_selected = outer.parent().is_some_and(|all| matches!(all.kind(), NODE_SELECT | NODE_HAS_ATTR));
        let path = match is_selected {
            true => outer.children().take_while(|other| other != key).map(|key| name_of(&key)).collect(),
            false => keys::around(key),
        };
        // A set of port numbers is the user's own. Only `port_map` gives one to Nomad.
        let value = outer.next_sibling().filter(|_| !is_selected && key.next_sibling().is_none());
        let is_number = match path.last().map(String::as_str) {
            Some("ports") => true,
            Some("port_map") => false,
            _ => value.is_some_and(|value| value.kind() == NODE_LITERAL),
        };
        if is_number || !self.is_label_option(&path) {
            return false;
        }
        let is_free =
            !is_selected && self.renamed.jobs.are_written_in(Span::new(source.id, key.text_range()));
        if key.kind() == NODE_IDENT {
            return name_of(key) == self.renamed.target.old && !is_free;
        }
        let folded = Folded::of(source, key);
        self.add_parameters(&folded);
        folded.text == self.renamed.target.old && !is_free
    }

    fn is_label_option(&self, path: &[String]) -> bool {
        let (options, is_port) = (self.renamed.target.options(), self.renamed.target.kind == Kind::Port);
        let last: Vec<_> = path.iter().rev().take(3).map(String::as_str).collect();
        match last[..] {
            [_, outer, ..] if FREE_FORM.contains(&outer) => false,
            ["label", ref blocks @ ..] => is_port && blocks.iter().any(|block| options.contains(block)),
            ["name", "services", ..] => self.renamed.target.kind == Kind::Service,
            ["name", _, block] => !is_port && options.contains(&block),
            [option, ..] => options.contains(&option),
            [] => false,
        }
    }

    fn is_in_other_task(&self, node: &SyntaxNode) -> bool {
        let is_other = |name: &str| name != self.renamed.target.new && !name.contains("${");
        keys::around(node).windows(2).any(|pair| pair[0] == "task" && is_other(&pair[1]))
    }

    fn add_parameters(&mut self, folded: &Folded) {
        let names = folded.holes.iter().flat_map(SyntaxNode::descendants);
        self.parameters.extend(names.filter(|node| node.kind() == NODE_IDENT).map(|node| name_of(&node)));
    }

    /// The old name on its way to a parameter, as in `mkIf false (service "http")`.
    fn passed_on(&self) -> Option<MissedUse> {
        let Renamed { jobs, .. } = self.renamed;
        let (span, _) = self.loose.iter().find(|(span, destination)| match destination {
            Destination::Attribute(path) => path.last().is_some_and(|key| {
                self.parameters.contains(key)
                    && !(jobs.options.contains(key.as_str()) && jobs.are_written_in(*span))
            }),
            Destination::Code => !self.parameters.is_empty() && !jobs.are_written_in(*span),
            Destination::Nowhere => false,
        })?;
        Some(MissedUse { span: *span, reason: Reason::Spelt })
    }
}

fn destination(node: &SyntaxNode) -> Destination {
    let mut is_direct = true;
    for (inner, outer) in node.ancestors().zip(node.ancestors().skip(1)) {
        let is_first = outer.first_child().as_ref() == Some(&inner);
        match outer.kind() {
            NODE_APPLY | NODE_IF_ELSE | NODE_SELECT | NODE_WITH | NODE_ASSERT if is_first => break,
            NODE_APPLY => match folding::last_name(&outer).unwrap_or_default().as_str() {
                "mkIf" | "optional" | "optionals" | "optionalString" | "mkOverride" | "mkOrder" => {
                    if outer.first_child().is_some_and(|function| function.kind() != NODE_APPLY) {
                        break;
                    }
                }
                "mkDefault" | "mkForce" | "mkBefore" | "mkAfter" | "mkMerge" | "toString" => {}
                name if is_builder(name) => break,
                _ => return Destination::Code,
            },
            NODE_BIN_OP if !outer.children_with_tokens().any(|child| child.kind() == TOKEN_CONCAT) => break,
            NODE_PAT_ENTRY => {
                return Destination::Attribute(outer.first_child().iter().map(name_of).collect());
            }
            NODE_ATTRPATH_VALUE | NODE_INHERIT => return binding_destination(node, &outer, is_direct),
            NODE_ATTRPATH | NODE_INHERIT_FROM => break,
            NODE_INTERPOL => return Destination::Code,
            _ => {}
        }
        is_direct &= outer.kind() == NODE_PAREN;
    }
    Destination::Nowhere
}

fn binding_destination(node: &SyntaxNode, binding: &SyntaxNode, is_direct: bool) -> Destination {
    let mut path = keys::around(node);
    path.extend((binding.kind() == NODE_INHERIT).then(|| name_of(node)));
    let Some(set) = binding.parent() else { return Destination::Nowhere };
    let function =
        set.parent().filter(|call| call.kind() == NODE_APPLY).and_then(|call| folding::last_name(&call));
    match set.kind() {
        // It is looked at where the variable is used.
        NODE_LET_IN if is_direct && nix::syntax::keys_of(binding).count() <= 1 => Destination::Nowhere,
        NODE_LET_IN if !is_direct => Destination::Code,
        _ if function.is_some_and(|name| is_builder(&name)) => Destination::Nowhere,
        // The value of an option of the user's own.
        _ if path.last().is_some_and(|key| key == "default") => {
            path.pop();
            Destination::Attribute(path)
        }
        _ => Destination::Attribute(path),
    }
}

/// Whether the function of `pkgs` takes the name of what it builds, which is often the task's.
fn is_builder(function: &str) -> bool {
    ["write", "runCommand", "mkDerivation", "generate", "toFile"]
        .iter()
        .any(|start| function.starts_with(start))
}
