//! Where GitHub Copilot CLI lives, and where its hook goes.

use crate::setup::locks::{Lock, LockRow, limit, pin};
use crate::setup::prelude::*;
use crate::vendors::vscode;

const POLICY: &str = "{managed}/policy.d/hookward.json";
const USER: &str = "{root}/hooks/hookward.json";
const LINUX_SETTINGS: &str = "/etc/github-copilot/managed-settings.json";
const MACOS_SETTINGS: &str = "/Library/Application Support/GitHubCopilot/managed-settings.json";
const WINDOWS_SETTINGS: &str = "C:/Program Files/GitHubCopilot/managed-settings.json";
/// Its managed settings, which VS Code reads too.
pub const SETTINGS: PerOs = PerOs { linux: LINUX_SETTINGS, macos: MACOS_SETTINGS, windows: WINDOWS_SETTINGS };
pub const PROFILE: &str = "/Library/Managed Preferences/com.github.copilot.plist";
pub const REGISTRY: &str = r"SOFTWARE\Policies\GitHubCopilot";
const MANAGED_ONLY: &str = "/allowManagedHooksOnly";

pub(super) static SETUP: Setup = Setup {
    programs: &["copilot"],
    in_terminal: &["copilot"],
    common_name: true,
    packages: &["@github/copilot"],
    root: Root::at("~/.copilot").moved_by(&[("COPILOT_HOME", "")]),
    managed_folder: PerOs::unix("/etc/github-copilot", "C:/ProgramData/GitHub/Copilot"),
    managed: Placement::of(&[
        Part::header(POLICY, "/version", "1"),
        Part::hooks(POLICY, direct_entry),
        Part::pin(LINUX_SETTINGS, MANAGED_ONLY, "true").when(|view| managed_only(view, Os::Linux)),
        Part::pin(MACOS_SETTINGS, MANAGED_ONLY, "true").when(|view| managed_only(view, Os::Macos)),
        Part::pin(WINDOWS_SETTINGS, MANAGED_ONLY, "true").when(|view| managed_only(view, Os::Windows)),
        Part::locks(LINUX_SETTINGS, LOCKS),
        Part::locks(MACOS_SETTINGS, LOCKS),
        Part::locks(WINDOWS_SETTINGS, LOCKS),
    ])
    .with_gaps(&[
        UNSEEN_MODE,
        REWRITE_GAP,
        gap("the agent runs from a copy of its code in the user's own cache"),
    ]),
    user: Placement::of(&[Part::header(USER, "/version", "1"), Part::hooks(USER, guarded_shells)])
        .with_gaps(&[gap("a file named by `BASH_ENV` runs before the hook and can spoil its deny")]),
    managed_only_stops: Some("vscode"),
    offers: &["managed_only"],
    checks_owner: true,
    switches: &[
        Switch::stops_user_hooks(Setting::flag("{root}/settings.json", "/disableAllHooks", true)),
        Switch::stops_user_hooks(Setting::flag(LINUX_SETTINGS, MANAGED_ONLY, true)),
        Switch::stops_user_hooks(Setting::flag(MACOS_SETTINGS, MANAGED_ONLY, true)),
        Switch::stops_user_hooks(Setting::flag(WINDOWS_SETTINGS, MANAGED_ONLY, true)),
    ],
    inspect,
    ..Setup::BASE
};

const LOCKS: &[LockRow] = &[
    // With `allowManagedMcpServersOnly` beside it, no server of a user's would start, listed or not.
    (Lock::Servers, |view| Ok(vec![limit("/allowedMcpServers", view.locks.allowed_mcp_servers()?)])),
    (Lock::Plugins, |view| view.locks.switch_plugins_off(|id| format!("/enabledPlugins/{id}"))),
    (Lock::Modes, |_| Ok(vec![pin("/permissions/disableBypassPermissionsMode", "disable")])),
    (Lock::Organisation, |view| Ok(vec![limit("/forceLoginOrgs", json!([view.locks.organisation]))])),
];

fn inspect(view: &View) -> Option<Fault> {
    if view.scope == Scope::Managed {
        let policy = view.document(POLICY);
        let path = view.path(POLICY);
        let key = policy
            .as_object()?
            .keys()
            .find(|key| !["version", "hooks", "disableAllHooks"].contains(&key.as_str()))?;
        return Some(Fault::new(
            format!(
                "Copilot skips {path}: {}it knows no key `{key}`.",
                view.place(&path, &format!("/{key}"))
            ),
            "Remove that key.",
        ));
    }
    let place = turned_on_in(view, "allowManagedHooksOnly")?;
    Some(Fault::managed_only("`allowManagedHooksOnly` is true", &place))
}

/// Where the managed settings turn `key` on.
fn turned_on_in(view: &View, key: &str) -> Option<String> {
    // Device management gives its values as strings.
    let is_on = |value: &Value| value == true || value == "true";
    let mut files = [LINUX_SETTINGS, MACOS_SETTINGS, WINDOWS_SETTINGS, PROFILE].into_iter();
    let in_file = files.find(|file| is_on(&view.document(file)[key]));
    let is_in_registry =
        || view.files.registry(REGISTRY, key).is_some_and(|value| value == "true" || value == "1");
    in_file.map(str::to_owned).or_else(|| is_in_registry().then(|| format!(r"HKLM\{REGISTRY}")))
}

fn managed_only(view: &View, os: Os) -> bool {
    let stops_vscode = || view.has_hooked_neighbour() && !vscode::policy::survives_managed_only(view);
    view.choices.managed_only && view.home.os == os && !stops_vscode()
}

/// Copilot blocks every tool when a hook fails to start, so the line is guarded. Its `bash` form reads `BASH_ENV`.
fn direct_entry(call: &HookInvocation) -> Value {
    if call.os == Os::Windows {
        return guarded_shells(call);
    }
    let arguments = ["-c".to_owned(), call.guarded_line(Shell::Posix)];
    json!({"type": "command", "exec": "/bin/sh", "args": arguments, "timeoutSec": TIMEOUT_SECONDS})
}
