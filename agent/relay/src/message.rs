//! What the relay asks and what it is told.

use std::borrow::Cow;

use crate::frame::{Frame, Writer};

/// The `op` of a frame that holds a [`Request`].
pub const HOOK: &str = "hook";
/// The `hookward` subcommand that judges one [`Request`] from standard input.
pub const FALLBACK_COMMAND: &str = "judge-call";

#[derive(Debug, Default)]
pub struct Request<'a> {
    pub call_id: Cow<'a, str>,
    pub agent: Cow<'a, str>,
    pub event: Cow<'a, str>,
    pub scope: Cow<'a, str>,
    pub env: Vec<(String, String)>,
    pub payload: &'a [u8],
    /// Why the payload is not whole; empty if it is.
    pub fault: Cow<'a, str>,
}

impl<'a> Request<'a> {
    pub fn encode(&self) -> Vec<u8> {
        let head = Writer::default()
            .field("op", HOOK)
            .field("call_id", &*self.call_id)
            .field("agent", &*self.agent)
            .field("event", &*self.event)
            .field("scope", &*self.scope)
            .field("fault", &*self.fault);
        let with_env = self
            .env
            .iter()
            .fold(head, |frame, (name, value)| frame.field("env", [name, "=", value].concat()));
        with_env.field("payload", self.payload).finish()
    }

    pub fn decode(frame: &'a Frame) -> Self {
        let variable = |pair| {
            String::from_utf8_lossy(pair)
                .split_once('=')
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
        };
        Self {
            call_id: frame.text("call_id"),
            agent: frame.text("agent"),
            event: frame.text("event"),
            scope: frame.text("scope"),
            env: frame.all("env").filter_map(variable).collect(),
            payload: frame.bytes("payload"),
            fault: frame.text("fault"),
        }
    }
}

/// Exactly what the agent is to get. The default gives no opinion to an agent that we know nothing of.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Response {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: u8,
    /// `pass`, `ask` or `deny`: what the three fields above amount to.
    pub verdict: String,
}

impl Response {
    pub fn encode(&self) -> Vec<u8> {
        self.fields(Writer::default()).finish()
    }

    fn fields(&self, frame: Writer) -> Writer {
        frame
            .field("stdout", &self.stdout)
            .field("stderr", &self.stderr)
            .field("exit_code", [self.exit_code])
            .field("verdict", &self.verdict)
    }

    /// `None` if the frame is a refusal, or anything else but a response.
    pub fn decode(frame: &Frame) -> Option<Self> {
        Some(Self {
            exit_code: *frame.bytes("exit_code").first()?,
            stdout: frame.text("stdout").into_owned(),
            stderr: frame.text("stderr").into_owned(),
            verdict: frame.text("verdict").into_owned(),
        })
    }
}

/// The policy's `on_error` as a ready response for each agent and event, one frame after another.
#[derive(Default)]
pub struct ReplyTable(pub Vec<u8>);

impl ReplyTable {
    pub fn add(&mut self, agent: &str, event: &str, response: &Response) {
        self.0
            .extend(response.fields(Writer::default().field("agent", agent).field("event", event)).finish());
    }

    pub fn find(&self, agent: &str, event: &str) -> Option<Response> {
        let mut rest = self.0.as_slice();
        let within_table =
            |size| if size > self.0.len() { Err(std::io::ErrorKind::InvalidData.into()) } else { Ok(()) };
        std::iter::from_fn(|| Frame::read(&mut rest, within_table).ok())
            .find(|frame| frame.text("agent") == agent && frame.text("event") == event)
            .and_then(|frame| Response::decode(&frame))
    }
}
