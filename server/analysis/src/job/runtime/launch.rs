//! What a client has made of a task when it hands it to the driver.

use nix::eval::HOLE;

use super::{Environment, PlacedTask, env_file, template};
use crate::job::model::{Node, Text, Value};

pub(crate) struct Launch<'m> {
    task: PlacedTask<'m>,
    /// With what templates add.
    pub(crate) environment: Environment,
    pub(crate) templates: Vec<RenderedTemplate<'m>>,
}

pub(crate) struct RenderedTemplate<'m> {
    pub(crate) block: &'m Node,
    pub(crate) destination: Text,
    pub(crate) text: Text,
}

impl<'m> Launch<'m> {
    pub(crate) fn of(task: PlacedTask<'m>) -> Launch<'m> {
        let mut environment = Environment::before_templates(task);
        let templates: Vec<_> =
            task.task.each("templates").map(|block| render(block, &environment)).collect();
        for template in templates.iter().filter(|template| template.block.is_true("env")) {
            environment.add_rendered(env_file::parse(&template.text), &template.text);
        }
        Launch { task, environment, templates }
    }

    /// The strings of the driver's key `name`, which holds one or a list of them, as the driver gets them.
    pub(crate) fn config(&self, name: &str) -> Vec<Text> {
        let Some(node) = self.task.task.at(&["config", name]) else { return Vec::new() };
        let texts = match &node.value {
            Value::List { items, rest } => {
                let rest = rest.iter().cloned().map(Text::from);
                items.iter().map(Node::as_text).chain(rest).collect()
            }
            _ => vec![node.as_text()],
        };
        texts.iter().map(|text| self.environment.expand_in_config(text)).collect()
    }
}

fn render<'m>(block: &'m Node, environment: &Environment) -> RenderedTemplate<'m> {
    let delimiter = |name, usual| block.text(name).map(|text| if text.is_empty() { usual } else { text });
    let text =
        match (block.get("data"), delimiter("leftDelimiter", "{{").zip(delimiter("rightDelimiter", "}}"))) {
            (Some(data), Some(delimiters)) => {
                template::render(&data.as_text(), delimiters, &|name| environment.read(name))
                    .unwrap_or_else(|| Text::placeholder("the template fails"))
            }
            (Some(_), None) => Text::placeholder("a template with unknown delimiters"),
            (None, _) => Text::placeholder(format!(
                "rendered from {}",
                environment.expand(&block.to_text("source")).text.replace(HOLE, "…")
            )),
        };
    RenderedTemplate { block, destination: environment.expand(&block.to_text("destination")), text }
}
