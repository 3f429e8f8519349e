//! Rewrites the modules of one file: their root option, their units of time and their imports of HCL.

use nix::{
    Source, Span,
    eval::Eval,
    syntax::{
        SyntaxKind::*,
        SyntaxNode, binder, inherited_from,
        ir::{Binding, Bound, Expr, ExprKind, Operator},
        keys_of,
    },
};
use rowan::TextRange;
use rustc_hash::{FxHashMap, FxHashSet};

use super::text::{self, Edits, binder_at, inherited, is_named, is_variable, name_of};

const IMPORT: &str = "nix-nomad.hcl.importModule";
const IMPORTER: &str = "path: variables: nix-nomad.hcl.importModule { inherit nomad path variables; }";

#[derive(Default)]
pub(super) struct Rewrite {
    pub(super) edits: Edits,
    /// These turn what is already moved back into `job`, so that the legacy dialect sees whole jobs.
    pub(super) back: Edits,
    /// Whether it defines `job`.
    pub(super) has_root: bool,
    pub(super) takes_pkgs: bool,
    /// A name that a module takes from `lib`, and that only an overlay can have put there.
    pub(super) foreign_lib: Option<(Span, String)>,
}

/// What evaluation has shown.
pub(super) struct Facts<'f, 'a> {
    pub(super) ev: &'f Eval<'a>,
    /// The keys that define `job` or `jobs`, wherever they are written.
    pub(super) root_keys: &'f FxHashSet<Span>,
    /// Whether the project itself passes an argument named `time`.
    pub(super) has_own_time: bool,
    /// The modules of the project's other module systems.
    pub(super) other_modules: &'f FxHashSet<Span>,
}

impl Facts<'_, '_> {
    fn is_module(&self, at: Span) -> bool {
        self.ev.journal.is_module(at) && !self.other_modules.contains(&at)
    }
}

/// The modules that have been loaded so far.
pub(super) fn loaded_modules(ev: &Eval<'_>) -> FxHashSet<Span> {
    fn functions(expr: &Expr, found: &mut Vec<Span>) {
        found.extend(matches!(expr.kind, ExprKind::Lambda(_)).then_some(expr.span));
        expr.for_each_child(|child| functions(child, found));
    }
    let mut found = Vec::new();
    for source in ev.loaded().into_iter().filter(|source| source.path.ends_with(".nix")) {
        found.push(Span { file: source.id, start: 0, end: 0 });
        source.lowered().root.iter().for_each(|root| functions(root, &mut found));
    }
    found.into_iter().filter(|&at| ev.journal.is_module(at)).collect()
}

pub(super) fn rewrite(source: &Source, facts: &Facts<'_, '_>) -> Rewrite {
    let mut file = File { source, facts, out: Rewrite::default(), headers: FxHashMap::default() };
    let Ok(root) = &source.lowered().root else { return file.out };
    let mut keys = Vec::new();
    if facts.is_module(Span { file: source.id, start: 0, end: 0 }) {
        written_roots(root, &mut keys);
    }
    file.find_roots(root, &mut keys);
    let key_at = |at: &Span| {
        let token = source.parse().token_at(at.start)?;
        token
            .parent_ancestors()
            .find(|it| it.parent().is_some_and(|it| matches!(it.kind(), NODE_ATTRPATH | NODE_INHERIT)))
    };
    let keys: FxHashSet<_> = keys.iter().filter_map(key_at).collect();
    file.out.has_root = keys.iter().any(|key| is_named(key, "job"));
    for node in source.parse().root().descendants() {
        match node.kind() {
            NODE_LAMBDA if facts.is_module(Span::new(source.id, node.text_range())) => {
                file.headers.extend(formal(&node, "time").map(|_| (node, Header::default())));
            }
            NODE_INHERIT => file.inherit(&node, &keys),
            NODE_SELECT | NODE_HAS_ATTR => _ = file.selection(&node),
            _ if node.parent().is_some_and(|parent| parent.kind() == NODE_INHERIT) => {}
            _ if keys.contains(&node) => _ = file.swap_root(&node),
            _ if is_variable(&node) => _ = file.variable(&node, &keys),
            _ => {}
        }
    }
    for (module, header) in std::mem::take(&mut file.headers) {
        file.header(&module, &header);
    }
    file.out
}

/// Whether the file has `_module.args.time`.
pub(super) fn defines_time(expr: &Expr) -> bool {
    fn get<'e>(expr: &'e Expr, name: &str) -> Option<&'e Binding> {
        let ExprKind::Set(set) = &expr.kind else { return None };
        set.named.iter().find(|binding| *binding.name == *name)
    }
    let mut found = get(expr, "args")
        .is_some_and(|it| matches!(&it.value, Bound::Expr(args) if get(args, "time").is_some()));
    expr.for_each_child(|child| found = found || defines_time(child));
    found
}

fn root_keys(binding: &Binding) -> impl Iterator<Item = Span> {
    let keys = [&binding.key].into_iter().chain(&binding.more_keys).copied();
    keys.filter(|_| matches!(&*binding.name, "job" | "jobs"))
}

/// The root keys of a module's `body`, also under conditions that are false.
fn written_roots(body: &Expr, keys: &mut Vec<Span>) {
    match &body.kind {
        ExprKind::Set(set) => {
            for binding in &set.named {
                match (&*binding.name, &binding.value) {
                    ("config" | "options" | "imports", Bound::Expr(inner)) => written_roots(inner, keys),
                    _ => keys.extend(root_keys(binding)),
                }
            }
        }
        ExprKind::Let(_, inner) => written_roots(inner, keys),
        ExprKind::With(parts) | ExprKind::Assert(parts) => written_roots(&parts[1], keys),
        ExprKind::If(parts) => parts[1..].iter().for_each(|part| written_roots(part, keys)),
        ExprKind::List(_) | ExprKind::Binary(Operator::Update | Operator::Concat, _) => {
            body.for_each_child(|part| written_roots(part, keys));
        }
        ExprKind::Apply(parts) => {
            let function = if let ExprKind::Apply(inner) = &parts[0].kind { &inner[0] } else { &parts[0] };
            let wrappers = [
                "mkIf",
                "mkMerge",
                "mkDefault",
                "mkForce",
                "mkOverride",
                "optionalAttrs",
                "optional",
                "optionals",
            ];
            if function.last_name().is_some_and(|name| wrappers.contains(&name)) {
                written_roots(&parts[1], keys);
            }
        }
        _ => {}
    }
}

/// What a module's arguments have to become.
#[derive(Default)]
struct Header {
    /// The uses of arguments that the edits take away.
    gone: FxHashSet<SyntaxNode>,
    needs_nix_nomad: bool,
    needs_nomad: bool,
}

impl Header {
    fn wanted(&self) -> impl Iterator<Item = &'static str> {
        self.needs_nix_nomad.then_some("nix-nomad").into_iter().chain(self.needs_nomad.then_some("nomad"))
    }
}

struct File<'f, 'a> {
    source: &'f Source,
    facts: &'f Facts<'f, 'a>,
    out: Rewrite,
    /// For the modules whose arguments may change.
    headers: FxHashMap<SyntaxNode, Header>,
}

impl File<'_, '_> {
    fn find_roots(&mut self, expr: &Expr, keys: &mut Vec<Span>) {
        match &expr.kind {
            ExprKind::Lambda(lambda) if self.facts.is_module(expr.span) => {
                self.out.takes_pkgs |= lambda.formals().iter().any(|formal| &*formal.name == "pkgs");
                written_roots(&lambda.body, keys);
            }
            ExprKind::Set(set) => {
                let is_root = |it: &&Binding| root_keys(it).any(|key| self.facts.root_keys.contains(&key));
                keys.extend(set.named.iter().filter(is_root).flat_map(root_keys));
            }
            _ => {}
        }
        expr.for_each_child(|child| self.find_roots(child, keys));
    }

    /// The module whose argument `name` is what `expr` reads.
    fn module_of(&self, expr: &SyntaxNode, name: &str) -> Option<SyntaxNode> {
        (expr.kind() == NODE_IDENT && expr.text() == name).then_some(())?;
        let function = binder_at(expr, name)?;
        let is_module = self.facts.is_module(Span::new(self.source.id, function.text_range()));
        (is_module && formal(&function, name).is_some()).then_some(function)
    }

    fn is_configuration(&self, expr: &SyntaxNode) -> bool {
        ["config", "options"].iter().any(|name| self.module_of(expr, name).is_some())
    }

    /// The edits in which the root option `name` gets its other spelling.
    fn other_root(&mut self, name: &str) -> Option<(&mut Edits, &'static str)> {
        match name {
            "job" => Some((&mut self.out.edits, "jobs")),
            "jobs" => Some((&mut self.out.back, "job")),
            _ => None,
        }
    }

    fn swap_root(&mut self, name: &SyntaxNode) -> Option<()> {
        let (edits, other) = self.other_root(&name_of(name)?)?;
        edits.rename(name, other);
        Some(())
    }

    /// Has `module` take `nix-nomad`, and `nomad` if asked, for the code at `at`. Fails where a name would be hidden.
    fn take(&mut self, module: SyntaxNode, at: &SyntaxNode, nomad: bool) -> Option<&mut Header> {
        let is_inner = |it: SyntaxNode| it != module && module.text_range().contains_range(it.text_range());
        let is_new =
            |name: &str| self.headers.get(&module).is_none_or(|it| !it.wanted().any(|it| it == name));
        for name in ["nix-nomad"].into_iter().chain(nomad.then_some("nomad")) {
            let reads_outer = |it: SyntaxNode| {
                it.text() == name && is_variable(&it) && !binder_at(&it, name).is_some_and(is_inner)
            };
            let is_captured =
                || is_new(name) && formal(&module, name).is_none() && module.descendants().any(reads_outer);
            if binder_at(at, name).is_some_and(is_inner) || is_captured() {
                return None;
            }
        }
        let header = self.headers.entry(module).or_default();
        header.needs_nix_nomad = true;
        header.needs_nomad |= nomad;
        Some(header)
    }

    fn selection(&mut self, node: &SyntaxNode) -> Option<()> {
        let (set, path) = (node.first_child()?, node.children().nth(1)?);
        let first = path.first_child()?;
        if self.is_configuration(&set) {
            return self.swap_root(&first);
        }
        let (module, name) = (self.module_of(&set, "lib")?, name_of(&first)?);
        match &*name {
            "time" => {
                self.take(module, node, false)?.gone.insert(set.clone());
                self.out.edits.replace(set.text_range(), "nix-nomad");
            }
            "importNomadModule" if node.kind() == NODE_SELECT => {
                self.take(module, node, true)?.gone.insert(set);
                self.import(node);
            }
            _ if node.kind() == NODE_SELECT && node.children().count() == 2 => {
                self.note_lib_name(&first, name)
            }
            _ => {}
        }
        Some(())
    }

    fn note_lib_name(&mut self, at: &SyntaxNode, name: String) {
        let ev = self.facts.ev;
        let is_nix_nomads =
            ["importNomadHCL", "fromNomadHCL", "evalNomadJobs", "mkNomadJobs"].contains(&&*name);
        if !is_nix_nomads && ev.attrs(ev.lib()).is_ok_and(|lib| lib.get(&name).is_none()) {
            self.out.foreign_lib.get_or_insert((Span::new(self.source.id, at.text_range()), name));
        }
    }

    /// Rewrites `importNomadModule`, with its two arguments if both are there.
    fn import(&mut self, function: &SyntaxNode) {
        let applied =
            |it: &SyntaxNode| it.parent().filter(|call| call.kind() == NODE_APPLY).zip(it.next_sibling());
        let arguments = applied(function).and_then(|(call, path)| Some((path, applied(&call)?.1)));
        let edits = &mut self.out.edits;
        let Some((path, variables)) = arguments else {
            return edits.replace(function.text_range(), &format!("({IMPORTER})"));
        };
        edits.replace(function.text_range(), &format!("{IMPORT} {{ inherit nomad; path ="));
        let mut parts = variables.children_with_tokens();
        if variables.kind() == NODE_ATTR_SET
            && !parts.any(|it| it.as_node().is_some() || it.kind() == TOKEN_COMMENT)
        {
            edits.after(&path, "; }");
            edits.remove(&variables);
        } else {
            edits.after(&path, "; variables =");
            edits.after(&variables, "; }");
        }
    }

    /// The `x` of each `with x;` that may supply the variable `name`.
    fn opened(at: &SyntaxNode, name: &str) -> Vec<SyntaxNode> {
        let bodies = at.ancestors().filter(|it| it.next_sibling().is_none());
        let sets = bodies.filter_map(|body| body.parent().filter(|it| it.kind() == NODE_WITH)?.first_child());
        if binder_at(at, name).is_some() { Vec::new() } else { sets.collect() }
    }

    /// The module whose units the variable `time` at `at` stands for.
    fn owner_of_time(&self, at: &SyntaxNode) -> Option<SyntaxNode> {
        let opened = || Self::opened(at, "time").iter().find_map(|set| self.module_of(set, "lib"));
        self.module_of(at, "time").filter(|_| !self.facts.has_own_time).or_else(opened)
    }

    fn variable(&mut self, node: &SyntaxNode, keys: &FxHashSet<SyntaxNode>) -> Option<()> {
        let name = name_of(node)?;
        match &*name {
            "time" => {
                self.take(self.owner_of_time(node)?, node, false)?.gone.insert(node.clone());
                self.out.edits.replace(node.text_range(), "nix-nomad.time");
            }
            "importNomadModule" => {
                let module = Self::opened(node, &name).iter().find_map(|set| self.module_of(set, "lib"))?;
                self.take(module, node, true)?;
                self.import(node);
            }
            "job" | "jobs" => {
                // In a `rec` module, the key is a variable too.
                let is_key =
                    binder(node, &name).is_some_and(|it| keys_of(&it).any(|key| keys.contains(&key)));
                if is_key || Self::opened(node, &name).iter().any(|set| self.is_configuration(set)) {
                    self.swap_root(node);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn inherit(&mut self, inherit: &SyntaxNode, keys: &FxHashSet<SyntaxNode>) {
        let from = inherited_from(inherit);
        let lib = from.as_ref().and_then(|set| self.module_of(set, "lib"));
        let (mut names, mut bindings) = (Vec::new(), Vec::new());
        for (node, name) in inherited(inherit).filter_map(|it| Some((it.clone(), name_of(&it)?))) {
            let binding = match (&*name, &lib) {
                ("job" | "jobs", _) => {
                    let is_read = from.as_ref().is_some_and(|set| self.is_configuration(set));
                    let other = if name == "job" { "jobs" } else { "job" };
                    let [key, read] =
                        [keys.contains(&node), is_read].map(|swaps| if swaps { other } else { &name });
                    let set = from.as_ref().map(|set| format!("{}.", selectable(set))).unwrap_or_default();
                    let binding = (key != read).then(|| format!("{key} = {set}{read};"));
                    if name == "jobs" {
                        binding.into_iter().for_each(|it| {
                            self.out.back.disinherit(inherit, std::slice::from_ref(&node), &[it])
                        });
                        continue;
                    }
                    binding
                }
                ("time", _) => {
                    let owner = if from.is_some() { lib.clone() } else { self.owner_of_time(&node) };
                    let header = owner.and_then(|module| self.take(module, &node, false));
                    header
                        .map(|it| it.gone.insert(node.clone()))
                        .map(|_| "inherit (nix-nomad) time;".to_owned())
                }
                ("importNomadModule", Some(module)) => {
                    self.take(module.clone(), &node, true).map(|_| format!("importNomadModule = {IMPORTER};"))
                }
                (_, Some(_)) => {
                    self.note_lib_name(&node, name);
                    None
                }
                _ => None,
            };
            names.extend(binding.is_some().then_some(node));
            bindings.extend(binding);
        }
        if names.is_empty() {
            return;
        }
        if let Some(header) = lib.and_then(|module| self.headers.get_mut(&module)) {
            header.gone.extend(from.filter(|_| names.len() == inherited(inherit).count()));
        }
        self.out.edits.disinherit(inherit, &names, &bindings);
    }

    /// Adds the arguments that `module` now needs, in the place of those that it no longer uses.
    fn header(&mut self, module: &SyntaxNode, header: &Header) -> Option<()> {
        let pattern = module.first_child()?;
        let is_unused = |name: &&str| {
            let uses = module.descendants().filter(|it| it.text() == *name && is_variable(it));
            let uses = Vec::from_iter(uses.filter(|it| binder_at(it, name).as_ref() == Some(module)));
            (*name == "time" && !self.facts.has_own_time || !uses.is_empty())
                && uses.iter().all(|it| header.gone.contains(it))
        };
        let unused =
            Vec::from_iter(["time", "lib"].into_iter().filter(is_unused).filter_map(|it| formal(module, it)));
        let added = Vec::from_iter(header.wanted().filter(|name| formal(module, name).is_none()));
        let (edits, mut unused) = (&mut self.out.edits, unused.into_iter());
        if !added.is_empty() {
            let dots = || pattern.children_with_tokens().find(|it| it.kind() == TOKEN_ELLIPSIS)?.into_token();
            if let Some(entry) = unused.next() {
                edits.replace(entry.text_range(), &added.join(&format!(",{}", text::gap_before(&entry))));
            } else {
                let dots = dots()?;
                let gap = text::gap(dots.prev_token().filter(|it| it.kind() == TOKEN_WHITESPACE));
                let added = String::from_iter(added.iter().map(|name| format!("{name},{gap}")));
                edits.replace(TextRange::empty(dots.text_range().start()), &added);
            }
        }
        for entry in unused {
            let rest = std::iter::successors(entry.next_sibling_or_token(), |it| it.next_sibling_or_token());
            let mut rest = rest.skip_while(|it| matches!(it.kind(), TOKEN_WHITESPACE | TOKEN_COMMENT));
            let comma = rest.next().filter(|it| it.kind() == TOKEN_COMMA)?;
            edits.remove(&entry);
            edits.replace(comma.text_range(), "");
        }
        Some(())
    }
}

fn formal(function: &SyntaxNode, name: &str) -> Option<SyntaxNode> {
    let mut entries = function.first_child()?.children().filter(|it| it.kind() == NODE_PAT_ENTRY);
    entries.find(|entry| entry.first_child().is_some_and(|it| it.text() == name))
}

/// The text of `expr`, such that `.name` can follow.
pub(super) fn selectable(expr: &SyntaxNode) -> String {
    let is_plain = matches!(expr.kind(), NODE_IDENT | NODE_PAREN)
        || expr.kind() == NODE_SELECT && expr.children().count() == 2;
    if is_plain { expr.to_string() } else { format!("({expr})") }
}
