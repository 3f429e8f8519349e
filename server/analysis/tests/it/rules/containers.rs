//! What a driver or its daemon refuses in a task, beside the working tasks that look like it.

use nix_nomad_ls_analysis::{Severity, rules::Scope};

use super::running::{ERROR, WARNING, judge};

/// Each row is the rest of a container's `config`.
#[track_caller]
fn configs(code: &str, driver: &str, rows: &[(&str, Option<Severity>)]) {
    let task = |config| format!(r#"driver = "{driver}"; config = {{ image = "app:1"; {config} }};"#);
    judge(code, Scope::Task, &Vec::from_iter(rows.iter().map(|(config, found)| (task(config), *found))));
}

#[test]
fn images_follow_the_grammar_of_references() {
    let digest = "0123456789abcdef".repeat(4);
    let (pinned, short) = (format!("app:1@sha256:{digest}"), format!("app@sha256:{}", &digest[1..]));
    let rows = [
        ("docker", "Registry.Example.com:5000/a/b__c--d.e:V1_x", None),
        ("docker", "[::1]:5000/app", None),
        ("docker", "https://ghcr.io/acme/app", None),
        ("docker", "nix:0${hidden}", None),
        ("docker", "${hidden}/App", None),
        ("docker", "app:\\${meta.Tag}", None),
        ("docker", "ghcr.io/acme/\\${meta.Name}:1", None),
        ("docker", &pinned, None),
        ("docker", "Acme/app", WARNING),
        ("docker", &short, ERROR),
        ("docker", "ghcr.io/Acme/app:${hidden}", ERROR),
        ("docker", "App", ERROR),
        ("docker", "app:1.0+build", ERROR),
        ("docker", "app:feature/x", ERROR),
        ("docker", "app:1:2", ERROR),
        ("docker", "app@1.2", ERROR),
        ("docker", "app:1\\n", ERROR),
        ("docker", "/app", ERROR),
        ("docker", "a..b", ERROR),
        ("docker", "http://registry/app", ERROR),
        ("docker", "docker-archive:/tmp/app.tar", ERROR),
        ("podman", "docker-archive:/tmp/App.tar", None),
        ("podman", "oci-archive:https://example.com/app.tar", None),
        ("podman", "docker://app:1", None),
        ("podman", "docker:dind", None),
        ("podman", "docker://App", ERROR),
        ("podman", "https://ghcr.io/acme/app", ERROR),
        ("podman", "containers-storage:localhost/app", ERROR),
    ];
    let rows = rows
        .map(|(driver, image, found)| (format!(r#"driver = "{driver}"; config.image = "{image}";"#), found));
    judge("invalid-image", Scope::Task, &rows);
}

#[test]
fn addresses_fail_or_are_dropped() {
    let code = "invalid-container-address";
    configs(
        code,
        "docker",
        &[
            (
                r#"extra_hosts = [ "a:::1" "b:host-gateway" "c:\${attr.unique.network.ip-address}" "${hidden}" ];"#,
                None,
            ),
            (r#"extra_hosts = [ "db=10.0.0.5" ];"#, ERROR),
            (r#"extra_hosts = [ "10.0.0.5:db" ];"#, ERROR),
            (r#"dns_servers = [ "10.0.0.1:53" ];"#, WARNING),
            (r#"network_mode = "n"; ipv4_address = "10.0.0.5/24";"#, ERROR),
            (r#"mac_address = "02:42:ac:11:00:02";"#, None),
            (r#"mac_address = "02:42:ac:11:00";"#, ERROR),
        ],
    );
    configs(code, "podman", &[(r#"extra_hosts = [ "db" ];"#, ERROR), (r#"static_ips = [ "db" ];"#, WARNING)]);
    judge(
        code,
        Scope::Group,
        &[
            (
                r#"networks = [ { mode = "bridge"; } ]; task.server.config = { image = "a"; extra_hosts = [ "h:host-gateway" ]; };"#,
                ERROR,
            ),
            (r#"networks = [ { dns.servers = [ "ns.example" ]; } ]; task.server.driver = "podman";"#, ERROR),
            (r#"networks = [ { dns.servers = [ "\${attr.unique.network.ip-address}" ]; } ];"#, None),
        ],
    );
    configs(
        "needs-docker-network",
        "docker",
        &[
            (r#"ipv4_address = "10.0.0.5"; network_mode = "bridge";"#, WARNING),
            (r#"ipv4_address = "10.0.0.5"; network_mode = hidden;"#, None),
        ],
    );
}

#[test]
fn options_of_the_kernel_and_the_daemon() {
    configs(
        "bad-driver-value",
        "docker",
        &[
            (
                r#"security_opt = [ "no-new-privileges:true" "label=type:x" "apparmor:unconfined" "${hidden}" ];"#,
                None,
            ),
            (r#"security_opt = [ "unmask=ALL" ];"#, ERROR),
            (r#"security_opt = [ "no-new-privileges=yes" ];"#, ERROR),
            (r#"ulimit = [ { nofile = "1024:4096"; memlock = "-1:-1"; core = "1:-1"; } ];"#, None),
            (r#"ulimit = [ { nofile = "4096:1024"; } ];"#, ERROR),
            (r#"ulimit = [ { nofiles = "1024"; } ];"#, ERROR),
            (r#"sysctl = [ { "net.core.somaxconn" = "1"; "kernel/shmmax" = "1"; } ];"#, None),
            (r#"sysctl = [ { "vm.max_map_count" = "262144"; } ];"#, ERROR),
            (r#"sysctl = [ { "vm.max_map_count" = "262144"; } ]; runtime = "kata";"#, None),
            (r#"logging = { type = "loki"; config = [ { max_size = "1m"; } ]; };"#, None),
            (r#"logging.type = "jounald";"#, WARNING),
            (r#"logging = { type = "json-file"; config = [ { max_size = "1m"; } ]; };"#, ERROR),
            (r#"volumes = [ "/a:/a:ro,rslave" "c:/data:c:/data" "${hidden}:ro" ];"#, None),
            (r#"volumes = [ "/a:/a:readonly" ];"#, ERROR),
            (r#"devices = [ { host_path = "/dev/dri/by-path/pci-0000:00:02.0"; } ];"#, None),
            (r#"devices = [ { host_path = "/dev/a:/dev/a"; } ];"#, ERROR),
            (
                r#"mount = { type = "bind"; source = "/a"; target = "/a"; bind_options.propagation = "both"; };"#,
                ERROR,
            ),
        ],
    );
    configs(
        "bad-driver-value",
        "podman",
        &[
            (r#"security_opt = [ "unmask=ALL" "systempaths=unconfined" ]; userns = "keep-id:uid=1";"#, None),
            (r#"security_opt = [ "systempaths=masked" ];"#, ERROR),
            (r#"userns = "keepid";"#, ERROR),
        ],
    );
    let on_host = r#"network_mode = "host"; sysctl = [ { "net.ipv4.ip_forward" = "1"; } ];"#;
    configs("conflicting-driver-keys", "docker", &[(on_host, ERROR)]);
}

#[test]
fn each_mount_has_an_absolute_path_of_its_own() {
    let code = "invalid-mount-target";
    configs(
        code,
        "docker",
        &[
            (
                r#"volumes = [ "/a:/local/a" "/b:\${NOMAD_TASK_DIR}/b" "/c:${hidden}" "/d:${hidden}" ''c:\a:c:\a'' ];"#,
                None,
            ),
            (r#"volumes = [ "/a:ro" ];"#, ERROR),
            (r#"volumes = [ "/a:/" ];"#, ERROR),
            (r#"volumes = [ "/a:\${NOMAD_SECRETS_DIR}" ];"#, ERROR),
            (r#"volumes = [ "/a:/data/" ]; mount = { type = "tmpfs"; target = "/data"; };"#, ERROR),
        ],
    );
    configs(code, "podman", &[(r#"volumes = [ "/a:data" ];"#, WARNING)]);
    let mounting = |driver: &str, config: &str| {
        format!(
            r#"volume.v = {{ type = "host"; source = "v"; }};
            task.server = {{ driver = "{driver}"; config.{config} = "a"; volumeMounts = [ {{ volume = "v"; destination = "data"; }} ]; }};"#
        )
    };
    judge(code, Scope::Group, &[(mounting("docker", "image"), ERROR), (mounting("exec", "command"), None)]);
    judge(
        "driver-cannot-mount",
        Scope::Group,
        &[(mounting("qemu", "image_path"), ERROR), (mounting("java", "class"), None)],
    );
    configs(
        "path-as-volume-name",
        "docker",
        &[
            (r#"mounts = [ { type = "volume"; source = "/srv"; target = "/a"; } ];"#, WARNING),
            (r#"mount = { source = "data"; target = "/a"; };"#, None),
            (
                r#"mount = { source = "pool/data"; target = "/a"; volume_options.driver_config.name = "rbd"; };"#,
                None,
            ),
        ],
    );
}

#[test]
fn a_flag_and_its_value_are_two_arguments() {
    configs(
        "flag-and-value-in-one-argument",
        "docker",
        &[
            (r#"args = [ "--verbose" "-p 8080" ];"#, WARNING),
            (r#"args = [ "--config \${NOMAD_TASK_DIR}/a" ];"#, WARNING),
            (
                r#"args = [ "--title=a b" "-g daemon off;" "- x" "-1 day" "--java-opts" "-Xmx1g -Xms1g" ];"#,
                None,
            ),
            (r#"command = "redis-server"; args = [ "--port 6379" ];"#, None),
        ],
    );
    configs(
        "arguments-in-command",
        "docker",
        &[
            (r#"command = "app --verbose";"#, WARNING),
            (r#"command = "app --verbose"; entrypoint = [ "sh" "-c" ];"#, None),
        ],
    );
}

#[test]
fn sizes_have_their_own_units() {
    let code = "size-in-wrong-unit";
    configs(
        code,
        "docker",
        &[
            ("shm_size = 256;", WARNING),
            ("shm_size = 256 * 1024 * 1024; memory_hard_limit = 1024;", None),
            ("memory_hard_limit = 1024 * 1024 * 1024;", WARNING),
            (r#"mount = { type = "tmpfs"; target = "/t"; tmpfs_options.size = 64; };"#, WARNING),
        ],
    );
    judge(
        code,
        Scope::Group,
        &[
            ("task.server.resources.memory = 512 * 1024; ephemeralDisk.size = 8000000;", None),
            ("task.server.resources.memoryMax = 512000000;", WARNING),
            ("ephemeralDisk.size = 1024 * 1024 * 1024;", WARNING),
        ],
    );
}

#[test]
fn no_shell_reads_arguments() {
    configs(
        "shell-syntax-in-argument",
        "docker",
        &[
            (r#"args = [ "-bind='{{ GetInterfaceIP \"eth1\" }}'" ];"#, WARNING),
            (r#"args = [ "--id" "$NOMAD_ALLOC_ID" ];"#, WARNING),
            (r#"command = "migrate"; args = [ "up" "&&" "serve" ];"#, WARNING),
            (
                r#"args = [ "--id=\${NOMAD_ALLOC_ID}" "--match='a' or 'b'" "--json={\"a\":1}" "'a'" "-x='" ];"#,
                None,
            ),
            (r#"args = [ "-c" "$NOMAD_TASK_DIR/run" "--java-opts='-Xmx1g'" "echo $NOMAD_DC" ];"#, None),
            (r#"entrypoint = [ "/bin/sh" "-ec" ]; args = [ "$NOMAD_TASK_DIR/run" ];"#, None),
            (r#"command = "local/run.sh"; args = [ "a" "&&" "b" ];"#, None),
            (r#"command = hidden; args = [ "--name='a'" ];"#, None),
        ],
    );
}
