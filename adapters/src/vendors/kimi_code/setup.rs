//! Where Kimi Code lives, and where its hook goes.

use crate::setup::prelude::*;

const CONFIG: &str = "{root}/config.toml";
const KEYS: [&str; 4] = ["event", "matcher", "command", "timeout"];

pub(super) static SETUP: Setup = Setup {
    programs: &["kimi"],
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
    let mut keys =
        config["hooks"].as_array()?.iter().filter_map(Value::as_object).flat_map(|entry| entry.keys());
    let key = keys.find(|key| !KEYS.contains(&key.as_str()))?;
    Some(Fault::new(
        format!("A hook in {} has the unknown key `{key}`, so Kimi Code drops them all.", view.path(CONFIG)),
        format!("Remove that key; a hook takes only {}.", KEYS.join(", ")),
    ))
}
