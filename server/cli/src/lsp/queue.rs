//! The analysis thread, and the way to it.

use std::{
    any::type_name,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError},
    time::{Duration, Instant},
};

use analysis::Cancel;
use tokio::{runtime::Handle, sync::oneshot};
use tower_lsp::{Client, jsonrpc};

use super::{progress::Progress, session::Session};

/// How long the thread is idle before it looks for changes on disk that the client did not report.
const LEAST_PAUSE: Duration = Duration::from_millis(500);

/// In a large project it waits longer, so that looking takes about a hundredth of its time.
const PAUSE_PER_POLL: u32 = 100;

/// How long the thread is idle after a check before it gets ready for the next edit or request.
const WARM_UP_PAUSE: Duration = Duration::from_millis(5);

type Task = Box<dyn FnOnce(&mut Session) + Send>;

/// It says whether it is done, which it is not if it gave way to a task.
pub(super) type IdleTask = Box<dyn FnMut(&mut Session, &Cancel) -> bool + Send>;

#[derive(Clone)]
pub(super) struct Queue {
    tasks: Sender<Task>,
    /// Tells a running check that a task is waiting.
    cancel: Cancel,
}

impl Queue {
    pub(super) fn start(client: Client, runtime: Handle) -> Queue {
        let (tasks, receiver) = mpsc::channel();
        let queue = Queue { tasks, cancel: Cancel::default() };
        let cancel = queue.cancel.clone();
        let progress = Progress::new(client.clone(), runtime.clone());
        nix::limits::thread()
            .name("analysis".to_owned())
            .spawn(move || work(Session::new(client, runtime, progress), &receiver, &cancel))
            .expect("the system refused to start a thread");
        queue
    }

    pub(super) fn push(&self, task: impl FnOnce(&mut Session) + Send + 'static) {
        if self.tasks.send(Box::new(task)).is_ok() {
            self.cancel.set(true);
        }
    }

    /// Queues a request at once. It sees every edit before it, and ends when its future is dropped.
    pub(super) fn ask<P: Send + 'static, R: Send + 'static>(
        &self,
        answer: fn(&mut Session, P) -> R,
        params: P,
    ) -> impl Future<Output = jsonrpc::Result<R>> {
        let (reply, replied) = oneshot::channel();
        let cancel = Cancel::default();
        let on_drop = CancelOnDrop(cancel.clone());
        self.push(move |session| {
            let _span = tracing::debug_span!("request", params = type_name::<P>()).entered();
            if !cancel.is_set() {
                session.flush_edits();
                session.workspace.set_cancel(cancel.clone());
                let answer = answer(session, params);
                tracing::debug!(is_cancelled = cancel.is_set(), "answered");
                let _ = reply.send(answer);
            }
        });
        async {
            let _on_drop = on_drop;
            // A panic drops the sender.
            replied.await.map_err(|_| jsonrpc::Error::internal_error())
        }
    }

    /// Like [`ask`](Self::ask), for a request that nobody waits for. It comes after the diagnostics, gives way to any
    /// message, and then starts again.
    pub(super) fn ask_when_idle<P: Send + 'static, R: Send + 'static>(
        &self,
        answer: fn(&mut Session, &P) -> R,
        params: P,
    ) -> impl Future<Output = jsonrpc::Result<R>> {
        let (reply, replied) = oneshot::channel();
        let mut reply = Some(reply);
        let task = move |session: &mut Session, cancel: &Cancel| {
            if reply.take_if(|reply| reply.is_closed()).is_none() {
                session.workspace.set_cancel(cancel.clone());
                let answer = answer(session, &params);
                _ = reply.take_if(|_| !cancel.is_set()).map(|reply| reply.send(answer));
            }
            reply.is_none()
        };
        self.push(|session| session.idle_tasks.push_back(Box::new(task)));
        async { replied.await.map_err(|_| jsonrpc::Error::internal_error()) }
    }
}

/// `$/cancelRequest` drops a request's future, and this with it.
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.set(true);
    }
}

fn work(mut session: Session, tasks: &Receiver<Task>, cancel: &Cancel) {
    let (mut pause, mut is_warm) = (LEAST_PAUSE, true);
    loop {
        // Cleared before the queue is looked at, so that no task waits behind a check that it did not cancel.
        cancel.set(false);
        let task = match tasks.try_recv() {
            Err(TryRecvError::Empty) if session.needs_check() => {
                survive(|| session.check(cancel));
                is_warm = false;
                continue;
            }
            Err(TryRecvError::Empty) if !session.idle_tasks.is_empty() => {
                if let Some(mut task) = session.idle_tasks.pop_front()
                    && survive(|| task(&mut session, cancel)) == Some(false)
                {
                    session.idle_tasks.push_front(task);
                }
                continue;
            }
            Err(_) => tasks.recv_timeout(if is_warm { pause } else { WARM_UP_PAUSE }),
            Ok(task) => Ok(task),
        };
        match task {
            Ok(task) => _ = survive(|| task(&mut session)),
            Err(RecvTimeoutError::Timeout) if !is_warm => {
                survive(|| session.warm_up(cancel));
                is_warm = !cancel.is_set();
            }
            Err(RecvTimeoutError::Timeout) => {
                let start = Instant::now();
                survive(|| session.poll());
                pause = LEAST_PAUSE.max(start.elapsed() * PAUSE_PER_POLL);
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

/// Gives `None` if `work` panics. The panic's message goes to standard error, which editors keep as the server's log.
pub(super) fn survive<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

#[tokio::test]
async fn a_task_that_panics_gives_an_error_and_leaves_the_session_to_the_next() {
    let mut queue = None;
    let _service = tower_lsp::LspService::new(|client| {
        queue = Some(Queue::start(client.clone(), Handle::current()));
        super::Handlers::new(client, Handle::current(), Default::default())
    });
    let queue = queue.unwrap();
    queue.push(|session| session.workspace.set_buffer("/job.nix", "{ }".to_owned(), None));
    queue.push(|_| panic!("in a notification"));
    let failure: jsonrpc::Result<()> = queue.ask(|_, ()| panic!("in a request"), ()).await;
    assert_eq!(failure, Err(jsonrpc::Error::internal_error()));
    assert_eq!(
        queue.ask(|session, path| session.workspace.source(path).is_some(), "/job.nix").await,
        Ok(true)
    );
}
