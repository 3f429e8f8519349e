//! The signals that a Nomad client can send to a task.

/// Those of a Unix client. Windows has some of them.
pub(super) const SIGNALS: &[&str] = &[
    "SIGABRT", "SIGALRM", "SIGBUS", "SIGCONT", "SIGFPE", "SIGHUP", "SIGILL", "SIGINT", "SIGIO", "SIGIOT",
    "SIGKILL", "SIGNULL", "SIGPIPE", "SIGPROF", "SIGQUIT", "SIGSEGV", "SIGSTOP", "SIGSYS", "SIGTERM",
    "SIGTRAP", "SIGTSTP", "SIGTTIN", "SIGTTOU", "SIGUSR1", "SIGUSR2", "SIGWINCH", "SIGXCPU", "SIGXFSZ",
];

/// Case does not count. Older clients also know `SIGCHLD` and `SIGURG`.
pub(super) fn is_signal(name: &str) -> bool {
    SIGNALS.iter().chain(&["SIGCHLD", "SIGURG"]).any(|signal| signal.eq_ignore_ascii_case(name))
}
