//! What is known of the machine that a call is made on.
//!
//! The analysis opens nothing. It reads answers from a [`Machine`], which notes each question that has none yet. The
//! caller has those answered together, and analyses the call again, until no question is left or a limit is reached.

mod described;
mod lookups;

use std::collections::{BTreeMap, HashMap};
use std::panic::RefUnwindSafe;
use std::sync::{Mutex, PoisonError};

pub use described::DescribedMachine;
pub use hookward_protocol::lookup::{Answer, FileKind, Question};
pub(crate) use lookups::{Lookups, Resolved};

/// The look-ups that some rule in force could use. No other is made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Needs {
    /// Real paths and wildcards, in `reads`, `writes`, `deletes` and `uploads`.
    pub paths: bool,
    /// `searched_files`.
    pub searched_files: bool,
    /// The commands in scripts, recipes and aliases.
    pub scripts: bool,
    /// `repository` and `branch`, where a push goes, and the hosts of remotes and variables.
    pub git: bool,
    /// `repository` and `branch` for every call, and not only for those of git.
    pub repository: bool,
    pub contexts: bool,
    pub packages: bool,
    pub lost_work: bool,
    /// `event.mcp_identity` and `event.extension_identity`. The pipeline asks for these before the analysis.
    pub servers: bool,
    pub extensions: bool,
}

impl Needs {
    pub const ALL: Self = Self {
        paths: true,
        searched_files: true,
        scripts: true,
        git: true,
        repository: true,
        contexts: true,
        packages: true,
        lost_work: true,
        servers: true,
        extensions: true,
    };
}

/// Says whether the policy protects the file at a path.
type ProtectedTest = Box<dyn Fn(&str) -> bool + Send + Sync + RefUnwindSafe>;

pub struct Machine {
    pub needs: Needs,
    is_protected: Option<ProtectedTest>,
    answers: HashMap<Question, Answer>,
    /// A lock, since a deeply nested line is analysed on a thread of its own.
    open: Mutex<Vec<Question>>,
}

impl Machine {
    /// The most questions for one call, over all rounds.
    pub const MOST_QUESTIONS: usize = 512;
    /// Each round can ask about what the one before it has read, as when a recipe runs a script.
    pub const MOST_ROUNDS: usize = 12;

    pub fn new(needs: Needs) -> Self {
        Self { needs, is_protected: None, answers: HashMap::new(), open: Mutex::default() }
    }

    /// No script or recipe is read from a file that `is_protected` accepts, since a deny would quote it to the model.
    pub fn keep_out_of(
        &mut self,
        is_protected: impl Fn(&str) -> bool + Send + Sync + RefUnwindSafe + 'static,
    ) {
        self.is_protected = Some(Box::new(is_protected));
    }

    /// The path and text of each file that has been read, by path.
    pub fn files_read(&self) -> BTreeMap<&str, &str> {
        let files = self.answers.iter().filter_map(|(question, answer)| match question {
            Question::Read(path) => Some((path.as_str(), answer.text()?)),
            _ => None,
        });
        files.collect()
    }

    pub(crate) fn protects(&self, path: &str) -> bool {
        self.is_protected.as_ref().is_some_and(|is_protected| is_protected(path))
    }

    /// `None` if the question has no answer yet. The analysis then goes on by the text, and is not complete.
    pub(crate) fn ask(&self, question: Question) -> Option<&Answer> {
        let answer = self.answers.get(&question);
        if answer.is_none() {
            let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
            if self.answers.len() + open.len() < Self::MOST_QUESTIONS && !open.contains(&question) {
                open.push(question);
            }
        }
        answer
    }

    /// Runs `analyze` until it has nothing more to ask, and gives its last result. `look_up` answers a round of
    /// questions in their order. Those that it leaves out have failed.
    pub fn consult<T>(
        &mut self,
        mut analyze: impl FnMut(&Self) -> T,
        mut look_up: impl FnMut(&[Question]) -> Vec<Answer>,
    ) -> T {
        for _ in 0..Self::MOST_ROUNDS {
            let result = analyze(self);
            let questions = std::mem::take(self.open.get_mut().unwrap_or_else(PoisonError::into_inner));
            if questions.is_empty() {
                return result;
            }
            // The wait for the answers may be long, and an analysis may be large.
            drop(result);
            let answers = look_up(&questions).into_iter().chain(std::iter::repeat(Answer::Failed));
            self.answers.extend(questions.into_iter().zip(answers));
        }
        analyze(self)
    }
}
