//! The endpoint's side of MCP: the proxy's calls and fingerprints, and each user's servers.

use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookward_adapters::setup::Home;
use hookward_adapters::sources;
use hookward_events::{Event, EventType, Os, SourceType, scrub, text, time};
use hookward_inputs::mcp::inventory::{Job, MOST_SERVERS, Outcome};
use hookward_inputs::mcp::proxy::Fingerprints;
use hookward_platform::users::User;
use hookward_relay::layout::Layout;
use hookward_store::{Channel, Writer};
use hookward_wire::device::McpServer;
use serde::{Deserialize, Serialize};

use crate::call::Sighting;
use crate::endpoint::Endpoint;
use crate::identity::Person;
use crate::{lock, user_child};

pub const CHILD: &str = "mcp-settings";
const CHILD_DEADLINE: Duration = Duration::from_secs(20);
/// Settings change seldom, and reading them takes a process for each user.
const INVENTORY_LASTS: Duration = Duration::from_secs(600);
const MOST_TOOLS: usize = 2000;
const TOOLS_NAMED: usize = 10;

/// The tools that a server has just offered.
#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub agent: String,
    pub server: String,
    pub session_id: String,
    /// A hash of the server's command line, so that two servers of one name are not compared.
    pub launch: String,
    pub tools: Fingerprints,
}

/// The servers for the heartbeat, as they were last read.
#[derive(Default)]
pub struct Inventory(Mutex<Option<(Instant, Vec<McpServer>)>>);

impl Inventory {
    pub fn expire(&self) {
        *lock(&self.0) = None;
    }
}

/// `hookward mcp-settings`.
pub fn serve_child() -> Result<ExitCode> {
    user_child::answer(|job: Job| {
        let (home, env) = user_child::surroundings();
        job.run(Home { os: Os::HOST, path: &home.to_string_lossy(), env: &env })
    })
}

/// Does `job` in each home, as its user.
pub fn visit(layout: &Layout, users: &[User], job: &Job) -> Outcome {
    let (mut all, job) = (Outcome::default(), Job { machine: layout.machine, ..job.clone() });
    let bounded = |said: &mut String| *said = scrub(text::cut(said, 1000)).into_owned();
    for user in users {
        let outcome = user_child::ask(layout, user, CHILD, &job, CHILD_DEADLINE);
        let Outcome { servers, errors } = outcome
            .unwrap_or_else(|error| Outcome { errors: vec![format!("{error:#}")], ..Outcome::default() });
        for mut server in servers.into_iter().take(MOST_SERVERS).filter(|own| sources::is_known(&own.agent)) {
            [&mut server.name, &mut server.transport, &mut server.target].into_iter().for_each(bounded);
            server.user.clone_from(&user.name);
            all.servers.push(server);
        }
        all.errors.extend(errors.into_iter().take(MOST_SERVERS));
    }
    all
}

impl Endpoint {
    pub fn mcp_servers(&self) -> Vec<McpServer> {
        let mut kept = lock(&self.inventory.0);
        kept.take_if(|(since, _)| since.elapsed() > INVENTORY_LASTS);
        let read = || {
            let mut servers: Vec<McpServer> = Vec::new();
            // A file that cannot be read is its user's to mend, and `mcp list` names it.
            for found in visit(&self.state.0, &self.users(), &Job::default()).servers {
                let (agent, user, name, transport) = (found.agent, found.user, found.name, found.transport);
                let server =
                    McpServer { agent, user, name, transport, target: found.target, wrapped: found.wrapped };
                if found.enabled && !servers.contains(&server) {
                    servers.push(server);
                }
            }
            (Instant::now(), servers)
        };
        kept.get_or_insert_with(read).1.clone()
    }

    /// Remembers each tool's fingerprint, and raises a finding if one that was known has changed.
    pub fn compare_tools(&self, listing: Listing, person: &Person) -> Result<()> {
        let Listing { agent, server, session_id, launch, tools } = listing;
        let (prefix, key) =
            (format!("mcp tools/{}/", person.name), person.key.digest(&[&agent, &server, &launch]));
        let servers: Vec<(String, Fingerprints)> = self.read(|store| store.notes(&prefix))?;
        let room = servers.len() < MOST_SERVERS;
        let known = servers.into_iter().find(|(own, _)| *own == key).map(|(_, tools)| tools);
        let fits = (room || known.is_some()) && tools.len() <= MOST_TOOLS;
        if !fits {
            self.count_input("mcp_refused", 1);
        }
        ensure!(
            fits,
            "past the limit of {MOST_SERVERS} servers for a user, or {MOST_TOOLS} tools for a server"
        );

        let before = known.unwrap_or_default();
        let (mut now, mut changed) = (Fingerprints::new(), Vec::new());
        for (name, fingerprint) in &tools {
            let (tool, fingerprint) = (person.key.digest(&[name]), text::cut(fingerprint, 64));
            if before.get(&tool).is_some_and(|old| old != fingerprint) {
                changed.push(text::cut(name, 100));
            }
            now.insert(tool, fingerprint.to_owned());
        }
        // A list may come in pages, and a tool may go and come back changed.
        for (tool, fingerprint) in
            before.iter().filter(|(tool, _)| !now.contains_key(*tool)).collect::<Vec<_>>()
        {
            if now.len() < 2 * MOST_TOOLS {
                now.insert(tool.clone(), fingerprint.clone());
            }
        }
        if !changed.is_empty() {
            let (server, count) = (text::cut(&server, 200), changed.len());
            changed.truncate(TOOLS_NAMED);
            let message = format!(
                "The MCP server {server} changed the description or schema of {count} of its tools: {}. \
                 If nobody upgraded it, read what it now tells the model.",
                changed.join(", ")
            );
            let about = Event {
                user: person.name.clone(),
                source_agent: if sources::is_known(&agent) { agent } else { "unknown".into() },
                source_type: SourceType::Mcp,
                session_id,
                tool_name: server.to_owned(),
                ..Event::new(EventType::ConfigMcp)
            };
            self.raise("hookward.mcp_tool_changed", "An MCP tool changed", &message, about)?;
        }
        if now == before {
            Ok(())
        } else {
            self.write(|writer| writer.set_note(&format!("{prefix}{key}"), &now))
        }
    }
}

impl Sighting {
    /// A server is not told the session. If the agent's hook has just seen this call, it joins that session, where
    /// the two become one action.
    pub fn join_hooked_session(&mut self, writer: &Writer, channel: &Channel) -> hookward_store::Result<()> {
        if self.event.source_type != SourceType::Mcp {
            return Ok(());
        }
        let agent = Some(self.event.source_agent.as_str()).filter(|agent| *agent != "unknown");
        let at = time::parse(&self.event.timestamp).unwrap_or_default();
        if let Some(joined) = writer.hooked_session(&self.digest, agent, channel, at)? {
            for finding in &mut self.judgement.findings {
                (finding.source_agent, finding.session_id) = joined.clone();
            }
            (self.event.source_agent, self.event.session_id) = joined;
        }
        Ok(())
    }
}
