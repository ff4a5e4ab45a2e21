//! Whose call it is.

use hookward_events::{DigestKey, Os, time};
use hookward_policies::{Capability, Context};

/// A home folder, with `/` on every system.
#[derive(Clone, Default)]
pub struct Home {
    /// As the user's account has it.
    pub path: String,
    /// The same folder by way of a link, or without one. Empty if it has only the one name.
    pub other_name: String,
}

impl Home {
    /// For judging on this system, now, with no rule paused.
    pub fn context(&self, capability: Capability) -> Context<'_> {
        Context {
            os: Os::HOST,
            home: &self.path,
            real_home: &self.other_name,
            now: time::now(),
            capability,
            paused: &[],
            later_layers: Default::default(),
        }
    }
}

/// A user, as the pipeline needs them.
#[derive(Clone)]
pub struct Person {
    /// Empty for [`Self::anonymous`], which is how records and the store name such a sender.
    pub name: String,
    pub home: Home,
    pub key: DigestKey,
    /// Whether `key` is the lasting one, so that digests can be compared with others.
    pub key_is_shared: bool,
}

impl Person {
    /// A sender whom nothing proves, as on the loopback port. Rules take `home` for their `~`.
    pub fn anonymous(home: Home, key: DigestKey) -> Self {
        Self { name: String::new(), home, key, key_is_shared: true }
    }

    pub fn is_anonymous(&self) -> bool {
        self.name.is_empty()
    }
}
