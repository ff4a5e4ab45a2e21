//! Where Grok Build lives, and where its hook goes.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["grok"],
    common_name: true,
    root: Root::at("~/.grok").moved_by(&[("GROK_HOME", "")]),
    managed_folder: PerOs::unix("/etc/grok", ""),
    managed: Placement::of(&[Part::hooks("{managed}/managed_config.toml", group)]).with_gaps(GAPS),
    user: Placement::of(&[Part::hooks("{root}/hooks/hookward.json", group)]).with_gaps(GAPS),
    inspect: disabled_by_name,
    ..Setup::BASE
};

const GAPS: &[Gap] = &[gap("a tool's input above 128 KiB reaches the hook cut short")];

fn disabled_by_name(view: &View) -> Option<Fault> {
    let path = view.path("{root}/disabled-hooks");
    let named =
        view.files.text(&path).lines().any(|line| !line.starts_with('#') && line.contains("hookward"));
    named.then(|| {
        Fault::new(format!("The hook is switched off: {path} names it."), format!("Remove it from {path}."))
    })
}
