//! `hookward inventory`.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use hookward_daemon::client::Client;
use hookward_daemon::inventory::{ListedItem, Listing};
use hookward_daemon::queries::Query;
use hookward_events::inventory::{Account, Approval, Item};
use hookward_events::text::{first_chars, printable};

use crate::device;
use crate::output::{columns, json_lines, or_dash, say};

#[derive(clap::Args)]
pub struct InventoryArgs {
    /// List instead how each agent is signed in
    #[arg(long)]
    accounts: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

impl InventoryArgs {
    pub fn run(self) -> Result<ExitCode> {
        let client = Client::find();
        let listing = match client.is_served() {
            true => client.ask(Query::Inventory)?,
            false => Listing::of_own_home(&client.state, &device::policy_in_force()?)?,
        };
        match (self.accounts, self.json) {
            (true, true) => json_lines(&mut io::stdout(), &listing.accounts)?,
            (true, false) => print_accounts(&listing.accounts)?,
            (false, true) => json_lines(&mut io::stdout(), &listing.items)?,
            (false, false) => print_items(&listing.items)?,
        }
        for problem in &listing.problems {
            eprintln!("warning: {}", printable(problem));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print_items(items: &[ListedItem]) -> Result<()> {
    if items.is_empty() {
        say!("No MCP server, skill, plugin or hook of anyone else's was found.");
        return Ok(());
    }
    let mut table =
        vec![["KIND", "AGENT", "USER", "NAME", "APPROVED", "VERSION", "TARGET"].map(str::to_owned)];
    let mut entries = Vec::new();
    for ListedItem { item, .. } in items {
        let approved = match item.approval {
            Approval::NoList => "no list",
            Approval::Approved => "yes",
            Approval::Unapproved => "no",
        };
        let of_plugin =
            if item.plugin.is_empty() { String::new() } else { format!(" (with {})", item.plugin) };
        table.push([
            item.kind.to_string(),
            item.agent.clone(),
            item.user.clone(),
            first_chars(&item.name, 40).to_owned(),
            approved.to_owned(),
            or_dash(first_chars(&item.version, 20)),
            format!("{}{of_plugin}", item.target),
        ]);
        // A server may be unapproved only because its plugin is, which has a line of its own.
        if item.approval == Approval::Unapproved && !is_unapproved_plugin(items, &item.plugin) {
            entries.extend(item.entry().map(|entry| item.approval_line(&entry)));
        }
    }
    for line in columns(&table) {
        say!("{line}");
    }
    entries.sort();
    entries.dedup();
    if !entries.is_empty() {
        say!("\nTo approve one, add its entry to the list under [params] in policy.toml:");
    }
    for line in entries {
        say!("  {line}");
    }
    Ok(())
}

fn is_unapproved_plugin(items: &[ListedItem], id: &str) -> bool {
    let is_it = |item: &Item| item.target.strip_prefix("plugin:") == Some(id);
    items.iter().any(|listed| is_it(&listed.item) && listed.item.approval == Approval::Unapproved)
}

fn print_accounts(accounts: &[Account]) -> Result<()> {
    if accounts.is_empty() {
        say!("No agent's settings say how it is signed in.");
        return Ok(());
    }
    let mut table = vec![["AGENT", "USER", "ACCOUNT", "ORGANISATION", "ID"].map(str::to_owned)];
    for Account { agent, user, kind, organisation, organisation_id } in accounts {
        table.push([agent, user, kind, organisation, organisation_id].map(|cell| or_dash(cell)));
    }
    for line in columns(&table) {
        say!("{line}");
    }
    Ok(())
}
