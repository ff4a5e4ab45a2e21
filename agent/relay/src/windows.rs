//! What the relay does differently on Windows.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::process::ExitStatus;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use hookward_protocol::lookup::{self, Question};
use hookward_protocol::{Stream, Until};

/// Whether a process ran out of stack or memory, as opposed to being told to stop.
pub fn is_crash(status: ExitStatus) -> bool {
    // An access violation, a stack overflow and an abort.
    matches!(status.code().map(i32::cast_unsigned), Some(0xC000_0005 | 0xC000_00FD | 0xC000_0409))
}

/// An anonymous pipe cannot be read with a time limit, so a thread reads it, and is left behind if it is too slow.
pub fn read_until(mut input: impl Read + Send + 'static, deadline: Instant) -> impl Read {
    let (sender, chunks) = mpsc::sync_channel(4);
    // With no thread, the input seems empty.
    let _ = thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = input.read(&mut buffer) {
            if sender.send(buffer[..count].to_vec()).is_err() {
                return;
            }
        }
    });
    Chunks { chunks, unread: VecDeque::new(), deadline }
}

struct Chunks {
    chunks: Receiver<Vec<u8>>,
    unread: VecDeque<u8>,
    deadline: Instant,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            let time_left =
                self.deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
            self.unread = match self.chunks.recv_timeout(time_left) {
                Ok(chunk) => chunk.into(),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::TimedOut.into()),
            };
        }
        self.unread.read(buffer)
    }
}

/// Answers the daemon's look-ups on a thread, which is left behind if it is too slow.
#[derive(Default)]
pub struct Lookers {}

impl Lookers {
    pub fn answer(&mut self, questions: Vec<Question>, daemon: &Stream, deadline: Instant) {
        if let Some(answers) = lookup::answer_on_a_thread(questions, deadline) {
            // If they do not arrive, the daemon goes on without them.
            let _ = Until(daemon, deadline).write_all(&lookup::encode_answers(&answers));
        }
    }
}
