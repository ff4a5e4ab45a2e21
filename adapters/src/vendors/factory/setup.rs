//! Where Factory Droid lives, and where its hook goes.

use crate::setup::prelude::*;

const MANAGED: &str = "{managed}/settings.json";
const HOOKS: &str = "{root}/hooks.json";
const OLD_HOOKS: &str = "{root}/hooks/hooks.json";
const USER: &str = "{root}/settings.json";
const OFF: &str = "/hooks/hooksDisabled";
const PINNED_ON: Setting = Setting::flag(MANAGED, OFF, false);

pub(super) static SETUP: Setup = Setup {
    programs: &["droid"],
    in_terminal: &["droid"],
    packages: &["droid", "@factory/cli"],
    version_files: &["{root}/state/last-startup-version"],
    root: Root::at("~/.factory"),
    managed_folder: PerOs {
        linux: "/etc/factory",
        macos: "/Library/Application Support/Factory",
        windows: "C:/Program Files/Factory",
    },
    // The managed file replaces the organisation's server-side policy, so it is never created unasked.
    managed: Placement::of(&[
        Part::hooks(MANAGED, group).when(|view| view.may_write(MANAGED)),
        Part::pin(MANAGED, OFF, "false"),
        Part::pin(MANAGED, "/allowManagedHooksOnly", "true").when(|view| view.choices.managed_only),
    ]),
    user: Placement::of(&[
        Part::hooks_under(HOOKS, "", Lists::ByEvent, group).when(|view| in_use(view) == (HOOKS, false)),
        Part::hooks(HOOKS, group).when(|view| in_use(view) == (HOOKS, true)),
        Part::hooks_under(OLD_HOOKS, "", Lists::ByEvent, group)
            .when(|view| in_use(view) == (OLD_HOOKS, false)),
        Part::hooks(OLD_HOOKS, group).when(|view| in_use(view) == (OLD_HOOKS, true)),
        Part::hooks(USER, group).when(|view| in_use(view).0 == USER),
    ]),
    offers: &["managed_only", "create_managed_file"],
    syntax: Syntax { comments: true, ..Syntax::STRICT },
    switches: &[
        Switch::stops_all(Setting::flag(MANAGED, OFF, true)),
        Switch::stops_all(Setting::flag(HOOKS, "/hooksDisabled", true)).unless(PINNED_ON),
        Switch::stops_all(Setting::flag(USER, OFF, true)).unless(PINNED_ON),
        Switch::stops_user_hooks(Setting::flag(MANAGED, "/allowManagedHooksOnly", true)),
    ],
    posture: &[(Setting::word(USER, "/sessionDefaultSettings/autonomyLevel", "high"), SKIPS_APPROVALS)],
    ..Setup::BASE
};

/// The file that Droid takes the user's hooks from, and whether they stand under a `hooks` key there.
/// A new `hooks.json` would hide the hooks of the other two.
fn in_use(view: &View) -> (&'static str, bool) {
    let wrapped = |file| view.target(file)["hooks"].is_object();
    if view.settings.is_some() || view.files.is_theirs(&view.path(HOOKS)) {
        (HOOKS, wrapped(HOOKS))
    } else if view.exists(OLD_HOOKS) {
        (OLD_HOOKS, wrapped(OLD_HOOKS))
    } else if view.has_others(&view.document(USER)["hooks"]) {
        (USER, true)
    } else {
        (HOOKS, wrapped(HOOKS))
    }
}
