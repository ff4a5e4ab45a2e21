//! Where Kimi Code lives, and where its hook goes.

use crate::setup::prelude::*;

const CONFIG: &str = "{root}/config.toml";
const KEYS: [&str; 4] = ["event", "matcher", "command", "timeout"];

pub(super) static SETUP: Setup = Setup {
    programs: &["kimi"],
    in_terminal: &["kimi"],
    // The older `kimi-cli` has a program of the same name.
    common_name: true,
    packages: &["@moonshot-ai/kimi-code"],
    root: Root::at("~/.kimi-code").moved_by(&[("KIMI_CODE_HOME", "")]),
    user: Placement::of(&[Part::hooks_under(
        CONFIG,
        "/hooks",
        Lists::One,
        |call| json!({"event": call.event.name, "command": call.line(Shell::Any), "timeout": TIMEOUT_SECONDS}),
    )]),
    inspect: unknown_key,
    posture: &[(Setting::word(CONFIG, "/default_permission_mode", "yolo"), SKIPS_APPROVALS)],
    ..Setup::BASE
};

/// One unknown key, in anyone's entry, makes Kimi drop every hook.
fn unknown_key(view: &View) -> Option<Fault> {
    let config = view.target(CONFIG);
    let (index, key) = config["hooks"].as_array()?.iter().enumerate().find_map(|(index, entry)| {
        Some((index, entry.as_object()?.keys().find(|key| !KEYS.contains(&key.as_str()))?))
    })?;
    let path = view.settings.map_or_else(|| view.path(CONFIG), str::to_owned);
    let place = view.place(&path, &format!("/hooks/{index}/{key}"));
    Some(Fault::new(
        format!("Kimi Code drops every hook in {path}: {place}it knows no key `{key}`."),
        format!("Remove that key; a hook takes only {}.", KEYS.join(", ")),
    ))
}
