//! Evaluates the cases in `testdata/eval`, whose README describes their form.

use std::{fs, path::Path, sync::Arc};

use nix_nomad_ls_nix::{
    Fault, FileId, Files, MemoryFiles, Source, Span,
    eval::{Attr, Cause, Eval, Failure, HOLE, Heap, Kind, Res, Stop, Thunk},
    limits::{self, Limit},
    syntax::ir::Expr,
};
use serde_json::Value as Json;

const CASE: FileId = FileId(1_000);
const PARAMETERS: &str = "{ lib, unknown, origin, keyOrigin, textOrigin }:";

#[test]
fn answers_agree_with_real_nix() {
    check("recorded", |files, case| {
        let heap = Heap::default();
        let (ev, result) = evaluate(&heap, files, &case.code);
        let json = result.and_then(|value| ev.to_json(value));
        match first_fault(&ev).map_or(json, Err) {
            Ok(json) => (!case.has_answer(&json)).then(|| json.to_string()),
            Err(Stop::Failed(_)) if case.answer == "fails" => None,
            Err(stop) => Some(show(&ev, Err(stop))),
        }
    });
}

#[test]
fn unknowns_origins_messages_and_limits_are_as_expected() {
    check("expected", |files, case| {
        let heap = Heap::default();
        let (ev, result) = evaluate(&heap, files, &case.code);
        Some(show(&ev, result)).filter(|ours| ours != case.answer)
    });
}

#[test]
fn an_unknown_in_place_of_any_expression_gives_no_failure_and_no_other_answer() {
    check("recorded", |files, case| {
        let answer = serde_json::from_str(case.answer).ok()?;
        let source = Source::new(CASE, "/eval/case.nix".into(), case.code.clone());
        let mut spans = Vec::new();
        collect_spans(source.lowered().root.as_ref().unwrap(), &mut spans);
        spans.retain(|span| span.range().start >= case.code.len() - case.text.len());
        spans.into_iter().find_map(|span| {
            let (heap, mut code) = (Heap::default(), case.code.clone());
            code.replace_range(span.range(), "(unknown)");
            let (ev, result) = evaluate(&heap, files, &code);
            // A set that is written in pieces, or an inherited name, is no expression of its own.
            let in_pieces =
                |it: Failure<'_>| matches!(it.problem.fault, Fault::Syntax | Fault::DuplicateAttribute);
            let skip = matches!(result, Err(Stop::Failed(it)) if in_pieces(it))
                || code.contains("inherit (unknown);");
            // Unseen modules are taken to override nothing, so a merge can only be held to finding no fault.
            let fits = may_be(&ev, result, &answer) || case.code.contains("evalModules");
            let fault = first_fault(&ev);
            (!skip && (!fits || fault.is_some())).then(|| {
                format!("{} without `{}`", show(&ev, fault.map_or(result, Err)), &case.code[span.range()])
            })
        })
    });
}

#[test]
fn a_value_that_contains_itself_is_too_deep_for_json() {
    limits::with_stack(|| {
        let (heap, files) = (Heap::default(), MemoryFiles::default());
        let (ev, result) = evaluate(&heap, &files, &format!("{PARAMETERS} let a.b = [ a ]; in a"));
        assert!(matches!(result.and_then(|value| ev.to_json(value)), Err(Stop::Limit(Limit::Depth, _))));
    });
}

struct Case<'t> {
    text: &'t str,
    /// `text` with all that goes before it.
    code: String,
    answer: &'t str,
}

impl Case<'_> {
    fn has_answer(&self, ours: &Json) -> bool {
        serde_json::from_str(self.answer).is_ok_and(|theirs: Json| *ours == theirs)
    }
}

/// Runs every case in `folder`. `mismatch` gives our answer if it is not the written one.
fn check(folder: &str, mismatch: impl Fn(&MemoryFiles, &Case<'_>) -> Option<String> + Sync) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/eval");
    let mut files = MemoryFiles::default();
    load(&mut files, &root.join("files"), "/eval/files");
    load(&mut files, &root.join("imported"), "/eval/imported");
    let (mut wrong, mut count) = (Vec::new(), 0);
    limits::with_stack(|| {
        for entry in fs::read_dir(root.join(folder)).unwrap() {
            let cases = fs::read_to_string(entry.unwrap().path()).unwrap();
            let (preamble, mut rest) = cases.split_once('\n').unwrap();
            while let Some((text, tail)) = rest.split_once(" #=> ") {
                let answer;
                (answer, rest) = tail.split_once('\n').unwrap();
                let ours = mismatch(
                    &files,
                    &Case { text, code: format!("{PARAMETERS} {preamble}\n{text}"), answer },
                );
                wrong.extend(ours.map(|ours| format!("{}\n  wanted {answer}\n  found  {ours}", text.trim())));
                count += 1;
            }
        }
    });
    assert!(count > 0 && wrong.is_empty(), "{} of {count} cases differ:\n{}", wrong.len(), wrong.join("\n"));
}

/// A fault that a merge has reported for certain, where Nix would have failed.
fn first_fault<'a>(ev: &Eval<'a>) -> Option<Stop<'a>> {
    let reports = ev.journal.take_reports();
    reports.iter().find(|report| !report.tentative).map(|report| Stop::Failed(report.failure))
}

fn collect_spans(expr: &Expr, spans: &mut Vec<Span>) {
    spans.push(expr.span);
    expr.for_each_child(|child| collect_spans(child, spans));
}

/// Whether all that is known of `result` is true of `answer`.
fn may_be<'a>(ev: &Eval<'a>, result: Res<'a>, answer: &Json) -> bool {
    let value = match result {
        Ok(value) => value,
        Err(stop) => return matches!(stop, Stop::Unknown(_)),
    };
    match (value.kind, answer) {
        (Kind::Str(string), Json::String(text)) if string.unknown.is_some() => {
            string.text.split(HOLE).all(|part| text.contains(part))
        }
        (Kind::List(list), Json::Array(items)) => {
            let mut rest = items.iter();
            (list.open.is_some() || list.items.len() == items.len())
                && list.items.iter().all(|&item| rest.any(|json| may_be(ev, ev.force(item), json)))
        }
        (Kind::Attrs(attrs), Json::Object(fields)) => {
            let fits = |attr: &Attr<'a>| {
                fields.get(attr.name).is_some_and(|json| may_be(ev, ev.force(attr.value), json))
            };
            (attrs.open.is_some() || attrs.entries.len() == fields.len()) && attrs.entries.iter().all(fits)
        }
        _ => ev.to_json(value).is_ok_and(|json| json == *answer),
    }
}

fn load(files: &mut MemoryFiles, folder: &Path, name: &str) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = format!("{name}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            load(files, &entry.path(), &name);
        } else {
            files.insert(&name, &fs::read_to_string(entry.path()).unwrap());
        }
    }
}

fn evaluate<'a>(heap: &'a Heap, files: &'a MemoryFiles, code: &str) -> (Eval<'a>, Res<'a>) {
    let mut ev = Eval::new(heap, files);
    ev.probe = code.find("PROBE").map(|at| Span { file: CASE, start: at as u32, end: at as u32 + 5 });
    let case = ev.keep(Arc::new(Source::new(CASE, "/eval/case.nix".into(), code.into())));
    let written = move |ev: &Eval<'a>, span: Span| {
        let data = files.read("/eval/files/text.txt").unwrap();
        let source = [case, &data].into_iter().find(|source| source.id == span.file);
        Ok(ev.new_string(source.map_or("nowhere", |source| &source.text[span.range()])))
    };
    let origin = ev.native(1, move |ev, call| match ev.force(call.args[0]) {
        Ok(value) => written(ev, value.span),
        Err(Stop::Failed(failure)) => written(ev, failure.span),
        Err(Stop::Unknown(why)) => written(ev, why.span),
        Err(stop) => Err(stop),
    });
    let key_origin = ev.native(1, move |ev, call| written(ev, ev.attrs(call.args[0])?.entries[0].key));
    let text_origin = ev.native(2, move |ev, call| {
        let (part, string) = (ev.text(call.args[0])?, ev.as_str(ev.force(call.args[1])?, call.span)?);
        let at = string.text.find(part).unwrap();
        written(ev, string.source_of(at..at + part.len()).unwrap_or(Span::NONE))
    });
    let arguments = ev.record([
        ("lib", ev.lib()),
        ("unknown", ev.stopped(ev.outside("a test", Span::NONE))),
        ("origin", ev.ready(origin)),
        ("keyOrigin", ev.ready(key_origin)),
        ("textOrigin", ev.ready(text_origin)),
    ]);
    let result = match case.lowered() {
        lowered if !lowered.problems.is_empty() => Err(ev.fail(lowered.problems[0].clone())),
        lowered => {
            let function = ev.delay(lowered.root.as_ref().unwrap(), ev.root_env());
            ev.force_keeping_branches(ev.lazy_apply(function, [ev.ready(arguments)], Span::NONE))
        }
    };
    (ev, result)
}

/// A result much as Nix source, with `?` for an unknown part and `…` for unseen members.
fn show<'a>(ev: &Eval<'a>, result: Res<'a>) -> String {
    let part = |thunk: Thunk<'a>| show(ev, ev.force_keeping_branches(thunk));
    let more = |is_open| if is_open { "… " } else { "" };
    match result {
        Ok(value) => match value.kind {
            Kind::Str(string) if string.unknown.is_some() && !string.text.contains(HOLE) => {
                "stored".to_owned()
            }
            Kind::Str(string) => format!("{:?}", string.text.replace(HOLE, "?")),
            Kind::Path(path) => path.to_owned(),
            Kind::List(list) => {
                let items: String = list.items.iter().map(|&item| part(item) + " ").collect();
                format!("[ {items}{}]", more(list.open.is_some()))
            }
            Kind::Attrs(attrs) => {
                let entries =
                    attrs.entries.iter().map(|attr| format!("{} = {}; ", attr.name, part(attr.value)));
                format!("{{ {}{}}}", entries.collect::<String>(), more(attrs.open.is_some()))
            }
            _ => value.literal().unwrap_or_else(|| "function".to_owned()),
        },
        Err(Stop::Unknown(why)) => match why.cause {
            Cause::Branch(_, [yes, no]) => format!("({} | {})", part(yes), part(no)),
            _ => "?".to_owned(),
        },
        Err(Stop::Failed(failure)) => format!("fails: {}", failure.problem.message),
        Err(Stop::Limit(limit, _)) => format!("limit {limit:?}"),
    }
}
