//! Reads the Go structs that make up a job: those that `hcl` tags lead to.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail, ensure};
use gosyn::ast::{self, Declaration, Expression};

use super::go;

/// The tagged fields of each struct, by the struct's name.
pub(super) type Structs = BTreeMap<String, Vec<GoField>>;

#[derive(Debug)]
pub(super) struct GoField {
    pub(super) name: String,
    pub(super) ty: GoType,
    /// Empty if the tag gives none, as labels may.
    pub(super) hcl_name: String,
    pub(super) role: Role,
    pub(super) marked_deprecated: bool,
}

/// The word after the comma of an `hcl` tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Attribute,
    Optional,
    Block,
    Label,
}

/// A type with its pointers dropped and its aliases resolved.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum GoType {
    String,
    Bool,
    Int { signed: bool, bits: u8 },
    Duration,
    Interface,
    Slice(Box<GoType>),
    Map(Box<GoType>),
    Struct(String),
}

impl GoType {
    /// The type inside all slices and maps.
    pub(super) fn innermost(&self) -> &Self {
        match self {
            Self::Slice(element) | Self::Map(element) => element.innermost(),
            _ => self,
        }
    }
}

pub(super) fn reachable_from(root: &str, files: &[ast::File]) -> Result<Structs> {
    let package = Package::new(files);
    let mut structs = Structs::new();
    let mut pending = vec![root.to_owned()];
    while let Some(name) = pending.pop() {
        if structs.contains_key(&name) {
            continue;
        }
        let fields = package.fields(&name).with_context(|| format!("in struct {name}"))?;
        for field in &fields {
            if let GoType::Struct(nested) = field.ty.innermost() {
                pending.push(nested.clone());
            }
        }
        structs.insert(name, fields);
    }
    Ok(structs)
}

struct Package<'a> {
    types: HashMap<&'a str, &'a Expression>,
}

impl<'a> Package<'a> {
    fn new(files: &'a [ast::File]) -> Self {
        let specs = files.iter().flat_map(|file| &file.decl).flat_map(|declaration| match declaration {
            Declaration::Type(types) => types.specs.as_slice(),
            _ => &[],
        });
        Self { types: specs.map(|spec| (spec.name.name.as_str(), &spec.typ)).collect() }
    }

    fn fields(&self, name: &str) -> Result<Vec<GoField>> {
        let Some(Expression::TypeStruct(definition)) = self.types.get(name) else {
            bail!("the package declares no such struct");
        };
        let mut fields = Vec::new();
        for field in &definition.fields {
            let first = field.name.first().context("embedded fields are not supported")?;
            fields.extend(self.field(field).with_context(|| format!("in field {}", first.name))?);
        }
        Ok(fields)
    }

    fn field(&self, field: &ast::Field) -> Result<Option<GoField>> {
        let Some(tag) = &field.tag else { return Ok(None) };
        let mut tag = go::unquote(&tag.value)?;
        // Nomad 1.7.0 leaves a tag unclosed. The field works in JSON all the same.
        if tag.matches('"').count() % 2 == 1 {
            tag.push('"');
        }
        let Some(hcl) = go::tag_value(&tag, "hcl")?.filter(|hcl| !matches!(*hcl, "" | "-")) else {
            return Ok(None);
        };
        let [ast::Ident { name, .. }] = field.name.as_slice() else { bail!("several fields share one tag") };

        // nix-nomad emits the Go name, which Go's decoder matches without regard to case.
        let json_name = go::tag_value(&tag, "json")?.and_then(|json| json.split(',').next()).unwrap_or("");
        ensure!(
            json_name.is_empty() || json_name.eq_ignore_ascii_case(name),
            "the `json` tag renames the field to `{json_name}`"
        );

        let (hcl_name, role) = hcl.split_once(',').unwrap_or((hcl, "attr"));
        let role = match role {
            "attr" => Role::Attribute,
            "optional" => Role::Optional,
            "block" => Role::Block,
            "label" => Role::Label,
            _ => bail!("unsupported `hcl` tag `{hcl}`"),
        };
        Ok(Some(GoField {
            name: name.clone(),
            ty: self.resolve(&field.typ)?,
            hcl_name: hcl_name.to_owned(),
            role,
            marked_deprecated: field.comments.iter().any(|comment| comment.text.contains("Deprecated")),
        }))
    }

    fn resolve(&self, ty: &Expression) -> Result<GoType> {
        Ok(match ty {
            Expression::TypePointer(pointer) => self.resolve(&pointer.typ)?,
            Expression::TypeSlice(slice) => GoType::Slice(Box::new(self.resolve(&slice.typ)?)),
            Expression::TypeMap(map) => {
                ensure!(self.resolve(&map.key)? == GoType::String, "the keys of a map must be strings");
                GoType::Map(Box::new(self.resolve(&map.val)?))
            }
            Expression::TypeInterface(interface) if interface.methods.list.is_empty() => GoType::Interface,
            Expression::Ident(ident) => self.resolve_name(&ident.name)?,
            _ => match go::qualified_name(ty) {
                Some(("time", "Duration")) => GoType::Duration,
                Some((package, name)) => bail!("unsupported type {package}.{name}"),
                None => bail!("unsupported type {ty:?}"),
            },
        })
    }

    fn resolve_name(&self, name: &str) -> Result<GoType> {
        let int = |bits| GoType::Int { signed: !name.starts_with('u'), bits };
        Ok(match name {
            "string" => GoType::String,
            "bool" => GoType::Bool,
            "any" => GoType::Interface,
            "int8" | "uint8" => int(8),
            "int16" | "uint16" => int(16),
            "int32" | "uint32" => int(32),
            "int64" | "uint64" | "int" | "uint" => int(64),
            _ => match self.types.get(name) {
                Some(Expression::TypeStruct(_)) => GoType::Struct(name.to_owned()),
                Some(underlying) => self.resolve(underlying)?,
                None => bail!("unsupported type {name}"),
            },
        })
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Reads declarations in which `'` stands for a backtick.
    pub(in crate::schema) fn read(declarations: &str) -> Result<Structs> {
        let file = gosyn::parse_source(format!("package api\n{}\n", declarations.replace('\'', "`")))?;
        reachable_from("Job", &[file])
    }

    #[test]
    fn follows_tagged_fields_only() {
        let structs = read(
            r#"type Colour string
            type Job struct {
                Tint *Colour 'json:",omitempty" hcl:"tint,optional"'
                // Deprecated: use Tint.
                Shade uint16 'hcl:"shade"'
                Parts []*Part 'hcl:"part,block"'
                Skipped float64 'hcl:"-"'
                Untagged *Other
            }
            type Part struct { Owner *Job 'hcl:"owner,block"' }
            type Other struct { Ratio float64 'hcl:"ratio"' }"#,
        )
        .unwrap();
        assert_eq!(structs.keys().collect::<Vec<_>>(), ["Job", "Part"]);
        let fields: Vec<_> = structs["Job"].iter().map(|f| (&f.ty, f.role, f.marked_deprecated)).collect();
        assert_eq!(
            fields,
            [
                (&GoType::String, Role::Optional, false),
                (&GoType::Int { signed: false, bits: 16 }, Role::Attribute, true),
                (&GoType::Slice(Box::new(GoType::Struct("Part".into()))), Role::Block, false),
            ]
        );
    }

    #[test]
    fn refuses_what_it_does_not_understand() {
        for (field, complaint) in [
            (r#"A float64 'hcl:"a"'"#, "in struct Job: in field A: unsupported type float64"),
            (r#"A time.Time 'hcl:"a"'"#, "unsupported type time.Time"),
            (r#"A [2]int 'hcl:"a"'"#, "unsupported type"),
            (r#"A map[int]string 'hcl:"a"'"#, "must be strings"),
            (r#"A string 'hcl:"a,remain"'"#, "unsupported `hcl` tag"),
            (r#"A string 'hcl:a'"#, "malformed struct tag"),
            (r#"A string 'json:"b" hcl:"a"'"#, "renames the field"),
            (r#"A, B string 'hcl:"a"'"#, "share one tag"),
            ("Base", "embedded fields"),
        ] {
            let error = format!("{:#}", read(&format!("type Job struct {{\n{field}\n}}")).unwrap_err());
            assert!(error.contains(complaint), "{field}: {error}");
        }
    }
}
