//! The proxy between an MCP client and a server on standard input and output. Each message is one line.
//!
//! Bytes are passed on as they came, whatever they are. The only lines of our own answer calls that are denied.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{ExitCode, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use hookward_adapters::json;
use hookward_events::text::printable;
use hookward_platform::wrapper;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{TOO_LARGE, read_line};

/// For the last of a dead server's output, whose pipe something that it started may hold open.
const LAST_WORDS: Duration = Duration::from_secs(2);
const BUFFER_BYTES: usize = 64 << 10;
/// What the model is told of a tool, and so what could turn it against its user.
const DESCRIBING: [&str; 5] = ["title", "description", "inputSchema", "outputSchema", "annotations"];

/// The hash of what describes each tool, by the tool's name.
pub type Fingerprints = BTreeMap<String, String>;

pub trait Judge: Send + Sync + 'static {
    /// Why the call is denied, if it is. `unreadable` says why it may not be whole.
    fn denial(&self, tool: &str, arguments: Value, unreadable: Option<&str>) -> Option<String>;
    fn see_tools(&self, tools: Fingerprints);
}

/// Runs `server`, a program and its arguments, until it ends. Gives its status.
pub fn run(server: &[OsString], judge: Arc<dyn Judge>) -> Result<ExitCode> {
    let (program, arguments) = server.split_first().context("name the server's program after `--`")?;
    let mut command = wrapper::command(program);
    let started = command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = started.with_context(|| {
        format!("cannot start the MCP server `{}`", printable(&program.to_string_lossy()))
    })?;
    let (to_server, from_server) =
        child.stdin.take().zip(child.stdout.take()).context("the server has no pipes")?;

    let (for_calls, (finished, output_ended)) = (judge.clone(), mpsc::channel());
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
        let problem = problem.filter(|_| !line.trim_ascii().is_empty());
        let unreadable = if is_whole { problem.as_deref() } else { Some(TOO_LARGE) };
        let Some(denial) = first_denial(&mut message, unreadable, judge) else {
            server.write_all(&line)?;
            if !is_whole {
                rest_of_line(input, |part| server.write_all(part))?;
            }
            continue;
        };
        let mut tail = line.split_off(line.len().saturating_sub(256));
        if !is_whole {
            rest_of_line(input, |part| {
                tail.drain(..tail.len().saturating_sub(256));
                tail.write_all(part)
            })?;
        }
        if let Some(fields) = message.as_object_mut().filter(|_| unreadable.is_some()) {
            fields.entry("id").or_insert_with(|| closing_id(&tail));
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

/// Some SDKs write the id last, where a message that is not read in full hides it.
fn closing_id(tail: &[u8]) -> Value {
    let tail = String::from_utf8_lossy(tail);
    let last = tail.rsplit_once("\"id\":").map(|(_, rest)| json::read(format!("{{\"id\":{rest}").as_bytes()));
    last.map(|read| read.value["id"].clone()).unwrap_or_default()
}

/// A tool error, which the model reads, and not a failure of the protocol. Notifications get no answer.
fn refusal(message: &Value, why: &str) -> Option<Value> {
    let error = |id: &Value| json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32600, "message": why}});
    match message {
        Value::Array(batch) => {
            let replies: Vec<Value> = batch.iter().filter_map(|request| refusal(request, why)).collect();
            (!replies.is_empty()).then(|| replies.into())
        }
        Value::Object(_) if message["method"] == "tools/call" => {
            let result = json!({"content": [{"type": "text", "text": why}], "isError": true, "resultType": "complete"});
            Some(json!({"jsonrpc": "2.0", "id": message.get("id")?, "result": result}))
        }
        Value::Object(_) => message.get("id").map(error),
        _ => Some(error(&Value::Null)),
    }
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
        let mut client = client();
        tell_client(&mut client, &line)?;
        if !is_whole {
            rest_of_line(server, |part| tell_client(&mut client, part))?;
        }
        drop(client);
        // Every line is looked at, since clients take ids more loosely than we could match them.
        let tools = fingerprints(&mut json::read(&line).value);
        if !tools.is_empty() {
            judge.see_tools(tools);
        }
    }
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
