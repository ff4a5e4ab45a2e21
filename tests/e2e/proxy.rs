//! Something between a device and its console, which sees every request and may answer in the console's place.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::rig::{http, text};

#[derive(Default)]
struct Shared {
    bodies: Vec<u8>,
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
        let (console, shared) = (console.to_owned(), proxy.shared.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (console, shared) = (console.clone(), shared.clone());
                std::thread::spawn(move || pass_on(&stream, &console, &shared));
            }
        });
        proxy
    }

    pub fn substitute(&self, substitutes: &[(&'static str, &[u8])]) {
        self.shared.lock().unwrap().substitutes =
            substitutes.iter().map(|(path, body)| (*path, body.to_vec())).collect();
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
    let (method, path) = (request_line.next()?, request_line.next()?);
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
    write!(stream, "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len())
        .ok()?;
    stream.write_all(&body).ok()
}
