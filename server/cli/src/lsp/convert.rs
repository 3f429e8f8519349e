//! Translates between LSP's types and those of the analysis.

use std::{collections::BTreeMap, ops, path::Path, sync::Arc};

use analysis::{Completion, CompletionKind, Edit, Finding, Severity};
use nix::syntax::{self, Encoding};
use ropey::Rope;
use tower_lsp::lsp_types::*;

use super::{
    capabilities::Features,
    plain_text,
    session::{Folder, OpenFiles},
};
use crate::paths::without_links;

/// The path of a `file:` URI, without links.
pub(super) fn path(uri: &Url) -> Option<String> {
    without_links(written_path(uri)?.as_ref()).ok()
}

/// The decoded and normalized path of a `file:` URI.
pub(super) fn written_path(uri: &Url) -> Option<String> {
    // `to_file_path` alone would take `git:/job.nix` for the file itself.
    let path = uri.to_file_path().ok().filter(|_| uri.scheme() == "file")?;
    Some(nix::normalize_path(path.to_str()?))
}

pub(super) fn position(Position { line, character }: Position) -> syntax::Position {
    syntax::Position { line, column: character }
}

/// Turns paths and byte ranges into the client's URIs and positions, for one state of the files.
pub(super) struct Places<'s> {
    open: &'s OpenFiles,
    folders: &'s [Folder],
    features: Features,
    closed: BTreeMap<Arc<str>, Rope>,
}

impl<'s> Places<'s> {
    pub(super) fn new(open: &'s OpenFiles, folders: &'s [Folder], features: Features) -> Places<'s> {
        Places { open, folders, features, closed: BTreeMap::new() }
    }

    pub(super) fn uri(&self, path: &str) -> Option<Url> {
        let written = self.folders.iter().find_map(|folder| {
            Some(Path::new(&folder.written).join(Path::new(path).strip_prefix(&folder.path).ok()?))
        });
        let closed = || Url::from_file_path(written.as_deref().unwrap_or(path.as_ref())).ok();
        self.open.get(path).map(|file| file.uri.clone()).or_else(closed)
    }

    pub(super) fn in_open_file(&self, path: &str, bytes: &ops::Range<usize>) -> Option<Range> {
        Some(range(self.open.get(path)?.document.rope(), bytes, self.features.encoding))
    }

    pub(super) fn range(
        &mut self,
        analysis::Location { source, range: bytes, .. }: &analysis::Location,
    ) -> Range {
        self.in_open_file(&source.path, bytes).unwrap_or_else(|| {
            let rope = self.closed.entry(source.path.clone()).or_insert_with(|| Rope::from_str(&source.text));
            range(rope, bytes, self.features.encoding)
        })
    }

    pub(super) fn location(&mut self, at: &analysis::Location) -> Option<Location> {
        Some(Location::new(self.uri(&at.source.path)?, self.range(at)))
    }

    /// With the version of each open file, so that the client can refuse an edit of text that has changed since.
    pub(super) fn edit(&mut self, edits: &[Edit]) -> Option<WorkspaceEdit> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for Edit { at, text } in edits {
            let version = self.open.get(&*at.source.path).map(|file| file.version);
            let Location { uri, range } = self.location(at)?;
            files.entry((uri, version)).or_default().push(TextEdit::new(range, text.clone()));
        }
        if !self.features.versioned_edits {
            return Some(WorkspaceEdit::new(
                files.into_iter().map(|((uri, _), edits)| (uri, edits)).collect(),
            ));
        }
        let files = files.into_iter().map(|((uri, version), edits)| TextDocumentEdit {
            text_document: OptionalVersionedTextDocumentIdentifier { uri, version },
            edits: edits.into_iter().map(OneOf::Left).collect(),
        });
        Some(WorkspaceEdit {
            document_changes: Some(DocumentChanges::Edits(files.collect())),
            ..Default::default()
        })
    }
}

fn range(rope: &Rope, bytes: &ops::Range<usize>, encoding: Encoding) -> Range {
    let [start, end] = [bytes.start, bytes.end].map(|offset| syntax::position_of(rope, offset, encoding));
    Range::new(Position::new(start.line, start.column), Position::new(end.line, end.column))
}

pub(super) fn diagnostic(finding: &Finding, places: &mut Places<'_>) -> Diagnostic {
    let features = places.features;
    let related = finding.related.iter().filter(|_| features.related_places).filter_map(|(at, message)| {
        Some(DiagnosticRelatedInformation { location: places.location(at)?, message: message.clone() })
    });
    let related: Vec<_> = related.collect();
    let link =
        finding.link.as_ref().filter(|_| features.code_descriptions).and_then(|link| link.parse().ok());
    Diagnostic {
        range: places.range(&finding.at),
        severity: Some(match finding.severity {
            Severity::Info => DiagnosticSeverity::INFORMATION,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Error => DiagnosticSeverity::ERROR,
        }),
        code: Some(NumberOrString::String(finding.code.to_string())),
        code_description: link.map(|href| CodeDescription { href }),
        source: Some(env!("CARGO_PKG_NAME").to_owned()),
        message: finding.message.clone(),
        related_information: (!related.is_empty()).then_some(related),
        tags: match &*finding.code {
            "deprecated-option" if features.deprecated_diagnostics => Some(vec![DiagnosticTag::DEPRECATED]),
            "unused-suppression" if features.unnecessary_diagnostics => {
                Some(vec![DiagnosticTag::UNNECESSARY])
            }
            _ => None,
        },
        data: None,
    }
}

pub(super) fn completions(items: Vec<Completion>, range: Range, features: Features) -> CompletionList {
    let digits = items.len().to_string().len();
    let items = items.into_iter().enumerate().map(|(rank, item)| {
        let (new_text, format) = match item.snippet {
            Some(snippet) if features.snippets => (snippet, InsertTextFormat::SNIPPET),
            _ => (item.text, InsertTextFormat::PLAIN_TEXT),
        };
        let documentation = item.documentation.map(|text| markup(text, features.markdown_in_completion));
        CompletionItem {
            label: item.label,
            kind: Some(match item.kind {
                CompletionKind::Option => CompletionItemKind::PROPERTY,
                CompletionKind::Block if features.newer_completion_kinds => CompletionItemKind::STRUCT,
                CompletionKind::Block => CompletionItemKind::CLASS,
                CompletionKind::Value if features.newer_completion_kinds => CompletionItemKind::ENUM_MEMBER,
                CompletionKind::Value => CompletionItemKind::VALUE,
            }),
            detail: item.detail,
            documentation: documentation.map(Documentation::MarkupContent),
            tags: (item.deprecated && features.deprecated_completions)
                .then(|| vec![CompletionItemTag::DEPRECATED]),
            sort_text: Some(format!("{rank:0digits$}")),
            filter_text: item.filter_text,
            insert_text_format: Some(format),
            text_edit: Some(TextEdit { range, new_text }.into()),
            ..Default::default()
        }
    });
    CompletionList { is_incomplete: true, items: items.collect() }
}

pub(super) fn markup(markdown: String, is_rendered: bool) -> MarkupContent {
    if is_rendered {
        MarkupContent { kind: MarkupKind::Markdown, value: markdown }
    } else {
        MarkupContent { kind: MarkupKind::PlainText, value: plain_text::of(&markdown) }
    }
}
