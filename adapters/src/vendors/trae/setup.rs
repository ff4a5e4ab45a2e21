//! Where Trae lives, and where its hook goes.

use crate::setup::prelude::*;

const HOOKS: &str = "{root}/hooks.json";
const CHINA_HOOKS: &str = "~/.trae-cn/hooks.json";

pub(super) static SETUP: Setup = Setup {
    programs: &["trae"],
    version_files: &[
        "/Applications/Trae.app/Contents/Info.plist",
        "{local}/Programs/Trae/resources/app/package.json",
    ],
    root: Root::at("~/.trae"),
    marks: &["{root}", "~/.trae-cn"],
    user: Placement::of(&[
        Part::header(HOOKS, "/version", "1"),
        Part::hooks(HOOKS, entry),
        Part::header(CHINA_HOOKS, "/version", "1").when(|view| view.exists("~/.trae-cn")),
        Part::hooks(CHINA_HOOKS, entry).when(|view| view.exists("~/.trae-cn")),
    ])
    .with_gaps(&[gap(
        "hooks run only once the user enables them in Settings > Hooks, which cannot be checked",
    )]),
    ..Setup::BASE
};

fn entry(call: &HookInvocation) -> Value {
    group_of(call.line(Shell::PowerShell), TIMEOUT_SECONDS)
}
