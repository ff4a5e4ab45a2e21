//! Where Devin CLI lives, and where its hook goes.

use crate::setup::prelude::*;

const CONFIG: &str = "{root}/config.json";

pub(super) static SETUP: Setup = Setup {
    programs: &["devin"],
    in_terminal: &["devin"],
    root: Root { default: PerOs::unix("{config}/devin", "{apps}/devin"), overrides: &[] },
    // Devin Desktop's own agent, Devin Local, reads the same file.
    marks: &["{root}", "~/.devin/extensions", "{apps}/Devin/User"],
    user: Placement::of(&[
        Part::hooks(CONFIG, group).when(|view| !is_bare(view)),
        Part::hooks_under(CONFIG, "", Lists::ByEvent, group).when(is_bare),
    ]),
    ..Setup::BASE
};

/// A project's own hook file has its events at the top level.
fn is_bare(view: &View) -> bool {
    view.settings.is_some_and(|path| path.ends_with("hooks.v1.json"))
}
