//! The prose for each option and driver key.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Doc {
    /// One to three sentences of Markdown.
    pub text: String,
    /// What Nomad uses when the option is not set, in words. An option whose default is a constant has none here:
    /// `analysis` has the table of those.
    pub default: Option<String>,
    pub unit: Option<String>,
    /// The allowed values. Empty if there is no fixed list.
    #[serde(default)]
    pub values: Vec<String>,
    /// The page and anchor in Nomad's documentation; see [`Doc::url`].
    pub link: String,
}

impl Doc {
    pub fn url(&self) -> String {
        format!("https://developer.hashicorp.com/nomad/{}", self.link)
    }
}

/// By block and option, or by driver and path.
type Docs = HashMap<String, HashMap<String, Doc>>;

static OPTION_DOCS: LazyLock<Docs> = LazyLock::new(|| {
    parse(&[
        include_str!("../docs/job.toml"),
        include_str!("../docs/task.toml"),
        include_str!("../docs/service.toml"),
        include_str!("../docs/connect.toml"),
    ])
});

static DRIVER_DOCS: LazyLock<Docs> = LazyLock::new(|| parse(&[include_str!("../docs/drivers.toml")]));

pub(crate) fn option(block: &str, nix: &str) -> Option<&'static Doc> {
    OPTION_DOCS.get(block)?.get(nix)
}

pub(crate) fn driver_key(driver: &str, path: &str) -> Option<&'static Doc> {
    DRIVER_DOCS.get(driver)?.get(path)
}

fn parse(files: &[&str]) -> Docs {
    let mut docs = Docs::new();
    for file in files {
        for (owner, entries) in toml::from_str::<Docs>(file).expect("the embedded prose is valid") {
            docs.entry(owner).or_default().extend(entries);
        }
    }
    docs
}
