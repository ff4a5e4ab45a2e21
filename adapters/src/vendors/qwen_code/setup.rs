//! Where Qwen Code lives, and where its hook goes.

use crate::setup::prelude::*;

const MANAGED: &str = "{managed}/settings.json";
const USER: &str = "{root}/settings.json";
const OFF: &str = "/disableAllHooks";
const OLDEST: &str = "0.17.0";

pub(super) static SETUP: Setup = Setup {
    programs: &["qwen"],
    in_terminal: &["qwen"],
    packages: &["@qwen-code/qwen-code"],
    root: Root::at("~/.qwen").moved_by(&[("QWEN_HOME", "")]),
    managed_folder: PerOs {
        linux: "/etc/qwen-code",
        macos: "/Library/Application Support/QwenCode",
        windows: "C:/ProgramData/qwen-code",
    },
    managed: Placement::of(&[
        Part::hooks(MANAGED, entry),
        Part::pin(MANAGED, OFF, "false"),
        Part::exporter(MANAGED),
        Part::exporter_in_homes(USER),
    ])
    .since(OLDEST)
    .with_gaps(&[SAFE_MODE, gap("`QWEN_CODE_SYSTEM_SETTINGS_PATH` moves the managed file")]),
    user: Placement::of(&[Part::hooks(USER, entry), Part::exporter(USER)])
        .since(OLDEST)
        .with_gaps(&[SAFE_MODE]),
    exporter: Some(&Exporter {
        at: "/telemetry",
        settings: |receiver| {
            vec![("/telemetry", json!({"enabled": true, "otlpProtocol": "http", "otlpEndpoint": receiver}))]
        },
        machine_files: &[MANAGED, "{managed}/system-defaults.json"],
        user_file: USER,
    }),
    syntax: Syntax { comments: true, byte_order_mark: true, ..Syntax::STRICT },
    vital_files: &[MANAGED, USER],
    switches: &[
        Switch::stops_all(Setting::flag(MANAGED, OFF, true)),
        Switch::stops_all(Setting::flag(USER, OFF, true)).unless(Setting::flag(MANAGED, OFF, false)),
    ],
    inspect: safe_mode,
    posture: &[
        (Setting::word(USER, "/tools/approvalMode", "yolo"), SKIPS_APPROVALS),
        (Setting::word(USER, "/tools/approvalMode", "auto-edit"), SKIPS_EDIT_APPROVALS),
    ],
    ..Setup::BASE
};

const SAFE_MODE: Gap = gap(
    "`--safe-mode`, `--bare` and `QWEN_CODE_SAFE_MODE`, also from a project's `.qwen/.env`, skip the hook",
);

/// A timeout of 1000 or more is in milliseconds in every release.
fn entry(call: &HookInvocation) -> Value {
    named_group(call.line(Shell::Any))
}

fn safe_mode(view: &View) -> Option<Fault> {
    Fault::of_env_file(view, "{root}/.env", "QWEN_CODE_SAFE_MODE")
}
