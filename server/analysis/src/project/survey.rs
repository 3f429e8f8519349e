//! What one file's text says about its part in a project, without evaluating anything.

use nix::{
    Source,
    syntax::{
        SyntaxKind,
        ir::{Binding, Bound, Expr, ExprKind},
        tokenize,
    },
};
use schema::Dialect;

#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct Survey {
    /// The dialect whose root option the file defines, if it is a module that does.
    pub(crate) dialect: Option<Dialect>,
    /// The jobs whose names are written out.
    pub(crate) jobs: Vec<String>,
    /// The paths that are written out in its `imports`.
    pub(crate) imports: Vec<String>,
    pub(crate) may_call_entry_point: bool,
    pub(crate) names_nix_nomad: bool,
    pub(crate) declares_options: bool,
    /// Whether it sets `_module.args` or `_module.types`.
    pub(crate) equips_modules: bool,
    pub(crate) extends_types: bool,
    pub(crate) is_too_large: bool,
}

impl Survey {
    pub(crate) fn of(source: &Source) -> Survey {
        let mentions = |word| source.text.contains(word);
        let (names_nix_nomad, equips_modules) = (mentions("nix-nomad"), mentions("_module"));
        let declares_options = mentions("mkOption") || mentions("mkEnableOption");
        let mut survey = Survey {
            may_call_entry_point: ["NomadJobs", "nomadConfiguration", "extendModules"]
                .into_iter()
                .any(mentions)
                || mentions("/modules") && mentions("omad"),
            names_nix_nomad,
            declares_options,
            equips_modules,
            extends_types: declares_options && (equips_modules || mentions("options.job")),
            ..Survey::default()
        };
        if (mentions("job") || mentions("imports")) && !source.path.ends_with("/flake.nix") {
            match &source.lowered().root {
                Ok(root) => top_level(root, &mut |binding| survey.note(binding)),
                Err(_) => survey.dialect = dialect_by_tokens(&source.text),
            }
        }
        survey
    }

    fn note(&mut self, binding: &Binding) {
        let value = if let Bound::Expr(value) = &binding.value { Some(value) } else { None };
        match (&*binding.name, value) {
            ("config", Some(value)) => top_level(value, &mut |binding| self.note(binding)),
            ("imports", Some(value)) => {
                literal_paths(value, &mut self.imports);
                top_level(value, &mut |binding| self.note(binding));
            }
            (_, Some(Expr { kind: ExprKind::List(_), .. })) => {}
            (name, _) => {
                if let Some(dialect) = Dialect::ALL.into_iter().find(|dialect| dialect.root() == name) {
                    self.dialect = Some(dialect);
                    value
                        .into_iter()
                        .for_each(|jobs| top_level(jobs, &mut |job| self.jobs.push(job.name.to_string())));
                }
            }
        }
    }

    /// Whether evaluation is likely to need the file.
    pub(crate) fn is_of_interest(&self) -> bool {
        self.dialect.is_some() || self.may_call_entry_point || self.names_nix_nomad
    }
}

/// Visits the bindings of the sets that `expr` may evaluate to, or pass to `mkIf`, `mkMerge` and the like.
fn top_level(expr: &Expr, visit: &mut dyn FnMut(&Binding)) {
    match &expr.kind {
        ExprKind::Set(bindings) => bindings.named.iter().for_each(visit),
        ExprKind::Lambda(lambda) => top_level(&lambda.body, visit),
        ExprKind::Let(_, body) => top_level(body, visit),
        ExprKind::With(parts) | ExprKind::Assert(parts) => top_level(&parts[1], visit),
        ExprKind::If(_) | ExprKind::Binary(..) | ExprKind::List(_) => {
            expr.for_each_child(|child| top_level(child, visit))
        }
        ExprKind::Apply(parts) => {
            let callee = if let ExprKind::Apply(inner) = &parts[0].kind { &inner[0] } else { &parts[0] };
            if matches!(
                callee.last_name(),
                Some("mkIf" | "mkMerge" | "mkDefault" | "mkForce" | "optionalAttrs")
            ) {
                top_level(&parts[1], visit);
            }
        }
        _ => {}
    }
}

pub(super) fn literal_paths(expr: &Expr, paths: &mut Vec<String>) {
    match &expr.kind {
        ExprKind::Path(path) => paths.push(path.to_string()),
        _ => expr.for_each_child(|child| literal_paths(child, paths)),
    }
}

/// For a file that does not parse: `jobs.` or `job.`, and later the names of a job's blocks.
fn dialect_by_tokens(text: &str) -> Option<Dialect> {
    // Past a limit or a byte order mark the lexer is no help, and the start of a job tells enough.
    let start = text.get(..8_000).unwrap_or(text).trim_start_matches('\u{feff}');
    let tokens: Vec<_> = tokenize(start).filter(|(kind, _)| !kind.is_trivia()).take(2_000).collect();
    let is_key = |pair: &&[(SyntaxKind, &str)]| {
        pair[0].0 == SyntaxKind::TOKEN_IDENT
            && matches!(pair[1].0, SyntaxKind::TOKEN_DOT | SyntaxKind::TOKEN_ASSIGN)
    };
    let dialect = tokens
        .windows(2)
        .filter(is_key)
        .find_map(|pair| Dialect::ALL.into_iter().find(|dialect| dialect.root() == pair[0].1))?;
    let signs = ["group", "task", "driver", "datacenters", "nix-nomad"]
        .into_iter()
        .filter(|word| text.contains(word))
        .count();
    (signs >= 2 && !text.contains("runs-on")).then_some(dialect)
}
