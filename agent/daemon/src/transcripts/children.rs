//! The children that list and read transcripts as their user. Each answers a line at a time, so that what came
//! before a crash or a stall is kept, and the one file or agent that caused it is known.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_events::json_size::has_too_many_parts;
use hookward_platform::user_child::child::{self, answer, question};
use hookward_transcripts::moved::{self, Variable};
use hookward_transcripts::{Cursor, Found, Listing, Reach, Unlisted};
use serde::{Deserialize, Serialize};

use super::progress::describe;
use crate::users::moved::MOST_VARIABLES;

pub const LIST_CHILD: &str = "list-transcripts";
pub const READ_CHILD: &str = "read-transcripts";
/// Of one agent of one user, the newest are followed, up to this many and this many bytes of their paths.
const MOST_FILES: usize = 30_000;
const MOST_PATH_BYTES: usize = 6 * 1024 * 1024;
const TIME_TO_LIST: Duration = Duration::from_secs(10);
const FILES_PER_LINE: usize = 1000;
const SIGHTINGS_PER_LINE: usize = 500;
const MOST_PROBLEMS: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct ListQuestion {
    /// Files that were last changed before this time are left out.
    pub since: i64,
    pub moved: Vec<Variable>,
    pub steps: Vec<ChildStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ChildStep {
    /// Answered with any number of [`Listed::Files`], and then [`Listed::End`].
    Agent(String, Reach),
    /// Answered with [`Listed::Moving`].
    Variables,
}

#[derive(Serialize, Deserialize)]
pub enum Listed {
    /// The first line: why the home cannot be entered, if it cannot.
    Home(Option<String>),
    Files(Vec<Found>),
    End {
        problems: Vec<String>,
    },
    Moving(Vec<Variable>),
}

/// `hookward list-transcripts`.
pub fn serve_list() -> Result<()> {
    let ListQuestion { since, mut moved, steps } = question()?;
    let (home, env) = child::surroundings();
    let refusal = home.join(".").metadata().err().filter(|error| error.kind() != ErrorKind::NotFound);
    moved.extend(moved::in_start_up_files(&home).into_iter().take(MOST_VARIABLES));
    answer(&Listed::Home(refusal.map(|error| error.to_string())))?;
    for step in steps {
        match step {
            ChildStep::Agent(agent, reach) => {
                let deadline = Instant::now() + TIME_TO_LIST;
                answer_with_listing(
                    hookward_transcripts::list(&agent, &home, &env, &moved, reach, deadline),
                    since,
                )?;
            }
            ChildStep::Variables => {
                let moving = moved.iter().filter(|variable| moved::moves_a_folder(&home, &env, variable));
                answer(&Listed::Moving(moving.cloned().collect()))?;
            }
        }
    }
    Ok(())
}

fn answer_with_listing(Listing { mut files, unlisted, is_cut_short }: Listing, since: i64) -> Result<()> {
    files.retain(|file| file.modified >= since && file.size > 0);
    // The newest say most about coverage now.
    files.sort_by_key(|file| std::cmp::Reverse(file.modified));
    let mut path_bytes = 0;
    let fits = |file: &&Found| {
        path_bytes += file.path.as_os_str().len();
        path_bytes <= MOST_PATH_BYTES
    };
    let followed = files.iter().take(MOST_FILES).take_while(fits).count();
    let mut problems = Vec::new();
    if is_cut_short || followed < files.len() {
        problems.push("There are more files among the transcripts than can be followed.".to_owned());
    }
    // A link that leads nowhere is a transcript that was deleted.
    let unreadable = unlisted.iter().filter(|unlisted| unlisted.cause.kind() != ErrorKind::NotFound);
    problems.extend(
        unreadable.take(MOST_PROBLEMS).map(|Unlisted { path, cause }| describe(path, &cause.to_string())),
    );
    for chunk in files[..followed].chunks(FILES_PER_LINE) {
        answer(&Listed::Files(chunk.to_vec()))?;
    }
    answer(&Listed::End { problems })
}

/// `hookward read-transcripts`: one batch from each file given.
pub fn serve_read() -> Result<()> {
    let files: Vec<(Found, Cursor)> = question()?;
    for (found, cursor) in files {
        let mut batch = hookward_transcripts::read(&found, Some(cursor), SIGHTINGS_PER_LINE);
        let mut line = serde_json::to_vec(&batch)?;
        // The daemon would refuse it. Commands and paths are judged without the other arguments.
        if has_too_many_parts(&line) {
            batch.sightings.iter_mut().for_each(|sighting| sighting.event.tool_input.clear());
            line = serde_json::to_vec(&batch)?;
        }
        child::answer_with_line(line)?;
    }
    Ok(())
}
