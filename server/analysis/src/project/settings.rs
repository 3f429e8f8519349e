//! Finds the settings that hold for a project.

use crate::{
    base::{
        RawFinding,
        files::{
            Boundary, FileCache,
            path::{join, with_ancestors},
        },
        settings::{PolicyFile, SETTINGS_FILE, Settings},
    },
    rules::{self, BAD_SETTINGS},
};

/// The settings of the project in `folder`: the `chosen` file, or else the nearest one. Those that are the
/// user's own, rather than the project's, widen the `boundary` by what they name.
pub(super) fn find(
    files: &FileCache,
    boundary: &mut Boundary,
    folder: &str,
    chosen: Option<&str>,
) -> Settings {
    if let Some(path) = chosen {
        return read(files, boundary, path, true);
    }
    let paths = with_ancestors(folder).map(|folder| join(folder, SETTINGS_FILE));
    let mut paths = paths.filter(|path| files.kind(path).is_some());
    let Some(nearest) = paths.next() else { return Settings::default() };
    let mut settings = read(files, boundary, &nearest, !boundary.encloses(&nearest));
    // A team's own settings must not switch off the platform's gate.
    let further_up: Vec<_> =
        paths.filter(|path| boundary.encloses(path) || boundary.admit(files, path).is_ok()).collect();
    for path in further_up {
        let outer = read(files, boundary, &path, false);
        settings.mistakes.extend(outer.mistakes.iter().filter(|mistake| mistake.is_fatal).cloned());
        let is_new = |file: &&PolicyFile| settings.policies.iter().all(|own| own.path != file.path);
        let inherited: Vec<_> = outer.policies.iter().filter(is_new).cloned().collect();
        settings.policies.extend(inherited.into_iter().map(|file| PolicyFile { is_inherited: true, ..file }));
        if !outer.policies.is_empty() {
            settings.outer = Some(Box::new(outer));
        }
    }
    settings
}

fn read(files: &FileCache, boundary: &mut Boundary, path: &str, is_trusted: bool) -> Settings {
    let source = files.resolve(path).and_then(|resolved| {
        if is_trusted || resolved == path {
            boundary.trust(resolved.to_string());
        }
        boundary.admit(files, &resolved).and_then(|_| files.read(&resolved))
    });
    let settings = source.map_or_else(
        |error| Settings::unreadable(files.start_of(path), &error),
        |source| Settings::parse(&source),
    );
    if is_trusted {
        let named = settings
            .policies
            .iter()
            .map(|file| &file.path)
            .chain(settings.roots.iter().map(|(path, _)| path));
        let agents = settings.agents.iter().map(|agent| &agent.path);
        boundary.trust_with_imports(files, named.chain(agents.clone()).cloned().collect());
        agents.for_each(|path| boundary.trust_folder(files, path));
    }
    settings
}

/// What is wrong in the settings themselves.
pub(super) fn findings(settings: &Settings) -> impl Iterator<Item = RawFinding> {
    let mistakes = settings.mistakes.iter().map(|mistake| RawFinding {
        is_mandatory: mistake.is_fatal,
        ..BAD_SETTINGS.at(mistake.at, &mistake.message)
    });
    let codes = settings
        .codes
        .iter()
        .filter_map(|(code, at)| Some(BAD_SETTINGS.at(*at, rules::check_code(code).err()?)));
    mistakes.chain(codes)
}
