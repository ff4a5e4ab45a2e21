//! The ways in for what no hook reports: HTTP on loopback, the traffic of MCP servers, and what agents load.
//!
//! Nothing here judges or stores. The daemon supplies that, as a [`receiver::Pipeline`] or a [`mcp::proxy::Judge`].
//!
//! Internal to Hookward: no stable API.

pub mod inventory;
pub mod mcp;
pub mod receiver;

use std::io::{self, BufRead, Read};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hookward_protocol::message::{MESSAGE_BYTES, TOO_LARGE};

/// For the fuzz targets.
pub mod parsers {
    pub use crate::mcp::proxy::{pass_calls, pass_results};
    pub use crate::mcp::wrap::{unwrap, wrap};
}

/// Replaces `line` with the next line, or its first [`MESSAGE_BYTES`]. Gives whether that is all of it.
pub fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    line.shrink_to(64 << 10);
    input.take(MESSAGE_BYTES as u64).read_until(b'\n', line)?;
    Ok(line.len() < MESSAGE_BYTES || line.ends_with(b"\n"))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
