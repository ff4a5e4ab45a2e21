//! The console's own requests, to outputs and to the identity provider. They are bounded in time and size,
//! follow no redirect, and fail without naming their address, which may be a secret.

use std::time::Duration;

use anyhow::{Context, ensure};
use axum::http::{Request, Response};
use reqwest::{Client, ClientBuilder, redirect};
use tokio::sync::OnceCell;
use url::Url;

pub const TIMEOUT: Duration = Duration::from_secs(15);
const REPLY_BYTES: usize = 1024 * 1024;

/// Each client is made at its first use, so a console that calls nobody needs no trust store.
#[derive(Default)]
pub struct Outgoing {
    loopback: OnceCell<Client>,
    secure: OnceCell<Client>,
}

impl Outgoing {
    /// A reply's body ends at 1 MiB.
    pub async fn send(&self, request: Request<Vec<u8>>) -> anyhow::Result<Response<Vec<u8>>> {
        let request = reqwest::Request::try_from(request).map_err(reqwest::Error::without_url)?;
        ensure!(hookward_wire::console_url(request.url().as_str()).is_ok(), "the address is not https");
        let client = self.client(request.url()).await.context("cannot set up HTTPS")?;
        let mut reply = client.execute(request).await.map_err(reqwest::Error::without_url)?;
        let mut response = Response::new(Vec::new());
        *response.status_mut() = reply.status();
        *response.headers_mut() = reply.headers().clone();
        while response.body().len() < REPLY_BYTES
            && let Some(chunk) = reply.chunk().await.map_err(reqwest::Error::without_url)?
        {
            response.body_mut().extend_from_slice(&chunk);
        }
        Ok(response)
    }

    async fn client(&self, url: &Url) -> reqwest::Result<&Client> {
        if url.scheme() == "https" {
            return self.secure.get_or_try_init(async || builder().build()).await;
        }
        // Plain HTTP is for loopback alone, so it must not leave the machine through a proxy.
        self.loopback.get_or_try_init(async || builder().no_proxy().tls_certs_only([]).build()).await
    }
}

fn builder() -> ClientBuilder {
    Client::builder()
        .user_agent(concat!("hookward-console/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .timeout(TIMEOUT)
}
