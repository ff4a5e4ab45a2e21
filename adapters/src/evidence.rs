//! How well we know that an agent's hook works, from what the repository holds.

use hookward_events::{Os, named_enum};

use crate::Vendor;

named_enum! {
    /// The greater is the stronger.
    pub enum Evidence {
        /// From the vendor's text or source.
        Documented = "documented",
        /// Real payloads decode to their expected events.
        Fixture = "fixture",
        /// A test runs the vendor's own hook loader and tools, without the loop that talks to a model.
        VendorCode = "vendor-code",
        /// A test runs the real agent, and sees a deny's effect beside a control call that runs.
        Live = "live",
    }
}

/// Each agent and system that has `fixtures/agents/ID/hooks/expected.OS.json`, as `build.rs` found them.
const CAPTURED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/captured.rs"));

/// What the live suite shows of editors, which have no recipe since they cannot be run headless.
pub const EDITORS: &[(&str, Os, Evidence)] = &[
    ("cursor", Os::Linux, Evidence::VendorCode),
    ("cursor", Os::Windows, Evidence::VendorCode),
    ("vscode", Os::Linux, Evidence::Live),
];

impl Vendor {
    /// None for an agent without a hook.
    pub fn evidence(&self, os: Os) -> Option<Evidence> {
        if let Some((.., level)) = EDITORS.iter().find(|(id, system, _)| *id == self.id && *system == os) {
            return Some(*level);
        }
        // The live suite runs every recipe, on Linux alone.
        let level = if os == Os::Linux && self.run.is_some() {
            Evidence::Live
        } else if CAPTURED.contains(&(self.id, os.as_str())) {
            Evidence::Fixture
        } else {
            Evidence::Documented
        };
        self.has_hooks().then_some(level)
    }
}
