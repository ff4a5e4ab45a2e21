//! `docs/agents.md` is generated from the vendors' tables. `HOOKWARD_BLESS=1` rewrites it.

use std::fmt::Write;

use hookward_adapters::setup::Home;
use hookward_adapters::setup::locks::Lock;
use hookward_adapters::{Meaning, VENDORS};
use hookward_events::Scope;
use hookward_events::inventory::Control;

use super::*;
use crate::AgentListing;

const INTRODUCTION: &str = "\
# Agents

<!-- Generated: HOOKWARD_BLESS=1 cargo test -p hookward-installer agents_page -->

What Hookward can do for each agent, and the files that it writes. `hookward agents --all` prints the first table.
[hooks.md](hooks.md) covers the commands and the `[agents.ID]` choices.

| Capability | Meaning |
|---|---|
| `observe` | A hook reports what the agent does. |
| `deny` | The hook can stop a call. |
| `ask` | The agent can put a question to its user. Elsewhere `ask` becomes `deny`. |
| `transcripts` | Hookward reads the agent's own record of a session. |
| `otlp` | `otlp = true` points the agent's exporter at the daemon. |

| Evidence | Meaning |
|---|---|
| `documented` | Built from the vendor's text or others' reports, and never run against the agent. |
| `fixture` | A payload from the real agent is decoded in a test. |
| `vendor-code` | A test runs the vendor's own hook loader and tools, without a model, and sees a denied call not run. For Windows, that code starts the hook in PowerShell on Linux. |
| `live` | A test runs the real agent, and sees a denied call not run beside a control call that does. |

| Agent | Id | Capabilities | Machine policy | Linux | macOS | Windows |
|---|---|---|---|---|---|---|
";

const PROTECTION: &str = "
These layers can keep a [protected file](protect.md) from each agent's model. `guard`, `vendor-policy` and `sandbox` need an
install for the whole machine, and `sandbox` is off unless the policy chooses it.

| Agent | Linux | macOS | Windows |
|---|---|---|---|
";

const CONTROLS: &str = "
This is what can hold each agent to the [controls of what it loads](inventory.md). `vendor` is the agent's own lock, which
`locks = true` writes, with our hook behind it. `hook` is our hook alone, and `-` is nothing. A hook stops an unapproved
agent at the prompt where the agent allows, and otherwise at each call.

| Agent | MCP servers | Plugins | Skills | Agent and version | Skipping approvals | Organisation |
|---|---|---|---|---|---|---|
";

const FIELDS: &str = "
Each section lists the [event fields](events.md#fields) that the agent's hook fills in, beyond an event's type, tool and
subject. Only those that come with a call can decide whether it is stopped. A field is listed if a payload in the tests
gives it: one `captured` from the real agent, or else one written as its maker has `documented` it, which may show fewer.
";

/// The files of a default install on an empty machine.
fn files(vendor: &'static Vendor, os: Os, scope: Scope) -> String {
    let machine = Machine::new(os, true);
    let disk = machine.host.disk(&Memory::default());
    let mut view = machine.host.view(vendor, &disk, Home { os, path: "~", env: &[] }).at(scope);
    view.choices.create_managed_file = true;
    view.settings = vendor.setup.needs_settings().then_some("FOLDER");
    let paths = view
        .wants()
        .into_iter()
        .filter(|want| want.content.is_wanted())
        .map(|want| format!("`{}`", want.path));
    paths.collect::<Vec<_>>().join("<br>")
}

fn protection(page: &mut String) -> std::fmt::Result {
    *page += PROTECTION;
    for vendor in VENDORS {
        let cell = |&os: &Os| {
            let layers: Vec<_> = vendor.protection_layers(os).iter().map(|layer| layer.as_str()).collect();
            if layers.is_empty() { "-".to_owned() } else { layers.join(", ") }
        };
        writeln!(page, "| {} | {} |", vendor.name, Os::ALL.iter().map(cell).collect::<Vec<_>>().join(" | "))?;
    }
    Ok(())
}

fn controls(page: &mut String) -> std::fmt::Result {
    *page += CONTROLS;
    for vendor in VENDORS {
        let hook = |control| if vendor.hook_holds(control) { "hook" } else { "-" };
        let locked = |lock: Lock, otherwise: &str| {
            let systems = Os::ALL.iter().filter(|&&os| vendor.setup.locks(os).contains(&lock));
            match &systems.map(|os| os.as_str()).collect::<Vec<_>>()[..] {
                [] => otherwise.to_owned(),
                systems if systems.len() == Os::ALL.len() => "vendor".to_owned(),
                systems => format!("vendor ({}), else {otherwise}", systems.join(", ")),
            }
        };
        let has_plugins = !hookward_adapters::loads::of(vendor.id).plugins.is_empty();
        let agent = match hook(Control::Agent) {
            "-" => "-",
            _ if vendor.can_stop(Meaning::Prompt) => "hook, at the prompt",
            _ => "hook, at each call",
        };
        let cells = [
            locked(Lock::Servers, hook(Control::McpServer)),
            locked(Lock::Plugins, if has_plugins { hook(Control::Extension) } else { "-" }),
            hook(Control::Extension).to_owned(),
            agent.to_owned(),
            locked(Lock::Modes, hook(Control::PermissionMode)),
            locked(Lock::Organisation, "-"),
        ];
        writeln!(page, "| {} | {} |", vendor.name, cells.join(" | "))?;
    }
    Ok(())
}

fn section(page: &mut String, vendor: &'static Vendor) -> std::fmt::Result {
    writeln!(page, "\n## {}\n\n| | |\n|---|---|", vendor.name)?;
    for (scope, label) in [(Scope::Managed, "Managed"), (Scope::User, "User")] {
        let each: Vec<String> = Os::ALL.iter().map(|&os| files(vendor, os, scope)).collect();
        for (os, paths) in Os::ALL.iter().zip(&each) {
            let systems: Vec<&str> = Os::ALL
                .iter()
                .zip(&each)
                .filter(|(_, other)| *other == paths)
                .map(|(os, _)| os.as_str())
                .collect();
            if !paths.is_empty()
                && systems[0] == os.as_str()
                && (scope == Scope::User || vendor.setup.has_machine_policy(*os))
            {
                let systems = if systems.len() == Os::ALL.len() {
                    String::new()
                } else {
                    format!(" ({})", systems.join(", "))
                };
                writeln!(page, "| {label} files{systems} | {paths} |")?;
            }
        }
        let placement = vendor.setup.placement(scope);
        if !placement.oldest.is_empty() {
            writeln!(page, "| {label} scope needs | {} or later |", placement.oldest)?;
        }
        if !placement.dropped_in.is_empty() {
            writeln!(
                page,
                "| {label} scope needs | a version that is known, and before {} |",
                placement.dropped_in
            )?;
        }
        if !placement.gaps.is_empty() {
            writeln!(
                page,
                "| {label} scope's gaps | {} |",
                placement.gaps.iter().map(|gap| gap.text).collect::<Vec<_>>().join("<br>")
            )?;
        }
    }
    let fields = vendor.hook_fields();
    let source = if fields.is_captured { "captured" } else { "documented" };
    for (label, names) in
        [("with a call", fields.with_a_call), ("in other events only", fields.in_other_events)]
    {
        let names = if names.is_empty() { "-".to_owned() } else { format!("`{}`", names.join("`, `")) };
        writeln!(page, "| Fields {label} ({source}) | {names} |")?;
    }
    let moved_by: Vec<&str> = vendor.setup.root.overrides.iter().map(|(variable, _)| *variable).collect();
    for (label, names) in [("Folder moved by", moved_by), ("Choices", vendor.setup.choices())] {
        if !names.is_empty() {
            writeln!(page, "| {label} | `{}` |", names.join("`, `"))?;
        }
    }
    Ok(())
}

#[test]
fn the_agents_page_is_current() {
    let mut page = INTRODUCTION.to_owned();
    for row in VENDORS.iter().map(|vendor| AgentListing::of(vendor, &[])) {
        let systems: Vec<&str> = row.machine_policy.iter().map(|os| os.as_str()).collect();
        let [capabilities, systems] = [&row.capabilities, &systems]
            .map(|list| if list.is_empty() { "-".into() } else { list.join(", ") });
        let levels: Vec<&str> = Os::ALL.iter().map(|&os| row.level(os)).collect();
        writeln!(
            page,
            "| {} | `{}` | {capabilities} | {systems} | {} |",
            row.name,
            row.agent,
            levels.join(" | ")
        )
        .unwrap();
    }
    page += "\nAn agent without `observe` offers no hook, and is reported as `unsupported`.\n";
    protection(&mut page).unwrap();
    controls(&mut page).unwrap();
    page += FIELDS;
    VENDORS
        .iter()
        .filter(|vendor| vendor.has_hooks())
        .try_for_each(|vendor| section(&mut page, vendor))
        .unwrap();

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/agents.md");
    if std::env::var_os("HOOKWARD_BLESS").is_some() {
        fs::write(path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "docs/agents.md is stale: run HOOKWARD_BLESS=1 cargo test -p hookward-installer agents_page"
    );
}
