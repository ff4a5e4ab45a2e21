//! Reads one JSON value from the agent without parsing it. Some agents keep the pipe open, so the end of the
//! value is what counts, not the end of input.

use std::io::{BufRead, ErrorKind, Read};

/// The most of a payload that is kept. The rest is read and dropped, or the agent's write would fail.
pub const PAYLOAD_BYTES: usize = 64 * 1024 * 1024;

/// The payload, and why it is not whole (empty if it is).
pub fn read(mut input: impl Read) -> (Vec<u8>, &'static str) {
    let mut payload = Vec::new();
    let mut scanner = Scanner::default();
    let mut buffer = vec![0; 4096];
    let mut fault = "";
    loop {
        let count = match input.read(&mut buffer) {
            Ok(0) => return (payload, fault),
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(_) if fault.is_empty() => {
                return (payload, "the agent did not finish sending the call in time");
            }
            Err(_) => return (payload, fault),
        };
        let end = scanner.end_within(&buffer[..count]);
        let wanted = end.unwrap_or(count);
        let room = PAYLOAD_BYTES - payload.len();
        payload.extend(&buffer[..wanted.min(room)]);
        if wanted > room {
            fault = "the call is larger than the limit of 64 MiB";
        }
        if end.is_some() {
            return (payload, fault);
        }
        // Most payloads fit the first read, and a small buffer keeps the process small.
        buffer.resize(64 * 1024, 0);
    }
}

#[derive(Default)]
struct Scanner {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Scanner {
    /// The length of the part of `bytes` that completes the value, if it is completed there.
    fn end_within(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut index = 0;
        while index < bytes.len() {
            if self.in_string && !self.escaped {
                index += self.skip_in_string(&bytes[index..]);
                continue;
            }
            let byte = bytes[index];
            index += 1;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.in_string = true,
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' if self.depth <= 1 => return Some(index),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        None
    }

    /// Passes over `bytes` up to and with the next quote, and gives how many that is. A result is nearly all one string.
    fn skip_in_string(&mut self, bytes: &[u8]) -> usize {
        // This is the one search of the standard library that reads many bytes at a time.
        let length = { bytes }.skip_until(b'"').unwrap_or(bytes.len());
        let skipped = &bytes[..length];
        let text = skipped.strip_suffix(b"\"").unwrap_or(skipped);
        let ends_in_escape = text.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
        if text.len() < length {
            self.in_string = ends_in_escape;
        } else {
            self.escaped = ends_in_escape;
        }
        length
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A pipe that stays open until the deadline.
    struct Stalled;

    impl Read for Stalled {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            Err(ErrorKind::TimedOut.into())
        }
    }

    #[test]
    fn the_value_ends_at_its_last_brace_wherever_reads_split_it() {
        let value = br#"{"a":["}\"]\\",{}]}"#;
        for split in 0..value.len() {
            let input = value[..split].chain(&value[split..]).chain(&b" more"[..]).chain(Stalled);
            assert_eq!(read(input), (value.to_vec(), ""));
        }
    }

    #[test]
    fn half_a_value_is_kept_with_the_reason() {
        let (payload, fault) = read(br#"{"a":"#.chain(Stalled));
        assert_eq!(payload, br#"{"a":"#);
        assert!(fault.contains("in time"));
    }

    #[test]
    fn input_past_the_limit_is_read_and_not_kept() {
        let mut body = std::io::repeat(b'x').take(PAYLOAD_BYTES as u64 + 100_000);
        let (payload, fault) = read(br#"{"a":""#.chain(&mut body).chain(&b"\"}"[..]));
        assert_eq!((payload.len(), body.limit()), (PAYLOAD_BYTES, 0));
        assert!(fault.contains("64 MiB"));
    }
}
