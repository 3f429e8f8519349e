//! What is in a template's `data`, which Nomad looks at only on the client.

use nix::{Span, eval::HOLE, spelling};

use crate::{
    base::{Fix, Severity},
    job::{
        At, Partial,
        effective::Task,
        runtime::{
            Phase, Variables, catalog,
            env_file::{self, EnvFile, Fault},
            references,
            template::{self, Call, FaultKind, Parsed, Piece, functions},
        },
        views::Template,
    },
    rules::{
        Cx,
        interpolation::{Missing, each_string},
        registry::rules,
    },
};

rules! {
    page = "job-specification/template";

    /// `data` is a Go template, which a client parses when the task starts. If the text has `{{` of its own, choose
    /// other delimiters with `leftDelimiter` and `rightDelimiter`.
    SYNTAX = "template-syntax", Runtime, Error, Task {
        bad: r#"templates = [ { destination = "local/a"; data = ''{{ range nomadService "db" }}{{ .Port }}''; } ];"#,
        good: r#"templates = [ { destination = "local/a"; data = ''{{ range nomadService "db" }}{{ .Port }}{{ end }}''; } ];"#,
    }

    /// A template's `$variable` lasts from its `:=` to the end of the branch that it is in, and a `define` sees none
    /// from outside. `template` can only call what the same text defines.
    UNDEFINED = "undefined-in-template", Runtime, Error, Task {
        bad: r#"templates = [ { destination = "local/a"; data = "{{ $port }}"; } ];"#,
        good: r#"templates = [ { destination = "local/a"; data = "{{ $port := 80 }}{{ $port }}"; } ];"#,
    }

    /// A template can call Go's own functions, consul-template's, and Sprig's with `sprig_` before the name.
    UNKNOWN_FUNCTION = "unknown-template-function", Runtime, Error, Task {
        bad: r#"templates = [ { destination = "local/a"; data = ''{{ key "name" | quote }}''; } ];"#,
        good: r#"templates = [ { destination = "local/a"; data = ''{{ key "name" | sprig_quote }}''; } ];"#,
    }

    /// With `env = true`, each rendered line must be empty, a `#` comment or `KEY=value`, or the task fails. Quotes in
    /// a value must close on the same line.
    BAD_ENV_LINE = "bad-env-template-line", Runtime, Error, Task {
        bad: r#"templates = [ { destination = "local/env"; env = true; data = "LEVEL: debug"; } ];"#,
        good: r#"templates = [ { destination = "local/env"; env = true; data = "LEVEL=debug"; } ];"#,
    }

    /// A task gets a Vault token only if it has a `vault` block, its own or one that it inherits. Without one, Vault
    /// refuses the template's reads, unless the client reaches it through a proxy that adds a token.
    VAULT_READ_WITHOUT_VAULT = "vault-read-without-vault", Runtime, Warning, Task {
        bad: r#"templates = [ { destination = "secrets/a"; data = ''{{ with secret "kv/a" }}{{ .Data.a }}{{ end }}''; } ];"#,
        good: r#"vault = { }; templates = [ { destination = "secrets/a"; data = ''{{ with secret "kv/a" }}{{ .Data.a }}{{ end }}''; } ];"#,
    }

    /// Nomad does not expand `${…}` in a template's text; there, `env` reads a variable. Scripts, and files for
    /// programs that are known to expand variables themselves, are left alone.
    INTERPOLATION_IN_BODY = "interpolation-in-template", Runtime, Warning, Task {
        bad: r#"templates = [ { destination = "local/a.conf"; data = "dir = \${NOMAD_TASK_DIR}"; } ];"#,
        good: r#"templates = [ { destination = "local/a.conf"; data = ''dir = {{ env "NOMAD_TASK_DIR" }}''; } ];"#,
    }

    /// `env` gives an empty string for a variable that is not defined, and `mustEnv` fails the task. In a template,
    /// the names of ports and meta keys have underscores for their dashes.
    UNDEFINED_ENV = "undefined-template-env", Runtime, Warning, Task {
        bad: r#"templates = [ { destination = "local/a"; data = ''{{ env "NOMAD_PORT_http" }}''; } ];"#,
        good: r#"templates = [ { destination = "local/a"; data = ''{{ env "NOMAD_ALLOC_INDEX" }}''; } ];"#,
    }
}

type Text<'a> = At<Partial<'a>>;

pub(super) fn check<'a>(
    cx: &mut Cx<'_, 'a>,
    task: Task<'a>,
    variables: &Variables<'a>,
    template: Template<'a>,
) -> Option<()> {
    let (data, parsed) = template::of(template)?;
    if let Some(fault) = &parsed.fault {
        // Text that is meant for another template engine has many faults, of which the first is enough.
        let mut calls = parsed.calls.iter().filter(|call| call.range.end <= fault.range.start);
        if !calls.any(|call| unknown_function(cx, data, call)) {
            let rule = if fault.kind == FaultKind::Undefined { &UNDEFINED } else { &SYNTAX };
            cx.report(rule, data.origin_of(fault.range.clone()), &*fault.message);
        }
        return None;
    }
    let unknown_functions = parsed.calls.iter().filter(|call| unknown_function(cx, data, call)).count();
    vault_read_without_vault(cx, task, data, &parsed);
    undefined_env(cx, variables, data, &parsed);
    interpolation_in_argument(cx, data, &parsed);
    if !parsed.is_whole || data.text().trim().chars().all(|c| c == HOLE) {
        // Asking for the exact text marks the job as incomplete.
        template.data().set()?;
    }
    let is_env = template.env().as_written().or_default().map(|env| env.value);
    let file = (is_env == Some(true) && parsed.is_whole).then(|| env_file::read(data.text(), &parsed.pieces));
    if let Some(file) = &file {
        bad_env_line(cx, data, file);
    }
    if unknown_functions == 0 {
        super::execution::check(cx, task, template, (data, &parsed), file.as_ref());
    }
    interpolation_in_text(cx, task, template, data, &parsed, is_env?)
}

fn unknown_function<'a>(cx: &mut Cx<'_, 'a>, data: Text<'a>, call: &Call<'_>) -> bool {
    let name = call.name;
    if functions::exists(name) {
        return false;
    }
    let origin = data.origin_of(call.range.clone());
    let bare = name.strip_prefix("sprig_").unwrap_or(name);
    if bare != name && functions::UNREPEATABLE_SPRIG.contains(&bare) {
        let message = format!(
            "current clients lack `{name}`, like all of Sprig's functions that depend on time, chance or the host"
        );
        cx.report(&UNKNOWN_FUNCTION, origin, message).severity(Severity::Warning);
        return true;
    }
    let own = functions::FUNCTIONS.iter().map(|(name, _)| *name);
    let in_sprig = |meant: &str| format!("sprig_{meant}");
    let meant = (own.clone().find(|known| spelling::fold(known) == spelling::fold(name)).map(str::to_owned))
        .or_else(|| functions::sprig().find(|known| *known == name).map(in_sprig))
        .or_else(|| spelling::closest(name, own).map(str::to_owned))
        .or_else(|| spelling::closest(bare, functions::sprig()).filter(|_| bare != name).map(in_sprig));
    let advice = match &meant {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if name.starts_with("NOMAD_") => format!("write `env \"{name}\"` for the variable"),
        None => "if this is meant for the program, set other `leftDelimiter` and `rightDelimiter`".to_owned(),
    };
    let fix = meant.and_then(|meant| cx.respell(origin.value, name, &meant));
    cx.report(&UNKNOWN_FUNCTION, origin, format!("templates have no function `{name}`; {advice}")).fix(fix);
    true
}

fn vault_read_without_vault<'a>(
    cx: &mut Cx<'_, 'a>,
    task: Task<'a>,
    data: Text<'a>,
    parsed: &Parsed<'_>,
) -> Option<()> {
    let call = parsed.calls.iter().find(|call| functions::VAULT_READS.contains(&call.name))?;
    task.effective_vault().is_set().filter(|is_set| !is_set)?;
    let message =
        format!("`{}` reads from Vault, but the task gets no token; give it `vault = {{ }};`", call.name);
    cx.report(&VAULT_READ_WITHOUT_VAULT, data.origin_of(call.range.clone()), message);
    Some(())
}

fn undefined_env<'a>(cx: &mut Cx<'_, 'a>, variables: &Variables<'a>, data: Text<'a>, parsed: &Parsed<'_>) {
    let asked = parsed.env_references().filter(|(_, reference)| catalog::is_nomads(reference.name));
    for (call, reference) in asked.filter(|(_, reference)| !reference.name.contains("${")) {
        let Some(missing) = Missing::find(variables, reference.name, Phase::Launch) else { continue };
        let is_fatal = call.name == "mustEnv";
        if call.is_guarded && !is_fatal && !missing.is_dash_slip {
            continue;
        }
        let result = if is_fatal { "fails the task" } else { "finds nothing" };
        let effect = format!("`{}` {result}, since `{}` is not defined", call.name, reference.name);
        missing
            .report(
                cx,
                &UNDEFINED_ENV,
                (data, &reference),
                &effect,
                "set it in `env`, or use one that Nomad sets",
            )
            .unless_added_by(variables.unseen_module());
    }
}

fn bad_env_line<'a>(cx: &mut Cx<'_, 'a>, data: Text<'a>, file: &EnvFile) -> Option<()> {
    let (line, fault) = file.fault.clone()?;
    let message = match fault {
        Fault::NoEquals => "with `env = true`, each line must be `KEY=value` or a `#` comment".to_owned(),
        Fault::BadKey(c) => format!(
            "a variable's name cannot have {c:?} there; start it with a letter, and use letters, digits and `_`"
        ),
        Fault::OpenQuote => {
            "a quote in this value is not closed on its line; put the whole value in double quotes, with `\\n` for a line break".to_owned()
        }
        Fault::BadEscape(c) => {
            format!("`\\{c}` is no escape in a double-quoted value; double the backslash, or use single quotes")
        }
        Fault::Control => "a value cannot hold a tab or another control character; write `\\t` in double quotes".to_owned(),
    };
    cx.report(&BAD_ENV_LINE, data.origin_of(line), message);
    Some(())
}

fn is_only_nomads(name: &str) -> bool {
    name.starts_with("NOMAD_")
        || catalog::NODE.iter().chain(catalog::ATTRIBUTES).any(|(known, _)| *known == name)
}

/// As in `key "${NOMAD_JOB_NAME}/port"`, where nothing will ever expand it.
fn interpolation_in_argument<'a>(cx: &mut Cx<'_, 'a>, data: Text<'a>, parsed: &Parsed<'_>) {
    use functions::{CONSUL_KEY_READS, NOMAD_VARIABLE_READS, SERVICE_READS, VAULT_READS};
    let readers = [CONSUL_KEY_READS, NOMAD_VARIABLE_READS, SERVICE_READS, VAULT_READS, &["env", "file"]];
    let reads = parsed.calls.iter().filter(|call| readers.iter().any(|names| names.contains(&call.name)));
    for (argument, range) in reads.filter_map(|call| call.argument.as_ref()) {
        if let Some(found) = references::plain(argument).find(|found| is_only_nomads(found.name)) {
            let name = found.name;
            let message = format!(
                "Nomad does not expand `${{{name}}}` in a template; build the string with `(printf \"…%s…\" (env \"{name}\"))`"
            );
            let at = range.start + found.range.start..range.start + found.range.end;
            cx.report(&INTERPOLATION_IN_BODY, data.origin_of(at), message);
        }
    }
}

fn interpolation_in_text<'a>(
    cx: &mut Cx<'_, 'a>,
    task: Task<'a>,
    template: Template<'a>,
    data: Text<'a>,
    parsed: &Parsed<'_>,
    is_env: bool,
) -> Option<()> {
    let text = data.text();
    let rendered = parsed.pieces.iter().filter_map(|piece| match piece {
        Piece::Text(range) => Some(range.clone()),
        _ => None,
    });
    let mut found = rendered
        .flat_map(|range| references::plain(&text[range.clone()]).map(move |found| (range.start, found)))
        .filter(|(_, found)| is_only_nomads(found.name))
        .filter(|(start, found)| !is_in_comment(&text[..start + found.whole.start]))
        .peekable();
    found.peek()?;
    // A program has the environment, but not the node's attributes.
    let is_left_to_program = !is_env && may_be_expanded(task, template, text) != Some(false);
    let (left, right) = (
        template.left_delimiter().as_written().or_default()?,
        template.right_delimiter().as_written().or_default()?,
    );
    for (start, reference) in found.filter(|(_, found)| !is_left_to_program || found.name.contains('.')) {
        let name = reference.name;
        // Unlike double quotes, backquotes survive in text that is then written as JSON.
        let call = format!("{} env `{name}` {}", left.value, right.value);
        let message = format!("Nomad does not expand `${{{name}}}` in a template; write {call}");
        let origin = data.origin_of(start + reference.range.start..start + reference.range.end);
        let fix = replace_reference(cx, origin.value, name, &call);
        cx.report(&INTERPOLATION_IN_BODY, origin, message).fix(fix);
    }
    Some(())
}

fn is_in_comment(before: &str) -> bool {
    const LONGEST_COMMENT: usize = 1_000;
    let length = before.bytes().rev().take(LONGEST_COMMENT).take_while(|&byte| byte != b'\n').count();
    let line = before.get(before.len() - length..).unwrap_or_default().trim_start();
    line.starts_with(['#', ';']) || line.starts_with("//")
}

/// Replaces the whole `${name}` whose name is written at `at`.
fn replace_reference(cx: &Cx<'_, '_>, at: Span, name: &str, call: &str) -> Option<Fix<Span>> {
    let source = cx.source(at.file)?;
    let (before, rest) = source.text.split_at_checked(at.start as usize)?;
    rest.strip_prefix(name)?.strip_prefix('}')?;
    let opener = ["\\${", "''${"].into_iter().find(|opener| before.ends_with(opener))?;
    let text = if opener.starts_with('\\') { call.replace('"', "\\\"") } else { call.to_owned() };
    let whole = Span { start: at.start - opener.len() as u32, end: at.start + name.len() as u32 + 1, ..at };
    Some(Fix::replace(format!("Change to {call}"), whole, text))
}

/// Whether there is a sign that whatever reads the file expands `${…}` itself.
fn may_be_expanded<'a>(task: Task<'a>, template: Template<'a>, text: &str) -> Option<bool> {
    const ENDINGS: &str = "sh bash zsh ksh fish ps1 env envrc profile bashrc js mjs ts php pl rb py groovy gradle \
        mk makefile dockerfile tf hcl nomad tpl tmpl template properties xml service";
    const PROGRAMS: &str = "envsubst expand-env expand.env expand-external-labels otel opentelemetry vector telegraf \
        fluent beat logstash elasticsearch opensearch kibana grafana haproxy httpd apache compose spring benthos \
        redpanda dexidp";
    let path = template.destination().set()?.to_ascii_lowercase();
    let file = path.rsplit('/').next()?;
    let perms = template.perms().as_written().or("")?;
    let mut is_likely = text.trim_start().starts_with("#!")
        || text.trim_start().starts_with(HOLE)
        || ENDINGS.split(' ').any(|ending| file.rsplit('.').next() == Some(ending))
        || ["application", "compose"].iter().any(|name| file.contains(name))
        || u16::from_str_radix(perms.value, 8).is_ok_and(|mode| mode & 0o111 != 0)
        || text.lines().any(|line| {
            ["export ", "exec ", "echo ", "set -"].iter().any(|start| line.trim_start().starts_with(start))
        })
        || references::plain(text).any(|found| !is_only_nomads(found.name) && !found.name.contains('.'));
    each_string(task.config().node(), &mut |setting| {
        let setting = setting.text();
        is_likely |= PROGRAMS.split(' ').any(|program| setting.contains(program));
    });
    let command = task.config().node().get("command").as_written().as_opt::<Partial<'a>>().known()?;
    let runs_shell = command.is_some_and(|command| {
        command
            .text()
            .rsplit('/')
            .next()
            .is_some_and(|name| ["sh", "bash", "ash", "dash", "zsh", file].contains(&name))
    });
    Some(is_likely || runs_shell)
}
