//! What commands ask of the device. The daemon answers if one runs; otherwise the command answers itself, where it
//! has the rights. Either way the same code decides what the asker may see.

use std::cell::OnceCell;
use std::io::{BufReader, ErrorKind, Write};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hookward_events::Coverage;
use hookward_platform::socket::Peer;
use hookward_protocol::frame::{Frame, Writer};
use hookward_store::Filter;
use hookward_transcripts::Sighting;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};

use crate::endpoint::Endpoint;
use crate::follow::Source;
use crate::inputs::mcp::Listing;
use crate::proof::Proved;
use crate::state::State;

/// The `op` of a frame whose `body` is a [`Request`] as JSON. The reply has `body` or `error`.
pub const OP: &str = "request";
/// The most records in one reply.
pub const PAGE: u32 = 1000;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Gives the version of the program that answers.
    Version,
    Coverage,
    /// Adds what was seen to rows from the installer.
    Evidence(Vec<Coverage>),
    Trail,
    Records {
        filter: Filter,
        limit: u32,
    },
    Sync,
    Verify,
    Forget {
        session_id: String,
    },
    Import(Vec<Sighting>),
    Proved(Proved),
    InputCounts,
    McpTools(Listing),
}

impl Request {
    fn needs_spools(&self) -> bool {
        use Request::*;
        matches!(self, Coverage | Evidence(_) | Records { .. } | Sync | Verify | Forget { .. })
    }
}

impl Endpoint {
    pub fn answer(&self, request: Request, caller: Peer) -> Result<Value> {
        let person = self.person(caller.id);
        let sees_all = caller.is_admin || caller.id == Peer::this_process().id;
        let visible = |mut rows: Vec<Coverage>| {
            rows.retain(|row| sees_all || row.user.is_empty() || row.user == person.name);
            to_value(rows)
        };
        if request.needs_spools() {
            self.catch_up((!sees_all).then_some(caller.id));
        }
        Ok(match request {
            Request::Version => to_value(env!("CARGO_PKG_VERSION")),
            Request::Coverage => visible(self.coverage()),
            // Rows from anyone else could say that a hook was gone, and so wipe the memory of its silence.
            Request::Evidence(asked) if !sees_all => {
                let wanted = |row: &Coverage| asked.iter().any(|own| own.agent == row.agent);
                visible(self.coverage().into_iter().filter(wanted).collect())
            }
            Request::Evidence(mut rows) => {
                let agents: Vec<_> = rows.iter().map(|row| row.agent.clone()).collect();
                self.add_evidence(&mut rows)?;
                visible(rows.into_iter().filter(|row| agents.contains(&row.agent)).collect())
            }
            Request::Trail => to_value(self.trail()?),
            Request::Records { mut filter, limit } => {
                if !sees_all {
                    filter.user = Some(person.name.clone());
                }
                to_value(self.read(|store| store.records(&filter, limit.min(PAGE)))?)
            }
            Request::Sync => {
                self.inventory.expire();
                to_value(self.sync_now()?)
            }
            Request::InputCounts => to_value(self.input_counts()?),
            Request::McpTools(listing) => self.compare_tools(listing, &person).map(to_value)?,
            Request::Verify | Request::Forget { .. } if !sees_all => {
                bail!("only an administrator may do this, since the store holds every user's records")
            }
            Request::Verify => to_value(self.read(|store| store.verify())?),
            Request::Forget { session_id } => {
                ensure!(!session_id.is_empty(), "name the session to forget");
                to_value(self.forget(&session_id)?)
            }
            Request::Import(mut sightings) => {
                // An export may come from any machine, so it says nothing of the hooks on this one.
                sightings.iter_mut().for_each(|sighting| sighting.hooked = false);
                to_value(self.take_sightings(&person, Source::Import, sightings)?)
            }
            Request::Proved(proved) => {
                let user = if sees_all { proved.user.clone() } else { person.name.clone() };
                to_value(self.save_proof(Proved { user, ..proved })?)
            }
        }?)
    }
}

/// A command's way to the device.
pub struct Client {
    pub state: State,
    own: OnceCell<Endpoint>,
}

impl Client {
    pub fn new() -> Self {
        Self { state: State::find(), own: OnceCell::new() }
    }

    /// The version of the daemon, if one answers.
    pub fn daemon_version(&self) -> Option<String> {
        let answer = self.ask_daemon(&Request::Version, Duration::from_secs(3)).ok()??;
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

    pub fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.ask_within(request, Duration::from_secs(900))
    }

    pub fn ask_within<T: DeserializeOwned>(&self, request: Request, patience: Duration) -> Result<T> {
        if let Some(answer) = self.ask_daemon(&request, patience)? {
            return Ok(serde_json::from_slice(&answer)?);
        }
        ensure!(self.state.is_ours(), "the daemon is not running. Start it, or run this as an administrator");
        let endpoint = match self.own.get() {
            Some(endpoint) => endpoint,
            None => {
                let endpoint = Endpoint::open(self.state.clone(), false)?;
                self.own.get_or_init(|| endpoint)
            }
        };
        Ok(serde_json::from_value(endpoint.answer(request, Peer::this_process())?)?)
    }

    /// `None` if no daemon listens.
    fn ask_daemon(&self, request: &Request, patience: Duration) -> Result<Option<Vec<u8>>> {
        let stream = match hookward_protocol::connect(&self.state.0.socket, patience) {
            Err(error) if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                return Ok(None);
            }
            stream => stream?,
        };
        stream.set_read_timeout(Some(patience))?;
        let message = Writer::default().field("op", OP).field("body", serde_json::to_vec(request)?).finish();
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

impl Drop for Client {
    fn drop(&mut self) {
        if let Some(endpoint) = self.own.get() {
            endpoint.report("store", endpoint.flush());
        }
    }
}
