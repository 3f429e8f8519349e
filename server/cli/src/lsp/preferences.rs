//! The editor's settings for this server. Those of a project are in its own settings file.

use serde_json::Value;

pub(super) const SECTION: &str = "nix-nomad-ls";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Preferences {
    /// Off for those whose Nix language server reports them too.
    pub(super) syntax_errors: bool,
    pub(super) inlay_hints: bool,
    pub(super) code_lens: bool,
}

impl Default for Preferences {
    fn default() -> Preferences {
        Preferences { syntax_errors: true, inlay_hints: true, code_lens: true }
    }
}

impl Preferences {
    /// These, overridden by what `settings` has. Clients send the section by itself or under its name.
    pub(super) fn with(self, settings: &Value) -> Preferences {
        let section = settings.get(SECTION).unwrap_or(settings);
        Preferences {
            syntax_errors: section["syntaxErrors"].as_bool().unwrap_or(self.syntax_errors),
            code_lens: section["codeLens"].as_bool().unwrap_or(self.code_lens),
            inlay_hints: section["inlayHints"].as_bool().unwrap_or(self.inlay_hints),
        }
    }
}
