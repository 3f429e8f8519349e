//! HTTP requests to a throw-away Nomad server.

use std::{fmt, net::SocketAddr};

use anyhow::{Context, Result, ensure};

pub(crate) const DEFAULT_ADDRESS: &str = "127.0.0.1:14646";

/// A server on a loopback address.
pub(crate) struct Api(SocketAddr);

impl Api {
    pub(crate) fn new(address: SocketAddr) -> Result<Api> {
        ensure!(
            address.ip().is_loopback(),
            "{address} is not a loopback address; use a throw-away server on this machine"
        );
        Ok(Api(address))
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{self}/v1/{path}")
    }

    /// Follows no redirect, which could lead off this machine.
    pub(crate) fn send(&self, request: minreq::Request) -> Result<minreq::Response> {
        let response = request.with_follow_redirects(false).with_timeout(60).send();
        response.with_context(|| format!("cannot ask {self}"))
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
