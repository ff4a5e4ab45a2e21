//! Where Kilo Code lives, and where its hook goes.

use crate::setup::prelude::*;

const JSON: &str = "{managed}/kilo.json";
const JSONC: &str = "{managed}/kilo.jsonc";
const PURE: Gap = gap("`--pure` and `KILO_PURE` skip the plugin");

pub(super) static SETUP: Setup = Setup {
    programs: &["kilo", "kilocode"],
    in_terminal: &["kilo", "kilocode"],
    common_name: true,
    packages: &["@kilocode/cli"],
    root: Root::at("{config}/kilo").moved_by(&[("KILO_CONFIG_DIR", "")]),
    marks: &["{root}", "{data}/kilo"],
    managed_folder: PerOs {
        linux: "/etc/kilo",
        macos: "/Library/Application Support/kilo",
        windows: "C:/ProgramData/kilo",
    },
    managed: Placement::of(&[
        Part::plugin("{managed}"),
        Part::plugin_url(JSON).when(|view| !view.exists(JSONC)),
        Part::plugin_url(JSONC).when(|view| view.exists(JSONC)),
    ])
    .with_gaps(&[PURE, gap("`KILO_TEST_MANAGED_CONFIG_DIR` moves the managed folder")]),
    user: Placement::of(&[Part::plugin("{root}/plugin")]).with_gaps(&[PURE]),
    vital_files: &[JSON, JSONC],
    posture: &[(Setting::word("{root}/kilo.json", "/permission", "allow"), SKIPS_APPROVALS)],
    ..Setup::BASE
};
