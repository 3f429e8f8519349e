//! The crate's layers import one way, and only the engine builds an evaluator.

use std::{fs, path::Path};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Each may name those before it.
const LAYERS: [&str; 7] = ["base", "job", "rules", "project", "engine", "features", "workspace"];

/// Each source file's module path, and its tokens.
fn modules(folder: &Path, outer: &[String]) -> Vec<(Vec<String>, TokenStream)> {
    let of_entry = |path: &Path| {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let module = outer.iter().cloned().chain((name != "mod").then_some(name)).collect::<Vec<_>>();
        match path.is_dir() {
            true => modules(path, &module),
            false => vec![(module, fs::read_to_string(path).unwrap().parse().unwrap())],
        }
    };
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.is_dir() || path.extension() == Some("rs".as_ref()))
        .flat_map(|it| of_entry(&it))
        .collect()
}

fn sources() -> Vec<(Vec<String>, TokenStream)> {
    let mut all = modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[]);
    // A file of unit tests may drive the whole crate.
    all.retain(|(module, _)| module != &["lib"] && module.last().is_none_or(|name| name != "tests"));
    all
}

/// The items of the crate's root that `tokens` name, in a module that is `depth` steps below it.
fn names_at_root(tokens: TokenStream, depth: usize) -> Vec<String> {
    let tokens: Vec<_> =
        tokens.into_iter().filter(|it| !matches!(it, TokenTree::Punct(it) if it.as_char() == ':')).collect();
    let is = |index: usize, word: &str| matches!(tokens.get(index), Some(TokenTree::Ident(it)) if it == word);
    let mut names = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let is_at_root = index >= 1 && is(index - 1, "crate")
            || index >= depth && (index - depth..index).all(|before| is(before, "super"));
        match token {
            TokenTree::Ident(name) if is_at_root => names.push(name.to_string()),
            TokenTree::Group(list) if is_at_root && list.delimiter() == Delimiter::Brace => {
                let items = Vec::from_iter(list.stream());
                let items = items.split(|it| matches!(it, TokenTree::Punct(it) if it.as_char() == ','));
                names.extend(items.filter_map(|item| item.first()).map(ToString::to_string));
            }
            TokenTree::Group(group) => {
                let is_module = index >= 2 && is(index - 2, "mod");
                names.extend(names_at_root(group.stream(), depth + usize::from(is_module)));
            }
            _ => {}
        }
    }
    names
}

/// What the module names above its own layer. The root's own exports count as the top.
fn upward_imports(module: &[String], tokens: TokenStream) -> Vec<String> {
    let rank = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let own = rank(&module[0]).unwrap_or_else(|| panic!("`{}` is in no layer", module.join("::")));
    let names = names_at_root(tokens, module.len()).into_iter();
    names.filter(|name| rank(name).is_none_or(|other| other > own)).collect()
}

#[test]
fn no_layer_imports_from_one_above_it() {
    let upward =
        sources().into_iter().map(|(module, tokens)| (module.join("::"), upward_imports(&module, tokens)));
    assert_eq!(upward.filter(|(_, names)| !names.is_empty()).collect::<Vec<_>>(), []);
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    let module = ["rules".to_owned(), "network".to_owned()];
    for (code, wanted) in [
        ("use crate::{base::A, job::{engine, B}}; use super::cx; pub(crate) fn f() {}", vec![]),
        ("use crate::{base::A, engine::{B, C}};", vec!["engine"]),
        ("fn f() { crate::project::g(); }", vec!["project"]),
        ("use super::super::features::A;", vec!["features"]),
        ("mod tests { use super::super::cx; use crate::Workspace; }", vec!["Workspace"]),
    ] {
        assert_eq!(upward_imports(&module, code.parse().unwrap()), wanted, "{code}");
    }
}

#[test]
fn one_module_builds_every_heap_and_evaluator() {
    let builds = |tokens: &TokenStream| {
        ["Eval :: new (", "Heap :: default ("].iter().any(|call| tokens.to_string().contains(call))
    };
    let builders = sources().into_iter().filter(|(_, tokens)| builds(tokens));
    assert_eq!(builders.map(|(module, _)| module.join("::")).collect::<Vec<_>>(), ["engine::evaluation"]);
}
