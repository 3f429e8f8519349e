//! Reads the configurations that the setting `agents` names.

mod hcl;
mod nixos;
mod terraform;

use nix::{EntryKind, Files, Span, eval::Eval};

use super::Project;
use crate::{
    base::{
        RawFinding, Severity,
        files::{
            Vfs,
            path::{file_name, join},
        },
        settings::AgentFile,
    },
    job::client::{Agents, Host, Role, Setting},
    rules::BAD_AGENT_FILE,
};

/// The project's agents, and what is wrong with their files. One that cannot be read may be any client.
pub(crate) fn read(ev: &Eval<'_>, project: &Project) -> (Agents, Vec<RawFinding>) {
    let (vfs, mut agents, mut findings) = (&*project.vfs, Agents::default(), Vec::new());
    for agent in &project.settings.agents {
        let mut reader = Reader { ev, vfs, agent, findings: &mut findings };
        let module = [agent.path.clone(), join(&agent.path, "default.nix")]
            .into_iter()
            .find(|path| path.ends_with(".nix") && vfs.read_code(path).is_ok());
        let read = match &module {
            Some(module) => reader.nixos(module),
            None => Some((reader.files(&agent.path), Host::ANY)),
        };
        let Some((files, host)) = read else { continue };
        let start = module.map_or(agent.named_at, |module| vfs.start_of(&module));
        if agents.add(&agent.label, start, &files, host) == Role::Unstated {
            let fault = "enables neither a client nor a server, so it may be a part of any client, and no job is ruled out; name a folder or a module that has all of one agent's settings";
            reader.report(&agent.path, fault).severity(Severity::Info);
        }
    }
    if agents.acl.is_some() {
        agents.grants = terraform::grants(vfs, project.root.path());
    }
    agents.modules = ev.loaded().iter().map(|source| source.id).collect();
    (agents, findings)
}

struct Reader<'r, 'a> {
    ev: &'r Eval<'a>,
    vfs: &'r Vfs,
    agent: &'r AgentFile,
    findings: &'r mut Vec<RawFinding>,
}

impl Reader<'_, '_> {
    /// What `nomad agent -config` reads at `path`, in its order.
    fn files(&mut self, path: &str) -> Vec<Setting> {
        let is_folder = self.vfs.kind(path) == Some(EntryKind::Directory);
        let Some(Ok(entries)) = is_folder.then(|| self.vfs.read_dir(path)) else {
            return vec![self.file(path)];
        };
        let paths =
            entries.iter().filter(|(name, _)| is_configuration(name)).map(|(name, _)| join(path, name));
        let paths = Vec::from_iter(paths.filter(|path| self.vfs.kind(path) != Some(EntryKind::Directory)));
        let mut files = Vec::from_iter(paths.iter().map(|path| self.file(path)));
        if self.vfs.hides_entry(path, is_configuration) {
            files.push(Setting::UNKNOWN);
        } else if files.is_empty() {
            self.report(path, "has no `.hcl` or `.json` file, and no `default.nix`");
            files.push(Setting::UNKNOWN);
        }
        files
    }

    fn file(&mut self, path: &str) -> Setting {
        match self.vfs.read(path) {
            Ok(source) => match hcl::parse(&source.text, &|range| Span::of(source.id, range)) {
                Ok(file) => return file,
                Err(error) => self.report_at(
                    Span::of(source.id, error.offset..error.offset),
                    &format!("does not parse: {}", error.message),
                ),
            },
            Err(error) => _ = self.report(path, &error.to_string()),
        }
        Setting::UNKNOWN
    }

    /// Reports at the entry in the settings, since the line at fault may hold a secret.
    fn report(&mut self, path: &str, fault: &str) -> &mut RawFinding {
        let AgentFile { label, path: own, named_at } = self.agent;
        let message = match path == own {
            true => format!("the agent's configuration `{label}` {fault}"),
            false => format!("`{}`, a part of the agent's configuration `{label}`, {fault}", file_name(path)),
        };
        self.findings.push(BAD_AGENT_FILE.at(*named_at, message));
        let last = self.findings.len() - 1;
        &mut self.findings[last]
    }

    fn report_at(&mut self, at: Span, fault: &str) {
        let at = Span { end: at.start, ..at };
        match self.vfs.locate(at) {
            Some(place) => {
                let fault = format!("{fault} (line {})", place.line());
                self.report(&place.source.path, &fault).related_in_private(at, "here")
            }
            None => self.report(&self.agent.path, fault),
        };
    }
}

/// Whether the agent reads a file of this name in a folder.
fn is_configuration(name: &str) -> bool {
    (name.ends_with(".hcl") || name.ends_with(".json")) && !file_name(name).starts_with(".#")
}
