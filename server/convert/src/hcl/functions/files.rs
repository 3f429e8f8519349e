//! Translates the functions that take a path on the machine that submits the job.

use std::ops::Range;

use super::Argument;
use crate::{
    code::{Code, Level},
    hcl::{Purpose, Translator},
    types::Ty,
};

const NOT_IMPORTED: &str = "the importer copies the job away from its files";

impl<'s> Translator<'s> {
    pub(super) fn of_file(&mut self, name: &str, path: &Argument<'s>, at: Range<usize>) -> Code {
        if self.target.purpose == Purpose::Import {
            return self.hole(at, NOT_IMPORTED);
        }
        let path = self.path(path, at);
        match name {
            "fileexists" => self.call("builtins.pathExists #0", &[&path], Ty::Bool),
            "filebase64" => self.call("base64encode (utf8Bytes (builtins.readFile #0))", &[&path], Ty::Str),
            _ => self.call("builtins.readFile #0", &[&path], Ty::Str),
        }
    }

    pub(super) fn fileset(
        &mut self,
        folder: &Argument<'s>,
        pattern: &Argument<'s>,
        at: Range<usize>,
    ) -> Code {
        if self.target.purpose == Purpose::Import {
            return self.hole(at, NOT_IMPORTED);
        }
        let (folder, pattern) = (self.path(folder, at.clone()), self.argument(pattern, &Ty::Str));
        let Some(serde_json::Value::String(glob)) = self.evaluated(&pattern) else {
            return self.needs_constants("fileset", at);
        };
        let glob = glob.trim_start_matches("./");
        let Some(regex) = regex_of(glob) else {
            return self.hole(
                at,
                "this pattern is malformed or leaves its folder; put the folder in the first argument",
            );
        };
        let depth = if glob.contains("**") { -1 } else { glob.matches('/').count() as i64 };
        let (regex, depth) = (self.string(&regex, at), Code::literal(depth));
        self.call("filesMatching #0 #1 #2", &[&regex, &depth, &folder], Ty::Set(Box::new(Ty::Str)))
    }

    /// `abspath` and `pathexpand`, where the machine has no say.
    pub(super) fn machine_path(&mut self, name: &str, path: &Argument<'s>, at: Range<usize>) -> Code {
        let path = self.argument(path, &Ty::Str);
        match (name, self.evaluated(&path).as_ref().and_then(|path| path.as_str())) {
            ("abspath", Some(text)) if text.starts_with('/') => self.call("tidyPath #0", &[&path], Ty::Str),
            ("pathexpand", Some(text)) if !text.starts_with('~') => path,
            _ => self.hole(at, format!("`{name}` depends on where Nomad is run; write the absolute path")),
        }
    }

    /// The Nix path for one that Nomad takes from its working folder.
    fn path(&mut self, path: &Argument<'s>, at: Range<usize>) -> Code {
        let path = self.argument(path, &Ty::Str);
        if let Some(serde_json::Value::String(text)) = self.evaluated(&path) {
            if text.starts_with('~') {
                return self.hole(at, "`~` depends on who runs Nomad; write the path in full");
            }
            self.paths.extend(Some(text).filter(|text| !text.starts_with('/')));
        }
        let folder = self.folder.trim_end_matches('/');
        let whole = path.as_str().map(|path| match path.trim_start_matches("./") {
            _ if folder.is_empty() || path.starts_with('/') => path.to_owned(),
            rest => format!("{folder}/{rest}"),
        });
        whole.as_deref().and_then(path_literal).unwrap_or_else(|| {
            let folder = path_literal(&format!("{folder}{}", if folder.is_empty() { "." } else { "/." }))
                .unwrap_or_else(|| {
                    Code::new(
                        format!("./. + {}", Code::literal(format!("/{folder}")).text),
                        Level::Sum,
                        Ty::Any,
                    )
                });
            self.call("asPath #0 #1", &[&folder, &path], Ty::Any)
        })
    }
}

fn path_literal(path: &str) -> Option<Code> {
    let is_plain = |name: &str| {
        !name.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-' | '+'))
    };
    let has_start = ["/", "./", "../"].iter().any(|start| path.starts_with(start));
    let text = if has_start { path.to_owned() } else { format!("./{path}") };
    path.strip_prefix('/')
        .unwrap_or(path)
        .split('/')
        .all(is_plain)
        .then(|| Code::new(text, Level::Atom, Ty::Any))
}

/// The POSIX regular expression for a pattern with `*`, `**`, `?`, `[…]` and `{…,…}`.
fn regex_of(glob: &str) -> Option<String> {
    let (mut regex, mut braces) = (String::new(), 0usize);
    let mut names = glob.split('/').peekable();
    while let Some(name) = names.next() {
        let is_last = names.peek().is_none();
        match name {
            "" | "." | ".." => return None,
            "**" => regex += if is_last { ".*" } else { "(.*/)?" },
            _ => {
                let mut chars = name.chars();
                while let Some(c) = chars.next() {
                    match c {
                        '*' => regex += "[^/]*",
                        '?' => regex += "[^/]",
                        '[' => {
                            let (class, rest) = chars.as_str().split_once(']')?;
                            (regex, chars) = (format!("{regex}[{class}]"), rest.chars());
                        }
                        '{' => (regex, braces) = (regex + "(", braces + 1),
                        ',' if braces > 0 => regex.push('|'),
                        '}' if braces > 0 => (regex, braces) = (regex + ")", braces - 1),
                        '\\' => regex += &super::patterns::escape(chars.next()?),
                        _ => regex += &super::patterns::escape(c),
                    }
                }
                regex += if is_last { "" } else { "/" };
            }
        }
    }
    (braces == 0).then_some(regex)
}
