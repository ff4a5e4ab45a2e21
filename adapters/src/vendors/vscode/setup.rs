//! Where VS Code lives, and where its hook goes.

use super::policy::{self, DEVICE_FILE, PLUGIN_ID, PluginRoute};
use crate::setup::prelude::*;
use crate::vendors::copilot::setup::SETTINGS;

/// Copilot CLI loads the same folder, so one file serves both.
const HOOKS: &str = "~/.copilot/hooks/hookward.json";
const USER: &str = "{root}/settings.json";
const LINUX_PACKAGE: &str = "/usr/share/code/resources/app/package.json";
const SNAP_PACKAGE: &str = "/snap/code/current/usr/share/code/resources/app/package.json";

/// VS Code looks for a plugin that policy names in the user's home, and nowhere else.
const PLUGIN: &str = "~/.copilot/installed-plugins/hookward/hookward";
const PLUGIN_HOOKS: &str = "~/.copilot/installed-plugins/hookward/hookward/hooks.json";
const PLUGIN_MANIFEST: &str = "~/.copilot/installed-plugins/hookward/hookward/plugin.json";
const MANIFEST: &str = r#"{
  "name": "hookward",
  "description": "Checks each tool call against your organisation's policy."
}
"#;
const IN_SHARED_LIST: &str = "/enabledPlugins/hookward@hookward";

pub(super) static SETUP: Setup = Setup {
    version_files: &[
        "/Applications/Visual Studio Code.app/Contents/Info.plist",
        LINUX_PACKAGE,
        SNAP_PACKAGE,
        "{local}/Programs/Microsoft VS Code/resources/app/package.json",
        "C:/Program Files/Microsoft VS Code/resources/app/package.json",
    ],
    root: Root::at("{apps}/Code/User"),
    marks: &["{root}", "~/.vscode", "~/.vscode-server"],
    managed_folder: PerOs {
        linux: "/etc/vscode",
        macos: "/Library/Application Support/GitHubCopilot",
        windows: "C:/Program Files/GitHubCopilot",
    },
    managed: Placement::of(&[
        Part::hooks(PLUGIN_HOOKS, guarded_shells).when(policy::uses_plugin),
        Part::new(PLUGIN_MANIFEST, Holds::Text(MANIFEST)),
        Part::pin(DEVICE_FILE, "/ChatEnabledPlugins/hookward@hookward", "true")
            .when(|view| policy::route(view) == PluginRoute::DeviceFile && !has_old_version(view)),
        // These keep a user's settings from switching the plugin off. An administrator's `false` stands.
        Part::pin(DEVICE_FILE, "/ChatHooks", "true").when(|view| !is_forbidden(view, "ChatHooks")),
        Part::pin(DEVICE_FILE, "/ChatPluginsEnabled", "true")
            .when(|view| !is_forbidden(view, "ChatPluginsEnabled")),
        Part::pin(SETTINGS.linux, IN_SHARED_LIST, "true").when(writes_shared_file),
        Part::pin(SETTINGS.macos, IN_SHARED_LIST, "true").when(writes_shared_file),
        Part::pin(SETTINGS.windows, IN_SHARED_LIST, "true").when(writes_shared_file),
    ])
    .since(policy::OLDEST)
    .with_gaps(&[
        gap("the plugin lies in the home, where the user can add hooks to it, and change ours until the next repair"),
        gap("the user can disable the plugin in the editor"),
        gap("under `allowManagedHooksOnly`, no plugin runs in a remote window"),
        gap("managed settings from GitHub's server can replace the list that enables the plugin"),
        REMOTE,
        NAMED_ONLY,
        REWRITE,
        UNTRUSTED,
        PREVIEW,
    ]),
    user: Placement::of(&[Part::header(HOOKS, "/version", "1"), Part::hooks(HOOKS, guarded_shells)])
        .with_gaps(&[REMOTE, NAMED_ONLY, REWRITE, UNTRUSTED, PREVIEW]),
    runs_lines_of: Some("copilot"),
    offers: &["create_managed_file"],
    switches: &[Switch::stops_user_hooks(Setting::flag(
        USER,
        "/chat.hookFilesLocations/~0~1.copilot~1hooks",
        false,
    ))],
    // It passes over an entry that it cannot use.
    inspects_entries: true,
    inspect,
    posture: &[(Setting::flag(USER, "/chat.tools.global.autoApprove", true), SKIPS_APPROVALS)],
    ..Setup::BASE
};

const REMOTE: Gap = gap("in SSH, WSL and container windows, hooks run on the other machine");
const NAMED_ONLY: Gap =
    gap("`run_task` and `run_notebook_cell` name what they run, and the hook is not given its text");
const REWRITE: Gap = gap("another hook's `updatedInput` can rewrite a call after it was judged");
const UNTRUSTED: Gap = gap("no hook runs in an untrusted workspace");
const PREVIEW: Gap = gap("no hook runs for an account whose organisation has turned preview features off");

/// An old version gains nothing from the list, and may take it for the only plugins that are allowed.
fn has_old_version(view: &View) -> bool {
    [LINUX_PACKAGE, SNAP_PACKAGE].into_iter().any(|file| {
        view.document(file)["version"].as_str().is_some_and(|version| is_older(version, policy::OLDEST))
    })
}

fn is_forbidden(view: &View, name: &str) -> bool {
    view.document(DEVICE_FILE)[name] == false
}

fn writes_shared_file(view: &View) -> bool {
    policy::route(view) == PluginRoute::SharedFile
}

fn inspect(view: &View) -> Option<Fault> {
    let hooks_are_off = turned_off(view, "ChatHooks", "chat.useHooks");
    if view.scope == Scope::Managed {
        rejected_policy(view)
            .or(hooks_are_off)
            .or_else(|| turned_off(view, "ChatPluginsEnabled", "chat.plugins.enabled"))
            .or_else(|| not_enabled(view))
            .or_else(|| displaced_plugin(view))
    } else {
        rejected_hooks(view).or(hooks_are_off).or_else(|| user_hooks_suppressed(view))
    }
}

/// Before an install, what it would put right is no fault.
fn awaits_plugin(view: &View) -> bool {
    view.scope == Scope::Managed && !view.exists(PLUGIN_HOOKS)
}

/// A feature that the device policy `name` decides, or else the user's `setting`.
fn turned_off(view: &View, name: &str, setting: &str) -> Option<Fault> {
    if let Some(found) = policy::device(view, name) {
        let cause = format!("the policy `{name}` is false");
        return found.is(false).then(|| Fault::switched_off(&cause, &found.place));
    }
    let will_be_pinned = awaits_plugin(view) && view.home.os == Os::Linux;
    let is_off = view.document(USER)[setting] == false && !will_be_pinned;
    is_off.then(|| Fault::switched_off(&format!("`{setting}` is false"), &view.path(USER)))
}

/// VS Code reads both files of policy as plain JSON, and takes one that is not for an empty one.
fn rejected_policy(view: &View) -> Option<Fault> {
    let shared = writes_shared_file(view).then(|| SETTINGS.on(view.home.os));
    let mut paths = [DEVICE_FILE].into_iter().chain(shared).flat_map(|file| view.paths(file));
    paths.find_map(|path| rejected(view, &path, Syntax::STRICT))
}

fn rejected_hooks(view: &View) -> Option<Fault> {
    const HOOK_FILES: Syntax = Syntax { loose: false, ..Syntax::LENIENT };
    rejected(view, view.settings.unwrap_or(&view.path(HOOKS)), HOOK_FILES)
}

fn rejected(view: &View, path: &str, syntax: Syntax) -> Option<Fault> {
    let flaw = view.files.flaw(path, syntax)?;
    Some(Fault::new(
        format!("VS Code ignores all of {path}: {flaw}."),
        format!("Save {path} as plain JSON, in UTF-8 without a byte order mark."),
    ))
}

fn not_enabled(view: &View) -> Option<Fault> {
    if awaits_plugin(view) {
        return None;
    }
    let list = policy::plugins(view);
    let remedy = match &list {
        Some((_, list)) if list.enables_ours() => return None,
        Some((name, list)) => format!("Set `\"{PLUGIN_ID}\": true` in `{name}` in {}.", list.place),
        None => "Run `hookward hook install --managed --agent vscode`.".to_owned(),
    };
    if let Some((name, list)) = list.filter(|(_, list)| list.value[PLUGIN_ID] == false) {
        return Some(Fault::new(format!("`{name}` in {} disables the hook's plugin.", list.place), remedy));
    }
    let (name, found) = policy::managed_only(view)?;
    let cause = format!(
        "The hook is switched off: `{name}` is true in {}, and no policy in force enables its plugin.",
        found.place
    );
    Some(Fault::new(cause, remedy))
}

/// A manifest of another format makes VS Code look for the plugin's hooks in another file.
fn displaced_plugin(view: &View) -> Option<Fault> {
    let hooks = view.path(PLUGIN_HOOKS);
    if view.files.document(&hooks)["disableAllHooks"] == true {
        return Some(Fault::switched_off("`disableAllHooks` is true", &hooks));
    }
    let manifests = [".plugin", ".claude-plugin"].map(|folder| format!("{PLUGIN}/{folder}/plugin.json"));
    let path = view.path(manifests.iter().find(|manifest| view.exists(manifest))?);
    Some(Fault::new(format!("{path} takes the place of the plugin's manifest."), format!("Delete {path}.")))
}

fn user_hooks_suppressed(view: &View) -> Option<Fault> {
    if is_older(view.version, policy::OLDEST) {
        return None;
    }
    let (name, found) = policy::managed_only(view).or_else(|| policy::plugins_only(view))?;
    let mut fault = Fault::managed_only(&format!("`{name}` is true"), &found.place);
    if let Some((name, list)) = policy::plugins(view)
        && policy::route(view) == PluginRoute::Closed
    {
        fault.remedy += &format!(" That needs `\"{PLUGIN_ID}\": true` in `{name}` in {}.", list.place);
    }
    Some(fault)
}
