//! The variables whose names do not depend on the job, and the prefixes of those that do.

/// A name, and a sentence about it.
pub(crate) type Entry = (&'static str, &'static str);

/// What every task has.
pub(crate) const FIXED: &[Entry] = &[
    ("NOMAD_ALLOC_DIR", "The directory that all tasks of the allocation share."),
    ("NOMAD_TASK_DIR", "The task's own `local` directory."),
    ("NOMAD_SECRETS_DIR", "The task's private `secrets` directory, which is kept in memory where possible."),
    ("NOMAD_ALLOC_ID", "The allocation's UUID."),
    ("NOMAD_SHORT_ALLOC_ID", "The first eight characters of the allocation's UUID."),
    ("NOMAD_ALLOC_NAME", "The allocation's name, as in `job.group[0]`."),
    ("NOMAD_ALLOC_INDEX", "The allocation's number in its group, from 0; a canary may share it."),
    ("NOMAD_TASK_NAME", "The task's name."),
    ("NOMAD_GROUP_NAME", "The group's name."),
    ("NOMAD_JOB_ID", "The job's ID."),
    ("NOMAD_JOB_NAME", "The job's name."),
    ("NOMAD_NAMESPACE", "The namespace that the job runs in."),
    ("NOMAD_REGION", "The region that the allocation runs in."),
    ("NOMAD_DC", "The datacenter that the allocation runs in."),
    ("NOMAD_CPU_LIMIT", "The CPU that the task was given, in MHz."),
    ("NOMAD_MEMORY_LIMIT", "The memory that the task was given, in MB."),
    ("NOMAD_PARENT_CGROUP", "The cgroup under which a Linux client puts its tasks."),
];

/// Those of them that a group's own services and network do not see.
pub(crate) const OF_TASK_ONLY: [&str; 5] =
    ["NOMAD_TASK_DIR", "NOMAD_SECRETS_DIR", "NOMAD_TASK_NAME", "NOMAD_CPU_LIMIT", "NOMAD_MEMORY_LIMIT"];

/// What a task has only if the job asks for it: the name, a sentence about it, and what it takes.
pub(crate) const CONDITIONAL: &[(&str, &str, &str)] = &[
    ("NOMAD_MEMORY_MAX_LIMIT", "The memory that the task may burst to, in MB.", "`resources.memoryMax`"),
    ("NOMAD_CPU_CORES", "The cores reserved for the task, as in `0-2,7`.", "`resources.cores`"),
    (
        "NOMAD_JOB_PARENT_ID",
        "The ID of the job that launched this run.",
        "a `periodic` or `parameterized` job",
    ),
    ("NOMAD_TOKEN", "The task's default workload identity.", "`env = true;` in the default identity"),
    (
        "NOMAD_UNIX_ADDR",
        "The address of the socket that serves Nomad's API.",
        "an identity with `env = true;`",
    ),
    ("VAULT_TOKEN", "The task's Vault token.", "a `vault` block that leaves `env` on"),
    ("VAULT_NAMESPACE", "The Vault namespace of the task's token.", "a `vault` block that leaves `env` on"),
    ("CSI_ENDPOINT", "The socket on which the plugin has to listen.", "`csiPlugin`"),
];

/// What a task has if the cluster is set up for it.
pub(crate) const CONSUL: &[Entry] = &[
    ("CONSUL_TOKEN", "The task's Consul token, where Consul trusts workload identities."),
    ("CONSUL_HTTP_TOKEN", "The task's Consul token, under the name that Consul's own tools read."),
    ("CONSUL_HTTP_ADDR", "The address at which a Connect-native task reaches Consul."),
];

/// Every `node.*` name.
pub(crate) const NODE: &[Entry] = &[
    ("node.unique.id", "The client's UUID."),
    ("node.unique.name", "The client's name."),
    ("node.datacenter", "The client's datacenter."),
    ("node.region", "The client's region."),
    ("node.class", "The class that the client's configuration gives it."),
    ("node.pool", "The node pool that the client is in."),
];

/// The common `attr.*` names. Drivers and plugins add their own.
pub(crate) const ATTRIBUTES: &[Entry] = &[
    ("attr.cpu.arch", "The processor's architecture, such as `amd64` or `arm64`."),
    ("attr.cpu.numcores", "How many cores the client has."),
    ("attr.cpu.totalcompute", "The client's CPU over all cores, in MHz."),
    ("attr.memory.totalbytes", "The client's memory, in bytes."),
    ("attr.kernel.name", "The kind of kernel, such as `linux`, `darwin` or `windows`."),
    ("attr.kernel.arch", "The architecture as the kernel names it, such as `x86_64`."),
    ("attr.kernel.version", "The kernel's release."),
    ("attr.os.name", "The operating system or distribution, such as `nixos`."),
    ("attr.os.version", "The operating system's release."),
    ("attr.unique.hostname", "The client's host name."),
    ("attr.unique.network.ip-address", "The address of the client's default network interface."),
    ("attr.nomad.version", "The version of Nomad on the client."),
    ("attr.consul.version", "The version of the client's Consul agent."),
    ("attr.consul.datacenter", "The datacenter of the client's Consul agent."),
    ("attr.vault.version", "The version of the Vault that the client reaches."),
    ("attr.driver.docker.version", "The version of the client's Docker daemon."),
    ("attr.driver.docker.bridge_ip", "The host's address on Docker's default bridge."),
    ("attr.platform.aws.instance-type", "The client's EC2 instance type."),
    ("attr.platform.aws.placement.availability-zone", "The client's EC2 availability zone."),
];

/// What a device's constraints and affinities can look at.
pub(crate) const DEVICE: &[Entry] = &[
    ("device.model", "The device's model, such as `Tesla K80`."),
    ("device.vendor", "The device's maker, such as `nvidia`."),
    ("device.type", "The kind of device, such as `gpu`."),
    ("device.ids", "The IDs of the devices in a group of like ones, with commas between them."),
    ("device.attr.memory", "The device's memory, if its plugin reports that."),
];

/// A sentence about a name that a client, rather than the job, may define.
pub(crate) fn describe_on_client(name: &str) -> Option<&'static str> {
    const FAMILIES: &[Entry] = &[
        ("attr.", "An attribute that the client, or one of its drivers, finds out about its machine."),
        ("meta.", "The value of this key in the client's own `meta`, which its operator sets."),
        ("device.attr.", "An attribute that the device's plugin reports."),
    ];
    let exact = [NODE, ATTRIBUTES, DEVICE].into_iter().flatten().find(|(known, _)| *known == name);
    exact.or_else(|| FAMILIES.iter().find(|(prefix, _)| name.starts_with(prefix))).map(|(_, text)| *text)
}

/// What comes before a port's label.
pub(crate) const PORT_PREFIXES: &[Entry] = &[
    ("NOMAD_PORT_", "The port to listen on: `to` if that is set, and otherwise the host's port."),
    ("NOMAD_IP_", "The host's address for this port."),
    ("NOMAD_ADDR_", "The host's address and port, as `ip:port`."),
    ("NOMAD_HOST_PORT_", "The port on the host."),
    ("NOMAD_HOST_IP_", "The host's address for this port."),
    ("NOMAD_HOST_ADDR_", "The host's address and port, as `ip:port`."),
    ("NOMAD_ALLOC_PORT_", "The port inside the allocation's network."),
    ("NOMAD_ALLOC_IP_", "The allocation's own address, in a bridge or CNI network."),
    ("NOMAD_ALLOC_ADDR_", "The allocation's own address and port, in a bridge or CNI network."),
    ("NOMAD_ALLOC_INTERFACE_", "The allocation's network interface, in a bridge or CNI network."),
    ("NOMAD_IPv4_", "The host's address for a port of the task's own network, if it is IPv4."),
    ("NOMAD_IPv6_", "The host's address for a port of the task's own network, if it is IPv6."),
];

/// Those of them that only a network of the group's own has, each with the one to use on the host's.
pub(crate) const OWN_NETWORK_PREFIXES: [(&str, Option<&str>); 3] = [
    ("NOMAD_ALLOC_IP_", Some("NOMAD_IP_")),
    ("NOMAD_ALLOC_ADDR_", Some("NOMAD_ADDR_")),
    ("NOMAD_ALLOC_INTERFACE_", None),
];

pub(crate) fn needs_own_network(name: &str) -> bool {
    OWN_NETWORK_PREFIXES.iter().any(|(prefix, _)| name.starts_with(prefix))
}

/// What comes before an upstream's `destinationName`.
pub(crate) const UPSTREAM_PREFIXES: &[Entry] = &[
    ("NOMAD_UPSTREAM_ADDR_", "Where the sidecar proxy listens for this upstream, as `ip:port`."),
    ("NOMAD_UPSTREAM_IP_", "The address on which the sidecar proxy listens for this upstream."),
    ("NOMAD_UPSTREAM_PORT_", "The port on which the sidecar proxy listens for this upstream."),
];

pub(crate) const META_PREFIX: &str = "NOMAD_META_";

/// The drivers whose tasks get nothing of the client's own environment.
pub(crate) const IMAGE_DRIVERS: [&str; 2] = ["docker", "podman"];

/// What the client's own process is likely to have, and hands to tasks that run from no image.
const HOST: &str = "PATH HOME USER LOGNAME SHELL PWD LANG LANGUAGE TERM TZ TZDIR TMPDIR TMP TEMP HOSTNAME \
    LOCALE_ARCHIVE LD_LIBRARY_PATH NIX_PATH JAVA_HOME SSL_CERT_FILE NIX_SSL_CERT_FILE INVOCATION_ID \
    CREDENTIALS_DIRECTORY STATE_DIRECTORY RUNTIME_DIRECTORY HTTP_PROXY HTTPS_PROXY NO_PROXY NOMAD_ADDR NOMAD_CACERT \
    NOMAD_CLIENT_CERT NOMAD_CLIENT_KEY VAULT_ADDR VAULT_CACERT SYSTEMROOT WINDIR COMSPEC PROGRAMFILES PROGRAMDATA \
    USERPROFILE APPDATA COMPUTERNAME";

pub(crate) fn is_usual_on_host(name: &str) -> bool {
    name.starts_with("LC_")
        || name.starts_with("XDG_")
        || HOST.split(' ').any(|usual| usual.eq_ignore_ascii_case(name))
}

/// Whether a client may set `name` although nothing in the job asks for it by that name.
pub(crate) fn is_set_by_cluster(name: &str) -> bool {
    ["CONSUL_", "VAULT_", "CSI_", "NOMAD_"].iter().any(|prefix| name.starts_with(prefix))
        && !name.starts_with(META_PREFIX)
}

/// Whether `name` is of a kind that only Nomad defines.
pub(crate) fn is_nomads(name: &str) -> bool {
    ["NOMAD_", "node.", "secret."].iter().any(|prefix| name.starts_with(prefix))
}

/// `name` split after one of `prefixes`.
pub(crate) fn split_prefix<'n>(name: &'n str, prefixes: &[Entry]) -> Option<(&'static str, &'n str)> {
    prefixes.iter().find_map(|&(prefix, _)| Some((prefix, name.strip_prefix(prefix)?)))
}
