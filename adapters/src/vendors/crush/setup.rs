//! Where Crush lives, and where its hook goes.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["crush"],
    in_terminal: &["crush"],
    packages: &["@charmland/crush"],
    root: Root::at("{config}/crush").moved_by(&[("CRUSH_GLOBAL_CONFIG", "")]),
    marks: &["{root}", "{data}/crush"],
    // Its system file is the weakest layer: a default, not a policy.
    user: Placement::of(&[Part::hooks(
        "{root}/crush.json",
        |call| json!({"name": "hookward", "command": call.line(Shell::Posix), "timeout": TIMEOUT_SECONDS}),
    )])
    .since("0.63.0")
    .with_gaps(&[gap("a subagent's tool calls are not hooked")]),
    syntax: Syntax::STRICT,
    ..Setup::BASE
};
