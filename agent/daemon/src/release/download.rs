//! Fetching a release with `self_update`, which holds it to the signed size and SHA-256 and then unpacks it.
//!
//! It is given our own transport, so that a download has the proxy, roots and credential of every other request.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use self_update::backends::custom::Update;
use self_update::http_client::{HeaderMap, HttpClient, HttpResponse};
use self_update::{Checksum, Error, Release, ReleaseAsset, ReleaseSource};

use super::PROGRAMS;
use super::file::{Accepted, FOLDER};

impl Accepted {
    /// Makes `folder`, with the programs in it. `part` gives each piece of the archive's base64, from 1.
    pub fn download(
        &self,
        part: impl Fn(usize) -> Result<Vec<u8>> + Send + Sync + 'static,
        folder: &Path,
    ) -> Result<()> {
        let manifest = &self.0;
        let name = format!("{}.tar.gz", manifest.system);
        let release =
            Release::builder().version(&manifest.version).asset(ReleaseAsset::new(&name, &name)).build()?;
        let update = Update::configure()
            .source(Only(release))
            .http_client(Arc::new(Console { part: Arc::new(part), bytes: manifest.archive_bytes }))
            .current_version(env!("CARGO_PKG_VERSION"))
            .release_tag(&manifest.version)
            .target(&manifest.system)
            .bin_name(PROGRAMS[0])
            .max_download_size(manifest.archive_bytes as u64)
            .verify_checksum(Checksum::Sha256(manifest.archive_sha256.clone()))
            .bundle_path_in_archive(FOLDER)
            .bundle_install_path(folder)
            .unattended()
            .build()?;
        update.update().map(drop).map_err(|error| match error {
            Error::ChecksumMismatch { .. } | Error::DownloadTooLarge { .. } => {
                anyhow!("its programs are not those that were signed")
            }
            Error::Io(cause) => cause.into(),
            other => other.into(),
        })
    }
}

/// The signed manifest has already settled which release is taken.
struct Only(Release);

impl ReleaseSource for Only {
    fn get_releases(&self) -> self_update::Result<Vec<Release>> {
        Ok(vec![self.0.clone()])
    }
}

#[derive(Clone)]
struct Console {
    part: Arc<dyn Fn(usize) -> Result<Vec<u8>> + Send + Sync>,
    bytes: usize,
}

impl HttpClient for Console {
    fn get(&self, _: &str, _: &HeaderMap, _: Option<Duration>) -> self_update::Result<Box<dyn HttpResponse>> {
        Ok(Box::new(Archive {
            rest: self.clone(),
            parts: 0,
            unread: VecDeque::new(),
            headers: HeaderMap::new(),
        }))
    }
}

/// The parts, read as one body.
struct Archive {
    rest: Console,
    parts: usize,
    unread: VecDeque<u8>,
    headers: HeaderMap,
}

impl HttpResponse for Archive {
    fn headers(&self) -> &HeaderMap {
        &self.headers
    }

    fn body(self: Box<Self>) -> Box<dyn Read> {
        self
    }
}

impl Read for Archive {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() && self.rest.bytes > 0 {
            self.parts += 1;
            let text = (self.rest.part)(self.parts).map_err(io::Error::other)?;
            let bytes = STANDARD.decode(text).ok().filter(|bytes| !bytes.is_empty());
            self.unread =
                bytes.ok_or_else(|| io::Error::other("its download was cut short or damaged"))?.into();
            self.rest.bytes = self.rest.bytes.saturating_sub(self.unread.len());
        }
        self.unread.read(buffer)
    }
}
