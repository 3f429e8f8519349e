//! When the server ends, and with which exit code.

use std::{
    process::ExitCode,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use tokio::{sync::Notify, time::sleep};

/// The time left for writing replies, in case `exit` came right behind their requests.
const GRACE: Duration = Duration::from_millis(50);
const EDITOR_POLL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Lifetime {
    was_shut_down: AtomicBool,
    end: Notify,
}

impl Lifetime {
    pub(super) fn shut_down(&self) {
        self.was_shut_down.store(true, Ordering::Relaxed);
    }

    pub(super) fn end(&self) {
        self.end.notify_one();
    }

    /// An editor that crashes may leave our input open in its other children.
    pub(super) async fn end_with_process(&self, id: u32) {
        while !is_gone(id) {
            sleep(EDITOR_POLL).await;
        }
        self.end();
    }

    pub(super) async fn ended(&self) {
        self.end.notified().await;
        sleep(GRACE).await;
    }

    pub(super) fn exit_code(&self) -> ExitCode {
        if self.was_shut_down.load(Ordering::Relaxed) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

#[cfg(unix)]
fn is_gone(id: u32) -> bool {
    use rustix::{io::Errno, process};
    let pid = i32::try_from(id).ok().and_then(process::Pid::from_raw);
    pid.is_some_and(|pid| process::test_kill_process(pid) == Err(Errno::SRCH))
}

#[cfg(not(unix))]
fn is_gone(_: u32) -> bool {
    false
}
