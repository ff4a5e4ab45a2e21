//! Where Cursor lives, and where its hook goes.

use crate::setup::prelude::*;

const MANAGED: &str = "{managed}/hooks.json";
const USER: &str = "{root}/hooks.json";

pub(super) static SETUP: Setup = Setup {
    programs: &["cursor-agent", "cursor"],
    in_terminal: &["cursor-agent"],
    version_files: &[
        "/Applications/Cursor.app/Contents/Info.plist",
        "/usr/share/cursor/resources/app/package.json",
        "{local}/Programs/cursor/resources/app/package.json",
        "C:/Program Files/cursor/resources/app/package.json",
    ],
    root: Root::at("~/.cursor"),
    managed_folder: PerOs {
        linux: "/etc/cursor",
        macos: "/Library/Application Support/Cursor",
        windows: "C:/ProgramData/Cursor",
    },
    managed: Placement::of(&[Part::header(MANAGED, "/version", "1"), Part::hooks(MANAGED, entry)]).with_gaps(
        &[
            TYPED_INPUT,
            REWRITE,
            VARIABLES,
            LARGE_CALL,
            gap("a program built on Cursor's SDK loads machine policy only if it asks to"),
        ],
    ),
    user: Placement::of(&[Part::header(USER, "/version", "1"), Part::hooks(USER, entry)]).with_gaps(&[
        TYPED_INPUT,
        REWRITE,
        VARIABLES,
        LARGE_CALL,
    ]),
    syntax: Syntax { comments: true, ..Syntax::STRICT },
    inspects_entries: true,
    inspect,
    posture: &[(Setting::word("{root}/cli-config.json", "/approvalMode", "unrestricted"), SKIPS_APPROVALS)],
    ..Setup::BASE
};

const TYPED_INPUT: Gap = gap("text typed into a shell that is already running does not reach the hook");
const REWRITE: Gap = gap("another hook's `updated_input` can rewrite a call after it was judged");
const VARIABLES: Gap =
    gap("variables that another `sessionStart` hook sets reach the shell that starts ours");
const LARGE_CALL: Gap = gap(
    "on Linux, some versions cannot start a hook for a call above 128 KiB, which includes the read of a larger file",
);

fn inspect(view: &View) -> Option<Fault> {
    let usual = view.path(if view.scope == Scope::Managed { MANAGED } else { USER });
    super::loader::fault(view, view.settings.unwrap_or(&usual))
}

/// On Windows, Cursor may put PowerShell's `&` before the line itself, so the line must not start with one.
fn entry(call: &HookInvocation) -> Value {
    let mut entry = json!({"command": call.line(Shell::Any), "timeout": TIMEOUT_SECONDS});
    if let Some(matcher) = call.event.matcher {
        entry["matcher"] = matcher.into();
    }
    entry
}
