//! Nomad's defaults, by block and option. Rules, hover and the job model all read them here.
//!
//! An option without a row holds Go's zero value. A default that is no constant, such as a service's name, is worked
//! out in [`effective`](super::effective) or the job model, and put in words in the schema's prose.

use std::fmt;

use nix::spelling;

use self::Literal::{Bool, Int, Text};
use super::{Duration, effective::JobType};

#[rustfmt::skip]
const TABLE: &[(&str, &[Row])] = &[
    ("Affinity", &[
        if_unset("weight", Int(50)),
    ]),
    ("ChangeScript", &[
        if_unset("runOnFirstRender", Bool(false)),
        if_unset("timeout", seconds(5)),
    ]),
    ("CheckRestart", &[
        if_unset("grace", seconds(1)),
        if_unset("ignoreWarnings", Bool(false)),
        if_unset("limit", Int(0)).note(" (never restart)"),
    ]),
    ("Consul", &[
        if_zero("cluster", Text("default")),
    ]),
    ("ConsulConnect", &[
        if_unset("native", Bool(false)),
    ]),
    ("ConsulExposePath", &[
        on_use("protocol", Text("http")),
    ]),
    ("ConsulGatewayProxy", &[
        if_unset("connectTimeout", seconds(5)),
        on_use("envoyDnsDiscoveryType", Text("LOGICAL_DNS")),
        if_unset("envoyGatewayBindTaggedAddresses", Bool(false)),
        if_unset("envoyGatewayNoDefaultBind", Bool(false)).note("; `true` when Nomad generates the bind addresses"),
    ]),
    ("ConsulGatewayTlsConfig", &[
        if_unset("enabled", Bool(false)),
    ]),
    ("ConsulIngressListener", &[
        if_zero("protocol", Text("tcp")),
    ]),
    ("ConsulProxy", &[
        on_use("localServiceAddress", Text("127.0.0.1")),
    ]),
    ("ConsulSidecarService", &[
        if_unset("disableDefaultTcpCheck", Bool(false)),
    ]),
    ("ConsulTransparentProxy", &[
        if_unset("noDns", Bool(false)),
        on_use("outboundPort", Int(15001)).note(", or the node's `connect.transparent_proxy.default_outbound_port` metadata"),
        on_use("uid", Text("101")).note(", or the node's `connect.transparent_proxy.default_uid` metadata"),
    ]),
    ("ConsulUpstream", &[
        on_use("destinationType", Text("service")),
        on_use("localBindAddress", Text("127.0.0.1")),
    ]),
    ("DisconnectStrategy", &[
        if_unset("lostAfter", seconds(0)).note(" (lost as soon as the node is down)"),
        if_zero("reconcile", Text("best_score")),
        if_unset("replace", Bool(true)),
    ]),
    ("EphemeralDisk", &[
        if_unset("migrate", Bool(false)),
        if_unset("size", Int(300)),
        if_unset("sticky", Bool(false)),
    ]),
    ("Job", &[
        if_unset("allAtOnce", Bool(false)),
        if_zero("namespace", Text("default")),
        if_zero("nodePool", Text("default")).note(", or the namespace's default pool in Nomad Enterprise"),
        if_zero("priority", Int(50)),
        if_zero("region", Text("global")).note(", or the region of the agent that takes the request"),
        if_unset_or_on_use("type", Text("service")),
    ]),
    ("LogConfig", &[
        if_unset("disabled", Bool(false)),
        if_unset("maxFileSize", Int(10)),
        if_unset("maxFiles", Int(10)),
    ]),
    ("MigrateStrategy", &[
        if_unset("healthCheck", Text("checks")),
        if_unset("healthyDeadline", minutes(5)),
        if_unset("maxParallel", Int(1)),
        if_unset("minHealthyTime", seconds(10)),
    ]),
    ("MultiregionRegion", &[
        if_unset("count", Int(1)),
    ]),
    ("MultiregionStrategy", &[
        if_unset("maxParallel", Int(0)).note(" (all at once)"),
    ]),
    ("NetworkResource", &[
        on_use("mode", Text("host")),
    ]),
    ("NumaResource", &[
        if_zero("affinity", Text("none")),
    ]),
    ("ParameterizedJobConfig", &[
        if_zero("payload", Text("optional")),
    ]),
    ("PeriodicConfig", &[
        if_unset("enabled", Bool(true)),
        if_unset("prohibitOverlap", Bool(false)),
        if_zero("timeZone", Text("UTC")),
    ]),
    ("Port", &[
        if_zero("hostNetwork", Text("default")).note(", the client's default network"),
        if_unset("ignoreCollision", Bool(false)),
    ]),
    ("RequestedDevice", &[
        if_unset("count", Int(1)),
    ]),
    ("ReschedulePolicy", &[
        by_job_type("attempts", [Int(0), Int(1), Int(0), Int(0)]),
        by_job_type("delay", [seconds(30), seconds(5), seconds(0), seconds(0)]),
        by_job_type("delayFunction", [Text("exponential"), Text("constant"), Text(""), Text("")]),
        by_job_type("interval", [seconds(0), hours(24), seconds(0), seconds(0)]),
        by_job_type("maxDelay", [hours(1), seconds(0), seconds(0), seconds(0)]),
        by_job_type("unlimited", [Bool(true), Bool(false), Bool(false), Bool(false)]),
    ]),
    ("Resources", &[
        if_unset("cpu", Int(100)).note(", unless `cores` is set"),
        if_unset("memory", Int(300)),
        on_use("secrets", Int(1)),
    ]),
    ("RestartPolicy", &[
        by_job_type("attempts", [Int(2), Int(3), Int(2), Int(3)]),
        if_unset("delay", seconds(15)),
        by_job_type("interval", [minutes(30), hours(24), minutes(30), hours(24)]),
        if_unset("mode", Text("fail")),
        if_unset("renderTemplates", Bool(false)),
    ]),
    ("ScalingPolicy", &[
        if_unset("enabled", Bool(true)),
        if_zero("type", Text("horizontal")).note(" on a group"),
    ]),
    ("Service", &[
        if_zero("addressMode", Text("auto")),
        if_zero("cluster", Text("default")),
        if_unset("enableTagOverride", Bool(false)),
        if_zero("onUpdate", Text("require_healthy")),
        if_zero("provider", Text("consul")),
    ]),
    ("ServiceCheck", &[
        on_use("addressMode", Text("host")).note(", or the service's `address` if it has one"),
        if_unset("expose", Bool(false)),
        if_unset("failuresBeforeCritical", Int(0)).note(" (the first failure)"),
        if_unset("failuresBeforeWarning", Int(0)).note(" (no warning stage)"),
        if_unset("grpcUseTls", Bool(false)),
        on_use("initialStatus", Text("critical")),
        on_use("method", Text("GET")),
        on_use("protocol", Text("http")),
        if_unset("successBeforePassing", Int(0)).note(" (the first success)"),
        if_unset("tlsSkipVerify", Bool(false)),
    ]),
    ("ServiceWeights", &[
        if_zero("passing", Int(1)),
        if_zero("warning", Int(1)),
    ]),
    ("SidecarTask", &[
        on_use("driver", Text("docker")).note("; `\"podman\"` if the group has podman tasks and no docker ones"),
        by_driver("killSignal", &["docker", "podman"], Text("SIGTERM"), Text("SIGINT")),
        if_unset("killTimeout", seconds(5)),
        if_unset("shutdownDelay", seconds(0)).note("; 5s without `sidecarTask`"),
    ]),
    ("Spread", &[
        if_unset("weight", Int(50)),
    ]),
    ("SpreadTarget", &[
        if_unset("percent", Int(0)),
    ]),
    ("Task", &[
        by_driver("killSignal", &["docker", "podman"], Text("SIGTERM"), Text("SIGINT")),
        if_zero("killTimeout", seconds(5)),
        if_unset("leader", Bool(false)),
        if_unset("shutdownDelay", seconds(0)),
    ]),
    ("TaskArtifact", &[
        if_unset("chown", Bool(false)),
        if_unset("destination", Text("local/")).note(", or `local/<file name>` when `mode` is `\"file\"`"),
        if_unset("insecure", Bool(false)),
        if_unset("mode", Text("any")),
    ]),
    ("TaskCsiPluginConfig", &[
        if_zero("healthTimeout", seconds(30)),
        if_zero("mountDir", Text("/csi")),
        if_zero("stagePublishBaseDir", Text("/local/csi")),
    ]),
    ("TaskGroup", &[
        if_unset("count", Int(1)).note(", or `scaling.min` if that is set"),
        if_unset("preventRescheduleOnLost", Bool(false)),
        if_unset("shutdownDelay", seconds(0)),
    ]),
    ("TaskLifecycle", &[
        if_unset("sidecar", Bool(false)),
    ]),
    ("Template", &[
        if_unset("changeMode", Text("restart")),
        if_unset("changeSignal", Text("SIGHUP")).note(" in signal mode"),
        if_unset("env", Bool(false)),
        if_unset("errorOnMissingKey", Bool(false)),
        if_unset_or_on_use("leftDelimiter", Text("{{")),
        if_unset("once", Bool(false)),
        if_unset("perms", Text("0644")),
        if_unset_or_on_use("rightDelimiter", Text("}}")),
        if_unset("splay", seconds(5)),
    ]),
    ("UpdateStrategy", &[
        if_unset("autoPromote", Bool(false)),
        if_unset("autoRevert", Bool(false)),
        if_unset("canary", Int(0)),
        if_unset("healthCheck", Text("checks")),
        if_unset("healthyDeadline", minutes(5)),
        if_unset("maxParallel", Int(1)),
        if_unset("minHealthyTime", seconds(10)),
        if_unset("progressDeadline", minutes(10)),
        if_unset("stagger", seconds(30)),
    ]),
    ("Vault", &[
        if_unset("allowTokenExpiration", Bool(false)),
        if_zero("changeMode", Text("restart")),
        if_unset("changeSignal", Text("SIGHUP")),
        if_zero("cluster", Text("default")),
        if_unset("disableFile", Bool(false)),
        if_unset("env", Bool(true)),
    ]),
    ("VolumeMount", &[
        if_unset("propagationMode", Text("private")),
        if_unset("readOnly", Bool(false)),
    ]),
    ("VolumeRequest", &[
        if_unset("perAlloc", Bool(false)),
        if_unset("readOnly", Bool(false)),
        if_unset("sticky", Bool(false)),
    ]),
    ("WorkloadIdentity", &[
        on_use("changeMode", Text("noop")),
        if_unset("env", Bool(false)),
        if_unset("file", Bool(false)),
        if_zero("name", Text("default")),
    ]),
];

/// The default of an option, by their names in the schema.
pub(crate) fn of(block: &str, option: &str) -> Option<&'static Row> {
    in_block(block).iter().find(|row| row.option == option)
}

pub(crate) fn in_block(block: &str) -> &'static [Row] {
    TABLE.iter().find(|(name, _)| *name == block).map_or(&[], |(_, rows)| rows)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Literal {
    Bool(bool),
    Int(i64),
    Duration(Duration),
    Text(&'static str),
}

pub(crate) struct Row {
    pub(crate) option: &'static str,
    value: Choice,
    pub(crate) applies: Applies,
    /// Goes on from the value, in documentation.
    note: &'static str,
}

enum Choice {
    Always(Literal),
    /// In the order of [`JobType::NAMES`].
    ByJobType([Literal; 4]),
    ByDriver {
        drivers: &'static [&'static str],
        theirs: Literal,
        others: Literal,
    },
}

/// When a default takes effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Applies {
    /// The server stores it for an option that is not set.
    IfUnset,
    /// The server stores it for `""` and `0` too.
    IfZero,
    /// The server stores nothing, and whatever reads the option takes `""` or `0` to mean it.
    OnUse,
    /// The server stores it for an option that is not set, and keeps a `""`, which means the same.
    IfUnsetOrOnUse,
}

/// What a default may depend on. `None` for what is unknown.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context<'c> {
    pub(crate) job_type: Option<JobType>,
    pub(crate) driver: Option<&'c str>,
}

impl Row {
    /// `None` if it depends on what `context` lacks.
    pub(crate) fn value(&self, context: Context<'_>) -> Option<Literal> {
        Some(match self.value {
            Choice::Always(value) => value,
            Choice::ByJobType(values) => values[context.job_type? as usize],
            Choice::ByDriver { drivers, theirs, .. } if drivers.contains(&context.driver?) => theirs,
            Choice::ByDriver { others, .. } => others,
        })
    }

    const fn new(option: &'static str, value: Choice, applies: Applies) -> Row {
        Row { option, value, applies, note: "" }
    }

    const fn note(self, note: &'static str) -> Row {
        Row { note, ..self }
    }
}

const fn if_unset(option: &'static str, value: Literal) -> Row {
    Row::new(option, Choice::Always(value), Applies::IfUnset)
}

const fn if_zero(option: &'static str, value: Literal) -> Row {
    Row::new(option, Choice::Always(value), Applies::IfZero)
}

const fn on_use(option: &'static str, value: Literal) -> Row {
    Row::new(option, Choice::Always(value), Applies::OnUse)
}

const fn if_unset_or_on_use(option: &'static str, value: Literal) -> Row {
    Row::new(option, Choice::Always(value), Applies::IfUnsetOrOnUse)
}

const fn by_job_type(option: &'static str, values: [Literal; 4]) -> Row {
    Row::new(option, Choice::ByJobType(values), Applies::IfUnset)
}

const fn by_driver(
    option: &'static str,
    drivers: &'static [&'static str],
    theirs: Literal,
    others: Literal,
) -> Row {
    Row::new(option, Choice::ByDriver { drivers, theirs, others }, Applies::OnUse)
}

const fn seconds(count: i64) -> Literal {
    Literal::Duration(Duration::seconds(count))
}

const fn minutes(count: i64) -> Literal {
    Literal::Duration(Duration::minutes(count))
}

const fn hours(count: i64) -> Literal {
    Literal::Duration(Duration::hours(count))
}

/// The type of an option that can have a row.
pub(crate) trait Scalar: Copy + PartialEq {
    /// What Go holds for an option that is not set.
    const ZERO: Self;

    fn from_literal(literal: Literal) -> Option<Self>;
}

macro_rules! scalars {
    ($($ty:ty: $variant:ident, $zero:expr;)*) => {$(
        impl Scalar for $ty {
            const ZERO: Self = $zero;

            fn from_literal(literal: Literal) -> Option<Self> {
                if let Literal::$variant(value) = literal { Some(value) } else { None }
            }
        }
    )*};
}
scalars! {
    bool: Bool, false;
    i64: Int, 0;
    Duration: Duration, Duration::ZERO;
    &str: Text, "";
}

/// As Markdown.
impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Bool(value) => write!(f, "`{value}`"),
            Int(value) => write!(f, "`{value}`"),
            Literal::Duration(value) => value.fmt(f),
            Text(value) => write!(f, "`{}`", spelling::quote_short(value)),
        }
    }
}

/// As Markdown.
impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value {
            Choice::Always(value) => value.fmt(f)?,
            Choice::ByJobType([service, batch, system, sysbatch])
                if (system, sysbatch) == (service, batch) =>
            {
                write!(f, "{service} for service and system jobs, {batch} for batch and sysbatch jobs")?
            }
            // Only these two types are rescheduled.
            Choice::ByJobType([service, batch, ..]) => {
                write!(f, "{service} for service jobs, {batch} for batch jobs")?
            }
            Choice::ByDriver { drivers, theirs, others } => {
                write!(f, "{theirs} for {}, otherwise {others}", drivers.join(" and "))?
            }
        }
        f.write_str(self.note)
    }
}

#[cfg(test)]
mod tests {
    use schema::{Dialect, Schema, Type};

    use super::*;

    #[test]
    fn a_default_that_varies_is_stated_for_each_case() {
        let stated = |block, option| of(block, option).unwrap().to_string();
        assert_eq!(
            stated("Task", "killSignal"),
            r#"`"SIGTERM"` for docker and podman, otherwise `"SIGINT"`"#
        );
        assert_eq!(stated("ReschedulePolicy", "delay"), "30s for service jobs, 5s for batch jobs");
        assert_eq!(
            stated("RestartPolicy", "attempts"),
            "`2` for service and system jobs, `3` for batch and sysbatch jobs"
        );
    }

    #[test]
    fn each_row_fits_an_option_whose_prose_does_not_repeat_it() {
        let blocks = Schema::lenient(Dialect::Current).blocks();
        for (block, row) in TABLE.iter().flat_map(|(block, rows)| rows.iter().map(move |row| (*block, row))) {
            let name = format!("{block}.{}", row.option);
            let field = blocks.iter().find(|it| it.name == block).and_then(|it| it.field(row.option));
            let field = field.unwrap_or_else(|| panic!("{name} is no option"));
            let values = match row.value {
                Choice::Always(value) => vec![value],
                Choice::ByJobType(values) => values.to_vec(),
                Choice::ByDriver { theirs, others, .. } => vec![theirs, others],
            };
            for value in values {
                let fits = match value {
                    Bool(_) => field.ty == Type::Bool,
                    Int(_) => matches!(field.ty, Type::Int(_)),
                    Literal::Duration(_) => field.ty == Type::Duration,
                    Text(_) => field.ty == Type::Str,
                };
                assert!(fits, "{name} cannot be {value}");
            }
            assert!(field.doc().is_none_or(|doc| doc.default.is_none()), "the prose repeats {name}");
        }
    }
}
