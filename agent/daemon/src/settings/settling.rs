//! Which settings apply while an MDM replaces them.
//!
//! For a moment, a file, a profile or a registry key may be gone, empty or half written. Settings that only add or
//! change keys apply at once. Those that take a key away apply when they have stayed the same for a while.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::given_keys::GivenKeys;
use super::values::{Found, Settings};

/// The last settings that were good and whole.
#[derive(Default)]
pub struct SettingsInForce {
    pub settings: Arc<Settings>,
    pub given: GivenKeys,
    waiting: Option<Waiting>,
}

struct Waiting {
    given: GivenKeys,
    until: Instant,
}

impl SettingsInForce {
    pub fn new(settings: Settings, given: GivenKeys) -> Self {
        Self { settings: Arc::new(settings), given, waiting: None }
    }

    /// Takes a new reading of the sources, whose files have not changed for `still_for`. Gives what is wrong with it.
    pub fn take(
        &mut self,
        reading: Result<Option<Found>>,
        still_for: Duration,
        now: Instant,
    ) -> Option<String> {
        let waiting = self.waiting.take();
        let found = match reading {
            Err(error) if *self.settings == Settings::default() => return Some(format!("{error:#}")),
            Err(error) => return Some(format!("{error:#}. The last good settings stay in force")),
            // The device goes on reporting, so that the console hears of it.
            Ok(None) if !self.settings.console_url.is_empty() => {
                return Some("the device's settings are gone. The last good settings stay in force".into());
            }
            Ok(found) => found.unwrap_or_default(),
        };
        let mut until = now + self.given.wait_for(&found.given).saturating_sub(still_for);
        if let Some(waiting) = waiting.filter(|waiting| waiting.given == found.given) {
            until = until.min(waiting.until);
        }
        if until > now {
            self.waiting = Some(Waiting { given: found.given, until });
            return None;
        }
        self.settings = Arc::new(found.settings);
        self.given = found.given;
        found.warning
    }

    /// How long until the sources should be read again; `None` if no change is waiting.
    pub fn wait_left(&self, now: Instant) -> Option<Duration> {
        self.waiting.as_ref().map(|waiting| waiting.until.saturating_duration_since(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::PARTIAL_WAIT;
    use crate::settings::sources::{Source, toml};

    const URL: &str = "console_url = 'https://console.example.invalid'\n";
    const PILOT: &str = "console_url = 'https://console.example.invalid'\nreport_only = true\n";

    struct Machine {
        in_force: SettingsInForce,
        start: Instant,
    }

    impl Machine {
        fn with(sources: &[(&str, &str)]) -> Self {
            let mut machine = Self { in_force: SettingsInForce::default(), start: Instant::now() };
            machine.reports_only_at(0, sources);
            machine
        }

        /// Reads these sources, by name and text, at that second.
        fn reports_only_at(&mut self, second: u64, sources: &[(&str, &str)]) -> bool {
            let now = self.start + Duration::from_secs(second);
            self.in_force.take(reading(sources), Duration::ZERO, now);
            self.in_force.settings.report_only
        }
    }

    fn reading(sources: &[(&str, &str)]) -> Result<Option<Found>> {
        let source =
            |(name, text): &(&str, &str)| Ok(Source { name: (*name).into(), values: toml(text.as_bytes())? });
        let sources = sources.iter().map(source).collect::<Result<Vec<_>>>()?;
        if sources.is_empty() { Ok(None) } else { Settings::merge(&sources).map(Some) }
    }

    #[test]
    fn a_file_that_is_cut_short_anywhere_for_a_moment_changes_nothing() {
        let mut machine = Machine::with(&[("file", PILOT)]);
        let before = machine.in_force.settings.clone();
        for end in 0..PILOT.len() {
            let start = 100 * end as u64;
            for second in [start, start + 9] {
                machine.reports_only_at(second, &[("file", &PILOT[..end])]);
                assert_eq!(machine.in_force.settings, before, "cut at {end}");
            }
            machine.reports_only_at(start + 10, &[("file", PILOT)]);
        }
    }

    #[test]
    fn a_key_that_stays_away_is_unset_and_a_new_value_applies_at_once() {
        let mut machine = Machine::with(&[("file", PILOT)]);
        assert_eq!(
            [1, 10, 11].map(|second| machine.reports_only_at(second, &[("file", URL)])),
            [true, true, false]
        );
        assert!(machine.reports_only_at(12, &[("file", PILOT)]));
        assert!(!machine.reports_only_at(12, &[("file", &PILOT.replace("true", "false"))]));
    }

    #[test]
    fn a_profile_that_is_being_replaced_does_not_uncover_the_files_value() {
        let file = ("file", "report_only = false");
        let mut machine = Machine::with(&[file, ("profile", PILOT)]);
        assert_eq!([1, 30, 31].map(|second| machine.reports_only_at(second, &[file])), [true, true, false]);
    }

    #[test]
    fn settings_that_are_gone_for_good_stay_only_if_they_name_a_console() {
        for (text, stays) in [(PILOT, true), ("report_only = true", false)] {
            let mut machine = Machine::with(&[("file", text)]);
            assert_eq!([1, 1000].map(|second| machine.reports_only_at(second, &[])), [true, stays]);
        }
    }

    #[test]
    fn an_edit_that_was_made_a_while_ago_applies_at_once() {
        let mut machine = Machine::with(&[("file", PILOT)]);
        machine.in_force.take(reading(&[("file", URL)]), PARTIAL_WAIT, machine.start);
        assert!(!machine.in_force.settings.report_only);
    }
}
