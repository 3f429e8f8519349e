//! The Traefik routers that a service's tags define.

use std::collections::{BTreeMap, BTreeSet};

use nix::eval::HOLE;

use super::{Catalog, Written, services::filled_in};
use crate::job::{
    effective::{Group, Task},
    views::Service,
};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Router {
    /// At its `rule`, or else at its first tag.
    pub(crate) name: Written<String>,
    /// `http`, `tcp` or `udp`.
    pub(crate) protocol: String,
    /// Traefik keeps the routers of each catalogue apart.
    pub(crate) catalog: Catalog,
    /// By their names in lower case, with the `service` that Traefik chooses where none is named.
    pub(crate) options: BTreeMap<String, String>,
}

impl Router {
    /// Those that are known in full, of the `service` that is registered as `registered`.
    pub(super) fn all<'a>(
        group: Group<'a>,
        task: Option<Task<'a>>,
        service: Service<'a>,
        catalog: Catalog,
        registered: &str,
    ) -> Vec<Router> {
        let (mut routers, mut services) = (Vec::<Router>::new(), BTreeSet::new());
        let has_any = service.tags().partial().iter().any(|tag| tag.text().starts_with("traefik."));
        let tags = has_any.then(|| service.tags().partial().all()).flatten();
        for tag in tags.iter().flatten().filter(|tag| tag.text().starts_with("traefik.")) {
            let text = filled_in(group, task, tag.text());
            let (key, value) = text.split_once('=').unwrap_or((&text, ""));
            let (kind, protocol, name, option) = match Vec::from_iter(key.splitn(5, '.'))[..] {
                [_, "enable"] if value != "true" => return Vec::new(),
                [_, protocol, kind, name, option] => {
                    (kind, protocol.to_lowercase(), name, option.to_lowercase())
                }
                _ => continue,
            };
            if kind.eq_ignore_ascii_case("services") {
                services.insert((protocol, name.to_owned()));
            } else if kind.eq_ignore_ascii_case("routers") {
                let known = routers.iter().position(|it| it.protocol == protocol && *it.name == name);
                let index = known.unwrap_or(routers.len());
                let name = Written { value: name.to_owned(), at: tag.origin.value };
                routers.extend(known.is_none().then(|| Router {
                    name,
                    protocol,
                    catalog,
                    options: BTreeMap::new(),
                }));
                if option == "rule" {
                    routers[index].name.at = tag.origin.value;
                }
                // Traefik splits these at commas, and trims the parts.
                let is_list = matches!(&*option, "entrypoints" | "middlewares");
                let value = if is_list { value.replace(' ', "") } else { value.to_owned() };
                routers[index].options.insert(option, value);
            }
        }
        for router in &mut routers {
            let own = services.iter().find(|(protocol, _)| *protocol == router.protocol);
            let service = own.map_or(registered, |(_, name)| name);
            router.options.entry("service".to_owned()).or_insert_with(|| service.to_owned());
        }
        routers
            .retain(|it| !it.name.contains(HOLE) && it.options.values().all(|value| !value.contains(HOLE)));
        routers
    }
}
