//! The endpoint's side of MCP: the proxy's calls and fingerprints, and each user's servers.

use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookward_adapters::setup::Home;
use hookward_adapters::sources;
use hookward_events::{Event, EventType, Os, SourceType, scrub, text, time};
use hookward_inputs::mcp::inventory::{Job, MOST_SERVERS, Outcome, Server};
use hookward_inputs::mcp::proxy::{Description, Fingerprints};
use hookward_platform::users::User;
use hookward_protocol::layout::Layout;
use hookward_store::{Channel, Writer};
use hookward_wire::device::McpServer;
use serde::{Deserialize, Serialize};

use super::known_server::{Comparison, MOST_TOOLS};
use super::server_shares::{Inventoried, Shares};
use crate::call::Sighting;
use crate::endpoint::Endpoint;
use crate::identity::Person;
use crate::{lock, user_child};

pub const CHILD: &str = "mcp-settings";
const CHILD_DEADLINE: Duration = Duration::from_secs(20);
const HOMES_AT_ONCE: usize = 4;
/// Settings change seldom, and reading them takes a process for each user.
const INVENTORY_LASTS: Duration = Duration::from_secs(600);

/// What a server has just told the model.
#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub agent: String,
    pub server: String,
    pub session_id: String,
    /// A hash of the server's command line, so that two servers of one name are not compared.
    pub launch: String,
    #[serde(flatten)]
    pub description: Description,
}

/// The servers for the heartbeat, as they were last read.
#[derive(Default)]
pub struct Inventory(Mutex<Option<(Instant, Inventoried)>>);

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
    let mut all = Outcome::default();
    visit_each(layout, users, job, |mut outcome| {
        all.servers.append(&mut outcome.servers);
        all.errors.append(&mut outcome.errors);
    });
    all
}

/// Several homes are read at a time, so that a slow one delays few others.
fn visit_each(layout: &Layout, users: &[User], job: &Job, mut take: impl FnMut(Outcome)) {
    let job = Job { machine: layout.machine, ..job.clone() };
    for group in users.chunks(HOMES_AT_ONCE) {
        thread::scope(|scope| {
            let visits: Vec<_> =
                group.iter().map(|user| scope.spawn(|| visit_one(layout, user, &job))).collect();
            for visit in visits {
                take(visit.join().unwrap_or_else(|_| Outcome::failed("the visit of a home failed".into())));
            }
        });
    }
}

/// What comes back is that user's word, and is bounded.
fn visit_one(layout: &Layout, user: &User, job: &Job) -> Outcome {
    let answer = user_child::ask(layout, user, CHILD, job, CHILD_DEADLINE);
    let mut outcome = answer.unwrap_or_else(|error| Outcome::failed(format!("{error:#}")));
    outcome.errors.truncate(MOST_SERVERS);
    outcome.servers.truncate(MOST_SERVERS);
    outcome.servers.retain(|server| sources::is_known(&server.agent));
    for server in &mut outcome.servers {
        for said in [&mut server.name, &mut server.transport, &mut server.target] {
            *said = scrub(text::cut(said, 1000)).into_owned();
        }
        server.user.clone_from(&user.name);
    }
    outcome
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

impl Endpoint {
    pub fn mcp_servers(&self) -> Inventoried {
        let mut kept = lock(&self.inventory.0);
        kept.take_if(|(since, _)| since.elapsed() > INVENTORY_LASTS);
        let read = || {
            let mut shares = Shares::new();
            // A file that cannot be read is its user's to mend, and `mcp list` names it.
            visit_each(&self.state.0, &self.users(), &Job::default(), |outcome| {
                shares.add(switched_on(outcome.servers), outcome.left_out.into());
            });
            (Instant::now(), shares.finish())
        };
        kept.get_or_insert_with(read).1.clone()
    }

    /// Remembers the fingerprints of a server's tools and instructions, and raises a finding if a known one differs.
    pub fn compare_tools(&self, listing: Listing, person: &Person) -> Result<()> {
        let Listing { agent, server, session_id, launch, description } = listing;
        let prefix = format!("mcp tools/{}/", person.name);
        let key = person.key.digest(&[&agent, &server, &launch]);
        let servers: Vec<(String, Fingerprints)> = self.read(|store| store.notes(&prefix))?;
        let room = servers.len() < MOST_SERVERS;
        let known = servers.into_iter().find(|(own, _)| *own == key).map(|(_, tools)| tools);
        let fits = (room || known.is_some()) && description.tools.len() <= MOST_TOOLS;
        if !fits {
            self.count_input("mcp_refused", 1);
        }
        ensure!(
            fits,
            "past the limit of {MOST_SERVERS} servers for a user, or {MOST_TOOLS} tools for a server"
        );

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
            self.raise("hookward.mcp_tool_changed", "An MCP tool changed", &message, about)?;
        }
        if comparison.remembered == before {
            Ok(())
        } else {
            self.write(|writer| writer.set_note(&format!("{prefix}{key}"), &comparison.remembered))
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
