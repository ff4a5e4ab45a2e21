//! Where Auggie lives, and where its hook goes.

use crate::setup::prelude::*;

pub(super) static SETUP: Setup = Setup {
    programs: &["auggie"],
    in_terminal: &["auggie"],
    packages: &["@augmentcode/auggie"],
    root: Root::at("~/.augment"),
    managed_folder: PerOs::unix("/etc/augment", "C:/ProgramData/Augment"),
    managed: Placement::of(&[Part::hooks("{managed}/settings.json", entry)]).with_gaps(GAPS),
    user: Placement::of(&[Part::hooks("{root}/settings.json", entry)]).with_gaps(GAPS),
    ..Setup::BASE
};

const GAPS: &[Gap] = &[gap("hooks run only while the vendor's service enables them for the account")];

/// With `args`, the program is started directly and needs no wrapper script.
fn entry(call: &HookInvocation) -> Value {
    let program = call.native_program();
    let arguments = call.arguments();
    let mut group = json!({"hooks": [{"type": "command", "command": program, "args": arguments, "timeout": TIMEOUT_MILLISECONDS}]});
    if call.is_about_a_tool() {
        group["matcher"] = ".*".into();
        group["metadata"] = json!({"includeMCPMetadata": true});
    }
    group
}
