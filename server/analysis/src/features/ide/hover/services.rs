//! Says who registers the service under the cursor.

use nix::{Span, eval::HOLE};

use super::names::under;
use crate::{
    engine::{Engine, Visit},
    features::{
        describe::code,
        ide::{
            cursor::Cursor,
            names::{
                fields::Field,
                services::{self, Configuration, User},
            },
        },
    },
    job::footprint::{Catalog, Registration},
};

const MOST_REGISTRATIONS: usize = 8;
const MOST_TAGS: usize = 12;

pub(super) fn hover<'a>(
    engine: &Engine,
    cursor: &Cursor,
    visit: &Visit<'_, 'a>,
    field: &Field<'_, 'a>,
) -> Option<(Span, String)> {
    // Running a template takes time, so it waits for the value that is at the cursor.
    field.parts().find(|(_, part)| part.file == cursor.source.id)?;
    let mut names = services::in_field(field, field.scopes.first()?).into_iter();
    let (span, service) = names.find_map(|it| Some((under(cursor, field, &it.range)?, it.service)))?;
    let users = Configuration::of(visit).users(engine, &service);
    let all =
        Vec::from_iter(users.iter().flat_map(|user| user.registrations.iter().map(move |it| (user, *it))));
    let mut markdown = format!("{}: service\n", code(&service.name.replace(HOLE, "…")));
    for (user, registration) in all.iter().take(MOST_REGISTRATIONS) {
        markdown += &format!("\n- {}", describe(engine, cursor, user, registration));
    }
    match (all.len(), &service.registry) {
        (0, None) => markdown += "\nIt may be in another datacenter, peer or partition.",
        (0, Some(_)) => markdown += "\nNo job of this configuration registers it where this looks.",
        (count, _) if count > MOST_REGISTRATIONS => {
            markdown += &format!("\n- and {} more", count - MOST_REGISTRATIONS)
        }
        _ => {}
    }
    Some((span, markdown))
}

fn describe(engine: &Engine, cursor: &Cursor, user: &User<'_>, registration: &Registration) -> String {
    let registry = registration.registry(user.job.namespace.as_deref());
    let catalog = match registry.catalog {
        Some(Catalog::Consul) => " in Consul",
        Some(Catalog::Nomad) => " in Nomad",
        None => "",
    };
    let hcl = if user.is_hcl { "HCL " } else { "" };
    let mut text = format!("Registered{catalog} by the {hcl}job {}", code(&user.job.name));
    let at = cursor.locate(engine.vfs(), registration.name.at);
    text.extend(at.map(|at| format!(", at {}", super::place(engine, &at))));
    text.extend(
        registry.namespace.filter(|it| it != "default").map(|it| format!(", in the namespace {}", code(&it))),
    );
    text.extend((registration.is_in_mesh == Some(true)).then_some(", in the mesh"));
    let shown = Vec::from_iter(registration.known_tags.iter().take(MOST_TAGS).map(|tag| code(tag)));
    let has_more = !registration.has_all_tags || registration.known_tags.len() > MOST_TAGS;
    text + &match (shown.is_empty(), has_more) {
        (true, false) => ". No tags".to_owned(),
        (true, true) => ". Its tags are unknown".to_owned(),
        (false, _) => format!(". Tags: {}{}", shown.join(", "), if has_more { ", …" } else { "" }),
    }
}
