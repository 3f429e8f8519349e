//! Which projects a path has files of, and which files each project has.

use std::collections::{BTreeMap, BTreeSet};

use nix::EntryKind;

use super::Workspace;
use crate::{
    base::{
        files::{
            FileCache,
            path::{is_hcl, is_within, parent},
        },
        parallel,
    },
    engine::{Engine, Scope},
    project::{Membership, Project, Root, Roots},
};

/// What walks have found since a file last came or went.
#[derive(Default)]
pub(super) struct Layout {
    /// By a path that was given to a check.
    covered: BTreeMap<String, Covered>,
    roots_of_folders: BTreeMap<String, Root>,
    /// The projects whose list of files is up to date.
    walked: BTreeSet<Root>,
}

#[derive(Default)]
struct Covered {
    roots: BTreeSet<Root>,
    /// The files that `.nix` links lead to.
    linked: Vec<String>,
    /// The files in linked folders.
    behind_links: Vec<String>,
}

impl Workspace {
    /// The projects that `paths` have files of, each with those files among its own.
    pub(super) fn cover(&mut self, paths: &[String]) -> (BTreeSet<Root>, Scope) {
        let (mut roots, mut scope) = (BTreeSet::new(), Scope::default());
        for path in paths {
            if self.files.kind(path) == Some(EntryKind::Regular) {
                // A file that is asked for by name is checked even where a walk would pass it over.
                roots.insert(self.adopt(path, Membership::Asked));
                scope.add_named(path);
                continue;
            }
            if !self.layout.covered.contains_key(path) {
                let covered = self.walk(path);
                self.layout.covered.insert(path.clone(), covered);
            }
            let covered = &self.layout.covered[path];
            roots.extend(covered.roots.iter().cloned());
            [path].into_iter().chain(&covered.linked).for_each(|path| scope.add(path));
            covered.behind_links.iter().for_each(|file| scope.add_behind_link(file));
        }
        (roots, scope)
    }

    fn walk(&mut self, folder: &str) -> Covered {
        let mut covered = Covered::default();
        covered.roots.insert(self.root_of_folder(folder));
        let mut links = Vec::new();
        for (root, files) in Roots::new(&self.files, &self.folders).group(self.files.nix_files(folder)) {
            links.extend(links_among(&self.files, &files).into_iter().map(|link| (root.clone(), link)));
            // The walk has already found all of a project that lies inside the folder.
            if matches!(&root, Root::Tree(tree) if is_within(tree, folder))
                && self.layout.walked.insert(root.clone())
            {
                let beside = Roots::new(&self.files, &self.folders).hcl_beside(&root);
                self.project(root.clone()).set_walked_files(files, beside);
            }
            covered.roots.insert(root);
        }
        for (root, link) in links {
            let Ok(target) = self.project(root).vfs.resolve(&link).map(String::from) else { continue };
            if self.files.kind(&target) == Some(EntryKind::Regular) {
                covered.roots.insert(self.adopt(&target, Membership::Asked));
                covered.linked.push(target);
            }
        }
        self.add_passed_over(folder, &mut covered);
        covered
    }

    /// Where there are policies, adds the files that ignore files, hidden folders and links keep from a walk.
    fn add_passed_over(&mut self, folder: &str, covered: &mut Covered) {
        let mut searched: Vec<String> = Vec::new();
        for root in covered.roots.clone() {
            let start = if is_within(root.path(), folder) { root.path() } else { folder }.to_owned();
            let project = self.project(root);
            if project.settings.policies.is_empty() || searched.iter().any(|done| is_within(&start, done)) {
                continue;
            }
            for file in project.vfs.tracked_nix_files(&start) {
                covered.roots.insert(self.adopt(&file, Membership::PassedOver));
                covered.behind_links.extend((!is_within(&file, folder)).then_some(file));
            }
            searched.push(start);
        }
    }

    fn adopt(&mut self, file: &str, membership: Membership) -> Root {
        let root = self.root_of_folder(parent(file));
        self.project(root.clone()).adopt(file, membership);
        root
    }

    pub(super) fn root_of_folder(&mut self, folder: &str) -> Root {
        let find = || Roots::new(&self.files, &self.folders).of_folder(folder);
        self.layout.roots_of_folders.entry(folder.to_owned()).or_insert_with(find).clone()
    }

    pub(super) fn engine_of_folder(&mut self, folder: &str) -> &mut Engine {
        let root = self.root_of_folder(folder);
        self.engine(root)
    }

    pub(super) fn engine(&mut self, root: Root) -> &mut Engine {
        let is_unwalked = !self.layout.walked.contains(&root) && self.layout.walked.insert(root.clone());
        let engine = self.engines.entry(root).or_insert_with_key(|root| {
            let mut project = Project::new(&self.files, root, &self.named, self.settings_file.as_deref());
            project.settings.nomad_version = self.nomad_version.or(project.settings.nomad_version);
            Engine::new(project)
        });
        if is_unwalked {
            let (mut roots, root) = (Roots::new(&self.files, &self.folders), &engine.project.root);
            let (files, beside) = (roots.files_of(root), roots.hcl_beside(root));
            engine.project.set_walked_files(files, beside);
        }
        engine.cancel = self.cancel.clone();
        engine
    }

    fn project(&mut self, root: Root) -> &mut Project {
        &mut self.engine(root).project
    }

    /// Has the next question walk the folders again. Results stay for each project that has the same files.
    pub(super) fn forget_layout(&mut self) {
        self.layout = Layout::default();
    }

    pub(super) fn forget_projects(&mut self) {
        self.engines.clear();
        self.forget_layout();
    }
}

/// This is the first look at each file, and so takes a call to the system for each.
fn links_among(files: &FileCache, paths: &[String]) -> Vec<String> {
    let mut paths: Vec<_> = paths.iter().filter(|path| !is_hcl(path)).map(Some).collect();
    parallel::for_each(&mut paths, |path| {
        path.take_if(|path| files.metadata(path).ok().is_none_or(|metadata| metadata.target.is_none()));
    });
    paths.into_iter().flatten().cloned().collect()
}
