//! Something between a device and its console, which sees every request and may answer in the console's place.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use crate::rig::{http, text};

/// What becomes of a request.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    PassedOn,
    /// With this status, and these lines added to the reply's head.
    Refused(u16, &'static str),
    /// Neither passed on nor answered.
    Hangs,
    /// Passed on, and the connection is closed without the reply.
    ReplyLost,
}

/// Takes a request's path and body.
type Rule = Box<dyn Fn(&str, &str) -> Fate + Send>;

#[derive(Default)]
struct Shared {
    bodies: Vec<u8>,
    paths: Vec<(String, Instant)>,
    rule: Option<Rule>,
    /// A part of a path, and what to answer for it with status 200.
    substitutes: Vec<(&'static str, Vec<u8>)>,
}

pub struct Proxy {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
}

impl Proxy {
    pub fn to(console: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), shared: Arc::default() };
        let console = console.to_owned();
        let shared = proxy.shared.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let console = console.clone();
                let shared = shared.clone();
                std::thread::spawn(move || pass_on(&stream, &console, &shared));
            }
        });
        proxy
    }

    pub fn substitute(&self, substitutes: &[(&'static str, &[u8])]) {
        self.shared.lock().unwrap().substitutes =
            substitutes.iter().map(|(path, body)| (*path, body.to_vec())).collect();
    }

    /// Decides the fate of requests from now on, by their path and body.
    pub fn set_rule(&self, rule: impl Fn(&str, &str) -> Fate + Send + 'static) {
        self.shared.lock().unwrap().rule = Some(Box::new(rule));
    }

    /// Gives requests whose path holds `part` this fate, and passes the others on.
    pub fn set_fate(&self, part: &'static str, fate: Fate) {
        self.set_rule(move |path, _| if path.contains(part) { fate } else { Fate::PassedOn });
    }

    /// When each request came whose path holds `part`.
    pub fn times_of(&self, part: &str) -> Vec<Instant> {
        let shared = self.shared.lock().unwrap();
        shared.paths.iter().filter(|(path, _)| path.contains(part)).map(|(_, time)| *time).collect()
    }

    pub fn all_that_was_sent(&self) -> String {
        text(&self.shared.lock().unwrap().bodies)
    }
}

fn pass_on(mut stream: &TcpStream, console: &str, shared: &Mutex<Shared>) -> Option<()> {
    let mut input = BufReader::new(stream);
    let head: Vec<String> =
        input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    let mut body = vec![0; header("content-length: ").parse().unwrap_or(0)];
    input.read_exact(&mut body).ok()?;
    let mut request_line = head.first()?.split(' ');
    let method = request_line.next()?;
    let path = request_line.next()?;
    let fate = {
        let mut shared = shared.lock().unwrap();
        shared.paths.push((path.to_owned(), Instant::now()));
        shared.rule.as_ref().map_or(Fate::PassedOn, |rule| rule(path, &text(&body)))
    };
    match fate {
        Fate::Refused(status, headers) => {
            return write!(
                stream,
                "HTTP/1.1 {status} \r\n{headers}connection: close\r\ncontent-length: 0\r\n\r\n"
            )
            .ok();
        }
        // Until the device hangs up.
        Fate::Hangs => return input.read_to_end(&mut body).ok().map(drop),
        Fate::PassedOn | Fate::ReplyLost => {}
    }
    let substitute = {
        let mut shared = shared.lock().unwrap();
        shared.bodies.extend(&body);
        shared.substitutes.iter().find(|(part, _)| path.contains(part)).map(|(_, body)| (200, body.clone()))
    };
    let (status, body) = substitute.or_else(|| {
        let request = http().request(method.parse().ok()?, format!("{console}{path}")).body(body);
        let request = request
            .header("authorization", header("authorization: "))
            .header("content-type", "application/json");
        let response = request.send().ok()?;
        Some((response.status().as_u16(), response.bytes().ok()?.to_vec()))
    })?;
    if matches!(fate, Fate::ReplyLost) {
        return None;
    }
    write!(stream, "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len())
        .ok()?;
    stream.write_all(&body).ok()
}
