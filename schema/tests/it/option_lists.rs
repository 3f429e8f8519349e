//! Compares each dialect with the option list that Nix itself gives for nix-nomad.

use std::collections::BTreeSet;
use std::path::Path;

use nix_nomad_ls_schema::{Dialect, IntType, NomadVersion, Schema, Type};

#[test]
fn current_dialect_equals_nix_nomad() {
    assert_equals_list(Dialect::Current);
}

#[test]
fn legacy_dialect_equals_nix_nomad() {
    assert_equals_list(Dialect::Legacy);
}

fn assert_equals_list(dialect: Dialect) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../testdata/options/{dialect}.tsv"));
    let expected: BTreeSet<_> = std::fs::read_to_string(path).unwrap().lines().map(str::to_owned).collect();

    let schema = Schema::get(dialect, NomadVersion::NEWEST);
    let jobs = Type::Map(Box::new(Type::Block(schema.job().id)));
    let mut actual = BTreeSet::from([format!("{}\t{}\t", dialect.root(), describe(&jobs))]);
    list_options(schema, dialect.root(), &jobs, &mut actual);

    let missing: Vec<_> = expected.difference(&actual).collect();
    let extra: Vec<_> = actual.difference(&expected).collect();
    assert!(missing.is_empty() && extra.is_empty(), "missing: {missing:#?}\nextra: {extra:#?}");
}

fn list_options(schema: &'static Schema, path: &str, ty: &Type, rows: &mut BTreeSet<String>) {
    match ty {
        Type::List(element) => list_options(schema, &format!("{path}.*"), element, rows),
        Type::Map(element) => list_options(schema, &format!("{path}.<name>"), element, rows),
        Type::Block(id) => {
            for field in &schema.block(*id).fields {
                let path = format!("{path}.{}", field.nix);
                let ty = if field.nullable {
                    format!("null or {}", in_null_or(&field.ty))
                } else {
                    describe(&field.ty)
                };
                let flag = match (field.required, field.deprecated) {
                    (true, _) => "required",
                    (false, Some(_)) => "deprecated",
                    (false, None) => "",
                };
                rows.insert(format!("{path}\t{ty}\t{flag}"));
                list_options(schema, &path, &field.ty, rows);
            }
        }
        _ => {}
    }
}

/// The module system's description of a type.
fn describe(ty: &Type) -> String {
    match ty {
        Type::Str => "string".into(),
        Type::Bool => "boolean".into(),
        Type::Int(IntType { signed: false, .. }) => "(unsigned integer, meaning >=0)".into(),
        Type::Int(_) | Type::Duration => "signed integer".into(),
        Type::Any => "anything".into(),
        Type::List(element) => format!("list of {}", describe(element)),
        Type::Map(element) => format!("attribute set of {}", describe(element)),
        Type::Block(_) => "(submodule)".into(),
    }
}

fn in_null_or(ty: &Type) -> String {
    match ty {
        Type::List(_) | Type::Map(_) => format!("({})", describe(ty)),
        _ => describe(ty),
    }
}
