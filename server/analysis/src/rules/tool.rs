//! Findings about what this program can and cannot do.

use super::registry::rules;

rules! {
    page = "";

    /// `nix-nomad-ls.toml` is not valid TOML, or has a key or a value that is not known. The project is checked as
    /// if the file were empty.
    BAD_SETTINGS = "bad-settings", Nix, Error, Settings { bad: r#"dialekt = "current""#, good: r#"dialect = "current""# }

    /// A policy file cannot be loaded, is not laid out as `<name> = { level; check; }`, or its `check` fails on a job.
    /// Unset options are null, so test `job.meta != null` or use `or` before taking an attribute.
    BAD_POLICY = "bad-policy", Nix, Error, Policy {
        bad: r#"{ tier = { level = "advisory"; check = job: [ { assertion = job.meta.tier != "x"; message = "no x"; } ]; }; }"#,
        good: r#"{ tier = { level = "advisory"; check = job: [ { assertion = job.meta.tier or "" != "x"; message = "no x"; } ]; }; }"#,
    }

    /// A `# nix-nomad-ls: ignore[…]` comment names a code that has no finding there, that does not exist, or that
    /// cannot be silenced. It would hide the next real fault, so remove it.
    UNUSED_SUPPRESSION = "unused-suppression", Advice, Warning, Job {
        bad: r#"id = "web-blue"; # nix-nomad-ls: ignore[semicolon-in-id]"#,
        good: r#"id = "web;blue"; # nix-nomad-ls: ignore[semicolon-in-id]"#,
    }

    /// The project has configurations, and none of them can load this file, so its jobs are never built. Its faults
    /// are only warnings, unless the command line names it or it breaks a hard-mandatory policy. If the file is kept
    /// on purpose, list it under `exclude`.
    UNLOADED_FILE = "unloaded-file", Advice, Warning, FileBesideJob { bad: "{ imports = [ ]; }", good: "{ imports = [ ./api.nix ]; }" }

    /// A flake in a Git repository sees only the files that Git tracks, so `nix build` fails until this one is added.
    /// A file that Git ignores is not read at all, and what depends on it is unknown.
    UNTRACKED_FILE = "untracked-file", Nix, Warning, Shell {
        bad: "cp web.nix api.nix",
        good: "cp web.nix api.nix && git add api.nix",
    }

    /// A file or its evaluation goes past one of the limits that keep the program responsive. They are far above
    /// real use, so the usual cause is recursion that never ends. The other jobs are still checked.
    LIMIT_EXCEEDED = "limit-exceeded", Nix, Error, Group {
        bad: "count = let next = n: next (n + 1); in next 0;",
        good: "count = let next = n: if n < 3 then next (n + 1) else n; in next 0;",
    }

    /// `render` needs every value, but this one comes from a package, a flake input or a file's place in the Nix
    /// store. Only `render` reports it; a check passes over such values. Use `nix build` for this job's JSON.
    UNKNOWN_VALUE = "unknown-value", Nix, Error, RenderedFile {
        bad: r#"{ pkgs, ... }: { jobs.web.meta.shell = "${pkgs.bash}/bin/bash"; }"#,
        good: r#"{ jobs.web.meta.shell = "/bin/bash"; }"#,
    }
}
