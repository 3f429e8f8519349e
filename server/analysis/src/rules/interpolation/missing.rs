//! Says why a name is not defined, and what was probably meant.

use std::borrow::Cow;

use nix::{Span, spelling};

use crate::{
    base::RawFinding,
    job::{
        At, Partial,
        runtime::{
            Lookup, Phase, Reference, VariableKind, Variables, attributes,
            catalog::{self, META_PREFIX, PORT_PREFIXES, UPSTREAM_PREFIXES},
            clean, env_file, template,
        },
    },
    rules::{Cx, Rule},
};

pub(in crate::rules) struct Missing {
    /// `None` if all there is to say is that nothing defines it.
    reason: Option<String>,
    meant: Option<String>,
    related: Option<(Span, &'static str)>,
    /// Whether the client's own environment could have it.
    pub(in crate::rules) may_be_on_host: bool,
    /// Whether it differs from a defined name only in dashes.
    pub(in crate::rules) is_dash_slip: bool,
}

impl Missing {
    /// `None` if `name` is, or may well be, defined in `phase`.
    pub(in crate::rules) fn find(variables: &Variables<'_>, name: &str, phase: Phase) -> Option<Missing> {
        let late = match variables.lookup(name, phase) {
            Lookup::Defined(_) | Lookup::Possible => return None,
            Lookup::Late(variable) => Some(variable),
            Lookup::Missing => None,
        };
        let (is_usual, inherits) = (catalog::is_usual_on_host(name), variables.inherits_host());
        if is_usual && inherits {
            return None;
        }
        let may_be_on_host = is_usual || inherits && !name.contains('.');
        let mut missing =
            Missing { reason: None, meant: None, related: None, may_be_on_host, is_dash_slip: false };
        if is_usual {
            missing.reason =
                Some("Nomad sees neither the image's environment nor, here, the client's".into());
        } else if let Some(variable) = late {
            missing.related = variable.origin.map(|origin| (origin.value, "it is defined here"));
            missing.reason = Some(match variable.source {
                VariableKind::Env if phase == Phase::Env => {
                    "that happens at random, since entries of `env` are expanded in no fixed order; share the value through a Nix `let`"
                }
                VariableKind::Template { .. } => "the template that defines it is rendered only afterwards",
                _ => "it is defined only after `meta` is expanded",
            }.into());
        } else if missing
            .of_own_network(variables, name)
            .or_else(|| missing.in_family(variables, name, phase))
            .is_none()
        {
            missing.on_its_own(variables, name, phase);
        }
        Some(missing)
    }

    /// Explains the name of a port that is there, but on the host's network.
    fn of_own_network(&mut self, variables: &Variables<'_>, name: &str) -> Option<()> {
        let mut prefixes = catalog::OWN_NETWORK_PREFIXES.into_iter();
        let (label, instead) =
            prefixes.find_map(|(prefix, instead)| Some((name.strip_prefix(prefix)?, instead)))?;
        variables.group.ports().get(label)?;
        self.may_be_on_host = false;
        self.reason = Some("only a group whose network has the mode `bridge` or `cni/…` has it".into());
        self.meant = instead.map(|prefix| format!("{prefix}{}", clean(label)));
        Some(())
    }

    /// Explains a name that stands for a port, an upstream, a meta key or a secret.
    fn in_family(&mut self, variables: &Variables<'_>, name: &str, phase: Phase) -> Option<()> {
        let family = |prefixes, noun| catalog::split_prefix(name, prefixes).map(|split| (split, noun));
        let ((prefix, rest), noun) = family(PORT_PREFIXES, "port")
            .or_else(|| family(UPSTREAM_PREFIXES, "upstream"))
            .or_else(|| family(&[(META_PREFIX, "")], "`meta` key"))
            .or_else(|| family(&[("secret.", "")], "`secret`"))?;
        let label = if prefix == "secret." { rest.split('.').next()? } else { rest };
        let names: Vec<_> = variables.visible(phase).map(|variable| variable.name_in(phase)).collect();
        let labels = names.iter().filter_map(|name| name.strip_prefix(prefix));
        let undashed = label.replace('-', "_");
        let twin = labels.clone().find(|other| other.replace('-', "_") == undashed);
        self.may_be_on_host = false;
        self.is_dash_slip = twin.is_some_and(|twin| twin != label);
        self.meant = twin
            .or_else(|| spelling::closest(label, labels.clone()))
            .map(|meant| format!("{prefix}{meant}{}", &rest[label.len()..]))
            .filter(|meant| meant != name);
        self.reason = Some(match twin {
            Some(twin) if twin == label => format!("a secret is read by key, as in `{name}.password`"),
            Some(twin) if twin.contains('-') => format!("here the name keeps the dashes of its {noun}"),
            Some(_) => format!("here the name has an underscore for each dash of its {noun}"),
            None if self.meant.is_some() => format!("there is no {noun} `{label}`"),
            None => {
                let others: Vec<_> = labels.take(6).map(|label| format!("`{label}`")).collect();
                match others.len() {
                    1..6 => format!("there is no {noun} `{label}`, only {}", others.join(", ")),
                    _ => format!("there is no {noun} `{label}`; declare it"),
                }
            }
        });
        Some(())
    }

    fn on_its_own(&mut self, variables: &Variables<'_>, name: &str, phase: Phase) {
        if let Some(meant) = attributes::misspelt(name) {
            self.reason = Some("no client has such an attribute".into());
            self.meant = Some(meant.to_owned());
        } else if catalog::OF_TASK_ONLY.contains(&name) {
            self.reason = Some("a group does not see the variables of its tasks".into());
        } else if let Some((.., needs)) = catalog::CONDITIONAL.iter().find(|(known, ..)| *known == name) {
            self.reason = Some(match variables.task {
                Some(_) => format!("it takes {needs}"),
                None => "a group does not see the variables of its tasks".into(),
            });
        } else if let Some(line) = line_in_plain_template(variables, name).filter(|_| phase == Phase::Launch)
        {
            self.reason =
                Some("the template that sets it only writes a file; give that `env = true;`".into());
            self.related = Some((line, "this template sets it"));
        } else {
            let names: Vec<_> = variables.visible(phase).map(|variable| variable.name_in(phase)).collect();
            self.meant = spelling::closest(name, names.iter().map(Cow::as_ref)).map(str::to_owned);
        }
    }

    /// Whether there is a sign that Nomad was meant to expand it.
    pub(in crate::rules) fn is_explained(&self) -> bool {
        self.reason.is_some()
    }

    /// Reports it as `effect`, with the reason. `advice` is for when no more is known.
    pub(in crate::rules) fn report<'c, 'a>(
        &self,
        cx: &'c mut Cx<'_, 'a>,
        rule: &'static Rule,
        (text, reference): (At<Partial<'a>>, &Reference<'_>),
        effect: &str,
        advice: &str,
    ) -> &'c mut RawFinding {
        let origin = text.origin_of(reference.range.clone());
        let message = match (&self.reason, &self.meant) {
            (Some(reason), Some(meant)) => format!("{effect}: {reason}; write `{meant}`"),
            (Some(reason), None) => format!("{effect}: {reason}"),
            (None, Some(meant)) => format!("{effect}; did you mean `{meant}`?"),
            (None, None) => format!("{effect}; {advice}"),
        };
        let fix = self.meant.as_ref().and_then(|meant| cx.respell(origin.value, reference.name, meant));
        let is_certain =
            self.is_dash_slip && rule.severity == crate::base::Severity::Error && cx.is_in_job(origin.value);
        let finding = cx.report(rule, origin, message).fix(fix.map(|fix| fix.safe_if(is_certain)));
        if let Some((at, note)) = self.related {
            finding.related(at, note);
        }
        finding
    }
}

fn line_in_plain_template(variables: &Variables<'_>, name: &str) -> Option<Span> {
    variables.task?.templates().iter().find_map(|template| {
        let (data, parsed) = template::of(template.value)?;
        let mut keys = env_file::read(data.text(), &parsed.pieces).keys.into_iter();
        keys.find(|key| &data.text()[key.range.clone()] == name).map(|key| data.origin_of(key.range).value)
    })
}
