//! Keyed digests, which stand for text that is not kept.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::{Event, EventType};

pub const DIGEST_PREFIX: &str = "hmac1:";

/// One user's key for digests. Without it, a digest cannot be used to guess a short secret.
#[derive(Clone)]
pub struct DigestKey(pub [u8; 32]);

impl DigestKey {
    /// A key for `name` that tells nothing of this one.
    pub fn derive(&self, name: &str) -> Self {
        Self(self.mac(&["key", name]))
    }

    /// Identifies an action of type `kind` on the subject of `event`. Take it before redaction.
    pub fn action(&self, kind: EventType, event: &Event) -> String {
        let Event { command, file_path, url, mcp_server, mcp_tool, .. } = event;
        self.digest(&[kind.as_str(), command, file_path, url, mcp_server, mcp_tool])
    }

    pub fn digest(&self, parts: &[&str]) -> String {
        format!("{DIGEST_PREFIX}{}", hex::encode(&self.mac(parts)[..16]))
    }

    fn mac(&self, parts: &[&str]) -> [u8; 32] {
        let mut block = [0; 64];
        block[..32].copy_from_slice(&self.0);
        let mut mac = Hmac::<Sha256>::new(&block.into());
        for part in parts {
            mac.update(&(part.len() as u64).to_le_bytes());
            mac.update(part.as_bytes());
        }
        mac.finalize().into_bytes().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_digest_ignores_the_folder_and_depends_on_the_key() {
        let key = DigestKey([1; 32]);
        let event = Event { command: "ls".into(), ..Event::new(EventType::CommandExec) };
        let digest = key.action(event.event_type, &event);
        assert_eq!(digest, key.action(event.event_type, &Event { cwd: "/other".into(), ..event.clone() }));
        assert_ne!(digest, key.derive("dev").action(event.event_type, &event));
    }
}
