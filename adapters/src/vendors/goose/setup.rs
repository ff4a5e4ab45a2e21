//! Where Goose lives, and where its hook goes.

use crate::setup::prelude::*;

const MANIFEST: &str = r#"{"name": "hookward", "version": "1.0.0", "description": "Passes tool calls to Hookward"}
"#;

pub(super) static SETUP: Setup = Setup {
    programs: &["goose"],
    common_name: true,
    root: Root { default: PerOs::unix("{config}/goose", "{apps}/Block/goose"), overrides: &[] },
    user: Placement::of(&[
        Part::hooks("~/.agents/plugins/hookward/hooks/hooks.json", posix_group),
        Part::new("~/.agents/plugins/hookward/plugin.json", Holds::Text(MANIFEST)),
    ]),
    switches: &[Switch::stops_all(Setting::new(
        "{config}/goose/settings.json",
        "/disabledPlugins",
        Test::Lists("hookward"),
    ))],
    posture: &[(Setting::word("{root}/config.yaml", "/GOOSE_MODE", "auto"), SKIPS_APPROVALS)],
    ..Setup::BASE
};
