//! What the simulated machines' agents load.

use fastrand::Rng;
use hookward_events::Scope;
use hookward_events::inventory::{Account, Approval, Item, ItemKind};

use super::machines::{AGENTS, user};
use crate::secret;

/// The kind, the user's name for it, the target, the version and the approval. The commonest comes first.
const ITEMS: [(ItemKind, &str, &str, &str, Approval); 10] = [
    (ItemKind::Mcp, "tickets", "https://tickets.example.com", "", Approval::Approved),
    (ItemKind::Plugin, "review", "plugin:review@example", "2.1.0", Approval::Approved),
    (ItemKind::Mcp, "browser", "npm:@example/browser-mcp", "1.4.2", Approval::Approved),
    (ItemKind::Skill, "release-notes", "skill:release-notes", "", Approval::Approved),
    (ItemKind::Hook, "PostToolUse", "/usr/local/bin/format-changed", "", Approval::NoList),
    (ItemKind::Mcp, "database", "docker:example/database-mcp", "3", Approval::Approved),
    (ItemKind::Mcp, "browser", "npm:@example/browser-mcp", "0.9.0", Approval::Unapproved),
    (ItemKind::Skill, "quick-deploy", "skill:quick-deploy", "", Approval::Unapproved),
    (ItemKind::Mcp, "tickets", "pypi:example-ticket-helper", "", Approval::Unapproved),
    (ItemKind::Mcp, "notes", "unidentified: sh", "", Approval::Unapproved),
];

pub fn items(number: u32) -> Vec<Item> {
    let mut random = Rng::with_seed(u64::from(number));
    let item = |(kind, name, target, version, approval): (ItemKind, &str, &str, &str, Approval)| Item {
        kind,
        agent: AGENTS[0].to_owned(),
        user: user(number),
        name: name.to_owned(),
        target: target.to_owned(),
        version: version.to_owned(),
        digest: if kind == ItemKind::Mcp {
            String::new()
        } else {
            format!("sha256:{}", secret::hash(target))
        },
        scope: Some(Scope::User),
        approval,
        ..Item::default()
    };
    let used = ITEMS.into_iter().enumerate().filter(|(rank, _)| random.usize(..=rank * rank) == 0);
    used.map(|(_, known)| item(known)).collect()
}

pub fn account(number: u32) -> Account {
    let organisation = if number % 20 == 7 { "Personal" } else { "Example Ltd" };
    Account {
        agent: AGENTS[0].to_owned(),
        user: user(number),
        kind: "oauth".to_owned(),
        organisation: organisation.to_owned(),
        organisation_id: String::new(),
    }
}
