//! The command line of `hookward`.

mod deploy;
mod doctor;
mod inputs;
mod machine;
mod mcp;
mod records;
mod sessions;
mod status;
mod up;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use hookward_authoring::{BundleCommand, RulesCommand};
use hookward_events::Coverage;
use hookward_installer::Site;
use hookward_installer::cli::{AgentsArgs, HookCommand};
use hookward_policies::Policy;
use hookward_protocol::layout::Layout;
use hookward_protocol::message::FALLBACK_COMMAND;
use hookward_store::Kind;
use hookward_transcripts::cli::{ScanArgs, TimelineArgs};

use crate::daemon::{self, watch};
use crate::identity::Facts;
use crate::policy::InForce;
use crate::request::{Client, Request};
use crate::state::State;
use crate::{follow, hooks, proof};

/// Like `println!`, but a closed pipe is an error to return, not a panic.
macro_rules! say {
    ($($words:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), $($words)*)?
    }};
}
pub(crate) use say;

/// Sees and governs what AI coding agents do on this machine.
#[derive(Parser)]
#[command(
    name = "hookward",
    version,
    after_help = "New here? `hookward up` runs the whole product on this machine."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the whole product for one user: console, keys, daemon and hooks
    Up(up::UpArgs),
    /// Show the policy in force, each agent's coverage, and what is collected
    Status(Json),
    /// Check everything from the settings to each hook, and name the remedies
    Doctor(doctor::DoctorArgs),
    /// Explain your last denied call, or the finding that a deny named
    Why(records::WhyArgs),
    /// List the AI agents that are installed
    Agents(AgentsArgs),
    /// Install, remove and check agents' hooks
    #[command(subcommand)]
    Hook(HookCommand),
    /// List what agents did
    Events(records::ListArgs),
    /// List what the rules matched
    Findings(records::ListArgs),
    /// Run the rules over agents' transcripts, changing nothing
    Scan(ScanArgs),
    /// Show a session from its transcript
    Timeline(TimelineArgs),
    /// Receive OTLP and events over HTTP on loopback, in the foreground
    Collect(inputs::CollectArgs),
    /// Judge and store events, given as JSON lines on standard input
    Ingest(inputs::IngestArgs),
    /// List MCP servers, and judge their calls through a proxy
    #[command(subcommand)]
    Mcp(mcp::McpCommand),
    /// Store an exported session, or an audit file of the Agent Governance Toolkit
    Import(sessions::ImportArgs),
    /// Erase a session from the store for good
    Forget(sessions::ForgetArgs),
    /// Write a session's redacted records to a folder, with checksums
    Case(sessions::CaseArgs),
    /// Print the store's records as versioned JSON lines
    Export(records::ListArgs),
    /// Check that no stored record was edited, removed or moved
    Verify(Json),
    /// Write, test and try rules
    #[command(subcommand)]
    Rules(RulesCommand),
    /// Sign a policy and publish it to the fleet
    #[command(subcommand)]
    Bundle(BundleCommand),
    /// Sign a version of the programs and offer it to the fleet
    #[command(subcommand)]
    Release(hookward_deploy::release::ReleaseCommand),
    /// Deploy with Jamf, Kandji, Intune or Ansible
    #[command(subcommand)]
    Mdm(deploy::MdmCommand),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Serve hooks, keep them installed and report to the console, in the foreground
    Daemon,
    /// Do now what the daemon does by itself: enrol, check coverage, pull and upload
    Sync(Json),

    #[command(name = FALLBACK_COMMAND, hide = true)]
    Fallback,
    #[command(subcommand, hide = true)]
    SetupMachine(machine::MachineCommand),
    #[command(hide = true)]
    UserChild,
    #[command(name = crate::inputs::mcp::CHILD, hide = true)]
    McpSettings,
    #[command(name = watch::CHILD, hide = true)]
    WatchHome,
    #[command(name = hookward_platform::homes::PROBE, hide = true)]
    ProbeHome,
    #[command(name = follow::LIST_CHILD, hide = true)]
    ListTranscripts,
    #[command(name = follow::READ_CHILD, hide = true)]
    ReadTranscripts,
    #[command(name = proof::CHILD, hide = true)]
    ProveAgent,
    #[command(name = crate::update::CHILD, hide = true)]
    CheckUpdate,
    #[command(hide = true)]
    Manual { folder: std::path::PathBuf },
}

#[derive(clap::Args)]
struct Json {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn main() -> ExitCode {
    let command = parse_command();
    let level = if matches!(command, Command::Daemon) { "warn,hookward=info" } else { "off,hookward=warn" };
    env_logger::init_from_env(env_logger::Env::new().filter_or("HOOKWARD_LOG", level));
    std::panic::set_hook(Box::new(|panic| {
        // A message that was put together may quote a command, with its secrets.
        let literal = panic.payload().downcast_ref::<&str>().unwrap_or(&"its message is withheld");
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        eprintln!("internal fault at {place}: {literal}");
    }));
    match run(command) {
        Ok(code) => code,
        // The reader has seen enough, as `head` has.
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn parse_command() -> Command {
    // A tool call waits on the fallback, so it skips building the parser for every other command.
    if std::env::args_os().skip(1).eq([FALLBACK_COMMAND]) {
        return Command::Fallback;
    }
    Cli::parse().command
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Up(args) => args.run(),
        Command::Status(Json { json }) => status::status(json),
        Command::Doctor(args) => args.run(),
        Command::Why(args) => args.run(),
        Command::Agents(args) => args.run(site),
        Command::Hook(command) => {
            if command.changes_this_machine() {
                // The settings may say to write no hook.
                crate::settings::check(&State::find())?;
            }
            let code = command.run(site, add_evidence)?;
            let state = State::find();
            // Under a machine install, the daemon prepares an ordinary user's key and spool.
            if command.changes_this_machine() && (!state.0.machine || hookward_platform::users::is_admin()) {
                crate::endpoint::Endpoint::open(state, false)?.meet_people();
            }
            if command.removes_hooks() {
                note_coverage();
            }
            Ok(code)
        }
        Command::Events(args) => args.run(Kind::Event),
        Command::Findings(args) => args.run(Kind::Finding),
        Command::Scan(args) => args.run(policy_in_force),
        Command::Timeline(args) => args.run(policy_in_force),
        Command::Collect(args) => args.run(),
        Command::Ingest(args) => args.run(),
        Command::Mcp(command) => command.run(),
        Command::Import(args) => args.run(),
        Command::Forget(args) => args.run(),
        Command::Case(args) => args.run(),
        Command::Export(args) => args.selection.export(),
        Command::Verify(Json { json }) => records::verify(json),
        Command::Rules(command) => command.run(policy_in_force),
        Command::Bundle(command) => command.run(),
        Command::Release(command) => command.run().map(|()| ExitCode::SUCCESS),
        Command::Mdm(command) => command.run(),
        Command::Completions { shell } => deploy::completions(shell),
        Command::Daemon => daemon::run().map(|()| ExitCode::SUCCESS),
        Command::Sync(Json { json }) => status::sync(json),
        Command::Fallback => crate::fallback::run(),
        Command::SetupMachine(command) => command.run(),
        Command::UserChild => hookward_installer::serve_user_child(),
        Command::McpSettings => crate::inputs::mcp::serve_child(),
        Command::WatchHome => watch::serve_child(),
        Command::ProbeHome => crate::user_child::serve_probe(),
        Command::ListTranscripts => follow::serve_list(),
        Command::ReadTranscripts => follow::serve_read(),
        Command::ProveAgent => proof::serve_child(),
        Command::CheckUpdate => crate::update::serve_child(),
        Command::Manual { folder } => deploy::manual(&folder),
    }
}

fn healthy_if(holds: bool) -> ExitCode {
    if holds { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn policy_in_force() -> Result<Policy> {
    Ok(InForce::current(&State::find())?.policy)
}

fn site(managed: bool) -> Result<Site> {
    let state = if managed { State(Layout::machine()) } else { State::find() };
    let site = hooks::site(&state, &InForce::current(&state)?, Facts::read(&state).report_only)?;
    Ok(if managed { site } else { Site { managed, state: Layout::own().state, ..site } })
}

/// With no store yet there is no evidence, and asking for some would only create one.
fn add_evidence(rows: &mut Vec<Coverage>) {
    let client = Client::new();
    if client.state.store().exists()
        && let Ok(with_evidence) = client.ask(Request::Evidence(rows.clone()))
    {
        *rows = with_evidence;
    }
}

/// Lets the device see that a hook is gone, so that calls from before the next install do not count against it.
fn note_coverage() {
    let client = Client::new();
    if client.state.store().exists() {
        let _ = client.ask::<Vec<Coverage>>(Request::Coverage);
    }
}
