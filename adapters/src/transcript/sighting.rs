//! An event from a transcript, with what the transcript proves about it.

use hookward_events::{Event, named_enum};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

named_enum! {
    /// Whether a call was carried out. Alarms rest on `Yes`, so a failure that may be a refusal is `Unknown`.
    #[derive(Default)]
    pub enum Ran {
        #[default]
        Unknown = "unknown",
        Yes = "yes",
        No = "no",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Sent", from = "Sent")]
pub struct Sighting {
    pub event: Event,
    /// Given on a call's result, which has its `tool_call_id`. Where a format leaves denied calls out, on the call too.
    pub ran: Ran,
    /// The agent is known to fire its pre-tool hook for this call, under this session id.
    pub hooked: bool,
    /// The arguments may not be all that the hook was given, or not spelled the same.
    pub truncated: bool,
    /// Filled in only for a scan.
    pub origin: Origin,
}

/// What tells a copy in another session from something that happened twice.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Origin {
    /// The transcript says that this was copied from its parent.
    pub is_copy: bool,
    /// Of what it says or does. A copy has the same as its original, and so may something else.
    pub likeness: u64,
    /// Of that, its time and an id of the agent's that is unique everywhere, if it has one. Only a copy has the same.
    pub identity: Option<u64>,
}

/// A sighting on its way to the process that judges it. An event alone is written without its arguments.
#[derive(Serialize, Deserialize)]
struct Sent(Event, Map<String, Value>, Ran, bool, bool);

impl From<Sighting> for Sent {
    fn from(Sighting { mut event, ran, hooked, truncated, .. }: Sighting) -> Self {
        let arguments = std::mem::take(&mut event.tool_input);
        Self(event, arguments, ran, hooked, truncated)
    }
}

impl From<Sent> for Sighting {
    fn from(Sent(event, tool_input, ran, hooked, truncated): Sent) -> Self {
        Self { event: Event { tool_input, ..event }, ran, hooked, truncated, origin: Origin::default() }
    }
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    Succeeded,
    /// A process ran, and ended with this code.
    Exited(i64),
    /// The tool was started, and failed.
    Failed,
    /// An error that does not tell whether the tool was started.
    Error,
    /// A hook or a person refused it.
    Denied,
    /// The agent did not start it, for a reason of its own.
    NotStarted,
    /// There is a result, and nothing more is known.
    Unknown,
}

impl Ending {
    /// For a result that says only whether it is an error, and perhaps an exit code.
    pub(crate) fn of(is_error: bool, exit_code: Option<i64>) -> Self {
        match exit_code {
            Some(code) => Self::Exited(code),
            None if is_error => Self::Error,
            None => Self::Succeeded,
        }
    }

    pub(super) fn ran(self) -> Ran {
        match self {
            Self::Succeeded | Self::Exited(_) | Self::Failed => Ran::Yes,
            Self::Denied | Self::NotStarted => Ran::No,
            Self::Error | Self::Unknown => Ran::Unknown,
        }
    }

    pub(super) fn is_failure(self) -> bool {
        !matches!(self, Self::Succeeded | Self::Exited(0) | Self::Unknown)
    }
}

/// The number that follows the last `phrase` in `text`. Agents add their own words after a command's output.
pub(crate) fn number_after(text: &str, phrase: &str) -> Option<i64> {
    let start = memchr::memmem::rfind(text.as_bytes(), phrase.as_bytes())?;
    let rest = text.get(start + phrase.len()..)?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sighting_keeps_its_arguments_between_processes() {
        let mut sent = Sighting { ran: Ran::Yes, hooked: true, ..Sighting::default() };
        sent.event.tool_input.insert("content".into(), "body".into());
        let received: Sighting = serde_json::from_str(&serde_json::to_string(&sent).unwrap()).unwrap();
        assert_eq!(received, sent);
    }

    #[test]
    fn output_that_imitates_an_exit_code_loses_to_the_real_one() {
        assert_eq!(number_after("code 0\nexited with code 3.", "code "), Some(3));
        assert_eq!(number_after("code none", "code "), None);
    }
}
