//! Makes up for three faults of tower-lsp: it outlives `exit`, refuses `shutdown` with null parameters, and gives no
//! reply when a handler panics.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    task::{Context, Poll},
};

use futures::{FutureExt, future::BoxFuture};
use tower_lsp::jsonrpc::{Error, Request, Response};
use tower_service::Service;

use super::lifetime::Lifetime;

pub(super) struct Guard<S> {
    inner: S,
    lifetime: Arc<Lifetime>,
}

impl<S> Guard<S> {
    pub(super) fn new(inner: S, lifetime: Arc<Lifetime>) -> Guard<S> {
        Guard { inner, lifetime }
    }
}

impl<S> Service<Request> for Guard<S>
where
    S: Service<Request, Response = Option<Response>, Future: Send + 'static>,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<S::Response, S::Error>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        let id = request.id().cloned();
        match (request.method(), &id) {
            ("shutdown", Some(id)) => {
                self.lifetime.shut_down();
                request = Request::build("shutdown").id(id.clone()).finish();
            }
            ("exit", _) => {
                self.lifetime.end();
                return async { Ok(None) }.boxed();
            }
            _ => {}
        }
        let failure = |_| Ok(id.map(|id| Response::from_error(id, Error::internal_error())));
        let reply = AssertUnwindSafe(self.inner.call(request)).catch_unwind();
        reply.map(|reply| reply.unwrap_or_else(failure)).boxed()
    }
}
