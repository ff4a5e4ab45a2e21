//! A command's way to the device: through the daemon if one listens, and otherwise through services of its own.

mod ingester;

use std::cell::OnceCell;
use std::io::{BufReader, ErrorKind, Write};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use hookward_platform::socket::Peer;
use hookward_protocol::frame::{Frame, Writer};
use serde::de::DeserializeOwned;

pub use self::ingester::Ingester;
use crate::queries::{self, OP, Query};
use crate::services::Services;
use crate::state::{Role, State};

pub struct Client {
    pub state: State,
    own: OnceCell<Services>,
}

impl Client {
    pub fn find() -> Self {
        Self { state: State::find(), own: OnceCell::new() }
    }

    /// The version of the daemon, if one answers.
    pub fn daemon_version(&self) -> Option<String> {
        let answer = self.ask_daemon(&Query::Version, Duration::from_secs(3)).ok()??;
        serde_json::from_slice(&answer).ok()
    }

    /// Whether anyone can answer this user.
    pub fn is_served(&self) -> bool {
        self.state.is_ours() || self.daemon_version().is_some()
    }

    /// Whether a request has been answered in this process, because no daemon was listening.
    pub fn has_answered_itself(&self) -> bool {
        self.own.get().is_some()
    }

    pub fn ask<T: DeserializeOwned>(&self, query: Query) -> Result<T> {
        self.ask_within(query, Duration::from_secs(900))
    }

    pub fn ask_within<T: DeserializeOwned>(&self, query: Query, patience: Duration) -> Result<T> {
        ensure!(!self.state.layout.container, "a container's calls are kept by its host, so run this there");
        if let Some(answer) = self.ask_daemon(&query, patience)? {
            return Ok(serde_json::from_slice(&answer)?);
        }
        ensure!(self.state.is_ours(), "the daemon is not running. Start it, or run this as an administrator");
        let services = match self.own.get() {
            Some(services) => services,
            None => {
                let services = Services::open(self.state.clone(), Role::Command)?;
                self.own.get_or_init(|| services)
            }
        };
        Ok(serde_json::from_value(queries::answer(services, query, Peer::this_process())?)?)
    }

    /// `None` if no daemon listens.
    fn ask_daemon(&self, query: &Query, patience: Duration) -> Result<Option<Vec<u8>>> {
        let stream = match hookward_protocol::connect(&self.state.layout.socket, patience) {
            Err(error) if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                return Ok(None);
            }
            stream => stream?,
        };
        stream.set_read_timeout(Some(patience))?;
        let message = Writer::default().field("op", OP).field("body", serde_json::to_vec(query)?).finish();
        // A daemon that refuses the request says why before it has read all of it.
        let sent = (&stream).write_all(&message);
        let reply =
            Frame::read_trusted(&mut BufReader::new(&stream)).map_err(|error| sent.err().unwrap_or(error));
        let reply = reply.context("the daemon did not answer")?;
        if reply.has("error") {
            Err(anyhow!("{}", reply.text("error")))
        } else {
            Ok(Some(reply.bytes("body").to_vec()))
        }
    }
}
