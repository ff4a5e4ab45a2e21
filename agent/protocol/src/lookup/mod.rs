//! Look-ups: the questions that judging asks about the machine, and how the caller's own process answers them.
//!
//! The relay runs as the user, with the agent's environment and mounts, so it is the one that looks. Root opens nothing.

mod child;
mod disk;
mod frames;
#[cfg(target_os = "linux")]
mod nearby;
mod question;

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

pub use self::child::{IDENTIFY_COMMAND, UNSAVED_COMMAND};
pub use self::frames::{decode_answers, decode_questions, encode_answers, encode_questions};
pub use self::question::{Answer, FileKind, Question};

/// How long one round of questions about files and variables may take.
const ROUND_TIME: Duration = Duration::from_millis(400);
/// How long `hookward` children may take, for all the questions of a round together.
const CHILD_TIME: Duration = Duration::from_millis(1000);
/// The most that the answers of one round hold together.
pub const ROUND_BYTES: usize = 1 << 20;

/// How long to wait for the answers to these questions. After that, whoever looks is stuck, as on a dead mount.
pub fn patience(questions: &[Question]) -> Duration {
    if asks_a_child(questions) { ROUND_TIME + CHILD_TIME } else { ROUND_TIME }
}

fn asks_a_child(questions: &[Question]) -> bool {
    questions.iter().any(|question| matches!(question, Question::Unsaved(_) | Question::Identify(_)))
}

/// Answers each question, with this process's rights and environment. It can block for ever on a dead mount.
pub fn answer(questions: &[Question]) -> Vec<Answer> {
    let start = Instant::now();
    let mut room = ROUND_BYTES;
    let mut answers = Vec::new();
    for question in questions {
        let answer = match question {
            Question::Resolve(path) => disk::resolve(path),
            Question::Nearest { folder, name } => disk::nearest(folder, name),
            Question::List(folder) => disk::local(folder).and_then(disk::list),
            Question::Walk(folder) => disk::walk(|below| Ok(disk::local(folder)?.join(below))),
            Question::Read(path) => disk::local(path).and_then(disk::read),
            Question::Variable(name) => Ok(variable(name)),
            Question::Unsaved(request) => child::ask(UNSAVED_COMMAND, request, start + CHILD_TIME),
            Question::Identify(request) => child::ask(IDENTIFY_COMMAND, request, start + CHILD_TIME),
        };
        let answer = answer.unwrap_or_else(|error| disk::failure(&error));
        match room.checked_sub(size_of(&answer)) {
            Some(left) => {
                room = left;
                answers.push(answer);
            }
            None => answers.push(Answer::Failed),
        }
    }
    answers
}

/// As [`answer`], if every question can be answered with no risk of blocking. Those of most calls can.
pub fn answer_without_blocking(questions: &[Question]) -> Option<Vec<Answer>> {
    if asks_a_child(questions) {
        return None;
    }
    #[cfg(target_os = "linux")]
    let nearby = nearby::Nearby::new()?;
    let mut room = ROUND_BYTES;
    let mut answers = Vec::new();
    for question in questions {
        let answer = match question {
            Question::Variable(name) => Some(variable(name)),
            #[cfg(target_os = "linux")]
            _ => nearby.answer(question),
            #[cfg(not(target_os = "linux"))]
            _ => None,
        }?;
        room = room.checked_sub(size_of(&answer))?;
        answers.push(answer);
    }
    Some(answers)
}

/// As [`answer`]. `None` if the answers do not come in time, and the thread is then left behind.
pub fn answer_on_a_thread(questions: Vec<Question>, deadline: Instant) -> Option<Vec<Answer>> {
    let wait = patience(&questions).min(deadline.saturating_duration_since(Instant::now()));
    let (sender, answers) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(answer(&questions))).ok()?;
    answers.recv_timeout(wait).ok()
}

fn variable(name: &str) -> Answer {
    match std::env::var(name) {
        Ok(value) => Answer::Text(value),
        Err(std::env::VarError::NotPresent) => Answer::Missing,
        Err(std::env::VarError::NotUnicode(_)) => Answer::Failed,
    }
}

fn size_of(answer: &Answer) -> usize {
    match answer {
        Answer::Missing | Answer::Failed => 0,
        Answer::Path { real: text, .. } | Answer::Text(text) => text.len(),
        Answer::Entries { entries, .. } => entries.iter().map(|(name, _)| name.len() + 2).sum(),
    }
}
