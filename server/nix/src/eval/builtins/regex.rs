//! `match` and `split`, whose patterns are POSIX extended regular expressions over bytes.

use std::{cell::RefCell, rc::Rc};

use regex_automata::{
    Anchored, Input, MatchKind,
    hybrid::dfa::{Cache, DFA},
    meta::Regex,
    nfa::thompson,
    util::{captures::Captures, syntax},
};

use super::{Table, posix, strings::slice};
use crate::{
    Fault, Span,
    eval::{Call, Eval, Res, Str, Thunk, Value},
};

pub(super) const FUNCTIONS: Table = &[("match", 2, match_whole), ("split", 2, split)];

const LONGEST_PATTERN: usize = 64 << 10;
const LARGEST_AUTOMATON: usize = 1 << 20;
/// How many bytes a short pattern may read for one step.
const BYTES_PER_STEP: usize = 16;

/// What a pattern is compiled to find.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::eval) enum Search {
    Whole,
    Leftmost,
    /// The longest match from a given start, which is how POSIX chooses among alternatives.
    Longest,
}

pub(in crate::eval) struct Matcher {
    regex: Regex,
    /// Shows how far a search reads, which may be far past its match: `a*b|a` looks for a `b` behind every `a`.
    scout: DFA,
    cache: RefCell<Cache>,
    /// The steps that reading [`BYTES_PER_STEP`] bytes takes.
    price: usize,
}

fn match_whole<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let matcher = compile(ev, call.args[0], Search::Whole)?;
    let string = subject(ev, call)?;
    let found = matcher.find(ev, Input::new(string.text).anchored(Anchored::Yes), call.span)?;
    if found.is_match() { groups(ev, string, &found, call) } else { Ok(Value::NULL) }
}

fn split<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a> {
    let pattern = call.args[0];
    let leftmost = compile(ev, pattern, Search::Leftmost)?;
    let longest =
        ev.text(pattern)?.contains('|').then(|| compile(ev, pattern, Search::Longest)).transpose()?;
    let string = subject(ev, call)?;
    let (rest, length) = (|from| Input::new(string.text).range(from..), string.text.len());
    let (mut parts, mut copied, mut from) = (Vec::new(), 0, 0);
    while from <= length {
        let mut found = leftmost.find(ev, rest(from), call.span)?;
        if let (Some(longest), Some(first)) = (&longest, found.get_match()) {
            found = longest.find(ev, rest(first.start()).anchored(Anchored::Yes), call.span)?;
        }
        let Some(whole) = found.get_match() else { break };
        ev.allow_list(parts.len() + 3, call.span)?;
        parts.push(slice(ev, string, copied..whole.start(), call.span)?);
        parts.push(groups(ev, string, &found, call)?);
        (copied, from) = (whole.end(), whole.end() + usize::from(whole.is_empty()));
    }
    parts.push(slice(ev, string, copied..length, call.span)?);
    Ok(ev.new_list(parts.into_iter().map(|part| ev.ready(part)), None))
}

fn subject<'a>(ev: &Eval<'a>, call: Call<'a>) -> Res<'a, &'a Str<'a>> {
    let string = ev.as_str(ev.force(call.args[1])?, call.args[1].span())?;
    string.exact().map(|_| string)
}

fn groups<'a>(ev: &Eval<'a>, string: &Str<'a>, found: &Captures, call: Call<'a>) -> Res<'a> {
    let groups = found.iter().skip(1).map(|group| {
        ev.step(call.span)?;
        group.map_or(Ok(ev.null()), |group| Ok(ev.ready(slice(ev, string, group.range(), call.span)?)))
    });
    Ok(ev.new_list(groups.collect::<Res<'a, Vec<_>>>()?, None))
}

fn compile<'a>(ev: &Eval<'a>, pattern: Thunk<'a>, search: Search) -> Res<'a, Rc<Matcher>> {
    let text = ev.text(pattern)?;
    let span = pattern.span();
    let too_hard = || ev.outside("a regular expression that is too complex", span);
    if text.len() > LONGEST_PATTERN {
        return Err(too_hard());
    }
    if let Some(matcher) = ev.regexes.borrow().get(&(text, search)) {
        return Ok(matcher.clone());
    }
    let translated = posix::translate(text.as_bytes()).map_err(|advice| {
        ev.error(Fault::BadOperand, span, format!("this is not a POSIX regular expression: {advice}"))
    })?;
    let matcher = Matcher::new(&translated, search, 1 + text.len() / 8);
    // Automata live outside the arena, so their memory is bounded through the steps.
    ev.charge(
        1_000 + matcher.as_ref().map_or(LARGEST_AUTOMATON, |matcher| matcher.regex.memory_usage()) / 16,
    );
    let matcher = Rc::new(matcher.ok_or_else(too_hard)?);
    ev.regexes.borrow_mut().insert((text, search), matcher.clone());
    Ok(matcher)
}

impl Matcher {
    fn new(pattern: &str, search: Search, price: usize) -> Option<Matcher> {
        let pattern = if search == Search::Whole { &format!("^(?:{pattern})$") } else { pattern };
        let kind = if search == Search::Longest { MatchKind::All } else { MatchKind::LeftmostFirst };
        let (limit, syntax) = (
            Some(LARGEST_AUTOMATON),
            syntax::Config::new().unicode(false).utf8(false).dot_matches_new_line(true),
        );
        let regex = Regex::builder()
            .configure(Regex::config().utf8_empty(false).nfa_size_limit(limit).match_kind(kind))
            .syntax(syntax)
            .build(pattern)
            .ok()?;
        // The scout's cache is as small as the pattern allows, since a run may compile thousands.
        let scout = DFA::builder()
            .configure(
                DFA::config().match_kind(kind).cache_capacity(64 << 10).skip_cache_capacity_check(true),
            )
            .thompson(thompson::Config::new().utf8(false).nfa_size_limit(limit))
            .syntax(syntax)
            .build(pattern)
            .ok()?;
        Some(Matcher { regex, cache: RefCell::new(scout.create_cache()), scout, price })
    }

    /// Searches once every byte that the search reads is paid for.
    fn find<'a>(&self, ev: &Eval<'a>, input: Input<'_>, span: Span) -> Res<'a, Captures> {
        let cache = &mut *self.cache.borrow_mut();
        let mut state = self.scout.start_state_forward(cache, &input).ok();
        for bytes in input.haystack()[input.start()..].chunks(BYTES_PER_STEP) {
            let Some(live) = state.filter(|state| !state.is_dead()) else { break };
            ev.charge(self.price - 1);
            ev.step(span)?;
            state =
                bytes.iter().try_fold(live, |state, &byte| self.scout.next_state(cache, state, byte)).ok();
        }
        let mut found = self.regex.create_captures();
        self.regex.captures(input, &mut found);
        Ok(found)
    }
}
