//! Where Hermes Agent lives, and where its hook goes.

use crate::setup::prelude::*;

const MANAGED: &str = "{managed}/config.yaml";
const USER: &str = "{root}/config.yaml";

/// `hooks_auto_accept` would approve everyone's hooks, so each of our lines is approved by name.
const CONSENT: Part = Part::new(
    "{root}/shell-hooks-allowlist.json",
    Holds::Consent {
        list: "/approvals",
        entry: |call| json!({"event": call.event.name, "command": call.line(Shell::Posix)}),
    },
);

const MANIFEST: &str = "\
name: hookward
version: 1.0.0
description: Masks secrets in what tools return, and keeps your own hooks running beside those of the machine.
";

/// A command hook cannot replace a tool's output, and a plugin can.
const PLUGIN_MANIFEST: Part =
    Part::new("{root}/plugins/hookward/plugin.yaml", Holds::Text(MANIFEST)).optional();
const PLUGIN: Part =
    Part::new("{root}/plugins/hookward/__init__.py", Holds::Text(include_str!("plugin.py"))).optional();
const PLUGIN_ENABLED: Part = Part::new(USER, Holds::PluginName { list: "/plugins/enabled" }).optional();

/// A managed list takes the place of a user's list for the same event. For a user who has one, the plugin loads
/// it all the same, so that machine policy can stay as it is for everyone.
const OWN_HOOKS: Part =
    Part::new("{root}/plugins/hookward/own_hooks.py", Holds::Text(include_str!("own_hooks.py")))
        .when(has_displaced_hooks)
        .optional();

fn has_displaced_hooks(view: &View) -> bool {
    let settings = view.document(USER);
    let has_own = |event: &&crate::HookEvent| view.has_others(&settings["hooks"][event.name]);
    !view.choices.managed_only && view.events().iter().any(has_own)
}

pub(super) static SETUP: Setup = Setup {
    programs: &["hermes"],
    in_terminal: &["hermes"],
    common_name: true,
    packages: &["hermes_agent"],
    root: Root { default: PerOs::unix("~/.hermes", "{local}/hermes"), overrides: &[("HERMES_HOME", "")] },
    managed_folder: PerOs::unix("/etc/hermes", ""),
    managed: Placement::of(&[
        Part::hooks(MANAGED, entry),
        CONSENT,
        PLUGIN_MANIFEST,
        PLUGIN,
        OWN_HOOKS,
        PLUGIN_ENABLED,
    ])
    .with_gaps(&[SAFE_MODE, PROFILES, gap("`HERMES_MANAGED_DIR` moves the managed file")]),
    user: Placement::of(&[Part::hooks(USER, entry), CONSENT, PLUGIN_MANIFEST, PLUGIN, PLUGIN_ENABLED])
        .with_gaps(&[SAFE_MODE, PROFILES]),
    offers: &["managed_only"],
    syntax: Syntax::STRICT,
    inspect,
    posture: &[(Setting::word(USER, "/approvals/mode", "off"), SKIPS_APPROVALS)],
    ..Setup::BASE
};

const SAFE_MODE: Gap = gap("`--safe-mode` skips the hook");
const PROFILES: Gap = gap("a profile has a home of its own, without consent for the hook");

/// Hermes splits the line as a POSIX shell would, on every system, and runs it with none.
fn entry(call: &HookInvocation) -> Value {
    json!({"command": call.line(Shell::Posix), "timeout": TIMEOUT_SECONDS})
}

fn inspect(view: &View) -> Option<Fault> {
    let managed = view.document(MANAGED);
    let replaced = view.events().into_iter().find(|event| managed["hooks"][event.name].is_array());
    match replaced {
        Some(event) if view.scope != Scope::Managed => Some(Fault::new(
            format!("The user's `{}` hooks are shadowed by the list in {}.", event.name, view.path(MANAGED)),
            "Install the hook in machine policy with `hookward hook install --managed`.",
        )),
        _ => Fault::of_env_file(view, "{root}/.env", "HERMES_SAFE_MODE"),
    }
}
