//! The language server.
//!
//! [`handlers`] put each message on the [`queue`] of the one thread that owns the [`session`]. That thread answers
//! what is queued, and publishes [`diagnostics`] whenever the queue is empty.

mod actions;
mod capabilities;
mod changes;
mod commands;
mod convert;
mod diagnostics;
mod guard;
mod handlers;
mod lifetime;
mod names;
mod plain_text;
mod preferences;
mod progress;
mod queue;
mod requests;
mod session;
mod symbols;
mod transport;

use std::{process::ExitCode, sync::Arc};

use tower_lsp::{LspService, Server, jsonrpc};

use self::{guard::Guard, handlers::Handlers, lifetime::Lifetime};

/// Once this many requests are waiting, no further message is handled, not even a cancellation.
const PENDING_REQUESTS: usize = 256;

/// Speaks LSP on standard input and output until the client is done or gone.
pub(crate) fn serve() -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.expect("the system refused to start a runtime");
    let lifetime = Arc::new(Lifetime::default());
    let (service, socket) =
        LspService::new(|client| Handlers::new(client, runtime.handle().clone(), lifetime.clone()));
    runtime.block_on(async {
        let server = Server::new(transport::input(), transport::output(), socket);
        let serving = server.concurrency_level(PENDING_REQUESTS).serve(Guard::new(service, lifetime.clone()));
        tokio::select! {
            () = serving => {}
            () = lifetime.ended() => {}
        }
    });
    // Dropping the runtime would wait for the blocked read of standard input.
    runtime.shutdown_background();
    lifetime.exit_code()
}

/// The answer to a valid request that cannot be met. Editors show its message.
fn failure(message: impl ToString) -> jsonrpc::Error {
    const REQUEST_FAILED: jsonrpc::ErrorCode = jsonrpc::ErrorCode::ServerError(-32803);
    jsonrpc::Error { code: REQUEST_FAILED, message: message.to_string().into(), data: None }
}
