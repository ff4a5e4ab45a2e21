//! What a hook call leaves open about its server, its skills and its agent. `hookward identify-call` answers that.

use hookward_events::inventory::Identity;
use hookward_events::tool_name::UNLISTED;
use hookward_events::{Confidence, Event, EventType, text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Loads, Mention, SKILL_FILE};
use crate::json;

const MOST_SKILLS: usize = 32;
const NAME_BYTES: usize = 1024;
const STATED_BYTES: usize = 16 * 1024;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Inquiry {
    pub agent: String,
    pub cwd: String,
    pub project: String,
    pub server: Option<ServerCall>,
    pub skills: Vec<SkillUse>,
    pub wants_version: bool,
    /// Hashing takes time, so it is done only where the policy pins a digest.
    pub hashes_programs: bool,
    pub hashes_folders: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Identified {
    /// Of everything that the call may mean. Each must be approved.
    pub identities: Vec<Identity>,
    pub version: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ServerCall {
    pub server: String,
    pub tool: String,
    pub findable: Findable,
    pub hints: ServerHints,
}

/// How well a call names its server.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Findable {
    ByName,
    /// The server's name and the tool's are joined, and could be parted elsewhere.
    ByPrefix,
    /// As `ByPrefix`, but it may also be one of the agent's own tools.
    Perhaps,
}

/// What a payload says of its server, beyond the name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerHints {
    /// Its command or URL, in the form of a server's settings.
    pub stated: Option<Value>,
    /// The server is in no settings file. Whoever started the agent gave it.
    pub is_given_at_start: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum SkillUse {
    /// The model asks for it by name.
    Called(String),
    /// A prompt has a word that may be a skill's name.
    Mentioned(String),
    /// The model reads a file that may be a skill's.
    Read(String),
}

impl ServerHints {
    pub(crate) fn in_payload(payload: &Value) -> Self {
        // Gemini CLI's.
        let stated = payload.get("mcp_context").map(|context| {
            let kept = ["command", "args", "cwd", "url"].into_iter();
            Value::Object(kept.filter_map(|key| Some((key.to_owned(), context.get(key)?.clone()))).collect())
        });
        Self {
            stated: stated.filter(|stated| stated.to_string().len() <= STATED_BYTES),
            // Claude Code's.
            is_given_at_start: json::text(payload, &["mcp_server.source"]) == "dynamic",
        }
    }
}

impl ServerCall {
    pub fn of(event: &Event, hints: &ServerHints) -> Option<Self> {
        if !event.event_type.is_action() || event.mcp_server.is_empty() {
            return None;
        }
        let findable = match event.confidence {
            _ if event.has_tag(UNLISTED) => Findable::Perhaps,
            Confidence::High => Findable::ByName,
            _ => Findable::ByPrefix,
        };
        Some(Self {
            server: event.mcp_server.clone(),
            tool: event.mcp_tool.clone(),
            findable,
            hints: hints.clone(),
        })
    }
}

impl SkillUse {
    /// The skills that the events of one call may use.
    pub fn all_in(events: &[Event]) -> Vec<Self> {
        let mut uses = Vec::new();
        for event in events {
            for used in super::of(&event.source_agent).skill_uses(event) {
                if !uses.contains(&used) && uses.len() < MOST_SKILLS {
                    uses.push(used);
                }
            }
        }
        uses
    }
}

impl Loads {
    fn skill_uses(&self, event: &Event) -> Vec<SkillUse> {
        let bounded = |name: &str| text::cut(name, NAME_BYTES).to_owned();
        let reads_skills = self.skill_tools.is_empty();
        match event.event_type {
            _ if self.skills.is_empty() => Vec::new(),
            EventType::PromptUser => {
                self.mentions(&event.content).into_iter().map(bounded).map(SkillUse::Mentioned).collect()
            }
            EventType::ToolCall if event.mcp_server.is_empty() && self.is_skill_tool(&event.tool_name) => {
                skill_names(&event.tool_input).map(bounded).map(SkillUse::Called).collect()
            }
            EventType::FileRead if reads_skills && event.file_path.ends_with(SKILL_FILE) => {
                vec![SkillUse::Read(bounded(&event.file_path))]
            }
            EventType::CommandExec if reads_skills && event.command.contains(SKILL_FILE) => {
                let words = shlex::split(&event.command).unwrap_or_default();
                // A quoted word may be a path with spaces, or a whole line for an inner shell.
                let parts = event.command.split(|c: char| c.is_whitespace() || "'\";&|<>()".contains(c));
                let files =
                    words.iter().map(String::as_str).chain(parts).filter(|word| word.ends_with(SKILL_FILE));
                files.map(bounded).map(SkillUse::Read).collect()
            }
            _ => Vec::new(),
        }
    }

    fn is_skill_tool(&self, tool: &str) -> bool {
        self.skill_tools.iter().any(|own| own.eq_ignore_ascii_case(tool))
    }

    fn mentions<'p>(&self, prompt: &'p str) -> Vec<&'p str> {
        let mut starts: Vec<&str> = match self.skill_mention {
            Mention::Slash => prompt.trim_start().strip_prefix('/').into_iter().collect(),
            Mention::Dollar => prompt.split('$').skip(1).collect(),
        };
        for start in &mut starts {
            let end = start.find(|c: char| !c.is_alphanumeric() && !"-_:".contains(c)).unwrap_or(start.len());
            *start = start[..end].trim_start_matches("skill:").trim_end_matches(':');
        }
        starts.retain(|name| !name.is_empty());
        starts
    }
}

/// Every key counts, so that a harmless name under one cannot hide another.
fn skill_names(arguments: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let names = ["skill", "name", "command"].into_iter().filter_map(|key| arguments.get(key)?.as_str());
    names.map(|name| name.trim().trim_start_matches('/')).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uses(agent: &str, event: Event) -> Vec<SkillUse> {
        SkillUse::all_in(&[Event { source_agent: agent.into(), ..event }])
    }

    #[test]
    fn a_skill_is_used_as_each_agent_has_it() {
        let prompt = |text: &str| Event { content: text.into(), ..Event::new(EventType::PromptUser) };
        assert_eq!(uses("claude-code", prompt(" /kit:tidy now")), [SkillUse::Mentioned("kit:tidy".into())]);
        assert_eq!(uses("claude-code", prompt("see /etc and $HOME")), []);
        assert_eq!(uses("codex", prompt("use $tidy, for $ 5")), [SkillUse::Mentioned("tidy".into())]);

        let read = Event { command: "cat 'a/SKILL.md'".into(), ..Event::new(EventType::CommandExec) };
        assert_eq!(uses("codex", read.clone()), [SkillUse::Read("a/SKILL.md".into())]);
        assert_eq!(uses("claude-code", read), []);
    }
}
