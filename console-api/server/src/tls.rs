//! TLS of the console's own, with a certificate that may be renewed while it serves.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

const LOOK_EVERY: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[group(id = "tls")]
pub struct Options {
    /// Serve HTTPS with this PEM certificate chain, the server's own first; read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key, without a passphrase
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

impl Options {
    pub fn is_on(&self) -> bool {
        self.tls_cert.is_some()
    }

    /// If TLS is asked for, the newest certificate that could be loaded.
    pub async fn certificate(&self) -> anyhow::Result<Option<watch::Receiver<TlsAcceptor>>> {
        let Some((chain, key)) = self.tls_cert.clone().zip(self.tls_key.clone()) else { return Ok(None) };
        let files = Files { chain, key };
        let texts = files.read().await?;
        let (renewed, newest) = watch::channel(files.acceptor(&texts)?);
        tokio::spawn(files.keep_renewing(texts, renewed));
        Ok(Some(newest))
    }
}

struct Files {
    chain: PathBuf,
    key: PathBuf,
}

async fn read(path: &Path) -> anyhow::Result<String> {
    let bytes = tokio::fs::read(path).await.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

impl Files {
    async fn read(&self) -> anyhow::Result<[String; 2]> {
        Ok([read(&self.chain).await?, read(&self.key).await?])
    }

    fn acceptor(&self, [chain, key]: &[String; 2]) -> anyhow::Result<TlsAcceptor> {
        let chain_path = self.chain.display();
        let key_path = self.key.display();
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(chain.as_bytes()).collect();
        let chain = chain.ok().unwrap_or_default();
        ensure!(!chain.is_empty(), "{chain_path} is not a PEM certificate chain. Give --tls-cert one");
        // The parser's own error may quote the file.
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok().with_context(|| {
            format!("{key_path} holds no PEM private key. Give --tls-key one without a passphrase")
        })?;
        let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .with_context(|| {
                format!("{key_path} must be the key of the first certificate in {chain_path}")
            })?;
        // Tickets let a whole fleet resume its sessions, at no cost in memory.
        config.ticketer = aws_lc_rs::Ticketer::new()?;
        Ok(Arc::new(config).into())
    }

    /// Contents are compared, since a renewal may swap a link or keep a file's time.
    async fn keep_renewing(self, mut in_use: [String; 2], renewed: watch::Sender<TlsAcceptor>) {
        let mut complaint = String::new();
        while !renewed.is_closed() {
            tokio::time::sleep(LOOK_EVERY).await;
            let renewal = self.read().await.and_then(|texts| {
                if texts != in_use {
                    renewed.send_replace(self.acceptor(&texts)?);
                    log::info!("serving the renewed certificate in {}", self.chain.display());
                    in_use = texts;
                }
                Ok(())
            });
            let problem = renewal.err().map(|cause| format!("{cause:#}")).unwrap_or_default();
            if !problem.is_empty() && problem != complaint {
                log::warn!("keeping the last certificate: {problem}");
            }
            complaint = problem;
        }
    }
}
