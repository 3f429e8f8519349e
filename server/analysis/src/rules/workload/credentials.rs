//! `vault` and `secret`, which Nomad checks in each task that nix-nomad copies them to.

use nix::{eval::HOLE, spelling};
use schema::NomadVersion;

use super::{ignored, report_word, restricted_name, signal_exists, unique_names};
use crate::{
    base::Severity,
    job::{
        At,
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

    /// The `nomad` and `vault` providers put `path` into a template as it is. They expand no `${…}` in it, and refuse
    /// braces and parentheses. A Nomad variable's path has at most 128 letters, digits, `-`, `_`, `~` and `/`.
    INVALID_SECRET_PATH = "invalid-secret-path", Runtime, Error, Task {
        bad: r#"secret.db = { provider = "nomad"; path = "nomad/jobs/\${NOMAD_JOB_ID}"; };"#,
        good: r#"secret.db = { provider = "nomad"; path = "nomad/jobs/web"; };"#,
    }

    /// A client takes any `provider` but `nomad` and `vault` for the name of a plugin, and any `config.engine` but
    /// `kv_v2` for `kv`. The task then fails, or gets none of the secret's keys.
    MISSPELT_SECRET_SETTING = "misspelt-secret-setting", Runtime, Warning, Task {
        bad: r#"secret.db = { provider = "vault"; path = "kv/data/db"; config.engine = "kv2"; }; vault = { };"#,
        good: r#"secret.db = { provider = "vault"; path = "kv/data/db"; config.engine = "kv_v2"; }; vault = { };"#,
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
        ignored(cx, vault.policies().node().origin(), "vault.policies", advice);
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
            format!("the provider {provider} takes its settings from `{right}`, not `{}`", wrong.name());
        cx.report_key(&WRONG_SECRET_SETTINGS, wrong.origin(), message);
    }
    match *provider {
        "nomad" | "vault" => built_in(cx, secret, *provider),
        _ => misspelt_provider(cx, provider),
    };
    if *provider == "vault" && !task.effective_vault().is_set()? {
        let message = "a task that gets this secret has no `vault`; add `vault = { };` beside the secret";
        cx.report(&SECRET_WITHOUT_VAULT, provider.origin, message);
    }
    Some(())
}

fn misspelt_provider(cx: &mut Cx<'_, '_>, provider: At<&str>) -> Option<()> {
    // A plugin may be named after the provider that it stands in for.
    let others = ["nomad", "vault"].into_iter().filter(|name| !provider.contains(name));
    let meant = spelling::closest(&provider, others)?;
    let fault = format!("a client takes {provider} for the name of a plugin");
    report_word(cx, &MISSPELT_SECRET_SETTING, provider, &fault, &[meant]);
    Some(())
}

fn built_in<'a>(cx: &mut Cx<'_, 'a>, secret: Secret<'a>, provider: &str) -> Option<()> {
    let known = if provider == "vault" { "engine" } else { "namespace" };
    for entry in secret.config().node().as_written().written_children() {
        let value = entry.as_opt::<&str>().written_text();
        if !entry.name().eq_ignore_ascii_case(known) {
            let advice = format!("; the `{provider}` provider reads only `{known}`");
            ignored(cx, entry.origin(), &format!("config.{}", spelling::attribute(entry.name())), &advice);
        } else if let Some(value) = value {
            match provider {
                "nomad" => _ = no_delimiters(cx, "config.namespace", value),
                _ if matches!(*value, "" | "kv" | "kv_v2") || value.contains(HOLE) => {}
                _ => {
                    let fault = format!("a client knows no engine {value}, and reads the secret as `kv`");
                    report_word(cx, &MISSPELT_SECRET_SETTING, value, &fault, &["kv", "kv_v2"]);
                }
            }
        }
    }
    let path = secret.path().written_text()?;
    no_delimiters(cx, "path", path)?;
    let name = Some(path.trim().trim_matches('/')).filter(|_| provider == "nomad")?;
    let message = match name.chars().find(|&c| !c.is_ascii_alphanumeric() && !"-_~/".contains(c) && c != HOLE)
    {
        Some('@') => "no variable's path has an `@`; name the namespace in `config.namespace`".to_owned(),
        Some(c) => format!(
            "no variable's path has `{}`, so the task would wait for ever; use only letters, digits, `-`, `_`, `~` and `/`",
            spelling::quote_short(&c.to_string())
        ),
        None if name.replace(HOLE, "").len() > 128 => {
            "no variable's path has more than 128 characters".to_owned()
        }
        None => return None,
    };
    cx.report(&INVALID_SECRET_PATH, path.origin, message);
    Some(())
}

/// `Some` if there are none.
fn no_delimiters(cx: &mut Cx<'_, '_>, option: &str, text: At<&str>) -> Option<()> {
    if !text.contains(['(', ')', '{', '}']) {
        return Some(());
    }
    let message = format!(
        "a client expands nothing in a secret's `{option}`, and refuses braces and parentheses there; write it out"
    );
    cx.report(&INVALID_SECRET_PATH, text.origin, message);
    None
}
