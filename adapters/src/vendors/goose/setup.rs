//! Where Goose lives, and where its hook goes.

use crate::setup::prelude::*;

const MANIFEST: &str = r#"{"name": "hookward", "version": "1.0.0", "description": "Passes tool calls to Hookward"}
"#;

pub(super) static SETUP: Setup = Setup {
    programs: &["goose"],
    in_terminal: &["goose"],
    common_name: true,
    root: Root { default: PerOs::unix("{config}/goose", "{apps}/Block/goose"), overrides: &[] },
    user: Placement::of(&[
        Part::hooks("~/.agents/plugins/hookward/hooks/hooks.json", posix_group),
        Part::new("~/.agents/plugins/hookward/plugin.json", Holds::Text(MANIFEST)),
    ])
    .with_gaps(&[gap("a project can disable the plugin, or replace it with one of the same name")]),
    switches: &[Switch::stops_all(Setting::new(
        "{config}/goose/settings.json",
        "/disabledPlugins",
        Test::Lists("hookward"),
    ))],
    inspect: disabled_in_config,
    posture: &[(Setting::word("{root}/config.yaml", "/GOOSE_MODE", "auto"), SKIPS_APPROVALS)],
    ..Setup::BASE
};

/// Goose lists each plugin that it has found, by its folder. On Windows the file is one folder deeper.
fn disabled_in_config(view: &View) -> Option<Fault> {
    ["{root}/config.yaml", "{root}/config/config.yaml"].into_iter().find_map(|template| {
        let config = view.document(template);
        let ours = view.path("~/.agents/plugins/hookward");
        let ours = view.settings.unwrap_or(&ours);
        let mut plugins = config["plugins"].as_object()?.iter();
        plugins.find(|(folder, entry)| {
            folder.replace('\\', "/").trim_end_matches('/') == ours && entry["enabled"] == false
        })?;
        Some(Fault::switched_off("our entry under `plugins` has `enabled: false`", &view.path(template)))
    })
}
