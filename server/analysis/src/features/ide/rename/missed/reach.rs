//! Finds the code and the files that the renamed groups can reach, whatever their conditions say.
//!
//! It starts at the jobs' definitions, and follows variables, selected names and paths. The rest of a configuration is
//! only skimmed, for more definitions of those jobs and for the names that their code asks for.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use nix::{
    EntryKind, FileError, FileId, Files, Source, Span,
    eval::HOLE,
    syntax::{SyntaxKind::*, SyntaxNode, binder, keys_of},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    MissedUse, Reason, Renamed, folders,
    folding::{self, Folded},
    jobs::has_inside,
    others::Others,
};
use crate::{
    base::files::path::join,
    engine::{ConfigurationResult, Involved},
    features::ide::{
        cursor::syntax::name_of,
        names::{keys, mentions::is_in_name},
    },
};

#[derive(Default)]
pub(super) struct Reached {
    pub(super) nodes: Vec<Code>,
    /// Those that are not Nix.
    pub(super) files: Vec<Arc<Source>>,
    pub(super) unreadable: Option<MissedUse>,
}

type Code = (Arc<Source>, SyntaxNode);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mode {
    Search,
    Skim,
}

pub(super) fn from(renamed: &Renamed<'_>, involved: &Involved) -> Reached {
    let Renamed { engine, index, target, .. } = renamed;
    let jobs = || renamed.jobs.all.iter().filter(|job| job.is_renamed);
    let is_own = |result: &&ConfigurationResult| {
        jobs().any(|job| (&job.configuration, Some(job.made_in)) == (&result.name, result.made_in))
    };
    let names: BTreeSet<_> = target.symbols.iter().map(|id| &*index.jobs[id.job]).collect();
    let mut walk = Walk {
        renamed,
        names: Vec::from_iter(names),
        configurations: engine.results_of(involved).filter(is_own).collect(),
        others: Others::of(renamed),
        state: State::default(),
    };
    let written: BTreeSet<_> = renamed.jobs.written.iter().map(|span| span.file).collect();
    for file in jobs().flat_map(|job| job.files.iter().copied()).chain(written) {
        renamed.index.source(file).inspect(|source| walk.enter(source, Mode::Search));
    }
    for source in jobs().filter_map(|job| renamed.index.source(job.made_in)) {
        walk.state.roots.insert(source.folder().to_owned());
        walk.enter(&source, Mode::Skim);
    }
    // Without a configuration, any job file may hold a part of the job.
    if jobs().any(|job| job.configuration.is_none()) {
        let has_jobs = |path: &Arc<str>| engine.project.summary(path).is_some_and(|it| it.dialect.is_some());
        let siblings =
            engine.files_about(engine.project.root.path(), &walk.names).into_iter().filter(has_jobs);
        siblings.for_each(|path| walk.file(&path, Mode::Skim, Span::NONE));
    }
    loop {
        while let Some(((source, node), mode)) = walk.state.pending.pop_front() {
            walk.node(&source, &node, mode);
        }
        if !walk.widen() {
            return walk.state.reached;
        }
    }
}

struct Walk<'w> {
    renamed: &'w Renamed<'w>,
    /// Those of the renamed jobs.
    names: Vec<&'w str>,
    configurations: Vec<&'w ConfigurationResult>,
    others: Others,
    state: State,
}

#[derive(Default)]
struct State {
    reached: Reached,
    pending: VecDeque<(Code, Mode)>,
    seen: FxHashSet<(FileId, SyntaxNode, Mode)>,
    file_ids: FxHashSet<FileId>,
    searched: FxHashSet<FileId>,
    /// One tree of each file, so that its nodes compare equal.
    trees: FxHashMap<FileId, SyntaxNode>,
    /// The attributes and arguments that searched code asks for.
    names: FxHashSet<String>,
    /// The bindings that are searched once their name is asked for.
    waiting: FxHashMap<String, Vec<Code>>,
    /// The bindings of files that give a set of helpers.
    helpers: Vec<Code>,
    /// The folders that searched code names, with where it does.
    folders: Vec<(String, Span)>,
    /// The folders of the configurations, which code can name as `self`.
    roots: BTreeSet<String>,
    /// The words in searched text that may be the name of a file.
    words: BTreeSet<String>,
}

impl Walk<'_> {
    fn enter(&mut self, source: &Arc<Source>, mode: Mode) {
        if source.path.ends_with(".nix") {
            self.state.searched.extend((mode == Mode::Search).then_some(source.id));
            let root = self.state.trees.entry(source.id).or_insert_with(|| source.parse().root()).clone();
            if !self.state.seen.contains(&(source.id, root.clone(), mode)) {
                self.push(source, root, mode);
            }
        } else if mode == Mode::Search && self.state.file_ids.insert(source.id) {
            self.state.reached.files.push(source.clone());
        }
    }

    fn push(&mut self, source: &Arc<Source>, node: SyntaxNode, mode: Mode) {
        self.state.pending.push_back(((source.clone(), node), mode));
    }

    fn node(&mut self, source: &Arc<Source>, node: &SyntaxNode, mode: Mode) {
        if !self.state.seen.insert((source.id, node.clone(), mode)) {
            return;
        }
        if mode == Mode::Search && self.is_others(source, node) {
            return self.node(source, node, Mode::Skim);
        }
        match mode {
            Mode::Search => self.search(source, node),
            Mode::Skim => self.skim(source, node),
        }
        for child in node.children() {
            let is_binding = matches!(child.kind(), NODE_ATTRPATH_VALUE | NODE_INHERIT);
            let is_helper = mode == Mode::Search && self.is_helper(&child);
            self.state.helpers.extend(is_helper.then(|| (source.clone(), child.clone())));
            let waits = is_helper || is_binding && node.kind() == NODE_LET_IN;
            let is_evaluated = self.renamed.jobs.are_written_in(Span::new(source.id, child.text_range()));
            self.node(source, &child, if waits && !is_evaluated { Mode::Skim } else { mode });
        }
    }

    fn search(&mut self, source: &Arc<Source>, node: &SyntaxNode) {
        self.state.reached.nodes.push((source.clone(), node.clone()));
        let (vfs, span) = (self.renamed.vfs, Span::new(source.id, node.text_range()));
        match node.kind() {
            NODE_ROOT if vfs.broken_buffers().iter().any(|broken| broken.id == source.id) => {
                self.state.reached.unreadable = Some(MissedUse { span, reason: Reason::SyntaxError });
            }
            NODE_SELECT => node
                .children()
                .nth(1)
                .iter()
                .flat_map(SyntaxNode::children)
                .for_each(|key| self.ask(name_of(&key))),
            NODE_IDENT if folding::is_variable(node) => self.look_up(source, node, &name_of(node)),
            NODE_STRING => self.state.words.extend(folders::words(&node.to_string())),
            NODE_PATH_REL => self.path(source, node, Mode::Search),
            _ => {}
        }
    }

    fn skim(&mut self, source: &Arc<Source>, node: &SyntaxNode) {
        let Renamed { index, target, .. } = self.renamed;
        let may_be_renamed =
            |job: &str| job.contains("${") || target.symbols.iter().any(|id| index.jobs[id.job] == job);
        let is_renamed_job = |path: &[String]| {
            after(path, &["job", "jobs"]).is_some_and(may_be_renamed) && !self.is_other_path(path)
        };
        match node.kind() {
            NODE_ATTRPATH_VALUE => {
                let path = path_of(node);
                if is_renamed_job(&path) {
                    self.push(source, node.clone(), Mode::Search);
                } else if !self.is_other_path(&path)
                    && node.parent().is_some_and(|set| set.kind() != NODE_LET_IN)
                {
                    let own = path.len() - keys_of(node).count();
                    (own..path.len()).for_each(|last| self.wait_for(&path[..=last], source, node));
                }
            }
            NODE_INHERIT if !self.is_other_path(&keys::around(node)) => {
                let names = node.children().filter(|name| name.kind() == NODE_IDENT);
                names.for_each(|name| {
                    self.wait_for(&[keys::around(node), vec![name_of(&name)]].concat(), source, &name)
                });
            }
            // Another job may read this one through `config`.
            NODE_SELECT if is_renamed_job(&selected(node)) => self.push(source, node.clone(), Mode::Search),
            NODE_PATH_REL if !self.is_other_path(&keys::around(node)) => self.path(source, node, Mode::Skim),
            _ => {}
        }
    }

    /// Whether `node` is the code of a job or a group that keeps its names.
    fn is_others(&self, source: &Source, node: &SyntaxNode) -> bool {
        let span = |node: &SyntaxNode| Span::new(source.id, node.text_range());
        let is_own = |node: &SyntaxNode| self.renamed.jobs.are_written_in(span(node));
        let defines = || has_inside(&self.others.definitions, span(node)) && !is_own(node);
        match (node.kind(), node.parent().map(|outer| outer.kind())) {
            (NODE_ATTRPATH_VALUE, _) => {
                self.is_other_path(&path_of(node)) && !node.last_child().is_some_and(|value| is_own(&value))
                    || defines()
            }
            (NODE_SELECT, _) => {
                self.is_other_path(&selected(node)) && after(&selected(node), &["job", "jobs"]).is_some()
            }
            (NODE_IDENT, Some(NODE_INHERIT)) => {
                self.is_other_path(&[keys::around(node), vec![name_of(node)]].concat())
            }
            (_, Some(NODE_LIST)) => defines(),
            _ => false,
        }
    }

    fn is_other_path(&self, path: &[String]) -> bool {
        let Renamed { index, target, .. } = self.renamed;
        // In `let job = { group = …; };`, what follows `job` is no job's name.
        let label = |blocks| after(path, blocks).filter(|name| !name.contains("${"));
        let is_other_job = |name: &str| {
            target.symbols.iter().all(|id| index.jobs[id.job] != name)
                && (!self.is_option(name) || index.jobs.iter().any(|job| job == name))
        };
        let is_other_group =
            |name: &str| target.symbols.iter().all(|id| id.group != name) && !self.is_option(name);
        label(&["job", "jobs"]).is_some_and(is_other_job) || label(&["group"]).is_some_and(is_other_group)
    }

    fn is_option(&self, name: &str) -> bool {
        ["imports", "options", "job", "jobs"].contains(&name) || self.renamed.jobs.options.contains(name)
    }

    /// Whether `node` is a binding of the set that its file gives, and no definition of an option.
    fn is_helper(&self, node: &SyntaxNode) -> bool {
        let leads_to_set = |outer: SyntaxNode| {
            matches!(outer.kind(), NODE_ROOT | NODE_LAMBDA | NODE_LET_IN | NODE_WITH | NODE_PAREN)
        };
        node.kind() == NODE_ATTRPATH_VALUE
            && node.parent().is_some_and(|set| set.kind() == NODE_ATTR_SET)
            && node.ancestors().skip(2).all(leads_to_set)
            && keys_of(node)
                .next()
                .is_some_and(|key| key.kind() == NODE_IDENT && !self.is_option(&name_of(&key)))
    }

    fn look_up(&mut self, source: &Arc<Source>, at: &SyntaxNode, name: &str) {
        let is_selected =
            at.parent().is_some_and(|outer| outer.children().any(|one| one.kind() == NODE_INHERIT_FROM));
        let Some(binding) = binder(at, name).filter(|_| !is_selected) else {
            return self.ask(name.to_owned());
        };
        match binding.kind() {
            NODE_ATTRPATH_VALUE => {
                let has_name =
                    |other: &SyntaxNode| keys_of(other).next().is_some_and(|key| key.text() == name);
                let all = binding.parent().into_iter().flat_map(|set| set.children());
                all.filter(has_name).for_each(|binding| self.push(source, binding, Mode::Search));
            }
            NODE_INHERIT => {
                self.ask(name.to_owned());
                match binding.children().find(|from| from.kind() == NODE_INHERIT_FROM) {
                    Some(from) => self.push(source, from, Mode::Search),
                    None => {
                        _ = binding.ancestors().nth(2).inspect(|outside| self.look_up(source, outside, name))
                    }
                }
            }
            _ if binding.first_child().is_some_and(|one| one.kind() == NODE_PATTERN) => {
                self.ask(name.to_owned())
            }
            _ => {}
        }
    }

    fn ask(&mut self, name: String) {
        let waiting = self.state.waiting.remove(&name).into_iter().flatten();
        self.state.pending.extend(waiting.map(|code| (code, Mode::Search)));
        self.state.names.insert(name);
    }

    /// Has `node` searched once the last key of `path` is asked for.
    fn wait_for(&mut self, path: &[String], source: &Arc<Source>, node: &SyntaxNode) {
        let Some((name, outer)) = path.split_last() else { return };
        // Names such as `config` and `meta` are asked for everywhere, and mostly mean something else.
        let is_argument = outer.last().is_some_and(|key| key == "args" || key.ends_with("Args"));
        // No other file can supply a name.
        let is_loaded = self.state.searched.contains(&source.id)
            || self.configurations.iter().any(|result| result.files.contains(&source.id));
        if self.is_option(name) && !is_argument || !is_loaded {
            return;
        }
        match self.state.names.contains(name) {
            true => self.push(source, node.clone(), Mode::Search),
            false => self.state.waiting.entry(name.clone()).or_default().push((source.clone(), node.clone())),
        }
    }

    fn path(&mut self, source: &Source, node: &SyntaxNode, mode: Mode) {
        let written = Folded::of(source, node).text;
        let path = join(
            "/",
            written
                .split_once(HOLE)
                .map_or(&written, |(start, _)| start.rsplit_once('/').map_or(start, |(folder, _)| folder)),
        );
        let (vfs, span) = (self.renamed.vfs, Span::new(source.id, node.text_range()));
        let is_listed = keys::around(node).last().is_some_and(|key| ["imports", "modules"].contains(&&**key));
        let module = join(&path, "default.nix");
        match vfs.kind(&path) {
            Some(EntryKind::Directory) => {
                let is_module =
                    !written.contains(HOLE) && module != *source.path && vfs.kind(&module).is_some();
                if is_module {
                    self.module(&module, mode, is_listed, span);
                } else if mode == Mode::Skim || is_listed {
                    let files =
                        self.renamed.engine.files_about(&vfs.resolve(&path).unwrap_or_default(), &self.names);
                    files.iter().for_each(|file| self.file(file, Mode::Skim, span));
                }
                let is_imported = node
                    .parent()
                    .and_then(|call| folding::last_name(&call))
                    .is_some_and(|name| name == "import" || name == "callPackage");
                if mode == Mode::Search && !is_listed && !is_imported {
                    self.state.words.extend(folders::words(&node.to_string()));
                    self.state.folders.push((path, span));
                }
            }
            Some(_) => self.module(&path, mode, is_listed, span),
            None => {}
        }
    }

    /// A module that is listed beside a renamed job may be another job.
    fn module(&mut self, path: &str, mode: Mode, is_listed: bool, named_at: Span) {
        let file = self.renamed.vfs.start_of(path).file;
        let is_others = is_listed
            && (self.others.files.contains_key(&file)
                || self.renamed.engine.is_about_other_jobs(file, &self.names));
        self.file(path, if is_others { Mode::Skim } else { mode }, named_at);
    }

    fn file(&mut self, path: &str, mode: Mode, named_at: Span) {
        let (Renamed { vfs, index, .. }, is_nix) = (self.renamed, path.ends_with(".nix"));
        if !is_nix && mode == Mode::Skim {
            return;
        }
        let source = match vfs.read_code(path) {
            Ok(source) => index.source(source.id).unwrap_or(source),
            Err(error @ (FileError::TooLarge | FileError::Io(_) | FileError::Forbidden(_)))
                if mode == Mode::Search && named_at.is_written() =>
            {
                let reason = Reason::Unseen(format!("a file that {error}"));
                self.state.reached.unreadable = Some(MissedUse { span: named_at, reason });
                return;
            }
            Err(_) => return,
        };
        let is_wanted = match self.others.files.get(&source.id) {
            None => mode == Mode::Search || !self.renamed.engine.is_about_other_jobs(source.id, &self.names),
            Some(_) if mode == Mode::Search => is_nix,
            // Most files of other jobs need not be parsed.
            Some(&is_beside) => is_beside && self.names.iter().any(|name| has_key(&source.text, name)),
        };
        if is_wanted {
            self.enter(&source, mode);
        }
    }

    /// Adds what is reached by no path or name that is written whole. Gives whether there was any.
    fn widen(&mut self) -> bool {
        // A set of which nothing is selected is used whole.
        let helpers = std::mem::take(&mut self.state.helpers);
        let is_searched =
            |(source, node): &&Code| self.state.seen.contains(&(source.id, node.clone(), Mode::Search));
        let is_named = |code: &&Code| keys_of(&code.1).any(|key| self.state.names.contains(&name_of(&key)));
        let selected: FxHashSet<_> =
            helpers.iter().filter(is_searched).filter(is_named).map(|(source, _)| source.id).collect();
        let whole = helpers.into_iter().filter(|(source, _)| !selected.contains(&source.id));
        self.state.pending.extend(whole.map(|code| (code, Mode::Search)));

        let (vfs, words) = (self.renamed.vfs, self.state.words.clone());
        for (folder, span) in self.state.folders.clone() {
            let mut paths = folders::named_files(vfs, &folder, &words);
            if paths.is_empty() && !self.others.are_in(vfs, &folder) {
                paths = folders::all_files(vfs, &folder);
                paths.retain(|path| !self.others.used_in.contains(&vfs.start_of(path).file));
            }
            paths.iter().for_each(|path| self.module(path, Mode::Search, true, span));
        }
        // As in `"${self}/run.sh"`.
        for root in self.state.roots.clone() {
            let paths = words.iter().filter_map(|word| word.strip_prefix('/')).map(|rest| join(&root, rest));
            paths.for_each(|path| self.module(&path, Mode::Search, true, Span::NONE));
        }
        !self.state.pending.is_empty()
    }
}

/// All the keys that lead to a binding's value.
fn path_of(binding: &SyntaxNode) -> Vec<String> {
    keys::around(binding).into_iter().chain(keys_of(binding).map(|key| name_of(&key))).collect()
}

fn selected(selection: &SyntaxNode) -> Vec<String> {
    selection.children().nth(1).iter().flat_map(SyntaxNode::children).map(|key| name_of(&key)).collect()
}

/// The key that follows one of `blocks`.
fn after<'p>(path: &'p [String], blocks: &[&str]) -> Option<&'p str> {
    path.windows(2).find(|pair| blocks.contains(&&*pair[0])).map(|pair| &*pair[1])
}

/// Whether `name` may be a key in `text`.
fn has_key(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(start, _)| {
        let after = text[start + name.len()..].trim_start_matches('"').trim_start();
        after.starts_with(['.', '=']) && !text[..start].ends_with(|c| is_in_name(c) && c != '.')
    })
}
