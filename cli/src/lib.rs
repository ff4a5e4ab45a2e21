//! The `hookward` command: every flag and all printing, with a module for each command.
//!
//! Internal to Hookward: no stable API.

mod agents;
mod bundle;
mod case;
mod children;
mod collect;
mod container;
mod device;
mod doctor;
mod exemptions;
mod forget;
mod help_files;
pub mod history;
mod hook;
mod hunt;
mod import;
mod ingest;
mod inventory;
mod mcp;
mod mdm;
mod output;
mod policy_folder;
mod records;
mod release;
mod request;
mod rules;
mod selftest;
mod setup_machine;
mod status;
mod sync;
mod up;
mod verify;
mod why;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use hookward_store::Kind;

use crate::children::ChildCommand;
use crate::output::{JsonFlag, is_closed_pipe};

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
    Status(JsonFlag),
    /// Check everything from the settings to each hook, and name the remedies
    Doctor(doctor::DoctorArgs),
    /// Check on this machine, by effect, that the install works and that users cannot change it
    Selftest(selftest::SelftestArgs),
    /// Explain your last denied call, or the finding that a deny named
    Why(why::WhyArgs),
    /// Ask an operator to approve your last denied call, or the one that a deny named
    Request(request::RequestArgs),
    /// List the AI agents that are installed
    Agents(agents::AgentsArgs),
    /// List the MCP servers, skills, plugins and hooks that agents load, and whether each is approved
    Inventory(inventory::InventoryArgs),
    /// Install, remove and check agents' hooks
    #[command(subcommand)]
    Hook(hook::HookCommand),
    /// Have the agents in a container or a Flatpak judged by this machine's daemon
    #[command(subcommand)]
    Container(container::ContainerCommand),
    /// List what agents did
    Events(records::ListArgs),
    /// List what the rules matched
    Findings(records::ListArgs),
    /// Run the rules over agents' transcripts, changing nothing
    Scan(history::ScanArgs),
    /// Show a session from its transcript
    Timeline(history::TimelineArgs),
    /// Receive OTLP and events over HTTP on loopback, in the foreground
    Collect(collect::CollectArgs),
    /// Judge and store events, given as JSON lines on standard input
    Ingest(ingest::IngestArgs),
    /// List MCP servers, and judge their calls through a proxy
    #[command(subcommand)]
    Mcp(mcp::McpCommand),
    /// Store an exported session, or an audit file of the Agent Governance Toolkit
    Import(import::ImportArgs),
    /// Erase a session from the store for good
    Forget(forget::ForgetArgs),
    /// Write a session's redacted records to a folder, with checksums
    Case(case::CaseArgs),
    /// Print the store's records as versioned JSON lines
    Export(records::ListArgs),
    /// Check that no stored record was edited, removed or moved
    Verify(JsonFlag),
    /// Write, test and try rules
    #[command(subcommand)]
    Rules(rules::RulesCommand),
    /// Sign a policy and publish it to the fleet
    #[command(subcommand)]
    Bundle(bundle::BundleCommand),
    /// Search the stores of all devices, or fetch a session from one
    Hunt(Box<hunt::HuntArgs>),
    /// Sign a version of the programs and offer it to the fleet
    #[command(subcommand)]
    Release(release::ReleaseCommand),
    /// Deploy with Jamf, Kandji, Intune or Ansible
    #[command(subcommand)]
    Mdm(mdm::MdmCommand),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Serve hooks, keep them installed and report to the console, in the foreground
    Daemon,
    /// Do now what the daemon does by itself: enrol, check coverage, pull and upload
    Sync(JsonFlag),

    #[command(subcommand, hide = true)]
    SetupMachine(setup_machine::MachineCommand),
    #[command(hide = true)]
    Manual { folder: std::path::PathBuf },
    #[command(flatten)]
    Child(ChildCommand),
}

pub fn main() -> ExitCode {
    let command = ChildCommand::awaited_by_a_hook().map_or_else(|| Cli::parse().command, Command::Child);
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
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<ExitCode> {
    let succeeded = |()| ExitCode::SUCCESS;
    match command {
        Command::Up(args) => args.run(),
        Command::Status(flag) => status::run(flag),
        Command::Doctor(args) => args.run(),
        Command::Selftest(args) => args.run(),
        Command::Container(command) => command.run().map(succeeded),
        Command::Why(args) => args.run(),
        Command::Request(args) => args.run().map(succeeded),
        Command::Agents(args) => args.run().map(succeeded),
        Command::Inventory(args) => args.run(),
        Command::Hook(command) => command.run(),
        Command::Events(args) => args.run(Kind::Event),
        Command::Findings(args) => args.run(Kind::Finding),
        Command::Scan(args) => args.run(),
        Command::Timeline(args) => args.run(),
        Command::Collect(args) => args.run(),
        Command::Ingest(args) => args.run(),
        Command::Mcp(command) => command.run(),
        Command::Import(args) => args.run(),
        Command::Forget(args) => args.run(),
        Command::Case(args) => args.run(),
        Command::Export(args) => args.selection.export(),
        Command::Verify(flag) => verify::run(flag),
        Command::Rules(command) => command.run(),
        Command::Bundle(command) => command.run(),
        Command::Hunt(args) => args.run().map(succeeded),
        Command::Release(command) => command.run().map(succeeded),
        Command::Mdm(command) => command.run(),
        Command::Completions { shell } => help_files::completions(shell, Cli::command()).map(succeeded),
        Command::Daemon => hookward_daemon::daemon::run().map(succeeded),
        Command::Sync(flag) => sync::run(flag),
        Command::SetupMachine(command) => command.run(),
        Command::Manual { folder } => help_files::manual(&folder, Cli::command()).map(succeeded),
        Command::Child(command) => command.run().map(succeeded),
    }
}
