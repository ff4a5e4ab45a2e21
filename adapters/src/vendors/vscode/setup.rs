//! Where VS Code lives, and where its hook goes.

use crate::setup::prelude::*;
use crate::vendors::copilot;

/// Copilot CLI loads the same folder, so one file serves both.
const HOOKS: &str = "~/.copilot/hooks/hookward.json";
const USER: &str = "{root}/settings.json";

pub(super) static SETUP: Setup = Setup {
    version_files: &[
        "/Applications/Visual Studio Code.app/Contents/Info.plist",
        "/usr/share/code/resources/app/package.json",
        "/snap/code/current/usr/share/code/resources/app/package.json",
        "{local}/Programs/Microsoft VS Code/resources/app/package.json",
        "C:/Program Files/Microsoft VS Code/resources/app/package.json",
    ],
    root: Root::at("{apps}/Code/User"),
    marks: &["{root}", "~/.vscode", "~/.vscode-server"],
    user: Placement::of(&[Part::header(HOOKS, "/version", "1"), Part::hooks(HOOKS, guarded_shells)])
        .with_gaps(&[
            gap("in SSH, WSL and container windows, hooks run on the other machine"),
            gap("`run_task` and `run_notebook_cell` name what they run, and the hook is not given its text"),
            gap("no hook runs in an untrusted workspace"),
            gap("no hook runs for an account whose organisation has turned preview features off"),
        ]),
    runs_lines_of: Some("copilot"),
    switches: &[
        Switch::stops_all(Setting::flag(USER, "/chat.useHooks", false)),
        Switch::stops_all(Setting::flag(USER, "/chat.hookFilesLocations/~0~1.copilot~1hooks", false)),
    ],
    inspect: |view| by_policy(view).or_else(|| by_copilots_settings(view)),
    posture: &[(Setting::flag(USER, "/chat.tools.global.autoApprove", true), SKIPS_APPROVALS)],
    ..Setup::BASE
};

/// VS Code's own policies that stop a user's hooks, each with the value that does.
const POLICIES: [(&str, bool); 3] =
    [("ChatHooks", false), ("ChatAllowManagedHooksOnly", true), ("ChatStrictPluginOnlyCustomization", true)];

fn by_policy(view: &View) -> Option<Fault> {
    const KEY: &str = r"SOFTWARE\Policies\Microsoft\VSCode";
    const PROFILE: &str = "com.microsoft.VSCode.plist";
    let files = [
        "/etc/vscode/policy.json".to_owned(),
        format!("/Library/Managed Preferences/{PROFILE}"),
        format!("/Library/Managed Preferences/{}/{PROFILE}", view.user),
    ];
    POLICIES.into_iter().find_map(|(name, stopping)| {
        let in_file = files.iter().find(|file| view.document(file)[name] == stopping).cloned();
        let in_registry = view.files.registry(KEY, name) == Some(u8::from(stopping).to_string());
        let place = in_file.or_else(|| in_registry.then(|| format!(r"HKLM\{KEY}")))?;
        Some(Fault::switched_off(&format!("the policy `{name}` is {stopping}"), &place))
    })
}

fn by_copilots_settings(view: &View) -> Option<Fault> {
    ["allowManagedHooksOnly", "strictPluginOnlyCustomization"].into_iter().find_map(|key| {
        let place = copilot::setup::turned_on_in(view, key)?;
        Some(Fault::switched_off(&format!("`{key}` is true"), &place))
    })
}
