//! A task's files, downloads and secrets, beside the working tasks that look like the broken ones.

use nix_nomad_ls_analysis::{Severity, rules::Scope};

use super::running::{ERROR, WARNING, judge};

/// Each row is the inside of one artifact.
#[track_caller]
fn artifacts(code: &str, rows: &[(&str, Option<Severity>)]) {
    let rows = rows.iter().map(|(artifact, found)| (format!("artifacts = [ {{ {artifact} }} ];"), *found));
    judge(code, Scope::Task, &Vec::from_iter(rows));
}

/// A task with a template for each of `destinations`.
fn writing(destinations: &[&str], rest: &str) -> String {
    let templates = destinations.iter().map(|path| format!(r#"{{ data = "a"; destination = "{path}"; }} "#));
    format!("templates = [ {}]; {rest}", String::from_iter(templates))
}

fn mounting(volume: &str) -> String {
    format!(r#"config = {{ image = "app:1"; volumes = [ "{volume}" ]; }};"#)
}

#[test]
fn sources_are_read_as_go_getter_reads_them() {
    let working = [
        "HTTPS://example.com/a",
        "http://[::1]:80/a",
        "git@github.com:acme/app.git",
        "git::git@example.com:acme/app.git",
        "git::ssh://git@example.com/app//sub?ref=v1",
        "git://example.com/app",
        "gitlab.com/acme/app",
        "bitbucket.org/acme/app",
        "bucket.s3-eu-west-1.amazonaws.com/app",
        "s3://bucket.s3.amazonaws.com/app",
        "s3::http://minio:9000/bucket/app",
        "www.googleapis.com/storage/v1/bucket/app",
        "\\${NOMAD_META_url}",
        "${hidden}/app",
        "http${hidden}://example.com/app",
    ];
    let failing = [
        "/opt/app",
        "./app",
        "${builtins.toFile \"app\" \"a\"}",
        "file::/opt/app",
        "ftp://example.com/app",
        "example.com:8080/app",
        "10.0.0.1:8080/app",
        "example.com/${hidden}",
        "git@example.com:acme/app.git",
        "git::example.com/app",
        "git+https://example.com/app",
        "github:acme/app",
        "github.com/acme",
        "gs://bucket/app",
        "s3://bucket/app",
        "https:/example.com/app",
        "https://example.com/app\\n",
    ];
    let row = |found| move |source| (format!(r#"artifacts = [ {{ source = "{source}"; }} ];"#), found);
    judge("invalid-artifact-source", Scope::Task, &working.map(row(None)));
    judge("invalid-artifact-source", Scope::Task, &failing.map(row(ERROR)));
}

#[test]
fn the_mode_suits_what_is_fetched() {
    artifacts(
        "artifact-mode-conflict",
        &[
            (r#"source = "https://example.com/a.sql.xz?v=1";"#, ERROR),
            (r#"source = "https://example.com/a-${hidden}.tar.gz";"#, None),
            (r#"source = "https://example.com/${hidden}.gz";"#, None),
            (r#"source = "https://example.com/a.gz?archive=false";"#, None),
            (r#"source = "https://example.com/a.gz"; options.archive = "tar.gz";"#, None),
            (r#"source = "https://example.com/a.gz"; options = hidden;"#, None),
            (
                r#"source = "github.com/acme/app"; options.checksum = "md5:d41d8cd98f00b204e9800998ecf8427e";"#,
                ERROR,
            ),
        ],
    );
    artifacts(
        "unintended-download",
        &[
            (r#"source = "https://example.com/app.git";"#, WARNING),
            (r#"source = "https://github.com/acme/app/blob/main/a.yml";"#, WARNING),
            (r#"source = "https://github.com/acme/app/blob/main/a.yml?raw=true";"#, None),
            (r#"source = "github.com/acme/app/releases/download/v1/app";"#, WARNING),
            (r#"source = "https://example.com/files/";"#, WARNING),
            (r#"source = "https://example.com/a.zip"; mode = "dir";"#, None),
            (r#"source = "https://example.com/a.zip"; options.archive = "true";"#, WARNING),
            (r#"source = "https://example.com/a"; options.sha256 = "00";"#, WARNING),
            (r#"source = "https://example.com/a.conf"; destination = "local/conf.d";"#, None),
        ],
    );
    let knowing = r#"artifacts = [ { source = "https://example.com/a.yml"; destination = "local/a.yml"; } ];
        config = { image = "app:1"; args = [ "/local/a.yml/a.yml" ]; };"#;
    judge("unintended-download", Scope::Task, &[(knowing, None)]);
}

#[test]
fn a_destination_stays_in_the_tasks_folders() {
    artifacts(
        "destination-outside-task",
        &[
            (r#"source = "https://example.com/a"; destination = "local/../../a";"#, ERROR),
            (r#"source = "https://example.com/a"; destination = "../server/local";"#, None),
            (r#"source = "https://example.com/a"; destination = "../\${NOMAD_TASK_NAME}/local";"#, None),
            (r#"source = "https://example.com/a"; destination = "\${NOMAD_ALLOC_DIR}/data";"#, None),
        ],
    );
    judge("destination-outside-task", Scope::Task, &[(writing(&["../other/a"], ""), WARNING)]);
}

#[test]
fn a_task_sees_what_is_written_for_it() {
    judge(
        "file-not-visible",
        Scope::Task,
        &[
            (
                writing(&["/local/a", "./secrets/a", "../alloc/a", "\\${NOMAD_TASK_DIR}/b", "${hidden}"], ""),
                None,
            ),
            (writing(&["alloc/a"], ""), WARNING),
            (writing(&["conf/a"], ""), WARNING),
            (writing(&["conf/a"], &mounting("conf:/etc/app")), None),
            (writing(&["conf/a"], &mounting(".:/task")), None),
            (writing(&["conf/a"], &mounting("${hidden}:/etc/app")), None),
            (writing(&["conf/a"], r#"config = { image = "app:1"; volumes = hidden; };"#), None),
            (writing(&["conf/a"], r#"driver = "exec"; config.command = "app";"#), None),
            (writing(&["local/conf/a"], &mounting("/srv:/local/conf")), WARNING),
            (writing(&["local/conf/a"], &mounting("local/conf:/local/conf")), None),
            (r#"templates = [ { data = "A=1"; destination = "vars"; env = true; } ];"#.to_owned(), None),
            (
                r#"artifacts = [ { source = "https://example.com/a.tpl"; destination = "in"; } ];
            templates = [ { source = "in/a.tpl"; destination = "local/a"; } ];"#
                    .to_owned(),
                None,
            ),
        ],
    );
    let in_chroot = |destination| {
        let task = r#"driver = "exec"; config.command = "app"; volumeMounts = [ { volume = "v"; destination = "data"; } ];"#;
        format!(
            r#"volume.v = {{ type = "host"; source = "v"; }}; task.server = {{ {} }};"#,
            writing(&[destination], task)
        )
    };
    judge(
        "file-not-visible",
        Scope::Group,
        &[(in_chroot("data/a"), WARNING), (in_chroot("database/a"), None)],
    );
}

#[test]
fn a_file_has_one_writer() {
    let fetched =
        r#"artifacts = [ { source = "https://example.com/a"; destination = "local/a"; mode = "file"; } ];"#;
    judge(
        "conflicting-files",
        Scope::Task,
        &[
            (writing(&["local/a", "\\${NOMAD_TASK_DIR}/a"], ""), WARNING),
            (writing(&["local/a"], fetched), WARNING),
            (writing(&["local/a"], r#"dispatchPayload.file = "a";"#), WARNING),
            (writing(&["local/a/b"], fetched), ERROR),
            (writing(&["local/"], ""), ERROR),
            (writing(&["local/a", "local/ab", "local/${hidden}", "local/${hidden}/c"], ""), None),
            (
                format!(r#"templates = [ {{ source = "local/a"; destination = "local/a"; }} ]; {fetched}"#),
                None,
            ),
        ],
    );
}

#[test]
fn a_source_is_a_path_on_the_host() {
    let raw = r#"driver = "raw_exec"; config = { command = "app"; args = [ "--config=/local/a" ]; };"#;
    judge(
        "container-path-on-host",
        Scope::Task,
        &[
            (mounting("\\${NOMAD_ALLOC_DIR}/data:/data"), WARNING),
            (mounting("..\\${NOMAD_ALLOC_DIR}/data:/data"), None),
            (mounting("/local/a:/a"), None),
            (writing(&["local/a"], &mounting("/local/a:/a")), WARNING),
            (writing(&["local/a"], raw), WARNING),
            (writing(&["local/b"], raw), None),
            (r#"config = { image = "app:1"; load = "local/app.tar"; };"#.to_owned(), WARNING),
            (
                r#"config = { image = "app:1"; security_opt = [ "seccomp=\${NOMAD_TASK_DIR}/a.json" ]; };"#
                    .to_owned(),
                WARNING,
            ),
        ],
    );
    let unpacked = r#"artifacts = [ { source = "https://example.com/a.zip"; } ];"#;
    judge(
        "mount-source-not-written",
        Scope::Task,
        &[
            (mounting("local/data:/data"), None),
            (mounting("local/app.yml:/app.yml"), WARNING),
            (mounting("local/app.yml:/app.yml") + unpacked, None),
            (mounting("local/app.yml:/app.yml") + "templates = hidden;", None),
            (mounting("../alloc/app.yml:/app.yml"), None),
            (writing(&["local/config/a"], &mounting("config:/config")), WARNING),
            (writing(&["local/config/a"], &mounting("local/data:/data")), None),
        ],
    );
}

#[test]
fn the_built_in_providers_take_a_plain_path() {
    let secret = |provider: &str, path: &str, rest: &str| {
        format!(r#"vault = {{ }}; secret.db = {{ provider = "{provider}"; path = "{path}"; {rest} }};"#)
    };
    judge(
        "invalid-secret-path",
        Scope::Task,
        &[
            (secret("vault", "kv/\\${NOMAD_JOB_ID}", ""), ERROR),
            (secret("vault", "kv/db.prod", ""), None),
            (secret("aws", "\\${NOMAD_JOB_ID}", ""), None),
            (secret("nomad", "apps/db.prod", ""), ERROR),
            (secret("nomad", "apps/db@prod", ""), ERROR),
            (secret("nomad", "/apps/${hidden}", ""), None),
            (secret("nomad", "apps/db", r#"config.namespace = "\${NOMAD_NAMESPACE}";"#), ERROR),
        ],
    );
    judge(
        "misspelt-secret-setting",
        Scope::Task,
        &[(secret("Vault", "kv/db", ""), WARNING), (secret("vault2", "kv/db", ""), None)],
    );
    judge(
        "ignored-option",
        Scope::Task,
        &[(secret("vault", "kv/db", r#"config.namespace = "a";"#), WARNING)],
    );
}

#[test]
fn a_clone_needs_a_new_folder_or_a_ref() {
    artifacts(
        "clone-into-existing-folder",
        &[
            (r#"source = "github.com/acme/site"; destination = "local/";"#, WARNING),
            (r#"source = "github.com/acme/site";"#, Some(Severity::Info)),
            (r#"source = "git@github.com:acme/site.git"; destination = "\${NOMAD_ALLOC_DIR}";"#, WARNING),
            (
                r#"source = "git::https://example.com/a"; destination = "local/a"; } { source = "https://example.com/b"; destination = "local/a/b";"#,
                WARNING,
            ),
            (
                r#"source = "git::https://example.com/a"; destination = "local/a"; } { source = "https://example.com/b"; destination = "local/ab";"#,
                None,
            ),
            (r#"source = "git::https://example.com/a?ref=main";"#, None),
            (r#"source = "git::https://example.com/a"; options.ref = "v1";"#, None),
            (r#"source = "git::https://example.com/a"; options = hidden;"#, None),
            (r#"source = "git::https://example.com/a"; destination = hidden;"#, None),
            (r#"source = "git::https://example.com/a//docs";"#, None),
            (r#"source = "git::https://example.com/${hidden}";"#, None),
            (r#"source = "github.com/acme/site/docs";"#, None),
        ],
    );
}

#[test]
fn a_download_that_is_run_is_one_file() {
    let task = |command: &str, mode: &str| {
        format!(
            r#"driver = "exec"; config.command = "{command}";
            artifacts = [ {{ source = "https://example.com/app-linux"; destination = "local/app"; mode = "{mode}"; }} ];"#
        )
    };
    judge(
        "unintended-download",
        Scope::Task,
        &[
            (task("local/app", "any"), WARNING),
            (task(r"\${NOMAD_TASK_DIR}/app", "any"), WARNING),
            (task("local/app", "file"), None),
            (task("local/app/app-linux", "any"), None),
        ],
    );
}
