//! Where Mistral Vibe lives, and where its hook goes.

use crate::setup::prelude::*;

const HOOKS: &str = "{root}/hooks.toml";
const CONFIG: &str = "{root}/config.toml";

pub(super) static SETUP: Setup = Setup {
    programs: &["vibe"],
    in_terminal: &["vibe"],
    common_name: true,
    packages: &["mistral_vibe"],
    root: Root::at("~/.vibe").moved_by(&[("VIBE_HOME", "")]),
    // Before this version its events had other names, and hooks were off by default.
    user: Placement::of(&[Part::hooks_under(HOOKS, "/hooks", Lists::One, entry)]).since("2.21.0").with_gaps(
        &[
            gap("a trusted project's hook of the same name replaces ours"),
            gap("another hook can rewrite a call after it was judged"),
        ],
    ),
    inspect: name_taken,
    posture: &[
        (Setting::flag(CONFIG, "/bypass_tool_permissions", true), SKIPS_APPROVALS),
        (Setting::word(CONFIG, "/default_agent", "auto-approve"), SKIPS_APPROVALS),
    ],
    ..Setup::BASE
};

fn name(event: &str) -> String {
    format!("{PLUGIN_NAME}-{event}")
}

/// On Windows the line runs in Git Bash, PowerShell or `cmd`, whichever the session uses.
fn entry(call: &HookInvocation) -> Value {
    json!({
        "name": name(call.event.name),
        "type": call.event.name,
        "command": call.line(Shell::Any),
        "timeout": TIMEOUT_SECONDS,
    })
}

/// Of the hooks with one name, Vibe runs only the first.
fn name_taken(view: &View) -> Option<Fault> {
    let file = view.target(HOOKS);
    let hooks = file["hooks"].as_array()?;
    let name = name("pre_tool");
    let (index, first) = hooks.iter().enumerate().find(|(_, hook)| hook["name"] == name)?;
    let owner = Owner { agent: view.vendor.id.to_owned(), scope: None };
    if owner.owns(first) {
        return None;
    }
    let path = view.settings.map_or_else(|| view.path(HOOKS), str::to_owned);
    let place = view.place(&path, &format!("/hooks/{index}/name"));
    Some(Fault::new(
        format!("Mistral Vibe drops our hook in {path}: {place}an earlier hook is also named `{name}`."),
        "Give that hook another name.",
    ))
}
