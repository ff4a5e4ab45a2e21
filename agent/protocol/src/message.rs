//! What the relay asks and what it is told.

use std::borrow::Cow;
use std::time::Duration;

use crate::frame::{Frame, Writer};

/// A payload of up to this size is short: judging that much text takes no longer than starting the fallback does.
pub const SHORT_BYTES: usize = 4096;
/// The most that is read of one line or one body of an input other than a hook, after any decoding. It is also
/// the largest result that is searched for secrets and passed on.
pub const MESSAGE_BYTES: usize = 16 << 20;
pub const TOO_LARGE: &str = "the message is larger than the limit of 16 MiB";
/// The `op` of a frame that holds a [`Request`].
pub const HOOK: &str = "hook";
/// The `hookward` subcommand that judges one [`Request`] from standard input.
pub const FALLBACK_COMMAND: &str = "judge-call";
/// The fallback must answer within this time of the relay's start.
pub const FALLBACK_TIME: Duration = Duration::from_millis(2600);
/// The relay listens this much longer, and then ends the fallback.
pub const FALLBACK_GRACE: Duration = Duration::from_millis(200);

/// The whole payload of a call by `hookward selftest`. No agent's call can be this, and it is neither judged nor recorded.
pub const SELFTEST_PAYLOAD: &[u8] = br#"{"hookward_selftest":true}"#;

/// It has no `Debug`, since its payload and environment hold secrets.
#[derive(Default, PartialEq)]
pub struct Request<'a> {
    pub call_id: Cow<'a, str>,
    pub agent: Cow<'a, str>,
    pub event: Cow<'a, str>,
    pub scope: Cow<'a, str>,
    pub env: Vec<(String, String)>,
    /// With a result: the agent's [environment](crate::environment).
    pub environment: Cow<'a, str>,
    /// From a container: the agent's home folder there.
    pub container_home: Cow<'a, str>,
    pub payload: &'a [u8],
    /// Why the payload is not whole; empty if it is.
    pub fault: Cow<'a, str>,
    /// Whether the sender answers [look-ups](crate::lookup) on this connection. The first release's relay does not.
    pub can_look: bool,
    /// For the fallback: when it must answer, in Unix milliseconds. A relay that gives this also reads [`Progress`].
    pub answer_by: Option<i64>,
    /// For the fallback.
    pub daemon: Daemon,
}

/// How it went with the daemon, which has given no answer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Daemon {
    #[default]
    Absent,
    /// It is there, and did not take the call.
    Busy,
    /// It has the call, and the relay still listens for its answer.
    Working,
}

/// What the fallback says before its answer, so that the relay knows whose doing it is if none comes.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Progress {
    /// The program runs and the policy has loaded.
    Judging,
    /// The call has taken far more processor time than an ordinary one.
    Slow,
}

impl Progress {
    fn name(self) -> &'static str {
        match self {
            Self::Judging => "judging",
            Self::Slow => "slow",
        }
    }

    pub fn encode(self) -> Vec<u8> {
        Writer::default().field("progress", self.name()).finish()
    }

    pub fn decode(frame: &Frame) -> Option<Self> {
        [Self::Judging, Self::Slow].into_iter().find(|progress| frame.text("progress") == progress.name())
    }
}

impl<'a> Request<'a> {
    pub fn is_long(&self) -> bool {
        self.payload.len() > SHORT_BYTES
    }

    pub fn encode(&self) -> Vec<u8> {
        self.all_but_payload().field("payload", self.payload).finish()
    }

    /// Writes what [`Self::encode`] gives, without a copy of a large payload.
    pub fn write_to(&self, out: &mut impl std::io::Write) -> std::io::Result<()> {
        self.all_but_payload().finish_into(out, "payload", self.payload)
    }

    fn all_but_payload(&self) -> Writer {
        let mut head = Writer::default()
            .field("op", HOOK)
            .field("call_id", &*self.call_id)
            .field("agent", &*self.agent)
            .field("event", &*self.event)
            .field("scope", &*self.scope)
            .field("fault", &*self.fault);
        if !self.environment.is_empty() {
            head = head.field("environment", &*self.environment);
        }
        if !self.container_home.is_empty() {
            head = head.field("container_home", &*self.container_home);
        }
        if self.can_look {
            head = head.field("can_look", "");
        }
        if let Some(time) = self.answer_by {
            head = head.field("answer_by", time.to_string());
        }
        head = match self.daemon {
            Daemon::Absent => head,
            Daemon::Busy => head.field("daemon", "busy"),
            Daemon::Working => head.field("daemon", "working"),
        };
        self.env.iter().fold(head, |frame, (name, value)| frame.field("env", [name, "=", value].concat()))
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
            environment: frame.text("environment"),
            container_home: frame.text("container_home"),
            payload: frame.bytes("payload"),
            fault: frame.text("fault"),
            can_look: frame.has("can_look"),
            answer_by: frame.text("answer_by").parse().ok(),
            daemon: match frame.bytes("daemon") {
                b"busy" => Daemon::Busy,
                b"working" => Daemon::Working,
                _ => Daemon::Absent,
            },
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

/// A ready response for each agent and event, for a call that nobody judges. They are frames, one after another.
#[derive(Default)]
pub struct ReplyTable(pub Vec<u8>);

impl ReplyTable {
    pub fn add(&mut self, agent: &str, event: &str, response: &Response) {
        self.add_under("event", agent, event, response);
    }

    /// For a call that goes unjudged because of its own text. An older relay passes these over.
    pub fn add_for_own_text(&mut self, agent: &str, event: &str, response: &Response) {
        self.add_under("own_text", agent, event, response);
    }

    pub fn find(&self, agent: &str, event: &str) -> Option<Response> {
        self.find_under("event", agent, event)
    }

    pub fn find_for_own_text(&self, agent: &str, event: &str) -> Option<Response> {
        self.find_under("own_text", agent, event)
    }

    fn add_under(&mut self, key: &'static str, agent: &str, event: &str, response: &Response) {
        self.0.extend(response.fields(Writer::default().field("agent", agent).field(key, event)).finish());
    }

    fn find_under(&self, key: &'static str, agent: &str, event: &str) -> Option<Response> {
        let mut rest = self.0.as_slice();
        let within_table =
            |size| if size > self.0.len() { Err(std::io::ErrorKind::InvalidData.into()) } else { Ok(()) };
        std::iter::from_fn(|| Frame::read(&mut rest, within_table).ok())
            .find(|frame| frame.text("agent") == agent && frame.has(key) && frame.text(key) == event)
            .and_then(|frame| Response::decode(&frame))
    }
}
