//! Where OpenClaw lives, and where its hook goes.

use crate::setup::prelude::*;

const CONFIG: &str = "{root}/openclaw.json";
const ENABLED: &str = "/plugins/entries/hookward/enabled";

const PACKAGE: &str = r#"{
  "name": "hookward",
  "version": "1.0.0",
  "type": "module",
  "openclaw": {"extensions": ["./index.js"]}
}
"#;
const MANIFEST: &str = r#"{
  "id": "hookward",
  "activation": {"onStartup": true, "onCapabilities": ["hook"]},
  "contracts": {"agentToolResultMiddleware": ["openclaw"]},
  "configSchema": {"type": "object", "additionalProperties": false}
}
"#;

pub(super) static SETUP: Setup = Setup {
    programs: &["openclaw"],
    in_terminal: &["openclaw"],
    packages: &["openclaw"],
    root: Root::at("~/.openclaw").moved_by(&[
        ("OPENCLAW_STATE_DIR", ""),
        ("OPENCLAW_CONFIG_PATH", "/.."),
        ("OPENCLAW_HOME", "/.openclaw"),
    ]),
    marks: &["{root}", "~/.clawdbot"],
    user: Placement::of(&[
        Part::plugin("{root}/extensions/hookward/").when(keeps_its_state),
        Part::new("{root}/extensions/hookward/package.json", Holds::Text(PACKAGE)).when(keeps_its_state),
        Part::new("{root}/extensions/hookward/openclaw.plugin.json", Holds::Text(MANIFEST))
            .when(keeps_its_state),
        // A plugin is not loaded until it is enabled, and sees no prompt or reply without the second key.
        Part::pin(CONFIG, ENABLED, "true").when(keeps_its_state),
        Part::pin(CONFIG, "/plugins/entries/hookward/hooks/allowConversationAccess", "true")
            .when(keeps_its_state),
    ])
    .since("2026.7.1")
    .with_gaps(&[
        gap("`openclaw agent exec` and agents run over ACP skip the plugin"),
        gap("another plugin can rewrite a call after it was judged"),
    ]),
    vital_files: &[CONFIG],
    switches: &[
        Switch::stops_all(Setting::flag(CONFIG, "/plugins/enabled", false)),
        Switch::stops_all(Setting::flag(CONFIG, ENABLED, false)),
        Switch::stops_all(Setting::new(CONFIG, "/plugins/deny", Test::Lists("hookward"))),
        Switch::stops_all(Setting::new(CONFIG, "/plugins/allow", Test::Omits("hookward"))),
    ],
    inspect: not_enabled,
    posture: &[(Setting::word(CONFIG, "/tools/exec/security", "full"), SKIPS_APPROVALS)],
    ..Setup::BASE
};

/// Creating the root would move a user off the state in their older folder.
fn keeps_its_state(view: &View) -> bool {
    view.settings.is_some() || view.exists("{root}") || !view.exists("~/.clawdbot")
}

fn not_enabled(view: &View) -> Option<Fault> {
    let missing =
        view.exists("{root}/extensions/hookward") && view.document(CONFIG).pointer(ENABLED).is_none();
    missing.then(|| {
        Fault::new(
            format!("The plugin is not enabled in {}.", view.path(CONFIG)),
            "Run `openclaw plugins enable hookward`, and restart the gateway.",
        )
    })
}
