//! Where OpenHands lives, and where its hook goes.

use crate::setup::prelude::*;

const HOOKS: &str = "{root}/hooks.json";

pub(super) static SETUP: Setup = Setup {
    programs: &["openhands"],
    in_terminal: &["openhands"],
    packages: &["openhands"],
    root: Root::at("~/.openhands"),
    user: Placement::of(&[
        Part::hooks(HOOKS, group).when(|view| bare_keys(view).is_none()),
        Part::hooks_under(HOOKS, "", Lists::BySnakeCaseEvent, group)
            .when(|view| bare_keys(view) == Some(Lists::BySnakeCaseEvent)),
        Part::hooks_under(HOOKS, "", Lists::ByEvent, group)
            .when(|view| bare_keys(view) == Some(Lists::ByEvent)),
    ])
    .with_gaps(&[
        gap("a project's own `.openhands/hooks.json` replaces the user's"),
        gap("subagents do not run the hook; their calls are judged from the transcript"),
    ]),
    syntax: Syntax::STRICT,
    ..Setup::BASE
};

/// How a file without a `hooks` key spells its events. Adding that key would hide them.
fn bare_keys(view: &View) -> Option<Lists> {
    let file = view.target(HOOKS);
    let first = file.as_object().filter(|keys| !keys.contains_key("hooks"))?.keys().next()?;
    Some(if first.starts_with(char::is_uppercase) { Lists::ByEvent } else { Lists::BySnakeCaseEvent })
}
