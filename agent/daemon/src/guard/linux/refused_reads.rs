//! Look-ups that the guard has refused the hook.
//!
//! The hook is the agent's child, so it cannot open a guarded file. But a rule may turn on one: `control.production`
//! needs the current context from `~/.kube/config`. A child of the daemon, which is no agent's, then reads it as the user.

use std::time::Duration;

use anyhow::Result;
use hookward_events::Os;
use hookward_pipeline::Person;
use hookward_platform::user_child::{AnswerLimits, child};
use hookward_platform::users;
use hookward_policies::protect::ProtectedPaths;
use hookward_protocol::lookup::{self, Answer, Question};

use super::{GuardService, HookCaller, scans};
use crate::guard::READER_CHILD;
use crate::users::children::child_for;

const READING: AnswerLimits = AnswerLimits { time: Duration::from_millis(400), bytes: 1024 * 1024 };

impl GuardService {
    /// Replaces each answer that failed because it is of a guarded file.
    pub(crate) fn answer_refused_reads(
        &self,
        caller: &HookCaller,
        person: &Person,
        questions: &[Question],
        answers: &mut [Answer],
    ) {
        let Some(user) = caller.user else { return };
        if !answers.contains(&Answer::Failed) {
            return;
        }
        let in_force = self.around.notices.policy.in_force();
        let tables: Vec<_> = scans::guarded_tables(&in_force).cloned().collect();
        let guarded = ProtectedPaths::new(&tables);
        let home_names = [person.home.path.as_str(), person.home.other_name.as_str()];

        let mut paths = Vec::new();
        let mut refused = Vec::new();
        for (question, answer) in questions.iter().zip(answers) {
            if let Question::Read(path) = question
                && *answer == Answer::Failed
                && guarded.readers_of(path, Os::HOST, home_names).is_some()
            {
                paths.push(path);
                refused.push(answer);
            }
        }
        if paths.is_empty() {
            return;
        }
        let user = users::by_id(user);
        let read: Result<Vec<Option<String>>> =
            child_for(&self.around.layout, &user, READER_CHILD).and_then(|child| child.ask(&paths, READING));
        match read {
            Ok(texts) => {
                for (answer, text) in refused.into_iter().zip(texts) {
                    *answer = text.map_or(Answer::Failed, Answer::Text);
                }
            }
            Err(error) => log::debug!("a guarded file was not looked up: {error:#}"),
        }
    }
}

/// `hookward read-guarded-files`. An agent that runs this itself is refused, like any of its children.
pub fn serve_reader() -> Result<()> {
    let paths: Vec<String> = child::question()?;
    let questions: Vec<Question> = paths.into_iter().map(Question::Read).collect();
    let answers = lookup::answer(&questions);
    let texts: Vec<Option<&str>> = answers.iter().map(Answer::text).collect();
    child::answer(&texts)
}
