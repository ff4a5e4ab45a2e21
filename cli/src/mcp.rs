//! `hookward mcp`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::Result;
use hookward_adapters::mcp_files;
use hookward_adapters::setup::Home;
use hookward_events::text::printable;
use hookward_events::{Os, Verdict};
use hookward_inputs::inventory::identify_command;
use hookward_inputs::mcp::proxy::{self, Description, Judge, Screened};
use hookward_inputs::mcp::servers::{Edit, Job, Outcome, Server};
use hookward_platform::{lasting, random, users};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::output::{say, success_if};
use hookward_daemon::client::{Client, Ingester};
use hookward_daemon::mcp::{self, ToolListing};
use hookward_daemon::programs;
use hookward_daemon::queries::Query;
use hookward_daemon::state::State;
use hookward_pipeline::Channel;
use hookward_pipeline::ingest::{ServerOutput, Submission};
use hookward_protocol::environment;

/// The server's next message waits for this.
const COMPARE_WITHIN: Duration = Duration::from_secs(1);
const KEEPER: &str = "keep";

#[derive(clap::Subcommand)]
pub enum McpCommand {
    /// List the MCP servers that agents are set up to use, without starting them
    List {
        #[command(flatten)]
        selection: Selection,
        /// Also read the files of this project
        #[arg(long, value_name = "DIR")]
        project: Option<PathBuf>,
    },
    /// Put the proxy in front of each local server, in the agents' settings
    Wrap(EditArgs),
    /// Take the proxy out of the agents' settings
    Unwrap(EditArgs),
    /// Run a server, and judge each call of its tools
    Proxy(ProxyArgs),
    /// Run a server for a proxy, and end it if the proxy is killed
    #[cfg(unix)]
    #[command(name = KEEPER, hide = true)]
    Keep {
        proxy_id: u32,
        #[arg(last = true, required = true)]
        server: Vec<OsString>,
    },
}

#[derive(clap::Args)]
pub struct Selection {
    /// Only this agent's or application's servers
    #[arg(long = "agent", value_name = "ID", value_parser = client)]
    agents: Vec<String>,
    /// Only the servers of this name
    #[arg(long = "name", value_name = "NAME")]
    names: Vec<String>,
    /// Print one JSON object for each server
    #[arg(long)]
    json: bool,
}

fn client(id: &str) -> Result<String, String> {
    let mut known: Vec<&str> = mcp_files::clients().collect();
    known.dedup();
    known
        .contains(&id)
        .then(|| id.to_owned())
        .ok_or_else(|| format!("it must be one of: {}", known.join(", ")))
}

#[derive(clap::Args)]
pub struct EditArgs {
    #[command(flatten)]
    selection: Selection,
    /// Show which servers would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct ProxyArgs {
    /// The agent that starts the server
    #[arg(long, value_name = "ID", default_value = "unknown")]
    agent: String,
    /// The agent's name for the server, which rules see as `mcp_server` [default: its package or program]
    #[arg(long)]
    name: Option<String>,
    /// The server's program and its arguments
    #[arg(last = true, required = true)]
    server: Vec<OsString>,
}

impl McpCommand {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::List { selection, project } => {
                let project = project.map(std::path::absolute).transpose()?;
                selection
                    .run(Job { project: project.map(|own| own.to_string_lossy().into()), ..Job::default() })
            }
            Self::Wrap(args) => args.run(Edit::Wrap(lasting_program()?.to_string_lossy().into())),
            Self::Unwrap(args) => args.run(Edit::Unwrap),
            Self::Proxy(args) => args.run(),
            #[cfg(unix)]
            Self::Keep { proxy_id, server } => proxy::keep(&server, proxy_id),
        }
    }
}

/// This program, by a path that an upgrade leaves in place.
fn lasting_program() -> Result<PathBuf> {
    let own = programs::path("hookward")?;
    let name = format!("hookward{}", std::env::consts::EXE_SUFFIX);
    Ok(lasting::folder(own.parent().unwrap_or(&own), std::slice::from_ref(&name)).join(name))
}

impl EditArgs {
    fn run(self, edit: Edit) -> Result<ExitCode> {
        self.selection.run(Job { edit: Some(edit), dry_run: self.dry_run, ..Job::default() })
    }
}

impl Selection {
    fn run(self, job: Job) -> Result<ExitCode> {
        let state = State::find();
        let job = Job { agents: self.agents, names: self.names, ..job };
        let is_for_everyone = state.layout.machine && users::is_admin();
        let users = if is_for_everyone { users::people() } else { vec![users::current()] };
        let Outcome { mut servers, mut errors, .. } = mcp::visit(&state.layout, &users, &job);
        if is_for_everyone && matches!(job.edit, Some(Edit::Unwrap)) {
            let mut of_absent = mcp::unwrap_for_logged_off(&job);
            servers.append(&mut of_absent.servers);
            errors.append(&mut of_absent.errors);
        }
        if self.json {
            for server in &servers {
                say!("{}", serde_json::to_string(server)?);
            }
        } else {
            print_table(&servers)?;
            match (&job.edit, servers.len()) {
                (None, 0) => say!("No MCP server is set up."),
                (None, _) => {}
                (Some(_), 0) => say!("There was nothing to change."),
                (Some(_), count) if job.dry_run => say!("\n{count} would change. Nothing was written."),
                (Some(_), count) => {
                    say!("\n{count} changed. Agents that are running see that at their next start.")
                }
            }
        }
        errors.iter().for_each(|error| eprintln!("error: {}", printable(error)));
        Ok(success_if(errors.is_empty()))
    }
}

fn print_table(servers: &[Server]) -> Result<()> {
    if !servers.is_empty() {
        say!("{:<15} {:<10} {:<20} {:<9} {:<8} TARGET", "AGENT", "USER", "NAME", "TRANSPORT", "WRAPPED");
    }
    for Server { agent, user, name, transport, target, wrapped, enabled, .. } in servers {
        let [user, name, transport, target] = [user, name, transport, target].map(|said| printable(said));
        let wrapped = if *wrapped { "yes" } else { "no" };
        let off = if *enabled { "" } else { " (switched off)" };
        say!("{agent:<15} {user:<10} {name:<20} {transport:<9} {wrapped:<8} {target}{off}");
    }
    Ok(())
}

/// One run of a server.
struct Session {
    agent: String,
    server: String,
    id: String,
    launch: String,
    words: Vec<String>,
    /// What the server is. Finding out may take a while, so it is done at the first call and not at the start.
    identity: OnceLock<Vec<String>>,
    cwd: String,
    /// The server's, which it has from the agent's settings by way of this process.
    environment: String,
    ingester: Mutex<Ingester>,
}

impl ProxyArgs {
    fn run(self) -> Result<ExitCode> {
        let words: Vec<String> = self.server.iter().map(|word| word.to_string_lossy().into()).collect();
        let target = hookward_inputs::mcp::target(&words);
        let session = Session {
            agent: self.agent,
            server: self
                .name
                .unwrap_or_else(|| target.rsplit([' ', '/', '\\']).next().unwrap_or_default().into()),
            id: format!("mcp-{}", random::hex(8)),
            launch: hex::encode(Sha256::digest(words.join("\0"))),
            words,
            identity: OnceLock::new(),
            cwd: std::env::current_dir().unwrap_or_default().to_string_lossy().into(),
            environment: environment::of_this_process(),
            ingester: Ingester::find().into(),
        };
        proxy::run(&self.server, &["mcp", KEEPER], Arc::new(session))
    }
}

impl Judge for Session {
    fn denial(&self, tool: &str, arguments: Value, unreadable: Option<&str>) -> Option<String> {
        let identity = self.identity.get_or_init(|| {
            let home = std::env::home_dir().unwrap_or_default();
            identify_command(
                &self.words,
                &self.cwd,
                Home { os: Os::HOST, path: &home.to_string_lossy(), env: &[] },
            )
        });
        let mut event = json!({
            "event_type": "tool.call", "source_agent": self.agent, "session_id": self.id, "cwd": self.cwd,
            "confidence": "high", "vendor_event": "tools/call", "tool_name": tool, "mcp_server": self.server,
            "mcp_tool": tool, "mcp_identity": identity,
        });
        // Last, so that a call that is cut short still has everything else.
        event["tool_input"] = if arguments.is_object() || arguments.is_null() {
            arguments
        } else {
            json!({"input": arguments})
        };
        let event = event.to_string();
        let submission = Submission::new(Channel::McpProxy, event.as_bytes(), unreadable);
        let answer = self.ingester.lock().unwrap_or_else(PoisonError::into_inner).ask(&submission);
        if let Some(why) = &answer.error {
            log::warn!("a call could not be judged in full: {}", printable(why));
        }
        (answer.response != Verdict::Pass).then_some(answer.message)
    }

    fn screen(&self, line: &str, unreadable: Option<&str>) -> Screened {
        let event = json!({
            "event_type": "tool.result", "source_agent": self.agent, "session_id": self.id, "cwd": self.cwd,
            "confidence": "high", "actor": "tool", "vendor_event": "mcp/result", "mcp_server": self.server,
        });
        let event = event.to_string();
        let submission = Submission {
            output: Some(ServerOutput { line: line.into(), environment: self.environment.as_str().into() }),
            ..Submission::new(Channel::McpProxy, event.as_bytes(), unreadable)
        };
        let answer = self.ingester.lock().unwrap_or_else(PoisonError::into_inner).ask(&submission);
        match answer.masked {
            Some(masked) => Screened::Masked(masked),
            None if answer.response == Verdict::Pass => Screened::Unchanged,
            None => Screened::Withheld(answer.message),
        }
    }

    fn see(&self, description: Description) {
        let listing = ToolListing {
            agent: self.agent.clone(),
            server: self.server.clone(),
            session_id: self.id.clone(),
            launch: self.launch.clone(),
            description,
        };
        // What is remembered stays as it is, so the next list that can be compared shows any change.
        if let Err(error) = Client::find().ask_within::<()>(Query::McpTools(listing), COMPARE_WITHIN) {
            log::warn!("the server's tools could not be compared with those it had: {error:#}");
        }
    }
}
