//! The analysis thread, and the way to it.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError},
    },
    time::{Duration, Instant},
};

use tokio::{runtime::Handle, sync::oneshot};
use tower_lsp::{Client, jsonrpc};

use super::{progress::Progress, session::Session};

/// How long the thread is idle before it looks for changes on disk that the client did not report.
const LEAST_PAUSE: Duration = Duration::from_millis(500);

/// In a large project it waits longer, so that looking takes about a hundredth of its time.
const PAUSE_PER_POLL: u32 = 100;

type Task = Box<dyn FnOnce(&mut Session) + Send>;

#[derive(Clone)]
pub(super) struct Queue {
    tasks: Sender<Task>,
    /// Tells a running check that a task is waiting.
    cancel: Arc<AtomicBool>,
}

impl Queue {
    pub(super) fn start(client: Client, runtime: Handle) -> Queue {
        let (tasks, receiver) = mpsc::channel();
        let queue = Queue { tasks, cancel: Arc::default() };
        let cancel = queue.cancel.clone();
        let progress = Progress::new(client.clone(), runtime);
        nix::limits::thread()
            .name("analysis".to_owned())
            .spawn(move || work(Session::new(client, progress), &receiver, &cancel))
            .expect("the system refused to start a thread");
        queue
    }

    pub(super) fn push(&self, task: impl FnOnce(&mut Session) + Send + 'static) {
        if self.tasks.send(Box::new(task)).is_ok() {
            self.cancel.store(true, Ordering::SeqCst);
        }
    }

    /// Queues a request at once. It sees every edit before it, and is skipped if it is cancelled while it waits.
    pub(super) fn ask<P: Send + 'static, R: Send + 'static>(
        &self,
        answer: fn(&mut Session, P) -> R,
        params: P,
    ) -> impl Future<Output = jsonrpc::Result<R>> {
        let (reply, replied) = oneshot::channel();
        self.push(move |session| {
            if !reply.is_closed() {
                session.flush_edits();
                let _ = reply.send(answer(session, params));
            }
        });
        // A panic drops the sender.
        async { replied.await.map_err(|_| jsonrpc::Error::internal_error()) }
    }
}

fn work(mut session: Session, tasks: &Receiver<Task>, cancel: &AtomicBool) {
    let mut pause = LEAST_PAUSE;
    loop {
        // Cleared before the queue is looked at, so that no task waits behind a check that it did not cancel.
        cancel.store(false, Ordering::SeqCst);
        let task = match tasks.try_recv() {
            Err(TryRecvError::Empty) if session.needs_check() => {
                survive(|| session.check(cancel));
                continue;
            }
            Err(_) => tasks.recv_timeout(pause),
            Ok(task) => Ok(task),
        };
        match task {
            Ok(task) => _ = survive(|| task(&mut session)),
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
        super::Handlers::new(client, Handle::current(), Arc::default())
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
