//! Where Grok Build lives, and where its hook goes.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["grok"],
    in_terminal: &["grok"],
    common_name: true,
    packages: &["@xai-official/grok"],
    version_files: &["{root}/.metadata_version"],
    root: Root::at("~/.grok").moved_by(&[("GROK_HOME", "")]),
    managed_folder: PerOs::unix("/etc/grok", ""),
    managed: Placement::of(&[Part::hooks("{managed}/managed_config.toml", group)]).with_gaps(GAPS),
    user: Placement::of(&[Part::hooks("{root}/hooks/hookward.json", group)]).with_gaps(GAPS),
    inspect,
    ..Setup::BASE
};

const GAPS: &[Gap] = &[gap("a tool's input above 128 KiB reaches the hook cut short")];

/// Grok takes a pin from any of these, and no other file can release it.
const POLICY_FILES: [&str; 7] = [
    "{managed}/requirements.toml",
    "{managed}/managed_config.toml",
    "{root}/requirements.toml",
    "{root}/managed_config.toml",
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
    "C:/Program Files/ClaudeCode/managed-settings.json",
];

/// Neither a pin nor the user's list reaches a hook in root's own file.
fn inspect(view: &View) -> Option<Fault> {
    if view.scope == Scope::Managed {
        return None;
    }
    managed_only(view).or_else(|| disabled_by_name(view))
}

fn managed_only(view: &View) -> Option<Fault> {
    POLICY_FILES.into_iter().find_map(|template| {
        let policy = view.document(template);
        // Any value but false counts as true.
        let is_set = |key: &&str| policy.get(key).is_some_and(|value| value != false);
        let key = ["allow_managed_hooks_only", "allowManagedHooksOnly"].into_iter().find(is_set)?;
        Some(Fault::managed_only(&format!("`{key}` is set"), &view.path(template)))
    })
}

fn disabled_by_name(view: &View) -> Option<Fault> {
    let path = view.path("{root}/disabled-hooks");
    let named =
        view.files.text(&path).lines().any(|line| !line.starts_with('#') && line.contains("hookward"));
    named.then(|| {
        Fault::new(format!("The hook is switched off: {path} names it."), format!("Remove it from {path}."))
    })
}
