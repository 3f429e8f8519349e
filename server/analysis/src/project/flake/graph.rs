//! A flake's inputs and theirs in turn, each with its place on disk. Nothing is fetched.

use std::collections::BTreeMap;

use nix::{
    Problem, Span,
    eval::{Eval, Identity},
};

use super::{
    declared::{self, Declared},
    lock::{Edge, Lock, Node},
    reference::Reference,
    role::{Origin, Role},
};
use crate::base::files::{StorePath, Vfs, path::join};

/// Inputs past these are absent. A lock file can be made to lead in circles.
const MOST_INPUTS: usize = 10_000;
const DEPTH: usize = 16;

/// The names that lead to an input from the project's flake, which has none.
pub(super) type InputPath = Vec<String>;

#[derive(Default)]
pub(super) struct Graph {
    /// The inputs that follow no other.
    pub(super) inputs: BTreeMap<InputPath, Input>,
    follows: BTreeMap<InputPath, InputPath>,
    /// The names of each flake's inputs.
    names: BTreeMap<InputPath, Vec<String>>,
    /// What is wrong with the project's own lock file.
    pub(super) problem: Option<Problem>,
}

pub(super) struct Input {
    pub(super) role: Role,
    pub(super) is_flake: bool,
    /// `None` if it is not on disk.
    pub(super) tree: Option<StorePath>,
    /// Where in its tree the flake is.
    pub(super) folder: Option<String>,
    /// `None` for one that changes with the files on disk, or that is not locked.
    pub(super) locked: Option<Reference>,
    /// What is written, or else its name, if Nix has yet to lock and fetch it.
    pending: Option<String>,
}

/// A node of the lock file that the flake at `owner` has.
#[derive(Clone, Copy)]
struct Locked<'l> {
    lock: &'l Lock,
    owner: &'l [String],
    node: &'l Node,
}

struct Builder<'b, 'a> {
    ev: &'b Eval<'a>,
    vfs: &'b Vfs,
    graph: Graph,
    /// Of the project's own input that is being added.
    declaration: Span,
}

impl Graph {
    pub(super) fn new(ev: &Eval<'_>, vfs: &Vfs, folder: &str) -> Graph {
        let mut builder = Builder { ev, vfs, graph: Graph::default(), declaration: Span::NONE };
        builder.add_declared(&[], folder, None);
        builder.graph
    }

    /// The inputs of the flake at `path`, each with the path of what it stands for.
    pub(super) fn inputs_of(&self, path: &[String]) -> impl Iterator<Item = (&str, InputPath)> {
        let names = self.names.get(path).into_iter().flatten();
        names.map(move |name| (&**name, self.followed(child(path, name))))
    }

    fn followed(&self, mut path: InputPath) -> InputPath {
        for _ in 0..DEPTH {
            let step = (1..=path.len()).find_map(|end| Some((self.follows.get(&path[..end])?, end)));
            let Some((target, end)) = step else { break };
            path = [target, &path[end..]].concat();
        }
        path
    }

    /// What fixes the content of the input at `path`, with the inputs that it has in turn.
    pub(super) fn identity(&self, path: &InputPath) -> Option<Identity> {
        let (mut paths, mut parts, mut next) = (vec![path.clone()], Vec::new(), 0);
        while let Some(path) = paths.get(next).cloned() {
            next += 1;
            let Input { locked, pending, .. } = self.inputs.get(&path)?;
            parts.push(match locked.as_ref().filter(|it| it.nar_hash.is_some() || it.rev.is_some()) {
                Some(locked) => Identity::of("locked", format!("{locked:?}")),
                // Nix would lock two flakes that ask for the same to the same.
                None => Identity::of("pending", pending.as_ref()?),
            });
            for (name, target) in self.inputs_of(&path).filter(|(_, target)| !target.is_empty()) {
                let index = paths.iter().position(|path| *path == target).unwrap_or(paths.len());
                paths.extend((index == paths.len()).then_some(target));
                parts.push(Identity::of("input", format!("{index} {name}")));
            }
        }
        Identity::combine("flake", parts.into_iter().map(Some))
    }
}

fn child(path: &[String], name: &str) -> InputPath {
    [path, &[name.to_owned()]].concat()
}

impl Builder<'_, '_> {
    /// Adds the inputs of a flake whose text may have changed since it was locked.
    fn add_declared(&mut self, path: &[String], folder: &str, locked: Option<Locked<'_>>) {
        let lock = Lock::read(self.vfs, folder).unwrap_or_else(|problem| {
            self.graph.problem = self.graph.problem.take().or(path.is_empty().then_some(problem));
            Lock::default()
        });
        let own = lock.root().map(|node| Locked { lock: &lock, owner: path, node });
        for input in declared::inputs(self.ev, folder) {
            if path.is_empty() {
                self.declaration = input.key;
            }
            self.note_follows(path, path, &input);
            let parent =
                [locked, own].into_iter().flatten().find(|it| it.node.inputs.contains_key(input.name));
            self.add(path, input.name, Some(folder), Some(&input), parent);
        }
    }

    /// The flake at `owner` has declared `input` for the one at `parent`. The outermost flake has the last word.
    fn note_follows(&mut self, owner: &[String], parent: &[String], input: &Declared<'_>) {
        let path = child(parent, input.name);
        input.inputs.iter().for_each(|inner| self.note_follows(owner, &path, inner));
        if let Some(target) = input.follows {
            let steps = target.split('/').filter(|step| !step.is_empty()).map(str::to_owned);
            self.graph.follows.entry(path).or_insert_with(|| owner.iter().cloned().chain(steps).collect());
        }
    }

    /// Adds the input `name` of the flake at `parent`, which lies in `folder` and has the node `parent_lock`.
    fn add(
        &mut self,
        parent: &[String],
        name: &str,
        folder: Option<&str>,
        declared: Option<&Declared<'_>>,
        parent_lock: Option<Locked<'_>>,
    ) {
        self.graph.names.entry(parent.to_vec()).or_default().push(name.to_owned());
        let path = child(parent, name);
        let written = declared.and_then(|it| it.reference.as_ref());
        let mut locked = None;
        match parent_lock.and_then(|it| Some((it, it.node.inputs.get(name)?))) {
            Some((it, Edge::Node(key))) => locked = it.lock.node(key).map(|node| Locked { node, ..it }),
            // A flake further out may have overridden what this one writes.
            Some((it, Edge::Follows(target))) if written.is_none() || it.owner != parent => {
                self.graph.follows.entry(path.clone()).or_insert_with(|| [it.owner, target].concat());
            }
            _ => {}
        }
        let overridden = self.vfs.overridden_input(&path.join("/"));
        if overridden.is_some() {
            self.graph.follows.remove(&path);
        }
        if self.graph.follows.contains_key(&path)
            || path.len() > DEPTH
            || self.graph.inputs.len() > MOST_INPUTS
        {
            return;
        }

        let in_lock = locked.map(|it| &it.node.locked);
        let is_outdated = |it: &Locked<'_>| {
            it.owner == parent
                && written.zip(it.node.original.as_ref()).is_some_and(|(a, b)| a.differs_from(b))
        };
        let locked = locked.filter(|it| !is_outdated(it));
        let reference = written.or(locked.map(|it| &it.node.locked));
        let relative =
            reference.and_then(Reference::local_path).zip(folder).map(|(path, folder)| join(folder, path));
        let local = overridden.map(str::to_owned).or(relative);
        let local = local.filter(|path| self.vfs.add_local_input(path, self.declaration));
        let fixed = locked.map(|it| &it.node.locked).filter(|_| local.is_none());
        let tree = match local {
            Some(path) => Some(StorePath { path, is_exact: false }),
            None => fixed.and_then(|it| self.vfs.add_locked_input(it.nar_hash.as_ref()?, self.declaration)),
        };
        let dir = reference.and_then(|it| it.dir.as_deref()).filter(|_| overridden.is_none());
        let folder = tree.as_ref().map(|tree| join(&tree.path, dir.unwrap_or(".")));

        let origin = Origin {
            name,
            words: written.into_iter().chain(in_lock).flat_map(Reference::words).collect(),
            locked_revision: in_lock.and_then(|it| it.rev.as_deref()),
            folder: folder.as_deref(),
        };
        let is_flake = declared.map(|it| it.is_flake).or(locked.and_then(|it| it.node.flake)).unwrap_or(true);
        let pending = (tree.is_none() && fixed.is_none())
            .then(|| written.map_or(name.to_owned(), |written| format!("{written:?}")));
        let input = Input {
            role: origin.role(self.vfs),
            is_flake,
            tree,
            folder: folder.clone(),
            locked: fixed.cloned(),
            pending,
        };
        self.graph.inputs.insert(path.clone(), input);
        match &folder {
            Some(folder) if is_flake && fixed.is_none() => self.add_declared(&path, folder, locked),
            _ => {
                for name in locked.iter().flat_map(|it| it.node.inputs.keys()) {
                    self.add(&path, name, folder.as_deref(), None, locked);
                }
            }
        }
    }
}
