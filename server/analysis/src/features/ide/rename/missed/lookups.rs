//! Finds a service's name where no job's footprint shows it: in a DNS name, in a query of another datacenter, or in
//! code that is not evaluated.
//!
//! Any job of the configuration may have one, so the texts of its files are searched. None is evaluated for that.

use std::{collections::BTreeSet, sync::Arc};

use nix::{Source, Span, syntax::SyntaxKind};
use regex::Regex;

use super::{MissedUse, Reason, Renamed};
use crate::{
    features::ide::names::{fields::Kind, services::ENVOY_PREFIXES},
    job::{footprint::SIDECAR_SUFFIX, runtime::clean},
};

pub(super) fn left_behind(renamed: &Renamed<'_>) -> Option<MissedUse> {
    let Renamed { index, target, .. } = renamed;
    let pattern = pattern(Some(target.old).filter(|_| target.kind == Kind::Service)?)?;
    let namesakes = index.symbols.iter().filter(|symbol| symbol.id.registry.is_some());
    let namesakes: BTreeSet<_> = namesakes.flat_map(|symbol| symbol.written()).collect();
    let cleaned = clean(target.old);
    let texts =
        files(renamed).into_iter().filter(|it| it.text.contains(target.old) || it.text.contains(&*cleaned));
    let span = texts.into_iter().find_map(|source| {
        let names =
            pattern.captures_iter(&source.text).filter_map(|found| found.iter().skip(1).flatten().next());
        let mut spans = names.map(|name| Span::of(source.id, name.range()));
        spans.find(|span| !namesakes.contains(span) && !is_in_comment(&source, *span))
    })?;
    Some(MissedUse { span, reason: Reason::Spelt })
}

/// The code of the renamed jobs' configurations, and the files that it names.
fn files(Renamed { engine, index, vfs, target, .. }: &Renamed<'_>) -> Vec<Arc<Source>> {
    let configurations: rustc_hash::FxHashSet<_> =
        target.symbols.iter().map(|id| &index.configurations[id.job]).collect();
    let positions = configurations.into_iter().flat_map(|it| it.positions(engine));
    let mut files: BTreeSet<_> =
        positions.flat_map(|at| engine.results()[at].files.iter().copied()).collect();
    for source in Vec::from_iter(files.iter().filter_map(|&file| vfs.code(file))) {
        let data = source.lowered().paths.iter().filter(|path| !path.ends_with(".nix"));
        files.extend(data.filter_map(|path| vfs.peek_code(path).ok()).map(|data| data.id));
    }
    files.into_iter().filter_map(|file| index.source(file)).collect()
}

fn is_in_comment(source: &Source, span: Span) -> bool {
    source.path.ends_with(".nix")
        && source.parse().token_at(span.start).is_some_and(|token| token.kind() == SyntaxKind::TOKEN_COMMENT)
}

/// The name is the only group that matches. `None` for one that is too long for a pattern.
fn pattern(name: &str) -> Option<Regex> {
    let cleaned = format!("({}|{})", regex::escape(name), regex::escape(&clean(name)));
    let (name, start, end) = (format!("({})", regex::escape(name)), r"(?:^|[^\w-])", r"(?:$|[^\w-])");
    let places = [
        format!(
            r#"\b(?:(?:service|connect)\s+|nomadService\s[^{{}}\n]*?)\\?["`](?:[\w.=:-]+\.)?{name}(?:{SIDECAR_SUFFIX})?[\\"`@?~|]"#
        ),
        format!(r#"\b(?:destinationName|destination_name)\s*=\s*"{name}""#),
        format!(r"{start}_?{name}\.(?:_[\w-]+\.)?(?:service|virtual|connect|ingress)\.(?:[\w-]+\.)*consul\b"),
        format!(r"/v1/(?:(?:catalog|health)/)?(?:service|connect)/{name}{end}"),
        format!(r"{start}{name}(?:{SIDECAR_SUFFIX}|@consulcatalog|@nomad){end}"),
        format!(r"connect[-_](?:proxy|ingress|terminating|mesh|native)[-_:]{cleaned}{end}"),
        format!(r"(?:{}){cleaned}{end}", ENVOY_PREFIXES.join("|")),
    ];
    Regex::new(&places.join("|")).ok()
}
