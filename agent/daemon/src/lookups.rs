//! Who answers look-ups: the relay over its connection, or a process that runs as the user for itself.

use std::io::{self, BufReader, Write};
use std::time::{Duration, Instant};

use hookward_platform::socket::Stream;
use hookward_protocol::Until;
use hookward_protocol::frame::Frame;
use hookward_protocol::lookup::{self, Answer, Question};

/// All the look-ups of one call end within this time, so that the verdict comes before the relay gives up.
pub(crate) const TIME_PER_CALL: Duration = Duration::from_millis(1700);

/// For a command that a person runs, such as `rules explain`.
pub fn look_here(questions: &[Question]) -> Vec<Answer> {
    OwnLooks::until(Instant::now() + TIME_PER_CALL).look_up(questions)
}

/// Look-ups that this process makes. It must run as the user.
pub(crate) struct OwnLooks {
    /// `None` once a round has got stuck. The next would most likely only join it.
    deadline: Option<Instant>,
}

impl OwnLooks {
    pub fn until(deadline: Instant) -> Self {
        Self { deadline: Some(deadline) }
    }

    pub fn look_up(&mut self, questions: &[Question]) -> Vec<Answer> {
        let answers =
            self.deadline.and_then(|deadline| lookup::answer_on_a_thread(questions.to_vec(), deadline));
        if answers.is_none() {
            self.deadline = None;
        }
        answers.unwrap_or_default()
    }
}

/// Look-ups that the relay makes for the daemon.
pub(crate) struct RelayLooks<'a> {
    stream: &'a Stream,
    /// `None` once a round has failed. Its answers might yet come, and be taken for those of the next.
    deadline: Option<Instant>,
}

impl<'a> RelayLooks<'a> {
    pub fn new(stream: &'a Stream) -> Self {
        Self { stream, deadline: Some(Instant::now() + TIME_PER_CALL) }
    }

    /// `admit` is asked for room before each answer is read.
    pub fn look_up(
        &mut self,
        questions: &[Question],
        admit: impl FnMut(usize) -> io::Result<()>,
    ) -> Vec<Answer> {
        let Some(deadline) = self.deadline else { return Vec::new() };
        let deadline = deadline.min(Instant::now() + lookup::patience(questions));
        self.exchange(questions, deadline, admit).unwrap_or_else(|_| {
            self.deadline = None;
            Vec::new()
        })
    }

    fn exchange(
        &self,
        questions: &[Question],
        deadline: Instant,
        admit: impl FnMut(usize) -> io::Result<()>,
    ) -> io::Result<Vec<Answer>> {
        Until(self.stream, deadline).write_all(&lookup::encode_questions(questions))?;
        let frame = Frame::read(&mut BufReader::new(Until(self.stream, deadline)), admit)?;
        Ok(lookup::decode_answers(&frame))
    }
}
