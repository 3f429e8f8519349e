//! Reads variable files, and tells which variables a job takes.

use hcl_edit::Span;
use serde_json::Value as Json;

use crate::{Error, Given, Variables, hcl, readable};

/// The values in a file for Nomad's `-var-file`, in HCL or JSON.
pub fn variable_file(source: &str) -> Result<Variables, Vec<Error>> {
    let source = &readable(source)?;
    if source.trim_start().starts_with('{') {
        let Json::Object(members) = crate::json::parse(source)? else { return Ok(Variables::new()) };
        // HCL's JSON syntax keeps comments under this name.
        let values = members.into_iter().filter(|(name, _)| name != "//");
        return Ok(values.map(|(name, value)| (name, Given::Json(value))).collect());
    }
    let file = hcl::parse(source)?;
    if let Some(block) = file.blocks().next() {
        let message = "a variable file holds no blocks; write `name = value`";
        return Err(Error::alone(block.ident.span().unwrap_or_default(), message));
    }
    let given = |attribute: &hcl_edit::structure::Attribute| {
        let text = &source[attribute.value.span().unwrap_or_default()];
        (attribute.key.to_string(), Given::Expression(text.to_owned()))
    };
    Ok(file.attributes().map(given).collect())
}

/// What a file is, as far as that shows without translating it.
#[derive(Debug, PartialEq, Eq)]
pub enum Outline {
    Job {
        variables: Vec<String>,
    },
    /// Such as a variable file, a volume or an agent's configuration.
    Other,
    Malformed,
}

pub fn outline(source: &str) -> Outline {
    let Ok(source) = &readable(source) else { return Outline::Malformed };
    if source.trim_start().starts_with('{') {
        return match crate::json::parse(source) {
            Ok(root) if root.get("Job").unwrap_or(&root).get("TaskGroups").is_some() => {
                Outline::Job { variables: Vec::new() }
            }
            Ok(_) => Outline::Other,
            Err(_) => Outline::Malformed,
        };
    }
    let Ok(file) = hcl::parse(source) else { return Outline::Malformed };
    if file.get_blocks("job").next().is_none() {
        return Outline::Other;
    }
    let single = file.get_blocks("variable").filter_map(|block| Some(block.labels.first()?.as_str()));
    let grouped =
        file.get_blocks("variables").flat_map(|block| block.body.attributes()).map(|it| it.key.as_str());
    Outline::Job { variables: single.chain(grouped).map(str::to_owned).collect() }
}
