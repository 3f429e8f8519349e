//! Facts about the drivers' keys.

use nix_nomad_ls_schema::{Driver, Key, KeyKind, KeyType};

use crate::{every_key, version};

fn key(driver: &str, path: &str) -> &'static Key {
    every_key().into_iter().find(|key| key.driver == driver && key.path == path).unwrap()
}

#[test]
fn each_driver_has_its_required_keys() {
    let required =
        |driver: &Driver| driver.keys.iter().filter(|key| key.required).map(|key| key.name).collect();
    assert_eq!(
        Driver::all().iter().map(|driver| (driver.name, required(driver))).collect::<Vec<(_, Vec<_>)>>(),
        [
            ("docker", vec!["image"]),
            ("exec", vec!["command"]),
            ("java", vec![]),
            ("podman", vec!["image"]),
            ("qemu", vec!["image_path"]),
            ("raw_exec", vec!["command"]),
        ]
    );
}

#[test]
fn blocks_hold_their_own_keys() {
    let docker = Driver::named("docker").unwrap();
    let logging: Vec<_> = docker.key("logging").unwrap().children().iter().map(|key| key.name).collect();
    assert_eq!(logging, ["config", "driver", "type"]);
    assert!(docker.key("config").is_none());
    assert!(matches!(key("docker", "mount").kind, KeyKind::BlockList(_)));
    assert!(matches!(key("docker", "storage_opt").kind, KeyKind::BlockAttrs(KeyType::String)));
    assert_eq!(key("docker", "mount.type").default, Some("\"volume\""));
}

#[test]
fn keys_know_their_versions() {
    assert!(!key("java", "work_dir").exists_in(version("1.8")));
    assert!(key("java", "work_dir").exists_in(version("2.0")));
    // This key lost its default in 1.10, which must not make it look new or removed.
    let timeout = key("docker", "image_pull_timeout");
    assert_eq!((timeout.since, timeout.until, timeout.default), (version("1.4"), None, None));
}
