//! The MCP service: each user's servers for the heartbeat, and whether a server's tools have changed.

mod homes;
mod known_server;
mod server_shares;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use hookward_adapters::sources;
use hookward_events::{Event, EventType, SourceType, text};
use hookward_inputs::mcp::proxy::{Description, Fingerprints};
use hookward_inputs::mcp::servers::{Job, MOST_SERVERS, Server};
use hookward_pipeline::{Notice, Person};
use hookward_protocol::layout::Layout;
use hookward_store::Recorder;
use hookward_wire::device::McpServer;
use serde::{Deserialize, Serialize};

pub use self::homes::{CHILD, serve_child, unwrap_for_logged_off, visit};
use self::known_server::{Comparison, MOST_TOOLS};
pub(crate) use self::server_shares::Inventoried;
use self::server_shares::ServerShares;
use crate::calls::counts;
use crate::lock;
use crate::notices::Notices;
use crate::users::Users;

/// Settings change seldom, and reading them takes a process for each user.
const INVENTORY_LASTS: Duration = Duration::from_secs(600);

/// What a server has just told the model.
#[derive(Serialize, Deserialize)]
pub struct ToolListing {
    pub agent: String,
    pub server: String,
    pub session_id: String,
    /// A hash of the server's command line, so that two servers of one name are not compared.
    pub launch: String,
    #[serde(flatten)]
    pub description: Description,
}

pub(crate) struct McpService {
    layout: Layout,
    users: Arc<Users>,
    recorder: Arc<Recorder>,
    notices: Arc<Notices>,
    /// The servers as they were last read, and when that was.
    inventory: Mutex<Option<(Instant, Inventoried)>>,
}

impl McpService {
    pub fn new(layout: Layout, users: Arc<Users>, recorder: Arc<Recorder>, notices: Arc<Notices>) -> Self {
        Self { layout, users, recorder, notices, inventory: Mutex::default() }
    }

    pub fn expire_inventory(&self) {
        *lock(&self.inventory) = None;
    }

    pub fn servers(&self) -> Inventoried {
        let mut kept = lock(&self.inventory);
        kept.take_if(|(since, _)| since.elapsed() > INVENTORY_LASTS);
        let read = || {
            let mut shares = ServerShares::new();
            // A file that cannot be read is its user's to mend, and `mcp list` names it.
            homes::visit_each(&self.layout, &self.users.all(), &Job::default(), |outcome| {
                shares.add(switched_on(outcome.servers), outcome.left_out.into());
            });
            (Instant::now(), shares.finish())
        };
        kept.get_or_insert_with(read).1.clone()
    }

    /// Remembers the fingerprints of a server's tools and instructions, and raises a finding if a known one differs.
    pub fn compare_tools(&self, listing: ToolListing, person: &Person) -> Result<()> {
        let ToolListing { agent, server, session_id, launch, description } = listing;
        let prefix = format!("mcp tools/{}/", person.name);
        let key = person.key.digest(&[&agent, &server, &launch]);
        let servers: Vec<(String, Fingerprints)> = self.recorder.read(|store| store.notes(&prefix))?;
        let has_room = servers.len() < MOST_SERVERS;
        let known = servers.into_iter().find(|(own, _)| *own == key).map(|(_, tools)| tools);
        if (known.is_none() && !has_room) || description.tools.len() > MOST_TOOLS {
            counts::add(&self.recorder, "mcp_refused", 1);
            bail!("past the limit of {MOST_SERVERS} servers for a user, or {MOST_TOOLS} tools for a server");
        }

        let before = known.unwrap_or_default();
        let comparison = Comparison::of(&before, &description, |name| person.key.digest(&[name]));
        let server = text::cut(&server, 200);
        if let Some(message) = comparison.message(server) {
            let about = Event {
                user: person.name.clone(),
                source_agent: if sources::is_known(&agent) { agent } else { "unknown".into() },
                source_type: SourceType::Mcp,
                session_id,
                tool_name: server.to_owned(),
                ..Event::new(EventType::ConfigMcp)
            };
            let notice = Notice {
                rule_id: "hookward.mcp_tool_changed",
                title: "An MCP tool changed",
                message: &message,
            };
            self.notices.raise(&notice, about)?;
        }
        if comparison.remembered != before {
            self.recorder.set_note(format!("{prefix}{key}"), &comparison.remembered)?;
        }
        Ok(())
    }
}

/// Those of one user's servers that are switched on, each once however many files name it.
fn switched_on(mut found: Vec<Server>) -> Vec<McpServer> {
    let mut seen = HashSet::new();
    found.retain(|own| {
        own.enabled
            && seen.insert((
                own.agent.clone(),
                own.name.clone(),
                own.transport.clone(),
                own.target.clone(),
                own.wrapped,
            ))
    });
    let reported = |Server { agent, user, name, transport, target, wrapped, .. }| McpServer {
        agent,
        user,
        name,
        transport,
        target,
        wrapped,
    };
    found.into_iter().map(reported).collect()
}
