//! One task as it will start, in plain strings.

use std::collections::BTreeMap;

use serde::Serialize;

use super::display;
use crate::{
    base::files::Vfs,
    job::{
        model::{Node, Text},
        runtime::{Launch, PlacedTask, files},
    },
};

/// What is only known at run time or after a build is a placeholder in angle brackets.
#[derive(Debug, Serialize)]
pub struct ShownTask {
    pub job: String,
    pub group: String,
    pub task: String,
    pub driver: String,
    pub image: Option<String>,
    /// With its arguments. Where it is empty, the image decides.
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub files: Vec<ShownFile>,
    pub mounts: Vec<ShownMount>,
    pub ports: Vec<ShownPort>,
    /// What may add to the task, and cannot be seen.
    pub unseen: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ShownFile {
    /// The destination, in the task's directory.
    pub path: String,
    /// Where the task finds it.
    pub seen_at: Vec<String>,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct ShownMount {
    pub source: String,
    pub target: String,
    pub read_only: bool,
}

#[derive(Debug, Serialize)]
pub struct ShownPort {
    pub label: String,
    pub host: String,
    /// The number to listen on.
    pub task: String,
}

impl ShownTask {
    pub(super) fn of(vfs: &Vfs, placed: PlacedTask<'_>) -> ShownTask {
        let (launch, show) = (Launch::of(placed), |text: &Text| display(vfs, text));
        let (task, environment) = (placed.task, &launch.environment);
        let file = |path: &Text, text: &Text| ShownFile {
            path: show(path),
            seen_at: files::seen_at(placed, environment, path).iter().map(show).collect(),
            text: show(text),
        };
        let artifacts = task.each("artifacts").map(|artifact| {
            let [source, destination] =
                ["source", "destination"].map(|it| environment.expand(&artifact.to_text(it)));
            file(&destination, &Text::placeholder(format!("download of {}", show(&source))))
        });
        let payload = task.at(&["dispatchPayload", "file"]).map(|name| {
            file(&Text::concat(["local/".into(), name.as_text()]), &Text::placeholder("dispatch payload"))
        });
        let templates = launch.templates.iter().map(|template| file(&template.destination, &template.text));
        let mounts = files::mounts(placed, environment).into_iter().map(|mount| ShownMount {
            source: show(&mount.source),
            target: show(&mount.target),
            read_only: mount.is_read_only,
        });
        let ports = placed.ports().into_iter().map(|port| ShownPort {
            host: format!("{}:{}", show(&port.address), show(&port.host)),
            task: show(&port.inside),
            label: port.label,
        });
        let lists = ["config", "env", "templates", "artifacts", "volumeMounts"].map(|name| task.get(name));
        let mut unseen: Vec<_> = lists
            .into_iter()
            .flatten()
            .chain([task])
            .filter_map(Node::rest)
            .map(|it| it.cause.clone())
            .collect();
        unseen.sort();
        unseen.dedup();
        ShownTask {
            job: show(&placed.job.to_text("id")),
            group: show(&placed.group.to_text("name")),
            task: show(&task.to_text("name")),
            driver: show(&task.to_text("driver")),
            image: ["image", "image_path"].iter().find_map(|key| launch.config(key).first().map(show)),
            command: command(placed, &launch).iter().map(show).collect(),
            env: environment.iter().map(|(name, value)| (show(&name), show(value))).collect(),
            files: payload.into_iter().chain(artifacts).chain(templates).collect(),
            mounts: mounts.collect(),
            ports: ports.collect(),
            unseen,
        }
    }
}

fn command(placed: PlacedTask<'_>, launch: &Launch<'_>) -> Vec<Text> {
    let flag =
        |flag: &str, key| launch.config(key).into_iter().flat_map(|value| [flag.into(), value]).collect();
    let program = match placed.driver() {
        Some("java") => vec![
            vec!["java".into()],
            launch.config("jvm_options"),
            flag("-cp", "class_path"),
            flag("-jar", "jar_path"),
            launch.config("class"),
        ],
        _ => vec![launch.config("entrypoint"), launch.config("command")],
    };
    program.into_iter().flatten().chain(launch.config("args")).collect()
}
