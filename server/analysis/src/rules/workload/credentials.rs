//! `vault` and `secret`, which Nomad checks in each task that nix-nomad copies them to.

use schema::NomadVersion;

use super::{ignored, restricted_name, signal_exists, unique_names};
use crate::{
    base::Severity,
    job::{
        effective::Task,
        views::{Secret, Vault},
    },
    rules::{Cx, registry::rules, table::Row},
};

rules! {
    page = "job-specification/secret";

    /// The built-in providers, `nomad` and `vault`, take their settings from `config`. A plugin takes them from `env`.
    WRONG_SECRET_SETTINGS = "wrong-secret-settings", Validate, Error, Task {
        bad: r#"secret.db = { provider = "nomad"; path = "nomad/jobs/web"; env.namespace = "prod"; };"#,
        good: r#"secret.db = { provider = "nomad"; path = "nomad/jobs/web"; config.namespace = "prod"; };"#,
    }

    /// A secret from Vault is read with the task's token, so every task that gets the secret needs `vault`: its own, its
    /// group's or its job's.
    SECRET_WITHOUT_VAULT = "secret-without-vault", Validate, Error, Task {
        bad: r#"secret.db = { provider = "vault"; path = "kv/db"; };"#,
        good: r#"secret.db = { provider = "vault"; path = "kv/db"; }; vault = { };"#,
    }
}

pub(super) fn check<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>) {
    if let Some(block) = task.effective_vault().set() {
        vault(cx, *block);
    }
    let secrets = task.secret_scopes().into_iter().rev().flat_map(|secrets| secrets.iter());
    unique_names(
        cx,
        "secret of the task, its group or its job",
        Severity::Error,
        secrets.clone().map(|secret| secret.name()),
    );
    for block in secrets {
        secret(cx, task, *block);
    }
}

fn vault<'a>(cx: &mut Cx<'_, 'a>, vault: Vault<'a>) {
    cx.table(&[vault], &[Row::empty_or_one_of(Vault::change_mode, &["noop", "restart", "signal"])]);
    if vault.change_mode().set().is_some_and(|mode| mode.value == "signal") {
        cx.table(&[vault], &[Row::not_empty(Vault::change_signal)]);
        signal_exists(cx, vault.change_signal());
    }
    let schema = cx.flavor.schema;
    let drops_policies = !schema.is_lenient() && schema.nomad_version() >= NomadVersion::new(1, 10);
    if drops_policies && vault.policies().partial().is_empty() == Some(false) {
        let advice = " since 1.10; attach the policies to a role in Vault, and name that in `role`";
        ignored(cx, vault.policies().node().origin, "vault.policies", advice);
    }
}

fn secret<'a>(cx: &mut Cx<'_, 'a>, task: Task<'a>, secret: Secret<'a>) -> Option<()> {
    cx.table(
        &[secret],
        &[Row::not_empty(Secret::name), Row::required(Secret::provider), Row::required(Secret::path)],
    );
    restricted_name(cx, "secret", secret.name(), "letters, digits and `_`", |c| {
        c.is_ascii_alphanumeric() || c == '_'
    });
    let provider = secret.provider().set().filter(|provider| !provider.is_empty())?;
    let (wrong, right) = match *provider {
        "nomad" | "vault" => (secret.env().node(), "config"),
        _ => (secret.config().node(), "env"),
    };
    if wrong.children().next().is_some() {
        let message =
            format!("the provider {provider} takes its settings from `{right}`, not `{}`", wrong.name);
        cx.report_key(&WRONG_SECRET_SETTINGS, wrong.origin, message);
    }
    if *provider == "vault" && !task.effective_vault().is_set()? {
        let message = "a task that gets this secret has no `vault`; add `vault = { };` beside the secret";
        cx.report(&SECRET_WITHOUT_VAULT, provider.origin, message);
    }
    Some(())
}
