//! Flake references: where an input comes from, as `flake.nix` declares it and `flake.lock` fixes it.

use serde::Deserialize;

#[derive(Debug, Default, Clone, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Reference {
    #[serde(rename = "type")]
    pub(super) scheme: String,
    pub(super) owner: Option<String>,
    pub(super) repo: Option<String>,
    pub(super) url: Option<String>,
    pub(super) path: Option<String>,
    /// A name in the flake registry.
    pub(super) id: Option<String>,
    #[serde(rename = "ref")]
    pub(super) branch: Option<String>,
    pub(super) rev: Option<String>,
    /// The folder within the tree that has `flake.nix`.
    pub(super) dir: Option<String>,
    pub(super) nar_hash: Option<String>,
    pub(super) last_modified: Option<i64>,
    pub(super) rev_count: Option<i64>,
}

const FORGES: [&str; 3] = ["github", "gitlab", "sourcehut"];

impl Reference {
    pub(super) fn parse(url: &str) -> Reference {
        let (location, query) = url.split_once('?').unwrap_or((url, ""));
        let mut parsed = Reference::default();
        let scheme = match location.split_once(':') {
            None if location.starts_with(['.', '/']) => parsed.with("path", "path", location),
            None => parsed.with("indirect", "id", location),
            Some(("flake", id)) => parsed.with("indirect", "id", id),
            Some(("path", path)) => parsed.with("path", "path", path),
            Some((forge, rest)) if FORGES.contains(&forge) => {
                let mut steps = rest.splitn(3, '/');
                let [owner, repo, last] = [(); 3].map(|()| steps.next().map(str::to_owned));
                (parsed.owner, parsed.repo) = (owner, repo);
                let is_hash = |it: &str| it.len() == 40 && it.bytes().all(|byte| byte.is_ascii_hexdigit());
                last.inspect(|last| parsed.set(if is_hash(last) { "rev" } else { "ref" }, last));
                forge
            }
            _ => match location.strip_prefix("git+") {
                Some(url) => parsed.with("git", "url", url),
                None => parsed.with("other", "url", location),
            },
        };
        parsed.scheme = scheme.to_owned();
        form_urlencoded::parse(query.as_bytes()).for_each(|(key, value)| parsed.set(&key, &value));
        parsed
    }

    fn with(&mut self, scheme: &'static str, key: &str, value: &str) -> &'static str {
        self.set(key, value);
        scheme
    }

    pub(super) fn set(&mut self, key: &str, value: &str) {
        let field = match key {
            "type" => return value.clone_into(&mut self.scheme),
            "owner" => &mut self.owner,
            "repo" => &mut self.repo,
            "url" => &mut self.url,
            "path" => &mut self.path,
            "id" => &mut self.id,
            "ref" => &mut self.branch,
            "rev" => &mut self.rev,
            "dir" => &mut self.dir,
            _ => return,
        };
        *field = Some(value.to_owned());
    }

    pub(super) fn local_path(&self) -> Option<&str> {
        self.path.as_deref().filter(|_| self.scheme == "path")
    }

    /// Whether Nix would surely lock this anew, where the lock file was made from `original`.
    pub(super) fn differs_from(&self, original: &Reference) -> bool {
        let parts = |it: &Reference| {
            let parts = [&it.owner, &it.repo, &it.branch, &it.rev, &it.dir];
            (it.scheme.clone(), parts.map(|part| part.as_deref().map(str::to_lowercase)))
        };
        (FORGES.contains(&&*self.scheme) || self.scheme == "git") && parts(self) != parts(original)
    }

    /// The names in it, in lower case.
    pub(super) fn words(&self) -> impl Iterator<Item = String> {
        let parts = [&self.owner, &self.repo, &self.url, &self.path, &self.id, &self.rev, &self.branch];
        parts.into_iter().flatten().flat_map(|part| part.split([':', '/'])).map(str::to_lowercase)
    }
}
