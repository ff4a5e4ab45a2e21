//! Connections that a test writes by hand, to leave a request unfinished.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::Api;

/// Connects, and sends those bytes.
pub fn send(api: &Api, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(api.base.split_once("://").unwrap().1).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(bytes.as_ref()).unwrap();
    stream
}

/// The head of a `POST` whose body is to have `length` bytes.
pub fn post_head(path: &str, token: &str, length: usize) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n"
    )
}

/// Waits for a reply's status.
pub fn status(stream: &TcpStream) -> u16 {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).unwrap();
    line.split(' ').nth(1).expect("no reply").parse().unwrap()
}

/// Reads until the console ends the connection, and says whether it does so within a minute of silence.
pub fn ends(mut stream: &TcpStream) -> bool {
    match stream.read_to_end(&mut Vec::new()) {
        Ok(_) => true,
        Err(cause) => !matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut),
    }
}
