//! A device as a rollout sees it, and which waves it belongs to.

use hookward_wire::rollout::Wave;
use sha2::{Digest, Sha256};

/// The facts about a device that decide what it is told to run.
pub struct Recipient<'a> {
    pub device_id: &'a str,
    pub groups: &'a [String],
    /// The bundles that it runs or has refused.
    pub has: &'a [u64],
}

/// Whether a device is in `wave`. For a percentage, its id is hashed with `draw`, which differs for each rollout, so
/// that the same people are not always first.
pub fn includes(wave: &Wave, recipient: &Recipient, draw: u64) -> bool {
    match wave {
        Wave::Group(name) => recipient.groups.iter().any(|group| group.eq_ignore_ascii_case(name)),
        Wave::Percent(percent) => {
            let hash =
                Sha256::new_with_prefix(draw.to_le_bytes()).chain_update(recipient.device_id).finalize();
            u16::from_le_bytes([hash[0], hash[1]]) % 100 < u16::from(*percent)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_larger_share_holds_the_smaller_one_and_each_is_about_its_size() {
        let ids: Vec<_> = (0..10_000).map(|number| format!("device-{number}")).collect();
        let share = |percent, draw| -> Vec<&String> {
            let is_in = |id: &&String| {
                includes(&Wave::Percent(percent), &Recipient { device_id: id, groups: &[], has: &[] }, draw)
            };
            ids.iter().filter(is_in).collect()
        };
        let tenth = share(10, 1);
        let half = share(50, 1);
        assert!(tenth.len().abs_diff(1000) < 100 && half.len().abs_diff(5000) < 200);
        assert!(tenth.iter().all(|id| half.contains(id)) && tenth != share(10, 2));
    }
}
