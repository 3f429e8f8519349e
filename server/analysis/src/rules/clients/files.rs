//! What a task and its templates can reach of the client's files.

use nix::eval::{Cause, HOLE};
use schema::NomadVersion;

use super::{Candidates, DENIED_IN_TEMPLATE, Need, STORE_PATH_OUTSIDE_CHROOT, matches_glob};
use crate::{
    job::{
        At, Partial,
        client::Client,
        effective::{Task, files::Writer},
        runtime::{
            files::inside,
            template::{self, Inputs},
        },
        views::Template,
    },
    rules::{
        files::{DESTINATION_OUTSIDE_TASK, is_outside_task},
        templates::{SOURCE_OUTSIDE_SANDBOX, is_outside_sandbox},
    },
};

const DENIES_EXECUTE_TEMPLATE: NomadVersion = NomadVersion::new(1, 9);
const STORE: &str = "/nix/store";

/// How the evaluator names the two ways in which a module gets nixpkgs.
const PACKAGE_SETS: [&str; 2] = ["`pkgs`", "the module argument `pkgs`"];

pub(super) fn check<'a>(clients: &mut Candidates<'_, '_, 'a>, task: Task<'a>) {
    chroot(clients, task);
    for template in task.templates().iter() {
        source(clients, *template);
        calls(clients, *template);
    }
    for file in task.files().items {
        if matches!(file.writer, Writer::Template(_)) && is_outside_task(&file) {
            let need = Need::new(&DESTINATION_OUTSIDE_TASK, file.written.origin);
            outside_sandbox(clients, need, "write outside the task's folder; write it under `../alloc/`");
        }
    }
}

/// Whether `text` starts with a path in the Nix store.
pub(super) fn is_store_path(text: At<Partial<'_>>) -> bool {
    let rest = text.text().strip_prefix(HOLE).filter(|rest| rest.is_empty() || rest.starts_with(['/', ':']));
    match text.value.0.unknown.map(|why| why.cause) {
        _ if inside(text.text(), STORE).is_some() => true,
        // A file that is copied to the store keeps its own path here.
        Some(Cause::StorePath) => rest.is_some() || text.text().starts_with('/'),
        Some(Cause::Built(_)) => rest.is_some(),
        Some(Cause::Outside(what)) => rest.is_some() && PACKAGE_SETS.contains(&what),
        _ => false,
    }
}

fn chroot<'a>(clients: &mut Candidates<'_, '_, 'a>, task: Task<'a>) -> Option<()> {
    let driver = task.driver().written_text().filter(|driver| matches!(**driver, "exec" | "java"))?;
    let config = task.config().node();
    let run = ["command", "jar_path"].map(|key| (config.get(key), true));
    let arguments = config.get("args").as_written().children().map(|argument| (argument, false));
    let mut texts = run
        .into_iter()
        .chain(arguments)
        .filter_map(|(node, is_run)| Some((node.as_written().as_opt::<Partial<'a>>().set()?, is_run)));
    let (path, is_run) = texts.find(|(text, _)| is_store_path(*text))?;
    let exact = path.value.0.exact().ok();
    let may_hold = |folder: &str| {
        let folder = nix::normalize_path(&format!("/{folder}"));
        let in_store =
            || exact.map_or(inside(&folder, STORE).is_some(), |path| inside(path, &folder).is_some());
        folder.contains([HOLE, '$']) || matches!(&*folder, "/" | "/nix" | STORE) || in_store()
    };
    let (mounts, files) = (task.mounts(), task.files());
    let is_brought = mounts.items.iter().any(|mount| may_hold(&mount.target))
        || files.items.iter().any(|file| {
            may_hold(&file.path)
                || matches!(file.writer, Writer::Artifact) && file.path == "local" && exact.is_some()
        });
    (mounts.is_all && files.is_all && !is_brought).then_some(())?;
    let refusal = |Client { chroot, .. }: &Client| {
        let lacks_it =
            !chroot.is_open && chroot.known.values().all(|to| to.place_if(|to| !may_hold(to)).is_some());
        lacks_it.then_some((chroot.at, "leaves the store out of `chroot_env`"))
    };
    clients.require(Need::new(&STORE_PATH_OUTSIDE_CHROOT, path.origin).certain_if(is_run), refusal, |_| {
        format!("this path is in the Nix store, which no client that can take this group puts in the chroot of `{}` tasks; mount a host volume on `/nix/store`, or add it to a client's `chroot_env`", *driver)
    });
    Some(())
}

fn outside_sandbox(clients: &mut Candidates<'_, '_, '_>, need: Need, what: &str) {
    let refusal = |client: &Client| {
        client.has_file_sandbox.place_if(|has| *has).zip(Some("keeps templates in a sandbox"))
    };
    clients.require(need, refusal, |_| {
        format!("no client that can take this group lets a template {what}, or set `disable_file_sandbox = true` in a client's `template`")
    });
}

fn source<'a>(clients: &mut Candidates<'_, '_, 'a>, template: Template<'a>) -> Option<()> {
    let source = template.source().as_written().partial().set();
    let source = source.filter(|source| is_outside_sandbox(source.text()) || is_store_path(*source))?;
    let what = "read its `source` from the host; write `data = builtins.readFile …;`";
    outside_sandbox(clients, Need::new(&SOURCE_OUTSIDE_SANDBOX, source.origin), what);
    Some(())
}

fn calls<'a>(clients: &mut Candidates<'_, '_, 'a>, template: Template<'a>) -> Option<()> {
    let (data, parsed) = template::of(template).filter(|(_, parsed)| parsed.fault.is_none())?;
    let version = clients.cx.flavor.schema.nomad_version();
    let denial = |client: &Client, name: &str| {
        let at =
            client.denied_functions.place_if(|all| all.iter().any(|pattern| matches_glob(pattern, name)))?;
        (at.is_written() || name != "executeTemplate" || version >= DENIES_EXECUTE_TEMPLATE).then_some(at)
    };
    let may_be_refused = |name: &str| {
        name == "file"
            || !template::functions::is_of_go(name)
                && clients.clients().any(|client| denial(client, name).is_some())
    };
    let watched =
        Vec::from_iter(parsed.calls.iter().map(|call| call.name).filter(|name| may_be_refused(name)));
    (!watched.is_empty()).then_some(())?;
    for call in parsed.run(Inputs { watched: &watched, ..Inputs::default() }).calls {
        let name = &data.text()[call.range.clone()];
        let need = Need::new(&DENIED_IN_TEMPLATE, data.origin_of(call.range)).certain_if(call.is_certain);
        let refusal = |client: &Client| denial(client, name).zip(Some("denies it"));
        let is_allowed = clients.require(need, refusal, |_| {
            format!("no client that can take this group lets a template call `{name}`; do without it, or leave it out of `function_denylist` in a client's `template`")
        });
        if is_allowed && name == "file" && call.argument.is_some_and(|path| path.starts_with('/')) {
            outside_sandbox(clients, need, "read the host's files; put the text into the job");
        }
    }
    Some(())
}
