//! How far each transcript has been read, when to try it again, and what to say of it.

use std::path::Path;

use hookward_events::{scrub, text, time};
use hookward_transcripts::{Batch, Cursor, Found};
use serde::{Deserialize, Serialize};

/// What stalled or crashed a child is left alone for this long.
pub const REST_AFTER_FAILURE: i64 = 10 * time::MINUTE;
/// A skipped record cannot be read later, so it is a problem for this long.
const SKIP_LASTS: i64 = 7 * time::DAY;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The file's size and time when its end was reached.
    finished_at: Option<(u64, i64)>,
    pub cursor: Cursor,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fault: Option<Fault>,
    /// The file's time when a record of it was last skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_skip: Option<i64>,
}

/// Why the last reading did not reach the end.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Fault {
    cause: String,
    retry: Retry,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Retry {
    EachTime,
    WhenChanged,
    /// A child failed on it at this time.
    AfterRest(i64),
}

/// Whether to try again what a child failed on at `failed`. While a killed child lives, whatever it waits for is
/// still dead, and another would only join it.
pub fn has_rested(failed: i64, now: i64, stuck_children: usize) -> bool {
    stuck_children == 0 && !(0..REST_AFTER_FAILURE).contains(&(now - failed))
}

impl Progress {
    pub fn is_due(&self, found: &Found, now: i64, stuck_children: usize) -> bool {
        let has_changed = self.finished_at != Some((found.size, found.modified));
        match self.fault.as_ref().map(|fault| fault.retry) {
            None | Some(Retry::WhenChanged) => has_changed,
            Some(Retry::EachTime) => true,
            Some(Retry::AfterRest(failed)) => {
                has_rested(failed, now, stuck_children) || has_changed && stuck_children == 0
            }
        }
    }

    pub fn has_fault(&self) -> bool {
        self.fault.is_some()
    }

    pub fn after(&self, found: &Found, batch: Batch, now: i64) -> Self {
        let last_skip = match batch.skipped {
            0 if batch.cursor.has_skipped_records() => self.last_skip,
            0 => None,
            _ => Some(found.modified.min(now)),
        };
        let fault = batch.fault.map(|fault| Fault {
            cause: scrub(text::cut(&fault.cause, 200)).into_owned(),
            retry: if fault.may_pass { Retry::EachTime } else { Retry::WhenChanged },
        });
        Self {
            finished_at: (!batch.more).then_some((found.size, found.modified)),
            cursor: batch.cursor,
            fault,
            last_skip,
        }
    }

    pub fn after_failure(&self, found: &Found, cause: &str, now: i64) -> Self {
        let fault = Some(Fault { cause: cause.to_owned(), retry: Retry::AfterRest(now) });
        Self { finished_at: Some((found.size, found.modified)), fault, ..self.clone() }
    }

    pub fn problem(&self, found: &Found, now: i64) -> Option<String> {
        let is_recent = |time: i64| now - time < SKIP_LASTS;
        let cause = match &self.fault {
            Some(fault) => &fault.cause,
            None if self.last_skip.is_some_and(is_recent) => "a record is broken or too long",
            None if self.cursor.has_only_unknown_calls() && is_recent(found.modified) => {
                "its calls have a shape that is not known"
            }
            None => return None,
        };
        Some(describe(&found.path, cause))
    }
}

/// A folder's name is often a project's path, which the policy may say not to keep. A file's is a session's id.
pub fn describe(path: &Path, cause: &str) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if [".json", ".db", ".sqlite"].iter().any(|ending| name.contains(ending)) {
        format!("Transcript {}: {cause}.", text::cut(&name, 100))
    } else {
        format!("A folder of transcripts: {cause}.")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn file(size: u64) -> Found {
        serde_json::from_value(
            json!({"agent": "", "path": "/p/s.jsonl", "size": size, "modified": 5, "kind": 0}),
        )
        .unwrap()
    }

    #[test]
    fn a_file_that_stalled_its_reader_rests_and_adds_no_second_stuck_child() {
        let stalled = Progress::default().after_failure(&file(1), "it stalled", 100);
        assert_eq!(stalled.problem(&file(1), 100).unwrap(), "Transcript s.jsonl: it stalled.");
        assert!(!stalled.is_due(&file(1), 200, 0) && stalled.is_due(&file(2), 200, 0));
        assert!(stalled.is_due(&file(1), time::HOUR, 0) && !stalled.is_due(&file(2), time::HOUR, 1));
        assert_eq!(stalled.after(&file(1), Batch::default(), 300).problem(&file(1), 300), None);
    }

    #[test]
    fn a_skipped_record_is_a_problem_for_a_week() {
        let skipped = Progress::default().after(&file(1), Batch { skipped: 1, ..Batch::default() }, 100);
        assert!(!skipped.is_due(&file(1), 200, 0));
        assert!(skipped.problem(&file(1), 6 * time::DAY).is_some());
        assert_eq!(skipped.problem(&file(1), 8 * time::DAY), None);
    }
}
