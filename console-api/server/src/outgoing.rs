//! The console's own requests, to outputs and to the identity provider. They are bounded in time and size,
//! follow no redirect, and fail without naming their address, which may be a secret.

use std::time::Duration;

use anyhow::{Context, ensure};
use axum::http::{Request, Response};
use reqwest::{Certificate, Client, ClientBuilder, redirect};
use tokio::sync::OnceCell;
use url::Url;

pub const TIMEOUT: Duration = Duration::from_secs(15);
const REPLY_BYTES: usize = 1024 * 1024;

/// Trusted beside the system's.
#[derive(Clone, Default)]
pub struct PrivateRoots(Vec<Certificate>);

impl PrivateRoots {
    pub fn read(path: &str) -> Result<Self, String> {
        let text = std::fs::read_to_string(path).map_err(|cause| cause.to_string())?;
        match Certificate::from_pem_bundle(text.trim_start_matches('\u{feff}').as_bytes()) {
            Ok(roots) if !roots.is_empty() => Ok(Self(roots)),
            _ => Err("it holds no certificate in PEM form".into()),
        }
    }
}

/// Each client is made at its first use, so a console that calls nobody needs no trust store.
pub struct Outgoing {
    private_roots: PrivateRoots,
    loopback: OnceCell<Client>,
    secure: OnceCell<Client>,
}

impl Outgoing {
    pub fn new(private_roots: PrivateRoots) -> Self {
        Self { private_roots, loopback: OnceCell::new(), secure: OnceCell::new() }
    }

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
            let build = async || builder().tls_certs_merge(self.private_roots.0.clone()).build();
            return self.secure.get_or_try_init(build).await;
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
