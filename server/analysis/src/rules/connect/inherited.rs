//! What a sidecar takes from its service unless it has its own: the tags, and the port to pass traffic to.

use crate::{
    job::{At, effective::Ports, views::ConsulSidecarService},
    rules::{Cx, registry::rules, service::Service},
};

rules! {
    page = "job-specification/sidecar_service";

    /// Consul gives a sidecar without `tags` those of its service, and takes `[ ]` as none. Traefik or Fabio then also
    /// routes plain requests to the sidecar, which only takes mutual TLS.
    SIDECAR_INHERITS_ROUTE = "sidecar-inherits-route", Runtime, Warning, Group {
        bad: r#"networks = [ { mode = "bridge"; } ]; services = [ { port = "80"; tags = [ "urlprefix-/" ]; connect.sidecarService = { }; } ];"#,
        good: r#"networks = [ { mode = "bridge"; } ]; services = [ { port = "80"; tags = [ "urlprefix-/" ]; connect.sidecarService.tags = [ "sidecar" ]; } ];"#,
    }

    /// A sidecar passes traffic to its service's port, inside the group's network. For a label that is the host's port,
    /// while the task listens on the port's `to`. A sidecar with upstreams is reported only if some job calls it.
    SIDECAR_MISSES_SERVICE = "sidecar-misses-service", Runtime, Warning, Group {
        bad: r#"networks = [ { mode = "bridge"; port.http.to = 80; } ]; services = [ { port = "http"; connect.sidecarService = { }; } ];"#,
        good: r#"networks = [ { mode = "bridge"; port.http.to = 80; } ]; services = [ { port = "http"; connect.sidecarService.proxy.localServicePort = 80; } ];"#,
    }

    /// An upstream listens in the group's network, so it cannot have the port that the service's own task listens on.
    UPSTREAM_ON_SERVICE_PORT = "upstream-on-service-port", Runtime, Warning, Group {
        bad: r#"networks = [ { mode = "bridge"; } ]; services = [ { port = "8080"; connect.sidecarService.proxy.upstreams = [ { destinationName = "api"; localBindPort = 8080; } ]; } ];"#,
        good: r#"networks = [ { mode = "bridge"; } ]; services = [ { port = "8080"; connect.sidecarService.proxy.upstreams = [ { destinationName = "api"; localBindPort = 8081; } ]; } ];"#,
    }
}

const THROUGH_MESH: &str = "traefik.consulcatalog.connect=true";

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, sidecar: At<ConsulSidecarService<'a>>) {
    tags(cx, service, sidecar);
    local_port(cx, service, *sidecar);
    upstreams(cx, service, *sidecar);
}

fn tags<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, sidecar: At<ConsulSidecarService<'a>>) -> Option<()> {
    let tags = service.tags().partial();
    let has = |wanted: &str| tags.iter().find(|tag| tag.text().eq_ignore_ascii_case(wanted));
    let (route, other_way) = match tags.iter().find(|tag| tag.text().starts_with("urlprefix-")) {
        Some(route) => (route, String::new()),
        None => {
            let route = has("traefik.enable=true").filter(|_| has(THROUGH_MESH).is_none())?;
            // Without a port on the host, Traefik can only be set up to go through the mesh.
            Ports::of(service.group.networks()).get(&service.port().set()?)?;
            tags.all()?;
            (route, format!(", or tag the service `\"{THROUGH_MESH}\"` if Traefik is in the mesh"))
        }
    };
    if sidecar.tags().partial().is_empty()? {
        let message = format!(
            "the sidecar inherits the service's tags, so the load balancer routes to it too; give it `tags = [ \"sidecar\" ];`{other_way}"
        );
        cx.report_key(&SIDECAR_INHERITS_ROUTE, sidecar.origin, message)
            .related(route.origin.value, "this tag");
    }
    Some(())
}

fn local_port<'a>(
    cx: &mut Cx<'_, 'a>,
    service: Service<'a>,
    sidecar: ConsulSidecarService<'a>,
) -> Option<()> {
    let (label, proxy) = (service.port().set()?, sidecar.proxy().inside());
    let to = service.group.port_that_sidecar_misses(*service)?;
    if proxy.upstreams().is_empty()? && !proxy.transparent_proxy().is_set()? {
        let message = format!(
            "the sidecar passes traffic to the host's number for {label}, not to {to}; set `connect.sidecarService.proxy.localServicePort = {to};`"
        );
        cx.report_pair(&SIDECAR_MISSES_SERVICE, label, to, message);
    }
    Some(())
}

fn upstreams<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, sidecar: ConsulSidecarService<'a>) -> Option<()> {
    let proxy = sidecar.proxy().inside();
    proxy.upstreams().iter().next()?;
    let own = match proxy.local_service_port().known()? {
        Some(port) => port,
        None => {
            let label = service.port().set()?;
            label
                .parse()
                .ok()
                .map(|number| label.map(|_| number))
                .or_else(|| service.group.mapped_port(&label))?
        }
    };
    // On an address of its own, an upstream can share the number.
    for upstream in proxy.upstreams().iter().filter(|it| it.local_bind_address().is_blank() == Some(true)) {
        if let Some(port) =
            upstream.local_bind_port().set().filter(|port| port.value == own.value && own.value > 0)
        {
            let message =
                format!("the service's own task listens on port {port}; choose another `localBindPort`");
            cx.report_pair(&UPSTREAM_ON_SERVICE_PORT, port, own, message);
        }
    }
    Some(())
}
