//! Reads a task driver's `taskConfigSpec`, a tree of calls to Nomad's `hclspec` package.

use std::collections::HashMap;
use std::ops::Not;

use anyhow::{Context, Result, bail};
use gosyn::ast::{self, Declaration, Element, Expression};
use options::KeyType;
use serde::Serialize;

use super::go;
use super::history::Named;

/// One entry of drivers.json or podman.json. A block's keys are entries of their own, with dotted paths.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Key {
    driver: String,
    path: String,
    kind: Kind,
    #[serde(skip_serializing_if = "Not::not")]
    required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<String>,
}

impl Named for Key {
    fn name(&self) -> [String; 2] {
        [self.driver.clone(), self.path.clone()]
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Attr(KeyType),
    Block,
    BlockList,
    BlockAttrs(KeyType),
}

pub(super) fn keys(driver: &str, file: &ast::File) -> Result<Vec<Key>> {
    let specs = file.decl.iter().flat_map(|declaration| match declaration {
        Declaration::Variable(variables) => variables.specs.as_slice(),
        _ => &[],
    });
    let variables = specs.flat_map(|spec| spec.name.iter().map(|name| name.name.as_str()).zip(&spec.values));
    let mut reader = Reader { driver, variables: variables.collect(), keys: Vec::new() };
    reader.object(reader.variable("taskConfigSpec")?, "")?;
    Ok(reader.keys)
}

struct Reader<'a> {
    driver: &'a str,
    variables: HashMap<&'a str, &'a Expression>,
    keys: Vec<Key>,
}

impl<'a> Reader<'a> {
    fn object(&mut self, spec: &'a Expression, prefix: &str) -> Result<()> {
        let ("NewObject", [Expression::CompositeLit(map)]) = self.call(spec)? else {
            bail!("expected hclspec.NewObject with a map literal");
        };
        for entry in &map.val.values {
            let (Some(Element::Expr(name)), Element::Expr(spec)) = (&entry.key, &entry.val) else {
                bail!("expected an entry of the form `\"name\": spec`");
            };
            let name = go::string(name)?;
            let key = self.key(spec, prefix).with_context(|| format!("in key `{name}`"))?;
            self.keys.push(key);
        }
        Ok(())
    }

    fn key(&mut self, spec: &'a Expression, prefix: &str) -> Result<Key> {
        let (name, kind, required, body) = match self.call(spec)? {
            ("NewAttr", [name, ty, required]) => {
                (name, Kind::Attr(parse_type(&go::string(ty)?)?), Some(required), None)
            }
            ("NewBlockAttrs", [name, ty, required]) => {
                (name, Kind::BlockAttrs(parse_type(&go::string(ty)?)?), Some(required), None)
            }
            ("NewBlock", [name, required, body]) => (name, Kind::Block, Some(required), Some(body)),
            ("NewBlockList", [name, body]) => (name, Kind::BlockList, None, Some(body)),
            ("NewDefault", [primary, default]) => {
                let ("NewLiteral", [literal]) = self.call(default)? else {
                    bail!("expected hclspec.NewLiteral as the default");
                };
                return Ok(Key { default: Some(go::string(literal)?), ..self.key(primary, prefix)? });
            }
            (function, arguments) => {
                bail!("unsupported hclspec.{function} with {} arguments", arguments.len())
            }
        };
        // A job uses the name in the call; the map's key only names the decoded value.
        let path = format!("{prefix}{}", go::string(name)?);
        if let Some(body) = body {
            self.object(body, &format!("{path}."))?;
        }
        let required = required.map_or(Ok(false), go::boolean)?;
        Ok(Key { driver: self.driver.to_owned(), path, kind, required, default: None })
    }

    /// The function and arguments of `hclspec.Function(…)`, or of a variable that holds such a call.
    fn call(&self, spec: &'a Expression) -> Result<(&'a str, &'a [Expression])> {
        match spec {
            Expression::Ident(variable) => self.call(self.variable(&variable.name)?),
            Expression::Call(call) => match go::qualified_name(&call.func) {
                Some(("hclspec", function)) => Ok((function, &call.args)),
                _ => bail!("expected a call to the hclspec package"),
            },
            _ => bail!("expected a call or a variable"),
        }
    }

    fn variable(&self, name: &str) -> Result<&'a Expression> {
        self.variables.get(name).copied().with_context(|| format!("the file declares no variable {name}"))
    }
}

fn parse_type(text: &str) -> Result<KeyType> {
    Ok(match (text, text.strip_suffix(')').and_then(|call| call.split_once('('))) {
        ("string", _) => KeyType::String,
        ("number", _) => KeyType::Number,
        ("bool", _) => KeyType::Bool,
        ("any", _) => KeyType::Any,
        (_, Some(("list", element))) => KeyType::List(Box::new(parse_type(element)?)),
        (_, Some(("map", element))) => KeyType::Map(Box::new(parse_type(element)?)),
        _ => bail!("unsupported HCL type `{text}`"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(spec: &str) -> Result<Vec<Key>> {
        let source = format!(
            r#"package toy
            var wheel = hclspec.NewObject(map[string]*hclspec.Spec{{
                "size": hclspec.NewDefault(hclspec.NewAttr("size", "string", false), hclspec.NewLiteral("\"s\"")),
            }})
            var taskConfigSpec = hclspec.NewObject(map[string]*hclspec.Spec{{"a": {spec}}})
            "#
        );
        keys("toy", &gosyn::parse_source(source)?)
    }

    #[test]
    fn flattens_blocks_through_variables() {
        assert_eq!(
            serde_json::to_value(read(r#"hclspec.NewBlock("a", true, wheel)"#).unwrap()).unwrap(),
            serde_json::json!([
                {"driver": "toy", "path": "a.size", "kind": {"attr": "string"}, "default": "\"s\""},
                {"driver": "toy", "path": "a", "kind": "block", "required": true},
            ])
        );
    }

    #[test]
    fn refuses_what_it_does_not_understand() {
        for (spec, complaint) in [
            (r#"hclspec.NewBlockSet("a", wheel)"#, "in key `a`: unsupported hclspec.NewBlockSet"),
            (r#"hclspec.NewAttr("a", "list(set(string))", false)"#, "unsupported HCL type `set(string)`"),
            (r#"hclspec.NewAttr("a", "string", strict)"#, "expected `true` or `false`"),
            (r#"hclspec.NewAttr(name, "string", true)"#, "expected a string literal"),
            (r#"hclspec.NewBlockList("a", axle)"#, "no variable axle"),
            (r#"hclspec.NewDefault(wheel, wheel)"#, "expected hclspec.NewLiteral"),
            ("build()", "expected a call to the hclspec package"),
        ] {
            let error = format!("{:#}", read(spec).unwrap_err());
            assert!(error.contains(complaint), "{spec}: {error}");
        }
    }
}
