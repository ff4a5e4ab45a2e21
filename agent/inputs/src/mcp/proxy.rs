//! The proxy between an MCP client and a server on standard input and output. Each message is one line.
//!
//! Bytes are passed on as they came, whatever they are, but for the secrets in a result. The only lines of our own
//! answer calls that are denied, and stand in for results that are withheld.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Write};
use std::process::{ExitCode, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use hookward_adapters::json;
use hookward_events::text::printable;
use hookward_platform::wrapper;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use super::results::Screened;
use super::results::may_hold_output;
use crate::{TOO_LARGE, read_line};

/// For the last of a dead server's output, whose pipe something that it started may hold open.
const LAST_WORDS: Duration = Duration::from_secs(2);
const INVALID_REQUEST: i32 = -32600;
const BUFFER_BYTES: usize = 64 << 10;
/// What the model is told of a tool, and so what could turn it against its user.
const DESCRIBING: [&str; 5] = ["title", "description", "inputSchema", "outputSchema", "annotations"];

/// The hash of what describes each tool, by the tool's name.
pub type Fingerprints = BTreeMap<String, String>;

/// What one message of a server tells the model, as hashes.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub tools: Fingerprints,
    /// `None` for a message that has no place for instructions. Having none in that place has a hash too.
    pub instructions: Option<String>,
}

pub trait Judge: Send + Sync + 'static {
    /// Why the call is denied, if it is. `unreadable` says why it may not be whole.
    fn denial(&self, tool: &str, arguments: Value, unreadable: Option<&str>) -> Option<String>;
    fn see(&self, description: Description);
    /// `line` is one of the server's messages, and `unreadable` says why it is not all of it.
    fn screen(&self, line: &str, unreadable: Option<&str>) -> Screened;
}

/// Runs `server`, a program and its arguments, until it ends. Gives its status. If this process is killed, the
/// server ends too; `keeper` is as for [`wrapper::tied_command`].
pub fn run(server: &[OsString], keeper: &[&str], judge: Arc<dyn Judge>) -> Result<ExitCode> {
    let (program, arguments) = server.split_first().context("name the server's program after `--`")?;
    let start = || {
        wrapper::tied_command(keeper, program, arguments)?
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
    };
    let mut child = start().with_context(|| cannot_start(program))?;
    let (to_server, from_server) =
        child.stdin.take().zip(child.stdout.take()).context("the server has no pipes")?;

    let for_calls = judge.clone();
    let (finished, output_ended) = mpsc::channel();
    // The lock keeps a refusal out of the middle of a result's line.
    let client = || io::stdout().lock();
    // When this thread ends, the server's input closes, which tells it to stop.
    thread::Builder::new().name("calls".into()).spawn(move || {
        let mut calls = BufReader::with_capacity(BUFFER_BYTES, io::stdin().lock());
        pass_calls(&mut calls, to_server, client, &*for_calls)
    })?;
    thread::Builder::new().name("results".into()).spawn(move || {
        finished.send(pass_results(&mut BufReader::with_capacity(BUFFER_BYTES, from_server), client, &*judge))
    })?;
    let code = wrapper::wait(&mut child)?;
    let _ = output_ended.recv_timeout(LAST_WORDS);
    Ok(code)
}

/// The work of the keeper that [`run`] starts for `server`.
#[cfg(unix)]
pub fn keep(server: &[OsString], proxy_id: u32) -> Result<ExitCode> {
    let (program, arguments) = server.split_first().context("name the server's program after `--`")?;
    let mut command = std::process::Command::new(program);
    command.args(arguments);
    wrapper::keep(command, proxy_id).with_context(|| cannot_start(program))
}

fn cannot_start(program: &OsStr) -> String {
    format!("cannot start the MCP server `{}`", printable(&program.to_string_lossy()))
}

pub fn pass_calls<Client: Write>(
    input: &mut impl BufRead,
    mut server: impl Write,
    client: impl Fn() -> Client,
    judge: &dyn Judge,
) -> io::Result<()> {
    let mut line = Vec::new();
    loop {
        let is_whole = read_line(input, &mut line)?;
        if line.is_empty() {
            return Ok(());
        }
        let json::Read { value: mut message, problem } = json::read(&line);
        let is_blank = line.trim_ascii().is_empty();
        let problem = if is_blank { None } else { problem };
        let unreadable = if is_whole { problem.as_deref() } else { Some(TOO_LARGE) };
        let Some(denial) = first_denial(&mut message, unreadable, judge) else {
            server.write_all(&line)?;
            if !is_whole {
                rest_of_line(input, |part| server.write_all(part))?;
            }
            continue;
        };
        let tail = skip_to_tail(input, &line, is_whole)?;
        if unreadable.is_some() {
            complete_from_tail(&mut message, &tail);
        }
        if let Some(reply) = refusal(&message, &denial) {
            tell_client(&mut client(), format!("{reply}\n").as_bytes())?;
        }
    }
}

/// A batch is passed on unchanged or not at all, so one denied call refuses the whole.
fn first_denial(message: &mut Value, unreadable: Option<&str>, judge: &dyn Judge) -> Option<String> {
    let is_call = |request: &Value| request["method"] == "tools/call";
    // What is known to be no call, such as a large answer to the server, is not ours to judge.
    let is_other = message["method"].is_string() || message.get("result").is_some();
    let requests = match message {
        Value::Array(batch) => &mut batch[..],
        one => std::slice::from_mut(one),
    };
    if unreadable.is_some() && !is_other && !requests.iter().any(is_call) {
        return judge.denial("", Value::Null, unreadable);
    }
    requests.iter_mut().filter(|request| is_call(request)).find_map(|request| {
        let arguments = request.pointer_mut("/params/arguments").map(Value::take).unwrap_or_default();
        judge.denial(json::text(request, &["params.name"]), arguments, unreadable)
    })
}

/// Some SDKs write the id and the task last, where a message that is not read in full hides them.
fn complete_from_tail(message: &mut Value, tail: &[u8]) {
    let tail = String::from_utf8_lossy(tail);
    let closing = |key: &str| {
        let last = tail.rsplit_once(&format!("\"{key}\":"));
        last.map_or(Value::Null, |(_, rest)| json::read(format!("[{rest}").as_bytes()).value[0].clone())
    };
    if let Some(parameters) = message.get_mut("params").and_then(Value::as_object_mut) {
        parameters.entry("task").or_insert_with(|| closing("task"));
    }
    if let Some(fields) = message.as_object_mut() {
        fields.entry("id").or_insert_with(|| closing("id"));
    }
}

/// The answer to a message that is not passed on. Notifications get none.
fn refusal(message: &Value, why: &str) -> Option<Value> {
    let error = json!({"code": INVALID_REQUEST, "message": why});
    let id = match message {
        Value::Array(batch) => {
            let replies: Vec<Value> = batch.iter().filter_map(|request| refusal(request, why)).collect();
            return (!replies.is_empty()).then(|| replies.into());
        }
        Value::Object(fields) => fields.get("id")?,
        _ => &Value::Null,
    };
    // MCP has no null id. An error that answers no known request leaves the id out.
    if !id.is_string() && !id.is_number() {
        return Some(json!({"jsonrpc": "2.0", "error": error}));
    }
    // A client that asked for a task takes no result but a task, and would lose the reason.
    if message["method"] != "tools/call" || message["params"]["task"].is_object() {
        return Some(json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }
    // The model reads a tool's error, which it may never do with a failure of the protocol.
    let result =
        json!({"content": [{"type": "text", "text": why}], "isError": true, "resultType": "complete"});
    Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

/// Reads what is left of a line that is not passed on, and gives its last bytes.
fn skip_to_tail(input: &mut impl BufRead, start: &[u8], is_whole: bool) -> io::Result<Vec<u8>> {
    let mut tail = start[start.len().saturating_sub(256)..].to_vec();
    if !is_whole {
        rest_of_line(input, |part| {
            tail.drain(..tail.len().saturating_sub(256));
            tail.write_all(part)
        })?;
    }
    tail.drain(..tail.len().saturating_sub(256));
    Ok(tail)
}

fn rest_of_line(input: &mut impl BufRead, mut each: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut part = Vec::new();
    loop {
        let is_last = read_line(input, &mut part)?;
        each(&part)?;
        if is_last {
            return Ok(());
        }
    }
}

fn tell_client(client: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    client.write_all(bytes).and_then(|()| client.flush())
}

pub fn pass_results<Client: Write>(
    server: &mut impl BufRead,
    client: impl Fn() -> Client,
    judge: &dyn Judge,
) -> io::Result<()> {
    let mut line = Vec::new();
    loop {
        let is_whole = read_line(server, &mut line)?;
        if line.is_empty() {
            return Ok(());
        }
        let json::Read { value: mut message, problem } = json::read(&line);
        let screened = if !is_whole {
            judge.screen("", Some(TOO_LARGE))
        } else if may_hold_output(&message) || problem.is_some() && line.contains(&b'"') {
            judge.screen(&String::from_utf8_lossy(&line), None)
        } else {
            Screened::Unchanged
        };
        match screened {
            Screened::Unchanged => {
                let mut client = client();
                tell_client(&mut client, &line)?;
                if !is_whole {
                    rest_of_line(server, |part| tell_client(&mut client, part))?;
                }
            }
            Screened::Masked(masked) => tell_client(&mut client(), masked.as_bytes())?,
            Screened::Withheld(why) => {
                complete_from_tail(&mut message, &skip_to_tail(server, &line, is_whole)?);
                // Nobody waits for the server's own requests and notifications.
                if message["method"].is_null()
                    && let Some(reply) = refusal(&message, &why)
                {
                    tell_client(&mut client(), format!("{reply}\n").as_bytes())?;
                }
            }
        }
        // Every line is looked at, since clients take ids more loosely than we could match them.
        let description =
            Description { instructions: instructions(&message), tools: fingerprints(&mut message) };
        if description != Description::default() {
            judge.see(description);
        }
    }
}

/// The answers to `initialize` and to `server/discover` carry the instructions, beside the server's capabilities.
fn instructions(message: &Value) -> Option<String> {
    if let Value::Array(batch) = message {
        return batch.iter().find_map(instructions);
    }
    let result = &message["result"];
    let is_greeting =
        ["capabilities", "protocolVersion", "supportedVersions"].iter().any(|key| !result[key].is_null());
    is_greeting.then(|| hex::encode(&Sha256::digest(json::text(result, &["instructions"]))[..16]))
}

fn fingerprints(message: &mut Value) -> Fingerprints {
    if let Value::Array(batch) = message {
        return batch.iter_mut().flat_map(fingerprints).collect();
    }
    let tools = message.pointer_mut("/result/tools").and_then(Value::as_array_mut);
    let mut described = BTreeMap::<String, Sha256>::new();
    for tool in tools.into_iter().flatten() {
        tool.sort_all_objects();
        // A second tool of the same name changes the first one's hash.
        let hash = described.entry(json::text(tool, &["name"]).to_owned()).or_default();
        DESCRIBING.iter().for_each(|key| hash.update(format!("{}\n", tool[key])));
    }
    described.into_iter().map(|(name, hash)| (name, hex::encode(&hash.finalize()[..16]))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(tools: &str) -> Fingerprints {
        fingerprints(
            &mut json::read(format!(r#"{{"id":1,"result":{{"tools":[{tools}]}}}}"#).as_bytes()).value,
        )
    }

    #[test]
    fn a_fingerprint_follows_the_meaning_and_not_the_spelling() {
        let first = of(r#"{"name":"a","description":"x","inputSchema":{"type":"object","required":[]}}"#);
        assert_eq!(first.len(), 1);
        assert_eq!(
            first,
            of(r#"{"inputSchema": {"required":[], "type":"object"}, "description":"\u0078", "name":"a"}"#)
        );
        assert_ne!(
            first,
            of(r#"{"name":"a","description":"y","inputSchema":{"type":"object","required":[]}}"#)
        );
        assert_ne!(
            first,
            of(r#"{"name":"a","description":"x","inputSchema":{"type":"object","required":["b"]}}"#)
        );
        assert_ne!(of(r#"{"name":"a"}"#), of(r#"{"name":"a","description":"x"},{"name":"a"}"#));
    }
}
