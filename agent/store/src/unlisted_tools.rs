//! The tools that each user's agents have called, and that no table lists.

use hookward_events::{Coverage, text, time};
use serde::{Deserialize, Serialize};

use crate::{Result, Store, Writer, notes};

/// There is one note for each `AGENT/USER` after this, so no user's names push out another's.
const NOTE: &str = "unlisted tools/";
/// A tool that has not been called for this long is no longer named.
const NAMED_FOR: i64 = 30 * time::DAY;

#[derive(Serialize, Deserialize)]
struct Called {
    name: String,
    /// The last call, to within a day, so that most calls write nothing.
    time: i64,
}

impl Writer<'_> {
    /// Notes a call at `time`. When the list is full, the tool that has gone unused for longest makes room.
    pub fn note_unlisted_tool(&self, user: &str, agent: &str, name: &str, time: i64) -> Result<()> {
        let name = text::cut(name, Coverage::TOOL_NAME_BYTES);
        let time = time.min(self.now);
        let note = format!("{NOTE}{agent}/{user}");
        let mut tools: Vec<Called> = notes::get(&self.db, &note)?.unwrap_or_default();
        match tools.iter_mut().find(|tool| tool.name == name) {
            Some(known) if time - known.time < time::DAY => return Ok(()),
            Some(known) => known.time = time,
            None => tools.insert(0, Called { name: name.to_owned(), time }),
        }
        if tools.len() > Coverage::MOST_UNLISTED_TOOLS
            && let Some(stalest) = (1..tools.len()).rev().min_by_key(|index| tools[*index].time)
        {
            tools.remove(stalest);
        }
        self.set_note(&note, &tools)
    }
}

impl Store {
    /// The tool that was first called most recently comes first, so the order changes only with a new name.
    pub fn unlisted_tools(&self, user: &str, agent: &str, now: i64) -> Result<Vec<String>> {
        let tools: Vec<Called> = self.note(&format!("{NOTE}{agent}/{user}"))?.unwrap_or_default();
        Ok(tools.into_iter().filter(|tool| now - tool.time < NAMED_FOR).map(|tool| tool.name).collect())
    }
}
