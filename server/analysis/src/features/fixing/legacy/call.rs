//! Rewrites a call of `mkNomadJobs` or `evalNomadJobs` as one of `nomadConfiguration`.

use nix::{
    Source,
    syntax::{SyntaxKind::*, SyntaxNode, binder, inherited_from, keys_of},
};
use rowan::TextRange;

use super::{
    module::selectable,
    text::{self, Edits, inherited, is_named, is_tight, name_of, without_parentheses},
};
use crate::project::OutdatedCall;

const BY_HAND: &str = "this call cannot be rewritten as it stands; write `(….lib.nomadConfiguration { modules = [ … ]; \
    extraSpecialArgs = { … }; }).${system}.jobsPackage`, and `--fix` moves the modules";
const OTHER_RESULT: &str = "the current dialect has no such result; call `nomadConfiguration`, take `.${system}.jobsPackage` \
    for the JSON files or `.${system}.config.jobs` for the options, and `--fix` moves the modules";

/// What modules got from the legacy entry points unasked, and now have to be passed.
#[derive(Default, Clone, Copy)]
pub(super) struct Needs {
    pub(super) pkgs: bool,
    /// `pkgs.lib`, with its overlays.
    pub(super) lib: bool,
}

/// The edits, or what to write by hand.
pub(super) fn rewrite(source: &Source, call: &OutdatedCall, needs: Needs) -> Result<Edits, &'static str> {
    let token = source.parse().token_at(call.site.start).ok_or(BY_HAND)?;
    let is_call = |it: &SyntaxNode| it.kind() == NODE_APPLY && it.text_range() == call.site.text_range();
    let node = token.parent_ancestors().find(is_call).ok_or(BY_HAND)?;
    let mut edits = Edits::default();
    let name = function(&node, &mut edits).ok_or(BY_HAND)?;
    let system = arguments(&node, call, needs, &mut edits).ok_or(BY_HAND)?;
    result(&node, name == "mkNomadJobs", &system, &mut edits).ok_or(OTHER_RESULT)?;
    Ok(edits)
}

/// Renames the function, and gives its old name.
fn function(call: &SyntaxNode, edits: &mut Edits) -> Option<String> {
    let callee = call.first_child()?;
    let last =
        if callee.kind() == NODE_SELECT { callee.children().nth(1)?.last_child()? } else { callee.clone() };
    let name = name_of(&last).filter(|name| ["mkNomadJobs", "evalNomadJobs"].contains(&&**name))?;
    if let Some(bound) = binder(&callee, &name).filter(|_| callee == last) {
        inherited_from(&bound)?;
        edits.rename(&inherited(&bound).find(|it| is_named(it, &name))?, "nomadConfiguration");
    }
    edits.rename(&last, "nomadConfiguration");
    Some(name)
}

/// One binding of the call's argument.
struct Argument {
    /// The binding or the `inherit`.
    entry: SyntaxNode,
    key: SyntaxNode,
    /// `None` for an inherited one.
    value: Option<SyntaxNode>,
}

impl Argument {
    /// Its value, such that `.name` can follow.
    fn code(&self) -> String {
        match (&self.value, inherited_from(&self.entry)) {
            (Some(value), _) => selectable(value),
            (None, Some(set)) => format!("{}.{}", selectable(&set), self.key),
            (None, None) => self.key.to_string(),
        }
    }

    fn is_dotted(&self) -> bool {
        keys_of(&self.entry).count() > 1
    }
}

/// Rewrites the argument, and gives the attribute that selects the system.
fn arguments(node: &SyntaxNode, call: &OutdatedCall, needs: Needs, edits: &mut Edits) -> Option<String> {
    let set = without_parentheses(node.last_child()?);
    (set.kind() == NODE_ATTR_SET && set.first_token()?.kind() != TOKEN_REC).then_some(())?;
    let mut all = Vec::new();
    for entry in set.children() {
        match keys_of(&entry).next() {
            Some(key) => all.push(Argument { value: entry.last_child(), entry, key }),
            None => {
                all.extend(inherited(&entry).map(|key| Argument { entry: entry.clone(), key, value: None }))
            }
        }
    }
    let named = |name| Vec::from_iter(all.iter().filter(|it| is_named(&it.key, name)));
    let [config, extra, pkgs, system] = ["config", "extraArgs", "pkgs", "system"].map(named);
    let is_known = config.len() + extra.len() + pkgs.len() + system.len() == all.len();
    let (&[config], true) = (&config[..], is_known && !pkgs.iter().chain(&system).any(|it| it.is_dotted()))
    else {
        return None;
    };
    let packages = pkgs.first().map(|it| it.code());
    let mut passed = Vec::new();
    for (name, is_needed, suffix) in [("pkgs", needs.pkgs, ""), ("lib", needs.lib, ".lib")] {
        if let Some(code) =
            packages.as_ref().filter(|_| is_needed && !call.extra_args.iter().any(|it| it == name))
        {
            passed.push((name, format!("{code}{suffix}")));
        }
    }
    let as_binding = |(name, code): &(&str, String)| {
        if name == code { format!("inherit {name};") } else { format!("{name} = {code};") }
    };
    let mut passed_set = (!passed.is_empty())
        .then(|| format!("{{ {} }}", Vec::from_iter(passed.iter().map(as_binding)).join(" ")));

    let mut inheritances = Vec::new();
    match &config.value {
        Some(value) => modules(config, value, call, packages.as_deref(), edits)?,
        None if call.has_list? => inheritances.push((config, format!("modules = {};", config.code()))),
        None => inheritances.push((config, format!("modules = [ {} ];", config.code()))),
    }
    for &argument in &extra {
        let added = passed_set.take();
        let Some(value) = &argument.value else {
            let added = added.map(|it| it + " // ").unwrap_or_default();
            inheritances.push((argument, format!("extraSpecialArgs = {added}{};", argument.code())));
            continue;
        };
        edits.rename(&argument.key, "extraSpecialArgs");
        let Some(added) = added else { continue };
        let first = value.first_child().filter(|_| value.kind() == NODE_ATTR_SET);
        if argument.is_dotted() {
            let gap = text::gap_before(&argument.entry);
            passed.iter().for_each(|(name, code)| {
                edits.after(&argument.entry, &format!("{gap}extraSpecialArgs.{name} = {code};"))
            });
        } else if let Some(first) = first {
            let brace = value.children_with_tokens().find(|it| it.kind() == TOKEN_L_BRACE)?;
            let added = passed.iter().map(|it| text::gap_before(&first) + &as_binding(it));
            edits.replace(TextRange::empty(brace.text_range().end()), &String::from_iter(added));
        } else {
            surround(value, &format!("{added} // "), "", edits);
        }
    }
    // What is still to be passed takes the place of `pkgs`.
    let mut replacement = passed_set.map(|set| format!("extraSpecialArgs = {set};"));
    for &argument in pkgs.iter().chain(&system) {
        match (&argument.value, replacement.take()) {
            (Some(_), Some(binding)) => edits.replace(argument.entry.text_range(), &binding),
            (Some(_), None) => edits.remove(&argument.entry),
            (None, binding) => inheritances.push((argument, binding.unwrap_or_default())),
        }
    }
    for entry in set.children().filter(|entry| entry.kind() == NODE_INHERIT) {
        let own = inheritances.iter().filter(|(argument, _)| argument.entry == entry);
        let (names, mut bindings): (Vec<_>, Vec<_>) =
            own.map(|(it, binding)| (it.key.clone(), binding.clone())).unzip();
        bindings.retain(|binding| !binding.is_empty());
        edits.disinherit(&entry, &names, &bindings);
    }
    Some(match system.first() {
        Some(Argument { value: Some(value), .. })
            if value.kind() == NODE_STRING && value.first_child().is_none() =>
        {
            nix::spelling::attribute(&name_of(value)?).to_string()
        }
        Some(system) => format!("${{{}}}", system.code()),
        None => format!("${{{}.stdenv.hostPlatform.system}}", packages?),
    })
}

/// `config` took one module or a list, and `modules` takes a list.
fn modules(
    config: &Argument,
    value: &SyntaxNode,
    call: &OutdatedCall,
    pkgs: Option<&str>,
    edits: &mut Edits,
) -> Option<()> {
    if config.is_dotted() {
        let keys = Vec::from_iter(keys_of(&config.entry));
        if matches!(&keys[..], [_, key] if is_named(key, "imports")) {
            edits.replace(config.entry.first_child()?.text_range(), "modules");
        } else {
            edits.replace(
                TextRange::new(keys[0].text_range().start(), keys[1].text_range().start()),
                "modules = [ { ",
            );
            edits.after(&config.entry, " } ];");
        }
        return Some(());
    }
    edits.rename(&config.key, "modules");
    match call.has_list.or(gives_list(value).then_some(true)) {
        Some(true) => {}
        Some(false) => surround(value, "[ ", " ]", edits),
        None => surround(value, &format!("{}.lib.toList ", pkgs?), "", edits),
    }
    Some(())
}

/// Whether code that cannot be evaluated is a list all the same.
fn gives_list(code: &SyntaxNode) -> bool {
    let mut function = without_parentheses(code.clone());
    while let Some(inner) = function.first_child().filter(|_| function.kind() == NODE_APPLY) {
        function = inner;
    }
    let names =
        ["attrValues", "collect", "concatLists", "concatMap", "filter", "flatten", "map", "mapAttrsToList"];
    match function.kind() {
        NODE_IDENT | NODE_SELECT => function.last_token().is_some_and(|name| names.contains(&name.text())),
        _ => function.children_with_tokens().any(|part| part.kind() == TOKEN_CONCAT),
    }
}

fn surround(value: &SyntaxNode, before: &str, after: &str, edits: &mut Edits) {
    let [open, close] = if is_tight(value) { ["", ""] } else { ["(", ")"] };
    edits.before(value, &format!("{before}{open}"));
    edits.after(value, &format!("{close}{after}"));
}

/// Takes from the configuration what the old call gave.
fn result(call: &SyntaxNode, gives_package: bool, system: &str, edits: &mut Edits) -> Option<()> {
    let parentheses = call.parent().filter(|parent| parent.kind() == NODE_PAREN);
    let whole = parentheses.clone().unwrap_or_else(|| call.clone());
    let is_selected = whole.prev_sibling().is_none() && whole.parent()?.kind() == NODE_SELECT;
    let keys =
        Vec::from_iter(whole.next_sibling().filter(|_| is_selected).into_iter().flat_map(|it| it.children()));
    let names = Vec::from_iter(keys.iter().map(|key| name_of(key).unwrap_or_default()));
    let is_output = || {
        let set = whole.parent().filter(|it| it.kind() == NODE_ATTRPATH_VALUE).and_then(|it| it.parent());
        set.is_some_and(|set| set.kind() == NODE_ATTR_SET)
    };
    let (before, after, replaced) = match Vec::from_iter(names.iter().map(String::as_str))[..] {
        _ if gives_package => ("", ".jobsPackage", 0),
        ["nomad", "build", "apiJobFarm", ..] => ("", ".jobsPackage", 3),
        ["nomad", "build", "apiJob", ..] if !call.descendants().any(|it| is_named(&it, "evaluated")) => (
            "(let evaluated = ",
            "; in builtins.mapAttrs (_: evaluated._module.transformers.Job.toJSON) evaluated.config.jobs)",
            3,
        ),
        ["job", ..] => ("", ".config.jobs", 1),
        [first, ..] if first != "nomad" && !first.is_empty() => ("", ".config", 0),
        [] if is_output() => ("", ".config", 0),
        _ => return None,
    };
    let [open, close] = if parentheses.is_some() { ["", ""] } else { ["(", ")"] };
    if !(before.is_empty() && open.is_empty()) {
        edits.before(&whole, &format!("{before}{open}"));
    }
    let start = whole.text_range().end();
    let end = keys[..replaced].last().map_or(start, |key| key.text_range().end());
    edits.replace(TextRange::new(start, end), &format!("{close}.{system}{after}"));
    Some(())
}
