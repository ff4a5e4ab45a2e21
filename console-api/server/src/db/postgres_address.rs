//! A PostgreSQL address, and the TLS that it gets. Whenever there is TLS, the chain and the name are checked.

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

pub struct PostgresAddress {
    pub config: Config,
    /// The URL's `sslrootcert`: a file's path, or `system`.
    roots: Option<String>,
}

impl PostgresAddress {
    pub fn parse(text: &str) -> Result<Self> {
        let (text, roots) = for_driver(text.trim());
        let hint = "the address is not of the form postgres://USER:PASSWORD@HOST/DATABASE";
        let mut config: Config = text.parse().context(hint)?;
        if is_local(&config) && roots.is_none() {
            // A server on this machine often offers a self-signed certificate, which could only fail the check.
            if config.get_ssl_mode() == SslMode::Prefer {
                config.ssl_mode(SslMode::Disable);
            }
        } else {
            config = requiring_tls_by_default(&text).parse().context(hint)?;
        }
        Ok(Self { config, roots })
    }

    pub fn tls(&self) -> Result<ClientConfig> {
        let builder =
            ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
                .with_safe_default_protocol_versions()?;
        let builder = match self.roots.as_deref() {
            None | Some("system") => builder.with_platform_verifier()?,
            Some(path) => {
                let roots = read_roots(path).with_context(|| format!("cannot use `sslrootcert` {path}"))?;
                builder.with_root_certificates(roots)
            }
        };
        Ok(builder.with_no_client_auth())
    }

    /// Adds the remedy to a connection's failure, if TLS is its cause.
    pub fn explain(&self, cause: anyhow::Error) -> anyhow::Error {
        // The driver's kinds of error are private, and only their text tells them apart.
        if self.config.get_ssl_mode() == SslMode::Disable || !format!("{cause:#}").contains("TLS") {
            return cause;
        }
        cause.context(
            "the database must offer TLS with a trusted certificate for its name. Add `sslrootcert=FILE` to \
             the URL for a private root, or `sslmode=disable` to send everything in plain text",
        )
    }
}

fn read_roots(path: &str) -> Result<RootCertStore> {
    let bytes = std::fs::read(path)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(text.as_bytes()).flatten());
    ensure!(!roots.is_empty(), "it holds no certificate in PEM form");
    Ok(roots)
}

/// A URL before its `?`, and its parameters. None for an address of the form `host=… user=…`.
fn split_url(text: &str) -> Option<(&str, &str)> {
    if !text.starts_with("postgres://") && !text.starts_with("postgresql://") {
        return None;
    }
    // As the driver reads it, a password may hold a `?`.
    let host_at = text.find('@').unwrap_or(0);
    Some(match text[host_at..].find('?') {
        Some(offset) => (&text[..host_at + offset], &text[host_at + offset + 1..]),
        None => (text, ""),
    })
}

/// The address with libpq's TLS parameters in the terms that the driver knows, and its `sslrootcert`.
fn for_driver(text: &str) -> (String, Option<String>) {
    let Some((base, query)) = split_url(text) else { return (text.to_owned(), None) };
    let mut roots = None;
    let mut parameters = Vec::new();
    for parameter in query.split('&') {
        match parameter.split_once('=') {
            Some(("sslrootcert", path)) => roots = Some(percent_decode_str(path).decode_utf8_lossy().into()),
            Some(("sslmode", "verify-ca" | "verify-full")) => parameters.push("sslmode=require"),
            Some(("sslmode", "allow")) => parameters.push("sslmode=prefer"),
            _ => parameters.push(parameter),
        }
    }
    (format!("{base}?{}", parameters.join("&")), roots)
}

/// The last `sslmode` wins, so one that the address gives overrides this one.
fn requiring_tls_by_default(text: &str) -> String {
    match split_url(text) {
        Some((base, query)) => format!("{base}?sslmode=require&{query}"),
        None => format!("sslmode=require {text}"),
    }
}

fn is_local(config: &Config) -> bool {
    let is_local_host = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local_host) && config.get_hostaddrs().iter().all(|ip| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_elsewhere_needs_tls_unless_the_address_says_otherwise() {
        for (address, mode) in [
            ("postgres://me:a?sslmode=disable@db.example.invalid/x", SslMode::Require),
            ("postgresql://db.example.invalid/x?application_name=a", SslMode::Require),
            ("postgres://localhost,db.example.invalid/x", SslMode::Require),
            ("postgres:///x?hostaddr=192.0.2.1", SslMode::Require),
            ("postgres://localhost/x?hostaddr=192.0.2.1", SslMode::Require),
            ("host=db.example.invalid dbname=x", SslMode::Require),
            ("postgres://localhost/x?sslmode=verify-full", SslMode::Require),
            ("postgres://localhost/x?sslrootcert=system", SslMode::Require),
            ("postgres://db.example.invalid/x?sslmode=prefer", SslMode::Prefer),
            ("postgres://db.example.invalid/x?sslmode=disable", SslMode::Disable),
            ("host=db.example.invalid sslmode = disable", SslMode::Disable),
            ("postgres://127.0.0.1/x", SslMode::Disable),
        ] {
            assert_eq!(PostgresAddress::parse(address).unwrap().config.get_ssl_mode(), mode, "{address}");
        }
    }
}
