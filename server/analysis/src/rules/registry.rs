//! What there is to say about a rule. One declaration feeds `explain`, the reference and the tests.

use nix::Span;

use crate::base::{RawFinding, Severity, ShownAt};

/// When a fault would show without this program, earliest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// In `nix build`.
    Nix,
    /// In `nomad job validate`, against a server.
    Validate,
    /// Only on a client, or by a job that is never placed.
    Runtime,
    /// Never: the job works.
    Advice,
}

#[derive(Debug)]
pub struct Rule {
    pub code: &'static str,
    pub stage: Stage,
    /// The usual one. A fault in a definition that may not apply is at most a warning.
    pub severity: Severity,
    pub(super) doc: &'static [&'static str],
    /// A page under Nomad's documentation, or a whole URL.
    pub(super) page: &'static str,
    pub example: Example,
}

/// Text that has the fault, and the same without it.
#[derive(Debug)]
pub struct Example {
    pub scope: Scope,
    pub bad: &'static str,
    pub good: &'static str,
}

/// What an example's text is the inside of. In a job, a group or a task, `lib` and the units of `time` are in
/// scope, and there is a group `app` with a Docker task `server` unless the text says otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    File,
    /// A whole file in the legacy dialect, for the revision generated from Nomad 1.4.
    LegacyFile,
    /// A whole file that is given to `render`.
    RenderedFile,
    /// A whole file, beside an `api.nix` that has a job.
    FileBesideJob,
    /// Commands in a flake's repository.
    Shell,
    Settings,
    /// A policy file, applied to a plain job.
    Policy,
    /// The set of jobs, where `job` is a plain one.
    Jobs,
    Job,
    /// A job whose one client has Nomad's defaults, ACLs and the host volume `data`.
    JobWithClient,
    Group,
    Task,
}

impl PartialEq for Rule {
    fn eq(&self, other: &Rule) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Rule {
    /// Markdown.
    pub fn explanation(&self) -> String {
        self.doc.iter().map(|line| line.trim()).collect::<Vec<_>>().join("\n")
    }

    pub fn link(&self) -> Option<String> {
        match self.page {
            "" => None,
            url if url.starts_with("https:") => Some(url.to_owned()),
            page => Some(format!("https://developer.hashicorp.com/nomad/docs/{page}")),
        }
    }

    /// The rule's whole documentation, as Markdown without a heading.
    pub fn to_markdown(&self) -> String {
        let when = match self.stage {
            Stage::Nix => "Shows when Nix evaluates the job.",
            Stage::Validate => "Shows when Nomad validates the job.",
            Stage::Runtime => "Nix and Nomad accept it; it shows at run time.",
            Stage::Advice => "The job works.",
        };
        let Example { scope, bad, good } = self.example;
        let (language, place) = match scope {
            Scope::Settings => ("toml", ""),
            Scope::File | Scope::RenderedFile => ("nix", ""),
            Scope::FileBesideJob => ("nix", ", beside the job file api.nix"),
            Scope::Shell => ("sh", ""),
            Scope::Policy => ("nix", ", in a policy file"),
            Scope::LegacyFile => ("nix", ", in the legacy dialect"),
            Scope::Jobs => ("nix", ", in `jobs`, where `job` is a plain job"),
            Scope::Job => ("nix", ", in a job"),
            Scope::JobWithClient => {
                ("nix", ", in the job `web`, whose client has the defaults, ACLs and a volume `data`")
            }
            Scope::Group => ("nix", ", in a group"),
            Scope::Task => ("nix", ", in a task"),
        };
        let link = self.link().map(|url| format!("\nSee <{url}>.\n")).unwrap_or_default();
        let (explanation, severity) = (self.explanation(), self.severity);
        format!(
            "{explanation}\n\nSeverity: {severity}. {when}\n\n```{language}\n# Bad{place}\n{bad}\n# Good\n{good}\n```\n{link}"
        )
    }

    #[cold]
    pub(crate) fn at(&'static self, at: Span, message: impl Into<String>) -> RawFinding {
        let (related, fixes) = (Vec::new(), Vec::new());
        RawFinding {
            code: self.code.into(),
            severity: self.severity,
            at,
            message: message.into(),
            related,
            private_files: Vec::new(),
            fixes,
            link: self.link(),
            is_mandatory: false,
            lacks_unit: false,
            job: None,
            shared_by: Vec::new(),
            configurations: Vec::new(),
            shown_at: ShownAt::Fault,
            nearest_own: None,
        }
    }
}

/// Declares a file's rules, and its `RULES` list for the registry.
macro_rules! rules {
    (page = $page:literal; $(
        $(#[doc = $doc:literal])+
        $name:ident = $code:literal, $stage:ident, $severity:ident, $scope:ident { bad: $bad:expr, good: $good:expr $(,)? }
    )*) => {
        $(
            $(#[doc = $doc])+
            pub(crate) static $name: $crate::rules::Rule = $crate::rules::Rule {
                code: $code,
                stage: $crate::rules::Stage::$stage,
                severity: $crate::base::Severity::$severity,
                doc: &[$($doc),+],
                page: $page,
                example: $crate::rules::Example { scope: $crate::rules::Scope::$scope, bad: $bad, good: $good },
            };
        )*
        pub(crate) static RULES: &[&$crate::rules::Rule] = &[$(&$name),*];
    };
}
pub(super) use rules;
