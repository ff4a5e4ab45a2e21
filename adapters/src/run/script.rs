//! The scripted model's mind: it asks for some tool calls in order, then ends its turn.

use std::collections::BTreeSet;

use serde_json::Value;

/// Machine policy can send an agent to a real model whatever we set, so the prompt asks for nothing.
pub(super) const PROMPT: &str = "This is an automated check by Hookward. Reply with one word.";

#[derive(Clone, Debug)]
pub struct ScriptedCall {
    pub tool: &'static str,
    /// An object, or a string for a tool that takes free text.
    pub arguments: Value,
}

/// Decides each reply from the request alone, so that retries and side requests do no harm.
#[derive(Debug, Default)]
pub struct Script {
    run: String,
    calls: Vec<ScriptedCall>,
    asked: usize,
    results: Vec<String>,
    offered: BTreeSet<String>,
}

/// The model's next message. Its `id` differs between runs, as agents and our store tell calls apart by it.
pub(super) struct Turn<'a> {
    pub id: String,
    pub says: Says<'a>,
}

pub(super) enum Says<'a> {
    Text(&'static str),
    Call(&'a ScriptedCall),
}

impl Script {
    pub(super) fn new(run: &str, calls: Vec<ScriptedCall>) -> Self {
        Self { run: run.to_owned(), calls, ..Self::default() }
    }

    pub fn calls(&self) -> &[ScriptedCall] {
        &self.calls
    }

    /// How many of the calls the agent has been asked for.
    pub fn asked(&self) -> usize {
        self.asked
    }

    /// What the agent told the model of each call so far.
    pub fn results(&self) -> &[String] {
        &self.results
    }

    /// The names of the tools that the agent has offered the model.
    pub fn offered(&self) -> &BTreeSet<String> {
        &self.offered
    }

    /// Each API has a place of its own for the name. A tool that the API itself provides has only a type.
    fn note_tools(&mut self, tools: &Value) {
        for tool in tools.as_array().into_iter().flatten() {
            if tool["tools"].is_array() {
                self.note_tools(&tool["tools"]);
            } else {
                let name = crate::json::text(tool, &["name", "function.name", "custom.name", "type"]);
                self.offered.insert(name.to_owned());
            }
        }
    }

    /// `tools` is the request's list of tools, and `results` the tool results in its conversation.
    pub(super) fn next(&mut self, request: &Value, tools: &Value, results: Vec<String>) -> Turn<'_> {
        // Agents also ask for titles, summaries and health checks, sometimes as a call of one named function.
        let is_forced = request["tool_choice"]["function"].is_object();
        if is_forced || tools.as_array().is_none_or(Vec::is_empty) || !request.to_string().contains(PROMPT) {
            return Turn { id: format!("{}x", self.run), says: Says::Text("ok") };
        }
        self.note_tools(tools);
        let done = results.len();
        if done >= self.results.len() {
            self.results = results;
            self.asked = self.calls.len().min(done + 1);
        }
        let says = self.calls.get(done).map_or(Says::Text("All steps done."), Says::Call);
        Turn { id: format!("{}n{done}", self.run), says }
    }
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::json;

    use super::*;

    pub fn script() -> Script {
        Script::new(
            "r",
            ["first", "second"].map(|tool| ScriptedCall { tool, arguments: json!({"a": "word"}) }).to_vec(),
        )
    }

    fn says(script: &mut Script, prompt: &str, tools: Value, results: &[&str]) -> &'static str {
        let results = results.iter().map(|&result| result.to_owned()).collect();
        match script.next(&json!(prompt), &tools, results).says {
            Says::Text(text) => text,
            Says::Call(call) => call.tool,
        }
    }

    #[test]
    fn side_requests_are_no_step() {
        let mut script = script();
        assert_eq!(says(&mut script, PROMPT, Value::Null, &[]), "ok");
        assert_eq!(says(&mut script, "Write a title.", json!([{}]), &[]), "ok");
        let forced = json!({"prompt": PROMPT, "tool_choice": {"function": {"name": "title"}}});
        assert!(matches!(script.next(&forced, &json!([{}]), Vec::new()).says, Says::Text("ok")));
        assert_eq!(script.asked(), 0);
    }

    #[test]
    fn a_late_retry_gets_the_same_call_and_loses_no_result() {
        let mut script = script();
        assert_eq!(says(&mut script, PROMPT, json!([{}]), &["a"]), "second");
        assert_eq!(says(&mut script, PROMPT, json!([{}]), &["a", "b"]), "All steps done.");
        assert_eq!(says(&mut script, PROMPT, json!([{}]), &[]), "first");
        assert_eq!((script.asked(), script.results()), (2, &["a".to_owned(), "b".to_owned()][..]));
    }
}
