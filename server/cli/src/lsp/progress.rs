//! Tells the client that the server is at work, once that has taken long enough to notice.

use std::time::Duration;

use tokio::{runtime::Handle, sync::oneshot, time::timeout};
use tower_lsp::{Client, lsp_types::*};

const UNNOTICED: Duration = Duration::from_millis(300);

pub(super) struct Progress {
    client: Client,
    /// The analysis thread is busy, so the messages are sent from here.
    runtime: Handle,
    tokens_used: u64,
    /// Dropping it ends the report.
    running: Option<oneshot::Sender<()>>,
}

impl Progress {
    pub(super) fn new(client: Client, runtime: Handle) -> Progress {
        Progress { client, runtime, tokens_used: 0, running: None }
    }

    /// Does nothing if it has already begun.
    pub(super) fn begin(&mut self) {
        self.running.get_or_insert_with(|| {
            let (running, ended) = oneshot::channel();
            self.tokens_used += 1;
            let token = ProgressToken::String(format!("nix-nomad-ls/{}", self.tokens_used));
            self.runtime.spawn(report(self.client.clone(), token, ended));
            running
        });
    }

    pub(super) fn end(&mut self) {
        self.running = None;
    }
}

async fn report(client: Client, token: ProgressToken, mut ended: oneshot::Receiver<()>) {
    let create = WorkDoneProgressCreateParams { token: token.clone() };
    if timeout(UNNOTICED, &mut ended).await.is_ok()
        || client.send_request::<request::WorkDoneProgressCreate>(create).await.is_err()
    {
        return;
    }
    let send = |step| {
        let value = ProgressParamsValue::WorkDone(step);
        client.send_notification::<notification::Progress>(ProgressParams { token: token.clone(), value })
    };
    let title = "Checking Nomad jobs".to_owned();
    send(WorkDoneProgress::Begin(WorkDoneProgressBegin { title, ..Default::default() })).await;
    _ = ended.await;
    send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
}
