//! Ingress, terminating and mesh gateways.

use super::{exactly_one, needs_port};
use crate::{
    job::{
        At, FromNode, Many, View,
        views::{
            ConsulGateway, ConsulGatewayBindAddress, ConsulGatewayProxy, ConsulIngressListener,
            ConsulIngressService, ConsulLinkedService,
        },
    },
    rules::{
        Cx,
        registry::rules,
        service::Service,
        table::{OUT_OF_RANGE, Row},
    },
};

/// A bridged group with one gateway.
macro_rules! with_gateway {
    ($options:literal) => {
        concat!(r#"networks = [ { mode = "bridge"; } ]; services = [ { connect.gateway."#, $options, " } ];")
    };
}

rules! {
    page = "job-specification/gateway";

    /// An ingress gateway has at least one listener. Each listener, and each terminating gateway, has at least one service.
    EMPTY_GATEWAY = "empty-gateway", Validate, Error, Group {
        bad: with_gateway!("terminating.services = [ ];"),
        good: with_gateway!(r#"terminating.services = [ { name = "billing"; } ];"#),
    }

    /// A listener tells its services apart by the host that a request asks for. `tcp`, the default protocol, has none, so
    /// it allows neither `hosts` nor the wildcard `*`. The wildcard stands for all services, and cannot have `hosts`.
    UNROUTABLE_INGRESS_SERVICE = "unroutable-ingress-service", Validate, Error, Group {
        bad: with_gateway!(r#"ingress.listeners = [ { port = 8080; services = [ { name = "*"; } ]; } ];"#),
        good: with_gateway!(r#"ingress.listeners = [ { port = 8080; protocol = "http"; services = [ { name = "*"; } ]; } ];"#),
    }

    /// A terminating gateway uses TLS towards a service that has `caFile`. `sni`, `certFile` and `keyFile` need it, and
    /// the last two need each other.
    INCOMPLETE_GATEWAY_TLS = "incomplete-gateway-tls", Validate, Error, Group {
        bad: with_gateway!(r#"terminating.services = [ { name = "billing"; sni = "example.com"; } ];"#),
        good: with_gateway!(r#"terminating.services = [ { name = "billing"; sni = "example.com"; caFile = "/etc/ssl/ca.pem"; } ];"#),
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, service: Service<'a>, gateway: ConsulGateway<'a>) -> Option<()> {
    let proxy = gateway.proxy().inside();
    cx.table(
        &[proxy],
        &[Row::empty_or_one_of(ConsulGatewayProxy::envoy_dns_discovery_type, &["STRICT_DNS", "LOGICAL_DNS"])],
    );
    proxy.envoy_gateway_bind_addresses().iter().for_each(|address| bind_address(cx, *address));

    let (ingress, terminating) =
        (gateway.ingress().as_written().known()?, gateway.terminating().as_written().known()?);
    let mesh = gateway.mesh().as_written().known()?;
    let kinds = [ingress.map(|it| it.origin), terminating.map(|it| it.origin), mesh.map(|it| it.origin)];
    exactly_one(
        cx,
        gateway.node(),
        kinds,
        "`gateway` needs exactly one of `ingress`, `terminating` and `mesh`",
    )?;
    if let Some(ingress) = ingress {
        for listener in at_least_one(cx, ingress.listeners(), "an ingress gateway") {
            cx.table(
                &[*listener],
                &[
                    Row::required(ConsulIngressListener::port),
                    Row::at_least(ConsulIngressListener::port, 1),
                    Row::empty_or_one_of(ConsulIngressListener::protocol, &["tcp", "http", "http2", "grpc"]),
                ],
            );
            for routed in at_least_one(cx, listener.services(), "a listener") {
                cx.table(
                    &[*routed],
                    &[
                        Row::required(ConsulIngressService::name),
                        Row::between(ConsulIngressService::max_connections, 0, u32::MAX as i64),
                        Row::between(ConsulIngressService::max_pending_requests, 0, u32::MAX as i64),
                        Row::between(ConsulIngressService::max_concurrent_requests, 0, u32::MAX as i64),
                    ],
                );
                routing(cx, *listener, *routed);
            }
        }
    } else if let Some(terminating) = terminating {
        for linked in at_least_one(cx, terminating.services(), "a terminating gateway") {
            cx.table(&[*linked], &[Row::required(ConsulLinkedService::name)]);
            tls(cx, *linked);
        }
    } else {
        needs_port(cx, service, "a mesh gateway's service");
    }
    Some(())
}

/// The known elements of a list that `owner` cannot do without.
fn at_least_one<'a, T: FromNode<'a>>(
    cx: &mut Cx<'_, 'a>,
    list: Many<'a, T>,
    owner: &str,
) -> impl Iterator<Item = At<T>> + use<'a, T> {
    if list.is_empty() == Some(true) {
        let message = format!("{owner} needs at least one entry in `{}`", list.node().name());
        cx.report_key(&EMPTY_GATEWAY, list.node().origin(), message);
    }
    list.iter()
}

fn bind_address<'a>(cx: &mut Cx<'_, 'a>, address: ConsulGatewayBindAddress<'a>) {
    cx.table(
        &[address],
        &[Row::required(ConsulGatewayBindAddress::address), Row::required(ConsulGatewayBindAddress::port)],
    );
    if let Some(port) = address.port().set().filter(|port| port.value <= 0 && port.value != -1) {
        let message = format!("`port` is {port}, but must be above zero, or -1 to let Nomad fill it in");
        cx.report(&OUT_OF_RANGE, port.origin, message);
    }
}

fn routing<'a>(
    cx: &mut Cx<'_, 'a>,
    listener: ConsulIngressListener<'a>,
    routed: ConsulIngressService<'a>,
) -> Option<()> {
    let wildcard = routed.name().set().filter(|name| name.value == "*");
    let hosts = routed.hosts().partial().iter().next().map(|_| routed.hosts().node().origin());
    if let (Some(_), Some(hosts)) = (wildcard, hosts) {
        let message = "the wildcard service cannot have `hosts`; remove them, or name one service";
        cx.report_key(&UNROUTABLE_INGRESS_SERVICE, hosts, message);
        return Some(());
    }
    let (what, origin) = wildcard
        .map(|name| ("the wildcard service", name.origin))
        .or(hosts.map(|hosts| ("`hosts`", hosts)))?;
    let protocol = listener.protocol().or_default().filter(|protocol| protocol.value == "tcp")?;
    let message =
        format!("{what} needs an HTTP listener, and its `protocol` is {protocol}; set it to `\"http\"`");
    cx.report_key(&UNROUTABLE_INGRESS_SERVICE, origin, message)
        .related(protocol.origin.value, "the listener");
    Some(())
}

fn tls<'a>(cx: &mut Cx<'_, 'a>, linked: ConsulLinkedService<'a>) -> Option<()> {
    let (cert, key, sni) = (linked.cert_file(), linked.key_file(), linked.sni());
    let cause = [cert, key, sni].into_iter().find(|option| option.is_blank() == Some(false))?.node();
    let needed = [linked.ca_file(), cert, key].into_iter().take(if cause.name() == "sni" { 1 } else { 3 });
    let missing: Vec<_> =
        needed.filter(|option| option.is_blank() == Some(true)).map(|option| option.node().name()).collect();
    if !missing.is_empty() {
        let message = format!("`{}` also needs `{}`", cause.name(), missing.join("` and `"));
        cx.report_key(&INCOMPLETE_GATEWAY_TLS, cause.origin(), message);
    }
    Some(())
}
