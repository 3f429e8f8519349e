//! The attributes that a client finds out about its node, which a job reads as `${attr.…}`.

use nix::spelling;

macro_rules! attributes {
    ($($prefix:literal: $($name:literal)*;)*) => { &[$($(concat!("attr.", $prefix, $name),)*)*] };
}

/// What the fingerprinters and the official drivers set, in any release that a job may run on.
const NAMES: &[&str] = attributes! {
    "cpu.": "arch" "modelname" "frequency" "frequency.efficiency" "frequency.performance" "frequency.power" "numcores"
        "numcores.efficiency" "numcores.performance" "numcores.power" "reservablecores" "totalcompute" "usablecompute";
    "kernel.": "name" "arch" "version" "landlock";
    "memory.": "totalbytes";
    "numa.": "node.count";
    "os.": "name" "version" "build" "signals" "cgroups.version";
    "nomad.": "version" "revision" "service_discovery" "advertise.address" "bridge.hairpin_mode";
    "consul.": "server" "version" "sku" "revision" "datacenter" "segment" "connect" "grpc" "ft.namespaces" "partition"
        "dns.port" "dns.addr";
    "vault.": "accessible" "version" "cluster_id" "cluster_name";
    "unique.": "hostname" "host_id" "advertise.address" "network.ip-address" "consul.name" "consul.dns.addr"
        "storage.volume" "storage.bytestotal" "storage.bytesfree" "cgroup.mountpoint" "cgroup.version";
    "driver.": "docker" "exec" "exec2" "raw_exec" "java" "qemu" "podman";
    "driver.docker.": "version" "bridge_ip" "os_type" "runtimes" "pids.limit" "privileged.enabled" "volumes.enabled"
        "cpuset_management.disabled";
    "driver.java.": "version" "runtime" "vm";
    "driver.qemu.": "version" "emulators";
    "platform.aws.": "ami-id" "instance-type" "instance-life-cycle" "placement.availability-zone";
    "unique.platform.aws.": "hostname" "instance-id" "local-hostname" "local-ipv4" "public-hostname" "public-ipv4"
        "public-ipv6" "mac";
    "platform.gce.": "cpu-platform" "machine-type" "zone" "scheduling.automatic-restart"
        "scheduling.on-host-maintenance" "scheduling.preemptible";
    "unique.platform.gce.": "hostname" "id";
    "platform.azure.": "location" "resource-group" "scale-set" "vm-size" "zone";
    "unique.platform.azure.": "id" "name" "local-ipv4" "local-ipv6" "public-ipv4" "public-ipv6" "mac";
    "platform.digitalocean.": "region";
    "unique.platform.digitalocean.": "id" "hostname" "private-ipv4" "private-ipv6" "public-ipv4" "public-ipv6" "mac";
};

/// Prefixes under which the names come from a plugin, or from the tags and networks of a cloud account.
const OPEN_FAMILIES: &[&str] = attributes! {
    "": "driver." "plugins.";
    "platform.": "gce.tag." "gce.attr." "gce.network." "azure.tag.";
    "unique.platform.": "gce.tag." "gce.attr." "gce.network." "azure.tag.";
};

/// Names that people expect, and that are too far from the real ones to pass for typos.
const SYNONYMS: &[(&str, &str)] = &[
    ("attr.arch", "attr.cpu.arch"),
    ("attr.os.arch", "attr.cpu.arch"),
    ("attr.cpu.architecture", "attr.cpu.arch"),
    ("attr.cpu.cores", "attr.cpu.numcores"),
    ("attr.cpu.count", "attr.cpu.numcores"),
    ("attr.cpu.model", "attr.cpu.modelname"),
    ("attr.kernel", "attr.kernel.name"),
    ("attr.os", "attr.os.name"),
    ("attr.memory", "attr.memory.totalbytes"),
    ("attr.memory.total", "attr.memory.totalbytes"),
    ("attr.unique.network.ip", "attr.unique.network.ip-address"),
];

/// Go's names, which are not those of `uname` or of Nix.
const KERNELS: &[&str] = &[
    "linux",
    "darwin",
    "windows",
    "freebsd",
    "netbsd",
    "openbsd",
    "dragonfly",
    "solaris",
    "illumos",
    "aix",
    "android",
];
const ARCHITECTURES: &[&str] = &[
    "amd64", "arm64", "arm", "386", "riscv64", "s390x", "ppc64", "ppc64le", "loong64", "mips", "mipsle",
    "mips64", "mips64le",
];

/// Whether some node can have `name`, which starts with `attr.`.
pub(crate) fn exists(name: &str) -> bool {
    let is_numa_node = || {
        let number = name.strip_prefix("attr.numa.node").and_then(|rest| rest.strip_suffix(".cores"));
        number.is_some_and(|number| number.parse::<u8>().is_ok())
    };
    NAMES.contains(&name)
        || OPEN_FAMILIES.iter().any(|family| name.starts_with(family))
        || is_numa_node()
        || is_of_named_cluster(name)
}

/// A client with several Consul or Vault clusters has their attributes once more, as in `attr.vault.east.version`.
fn is_of_named_cluster(name: &str) -> bool {
    ["attr.consul.", "attr.vault.", "attr.unique.consul."].iter().any(|prefix| {
        let key = name.strip_prefix(prefix).and_then(|rest| Some(rest.split_once('.')?.1));
        key.is_some_and(|key| NAMES.iter().any(|known| known.strip_prefix(prefix) == Some(key)))
    })
}

/// The attribute that a full name such as `attr.kernal.name` was meant to be. `None` if a node can have it, or if it
/// is like no attribute.
pub(crate) fn misspelt(name: &str) -> Option<&'static str> {
    let key = name.strip_prefix("attr.").filter(|_| !NAMES.contains(&name))?;
    let is_same_key =
        |known: &&str| spelling::fold(plain(&known["attr.".len()..])) == spelling::fold(plain(key));
    let mut candidates = NAMES.iter().copied();
    let near = || NAMES.iter().copied().find(|known| has_one_typo(name, known));
    if name.starts_with("attr.driver.") {
        return candidates.find(is_same_key).or_else(|| near().filter(|known| !may_be_plugin(name, known)));
    }
    if exists(name) {
        return None;
    }
    let synonym = || SYNONYMS.iter().find(|(other, _)| *other == name).map(|&(_, known)| known);
    let has_other_dots =
        |known: &&str| spelling::fold(&known.replace('.', "")) == spelling::fold(&name.replace('.', ""));
    candidates
        .clone()
        .find(is_same_key)
        .or_else(synonym)
        .or_else(|| candidates.find(has_other_dots))
        .or_else(near)
}

fn plain(key: &str) -> &str {
    key.strip_prefix("unique.").unwrap_or(key)
}

/// Whether the names differ in one part only, and by a slip there. A digit is no slip: `ipv6` is not a typo of `ipv4`.
fn has_one_typo(name: &str, known: &str) -> bool {
    let mut differing = name.split('.').zip(known.split('.')).filter(|(written, meant)| written != meant);
    name.split('.').count() == known.split('.').count()
        && differing.next().is_some_and(|(written, meant)| {
            let digits = |part: &str| part.chars().filter(char::is_ascii_digit).collect::<String>();
            digits(written) == digits(meant) && spelling::closest(written, [meant]).is_some()
        })
        && differing.next().is_none()
}

/// A plugin may be named after a driver, as `exec2` is. One with a short name may be close to another by chance.
fn may_be_plugin(name: &str, known: &str) -> bool {
    let [written, meant] = [name, known].map(|name| name.split('.').nth(2).unwrap_or_default());
    written != meant
        && (written.contains(meant) || meant.len() < 5 || written.len().abs_diff(meant.len()) > 1)
}

/// All the values that the attribute can have, if there are only a few.
pub(crate) fn values(name: &str) -> Option<&'static [&'static str]> {
    Some(match name.strip_prefix("attr.")? {
        "kernel.name" => KERNELS,
        "cpu.arch" => ARCHITECTURES,
        "os.cgroups.version" => &["1", "2"],
        "consul.sku" => &["oss", "ent"],
        "driver.docker.os_type" => &["linux", "windows"],
        "consul.server"
        | "consul.connect"
        | "consul.ft.namespaces"
        | "nomad.service_discovery"
        | "nomad.bridge.hairpin_mode" => &["true", "false"],
        // These are left out where they would be false.
        "vault.accessible" | "driver.docker.privileged.enabled" | "driver.docker.volumes.enabled" => {
            &["true"]
        }
        // The client writes this over what the driver reports.
        "driver.docker" | "driver.exec" | "driver.raw_exec" | "driver.java" | "driver.qemu"
        | "driver.podman" => &["1"],
        _ => return None,
    })
}

/// The one of an attribute's [`values`] that `written` stands for.
pub(crate) fn value_meant(written: &str, values: &'static [&'static str]) -> Option<&'static str> {
    let lower = written.trim().to_ascii_lowercase();
    // A Nix system, such as `x86_64-linux`, names both an architecture and a kernel.
    let named = [&*lower].into_iter().chain(lower.split(['-', '/'])).flat_map(|word| {
        let other = match word {
            "x86_64" | "x86-64" | "x64" => "amd64",
            "aarch64" | "armv8" => "arm64",
            "armv6l" | "armv7l" | "armv7" | "armhf" => "arm",
            "i386" | "i686" | "x86" => "386",
            "powerpc64le" => "ppc64le",
            "loongarch64" => "loong64",
            "macos" | "osx" | "mac" => "darwin",
            "true" | "yes" | "v1" => "1",
            "v2" => "2",
            "1" => "true",
            "0" => "false",
            _ => word,
        };
        [word, other]
    });
    named
        .filter_map(|word| values.iter().copied().find(|value| *value == word))
        .next()
        .or_else(|| spelling::closest(written, values.iter().copied()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_has_the_name_that_was_meant() {
        for (written, meant) in [
            ("attr.kernal.name", "attr.kernel.name"),
            ("attr.hostname", "attr.unique.hostname"),
            ("attr.unique.kernel.name", "attr.kernel.name"),
            ("attr.unique.network.ip_address", "attr.unique.network.ip-address"),
            ("attr.unique.network.ip.address", "attr.unique.network.ip-address"),
            ("attr.driver.raw-exec", "attr.driver.raw_exec"),
            ("attr.driver.dokcer.version", "attr.driver.docker.version"),
            ("attr.driver.docker.verison", "attr.driver.docker.version"),
            ("attr.arch", "attr.cpu.arch"),
        ] {
            assert_eq!(misspelt(written), Some(meant), "{written}");
        }
    }

    #[test]
    fn what_a_node_can_have_is_no_slip() {
        let open = [
            "attr.driver.exec3",
            "attr.driver.docker2.version",
            "attr.driver.lava",
            "attr.driver.podman.default.rootless",
            "attr.plugins.cni.version.bridge",
            "attr.consul.east.version",
            "attr.consul.east.ft.namespaces",
            "attr.numa.node1.cores",
            "attr.platform.gce.tag.zone",
        ];
        for name in NAMES.iter().chain(&open) {
            assert!(exists(name) && misspelt(name).is_none(), "{name}");
        }
        assert_eq!(misspelt("attr.unique.platform.aws.local-ipv6"), None);
        assert_eq!(misspelt("meta.kernal.name"), None);
    }

    #[test]
    fn other_names_of_a_value_are_known() {
        assert_eq!(value_meant("x86_64-linux", ARCHITECTURES), Some("amd64"));
        assert_eq!(value_meant("x86_64-linux", KERNELS), Some("linux"));
        assert_eq!(value_meant("Linux", KERNELS), Some("linux"));
        assert_eq!(value_meant("ubuntu", KERNELS), None);
    }
}
