//! Facts about Nomad's versions, the dialects and nix-nomad's revisions.

use nix_nomad_ls_schema::{Dialect, Field, IntType, NomadVersion, Schema, Type, revision};

use crate::version;

fn current(series: &str) -> &'static Schema {
    Schema::get(Dialect::Current, version(series))
}

fn field(schema: &'static Schema, path: &str) -> Option<&'static Field> {
    let (block, nix) = path.split_once('.').unwrap();
    schema.block_named(block)?.field(nix)
}

#[test]
fn versions_parse_with_or_without_a_patch() {
    assert_eq!(version("1.10.5"), NomadVersion::new(1, 10));
    assert!(version("1.10") > version("1.9"));
    for text in ["", "1", "1.3", "1.10.", "1.10.x", "1.10.5.1", "newest"] {
        let error = text.parse::<NomadVersion>().unwrap_err().to_string();
        assert!(error.contains("1.4, 1.5"), "{text}: {error}");
    }
}

#[test]
fn the_data_was_generated_from_the_known_versions() {
    let data: serde_json::Value = serde_json::from_str(include_str!("../../data/options.json")).unwrap();
    let tags = data["tags"].as_array().unwrap();
    let series: Vec<_> = tags.iter().map(|tag| version(&tag.as_str().unwrap()[1..])).collect();
    assert_eq!(series, NomadVersion::ALL);
}

#[test]
fn options_exist_in_exactly_their_versions() {
    for (path, since, until) in [
        ("Job.vaultToken", "1.4", Some("1.9")),
        ("Job.nodePool", "1.6", None),
        ("Job.secret", "1.11", None),
        ("Task.secret", "1.11", None),
        ("Task.identity", "1.5", Some("1.6")),
        ("Task.identities", "1.7", None),
        ("TaskGroup.disconnect", "1.8", None),
        ("TaskGroup.maxClientDisconnect", "1.4", None),
    ] {
        let (since, until) = (version(since), until.map(version));
        for &series in NomadVersion::ALL {
            let (block, nix) = path.split_once('.').unwrap();
            let block = Schema::get(Dialect::Current, series).block_named(block).unwrap();
            let exists = since <= series && until.is_none_or(|until| series <= until);
            let fields = if exists { &block.fields } else { &block.other_versions };
            let found = fields.iter().find(|field| field.nix == nix).map(|field| (field.since, field.until));
            assert_eq!(found, Some((since, until)), "{path} in {series}");
        }
    }
}

#[test]
fn every_block_of_every_version_is_known() {
    for &series in NomadVersion::ALL {
        for block in Schema::get(Dialect::Current, series).blocks() {
            // A mesh gateway's block is empty in Nomad too.
            assert!(
                !block.fields.is_empty() || block.name == "ConsulMeshConfigEntry",
                "{} in {series}",
                block.name
            );
        }
    }
}

#[test]
fn lenient_schema_accepts_what_any_version_does() {
    assert!(!field(current("1.9"), "TaskLifecycle.hook").unwrap().required);
    assert!(field(current("1.10"), "TaskLifecycle.hook").unwrap().required);
    for dialect in Dialect::ALL {
        let lenient = Schema::lenient(dialect);
        for &series in NomadVersion::ALL {
            for exact in Schema::get(dialect, series).blocks().iter().flat_map(|block| &block.fields) {
                let loose = lenient.block_named(exact.block).unwrap().field(exact.nix).unwrap();
                assert!(exact.required >= loose.required && exact.nullable <= loose.nullable, "{exact:?}");
            }
        }
    }
}

#[test]
fn deprecations_start_at_their_version() {
    assert!(field(current("1.7"), "TaskGroup.maxClientDisconnect").unwrap().deprecated.is_none());
    assert!(field(current("1.8"), "TaskGroup.maxClientDisconnect").unwrap().deprecated.is_some());

    let legacy = Schema::get(Dialect::Legacy, NomadVersion::NEWEST);
    assert_eq!(legacy.version(), version("1.11"));
    assert!(field(legacy, "PeriodicConfig.cron").unwrap().deprecated_by_nomad.is_some());
    assert!(field(legacy, "NetworkResource.reservedPorts").unwrap().deprecated_by_nomad.is_none());
}

#[test]
fn fields_keep_their_names_and_go_types() {
    let field = |path| field(current("2.0"), path).unwrap();
    assert_eq!(field("Service.port").json, "PortLabel");
    assert_eq!(
        (field("Task.killTimeout").hcl, &field("Task.killTimeout").ty),
        ("kill_timeout", &Type::Duration)
    );
    assert_eq!(field("Affinity.weight").ty, Type::Int(IntType { signed: true, bits: 8 }));
    assert!(field("TaskGroup.task").json_is_list && !field("TaskGroup.volume").json_is_list);
    assert!(field("Job.id").label && field("Job.name").label);
}

#[test]
fn integer_limits_stay_within_nix_integers() {
    let limits = |signed, bits| (IntType { signed, bits }.min(), IntType { signed, bits }.max());
    assert_eq!(limits(true, 8), (-128, 127));
    assert_eq!(limits(false, 16), (0, 65535));
    assert_eq!(limits(true, 64), (i64::MIN, i64::MAX));
    assert_eq!(limits(false, 64), (0, i64::MAX));
}

#[test]
fn revisions_are_found_by_prefix() {
    let facts =
        |commit| revision(commit).map(|found| (found.dialect, found.version, found.static_ports_work));
    assert_eq!(facts("ffbb8c9"), Some((Dialect::Legacy, Some(version("1.4")), false)));
    assert_eq!(facts("04ed18e"), Some((Dialect::Legacy, Some(version("1.9")), false)));
    assert_eq!(facts("b5b7346"), Some((Dialect::Legacy, Some(version("1.11")), false)));
    assert_eq!(facts("24a2d6e"), Some((Dialect::Legacy, None, true)));
    assert_eq!(facts("5e80c6c"), Some((Dialect::Current, None, true)));
    assert_eq!(facts("b5b734"), None);
    assert_eq!(facts("0000000"), None);
}

#[test]
fn an_option_knows_the_patch_release_that_brought_it() {
    let newest = Schema::get(Dialect::Current, NomadVersion::NEWEST);
    let patch = |path| field(newest, path).unwrap().since_patch;
    assert_eq!(patch("ChangeScript.runOnFirstRender"), 5);
    assert_eq!(patch("WorkloadIdentity.extraClaims"), 3);
    assert_eq!(patch("Secret.provider"), 0);
}
