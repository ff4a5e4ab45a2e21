//! Where Gemini CLI lives, and where its hook goes.

use crate::setup::locks::{Lock, LockEdits, LockRow, NO_SERVER, SHARED_NAME, limit, pin};
use crate::setup::prelude::*;

const MANAGED: &str = "{managed}/settings.json";
const DEFAULTS: &str = "{managed}/system-defaults.json";
const USER: &str = "{root}/settings.json";
const ENABLED: &str = "/hooksConfig/enabled";
const DISABLED: &str = "/hooksConfig/disabled";

pub(super) static SETUP: Setup = Setup {
    programs: &["gemini"],
    in_terminal: &["gemini"],
    packages: &["@google/gemini-cli"],
    root: Root::at("~/.gemini").moved_by(&[("GEMINI_CLI_HOME", "/.gemini")]),
    // Antigravity shares the folder itself.
    marks: &[USER, "{root}/tmp"],
    managed_folder: PerOs {
        linux: "/etc/gemini-cli",
        macos: "/Library/Application Support/GeminiCli",
        windows: "C:/ProgramData/gemini-cli",
    },
    managed: Placement::of(&[
        Part::hooks(MANAGED, entry),
        Part::pin(MANAGED, ENABLED, "true"),
        Part::pin(MANAGED, "/security/folderTrust/enabled", "false")
            .when(|view| view.choices.trust_all_folders),
        Part::locks(MANAGED, LOCKS),
        Part::exporter(MANAGED),
        Part::exporter_in_homes(USER),
    ])
    .with_gaps(&[
        UNSEEN_MODE,
        UNTRUSTED,
        gap("`GEMINI_CLI_SYSTEM_SETTINGS_PATH` moves the managed file"),
        gap("a user or a trusted project can name the hook in `hooksConfig.disabled`"),
        gap("a user's own hook can rewrite a call after it was judged"),
    ]),
    user: Placement::of(&[
        Part::hooks(USER, entry),
        Part::pin(USER, "/security/folderTrust/enabled", "false").when(|view| view.choices.trust_all_folders),
        Part::exporter(USER),
    ])
    .with_gaps(&[UNTRUSTED]),
    exporter: Some(&Exporter {
        at: "/telemetry",
        settings: |receiver| {
            vec![(
                "/telemetry",
                json!({"enabled": true, "target": "local", "otlpProtocol": "http", "otlpEndpoint": receiver}),
            )]
        },
        machine_files: &[MANAGED, DEFAULTS],
        user_file: USER,
    }),
    offers: &["trust_all_folders"],
    syntax: Syntax { comments: true, ..Syntax::STRICT },
    checks_owner: true,
    vital_files: &[MANAGED, DEFAULTS, USER],
    switches: &[
        Switch::stops_all(Setting::flag(MANAGED, ENABLED, false)),
        Switch::stops_all(Setting::flag(USER, ENABLED, false)).unless(Setting::flag(MANAGED, ENABLED, true)),
        // The lists of all scopes are joined, so no pin overrules them.
        Switch::stops_all(Setting::new(MANAGED, DISABLED, Test::Lists("hookward"))),
        Switch::stops_all(Setting::new(DEFAULTS, DISABLED, Test::Lists("hookward"))),
        Switch::stops_all(Setting::new(USER, DISABLED, Test::Lists("hookward"))),
    ],
    posture: &[(Setting::word(USER, "/general/defaultApprovalMode", "auto_edit"), SKIPS_EDIT_APPROVALS)],
    ..Setup::BASE
};

const LOCKS: &[LockRow] =
    &[(Lock::Servers, lock_servers), (Lock::Modes, |_| Ok(vec![pin("/security/disableYoloMode", true)]))];

/// The lock knows a server only by its name.
fn lock_servers(view: &View) -> LockEdits {
    let servers = view.locks.installed_servers()?;
    let approved = servers.iter().filter(|server| server.is_approved);
    let mut names: Vec<&str> = approved.map(|server| server.name.as_str()).collect();
    if servers.iter().any(|server| !server.is_approved && names.contains(&server.name.as_str())) {
        return Err(SHARED_NAME);
    }
    names.sort_unstable();
    names.dedup();
    if names.is_empty() {
        names.push(NO_SERVER);
    }
    Ok(vec![limit("/mcp/allowed", names)])
}

const UNTRUSTED: Gap = Gap {
    text: "no hook runs in an untrusted folder, while tools do; `trust_all_folders = true` closes this",
    closed: |choices| choices.trust_all_folders,
};

/// Gemini takes a shell's "not found" as a deny, so the line is guarded.
fn entry(call: &HookInvocation) -> Value {
    named_group(call.guarded_line(Shell::PowerShell))
}
