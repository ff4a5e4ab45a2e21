//! Where OpenCode lives, and where its hook goes.

use crate::setup::prelude::*;

const JSON: &str = "{managed}/opencode.json";
const JSONC: &str = "{managed}/opencode.jsonc";

pub(super) static SETUP: Setup = Setup {
    programs: &["opencode"],
    in_terminal: &["opencode"],
    packages: &["opencode-ai"],
    root: Root::at("{config}/opencode").moved_by(&[("OPENCODE_CONFIG_DIR", "")]),
    marks: &["{root}", "{data}/opencode", "~/.opencode/bin"],
    managed_folder: PerOs {
        linux: "/etc/opencode",
        macos: "/Library/Application Support/opencode",
        windows: "C:/ProgramData/opencode",
    },
    managed: Placement::of(&[
        Part::plugin("{managed}"),
        Part::plugin_url(JSON).when(|view| !view.exists(JSONC)),
        Part::plugin_url(JSONC).when(|view| view.exists(JSONC)),
    ])
    .with_gaps(&[PURE, gap("`OPENCODE_TEST_MANAGED_CONFIG_DIR` moves the managed folder")]),
    user: Placement::of(&[Part::plugin("{root}/plugin")]).with_gaps(&[PURE]),
    vital_files: &[JSON, JSONC],
    posture: &[
        (Setting::word("{root}/opencode.json", "/permission", "allow"), SKIPS_APPROVALS),
        (Setting::word("{root}/opencode.jsonc", "/permission", "allow"), SKIPS_APPROVALS),
    ],
    ..Setup::BASE
};

const PURE: Gap = gap("`--pure` and `OPENCODE_PURE` skip the plugin");
