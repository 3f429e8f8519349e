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

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;

    struct Handler;

    impl Service<Request> for Handler {
        type Response = Option<Response>;
        type Error = Infallible;
        type Future = BoxFuture<'static, Result<Option<Response>, Infallible>>;

        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
            Poll::Ready(Ok(()))
        }

        fn call(&mut self, request: Request) -> Self::Future {
            Box::pin(async move {
                assert_ne!(request.method(), "panic");
                Ok(request.id().map(|id| Response::from_ok(id.clone(), true.into())))
            })
        }
    }

    #[tokio::test]
    async fn a_handler_that_panics_gives_an_error_and_the_next_one_runs() {
        let mut guard = Guard::new(Handler, Arc::default());
        let failure = Response::from_error(1.into(), Error::internal_error());
        assert_eq!(guard.call(Request::build("panic").id(1).finish()).await, Ok(Some(failure)));
        assert_eq!(guard.call(Request::build("panic").finish()).await, Ok(None));
        let success = Response::from_ok(2.into(), true.into());
        assert_eq!(guard.call(Request::build("work").id(2).finish()).await, Ok(Some(success)));
    }
}
