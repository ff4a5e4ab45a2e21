//! Which words of a command are secrets, which data is a body, and what stays as evidence.
//!
//! The walk calls these as it goes. They do nothing unless it is a walk for masking.

use hookward_events::secrets::{self, TextKind};

use super::call::ExpandedCommand;
use super::flow::{Flow, Value};
use super::marks::{Mark, Marks};
use super::neighbours::{OwnWord, mark_by_neighbours};
use super::start::{ChildKind, Started};
use super::{Scope, WalkOutcome, Walker};
use crate::Sensitive;
use crate::programs::{Invocation, Role, Trait, Use};
use crate::syntax::{Body, Grammar, allowance, declares};
use crate::text::Text;

/// Only the first few thousand bytes of a command are kept, so fewer words are worth walking than for a verdict.
const WORDS: usize = 10_000;
/// The lines of a patch that say which files it changes.
const PATCH_HEADS: &[&str] = &[
    "*** Add File:",
    "*** Begin Patch",
    "*** Delete File:",
    "*** End Patch",
    "*** Move to:",
    "*** Update File:",
    "--- a/",
    "--- /dev/null",
    "+++ b/",
    "+++ /dev/null",
];

pub(crate) struct SensitiveParts {
    pub parts: Vec<Sensitive>,
    /// Whether the line is valid in the grammar that it was read in.
    pub is_valid: bool,
}

impl Walker<'_> {
    pub fn find_sensitive(mut self, line: &str, grammar: Grammar) -> WalkOutcome<SensitiveParts> {
        self.marks = Some(Marks::for_line(line));
        self.allowance.spend(allowance::WORDS - WORDS);
        let scope = Scope { grammar, ..Scope::default() };
        for piece in self.begin(line, |piece| Text::traced(line, piece)) {
            self.script(&piece.replacing("\r\n", "\n"), &scope, &Flow::default());
        }
        let parts = self.marks.take().map(|marks| marks.finish(line)).unwrap_or_default();
        WalkOutcome {
            result: SensitiveParts { parts, is_valid: self.syntax_error.is_none() },
            is_too_deep: self.too_deep,
        }
    }

    /// The marks, if this walk makes any and has the time to go through `text`.
    fn marks_for(&mut self, text: &str) -> Option<&mut Marks> {
        self.marks.as_ref()?;
        self.budget.spend(text.len() / 8);
        self.marks.as_mut()
    }

    /// A function that is never called is stored all the same.
    pub(super) fn mark_function(&mut self, body: &Body, scope: &Scope) {
        if self.marks.is_some() && self.admits_repeat(body, std::iter::empty()) {
            self.isolated(|walker| walker.deeper(|walker| walker.node(&body.node, scope, &Flow::default())));
        }
    }

    /// A variable, a key or a setting with its value.
    pub(super) fn mark_named(&mut self, name: &str, value: &Value) {
        let Some(marks) = self.marks_for(&value.text) else { return };
        // A setting that is a generated string is a key, whatever it is called.
        let is_a_key = secrets::looks_generated(&value.text)
            && name.contains(char::is_uppercase)
            && !secrets::names_a_property(name);
        match secrets::in_value(name, &value.text).or(is_a_key.then_some(value.as_str())) {
            Some(secret) => marks.set(&value.text, secret, Mark::Secret),
            None => marks.search(&value.text, TextKind::Word),
        }
    }

    pub(super) fn mark_body(&mut self, data: &Flow) {
        if let Some(text) = &data.text
            && let Some(marks) = self.marks_for(text)
        {
            marks.set(text, text, Mark::Body);
        }
    }

    /// A script is evidence, even if it was written to a file first. What it writes in turn is still a body.
    pub(super) fn mark_script(&mut self, script: &Text) {
        if let Some(marks) = self.marks_for(script) {
            marks.clear(script, Mark::Body);
        }
    }

    /// Text in another language, or a message, is evidence too. Patterns find the secrets in it.
    pub(super) fn mark_code(&mut self, code: &Text) {
        if let Some(marks) = self.marks_for(code) {
            marks.set(code, code, Mark::Evidence);
            marks.search(code, TextKind::Text);
        }
    }

    /// What reaches a command's input. `content` is what the line itself put into the files that it reads.
    pub(super) fn mark_input(&mut self, invocation: &Invocation, call: &ExpandedCommand, content: &Flow) {
        if self.marks.is_none() {
            return;
        }
        let traits = invocation.traits;
        if traits.has(Trait::Instructed) {
            for text in [&call.stdin.text, &content.text].into_iter().flatten() {
                self.mark_code(text);
            }
        } else if !traits.has(Trait::Passes) && !traits.has(Trait::Filters) {
            self.mark_body(call.stdin);
        }
        let Some(input) = &call.stdin.text else { return };
        let Some(marks) = self.marks_for(input) else { return };
        if traits.has(Trait::AsksPassword) {
            marks.set(input, input.lines().next().unwrap_or_default(), Mark::Secret);
        }
        if invocation.missing.contains(&Role::Patch) {
            mark_patch(marks, input);
        }
    }

    /// The command's own words. Those of a program or script that it starts are marked when that is walked.
    pub(super) fn mark_words(
        &mut self,
        program: &str,
        invocation: &Invocation,
        call: &ExpandedCommand,
        started: &Started,
    ) {
        let Some(marks) = &mut self.marks else { return };
        let mut roles = vec![None; call.values.len()];
        for one in &invocation.uses {
            if let (Some(role), Some(value)) = (roles.get_mut(one.index), call.values.get(one.index)) {
                *role = Some(one.role);
                mark_by_role(marks, &value.text, *one);
            }
        }
        let prints = invocation.traits.has(Trait::Prints) || matches!(program, "printf" | "write-host");
        let only_holds =
            declares(program) || matches!(program, "[" | "test") || self.functions.contains_key(program);
        let handed_on = |index: usize, is_counted: &dyn Fn(&ChildKind) -> bool| {
            started
                .children
                .iter()
                .take(64)
                .any(|child| child.words.contains(&index) && is_counted(&child.kind))
        };
        let mut own = Vec::new();
        for (index, (value, role)) in call.values.iter().zip(roles).enumerate() {
            let text = &value.text;
            if handed_on(index, &|kind| !started.guessed || matches!(kind, ChildKind::Script { .. })) {
                continue;
            }
            match role {
                Some(Role::Code) => continue,
                _ if handed_on(index, &|_| true) => {}
                Some(Role::Pattern) => marks.search(text, TextKind::Search),
                Some(Role::SecretName) => marks.search(text, TextKind::Name),
                _ if prints => marks.search(text, TextKind::Text),
                _ => marks.search(text, TextKind::Word),
            }
            let is_data = prints || only_holds || matches!(role, Some(Role::Body | Role::Patch));
            if !is_data && !handed_on(index, &|_| true) {
                marks.set(text, text, Mark::Evidence);
            }
            if index == 0 && !invocation.traits.has(Trait::Unfamiliar) {
                marks.set(text, text, Mark::Program);
            }
            let may_be_secret =
                matches!(role, None | Some(Role::Text | Role::Url | Role::Remote | Role::Data));
            own.push(OwnWord { text, may_be_secret: may_be_secret || program.starts_with("jq") });
        }
        if !prints {
            mark_by_neighbours(marks, &own, program, invocation);
        }
    }
}

fn mark_by_role(marks: &mut Marks, word: &Text, Use { role, text, .. }: Use) {
    let secret = match role {
        Role::Secret => Some(text),
        Role::Login => password_in(text),
        Role::SlashLogin => password_after_slash(text),
        Role::SecretPair => {
            text.split_once('=').map(|(_, value)| value).filter(|value| !value.starts_with('@'))
        }
        Role::Body => return marks.set(word, text, Mark::Body),
        Role::Patch if text.contains('\n') => return mark_patch(marks, word),
        _ => None,
    };
    // OpenSSL and others are told where a secret is: `pass:text`, `env:NAME` or `file:path`.
    let is_elsewhere = |secret: &str| {
        ["env:", "file:", "fd:", "file://", "stdin"].iter().any(|source| secret.starts_with(source))
    };
    if let Some(secret) =
        secret.map(|secret| secret.strip_prefix("pass:").or(secret.strip_prefix("token=")).unwrap_or(secret))
        && !is_elsewhere(secret)
        && !secrets::is_placeholder(secret)
    {
        marks.set(word, secret, Mark::Secret);
    }
}

/// The secret in `user:password`, in Samba's `user%password` or in lftp's `user,password`.
fn password_in(login: &str) -> Option<&str> {
    let (user, password) = login.split_once([':', '%', ','])?;
    // Some services take their key as the user's name.
    let is_key = secrets::looks_random(user) && !user.contains('@');
    let has_no_password = password.is_empty() || user.len() >= 16 && !secrets::looks_random(password);
    Some(if is_key && has_no_password { user } else { password })
}

/// The password in Oracle's `user/password@database`.
fn password_after_slash(login: &str) -> Option<&str> {
    let (user, rest) = login.split_once('/')?;
    let password = rest.rsplit_once('@').map_or(rest, |(password, _)| password);
    (!user.is_empty() && !user.contains(['@', '.'])).then_some(password)
}

fn mark_patch(marks: &mut Marks, patch: &Text) {
    for line in patch.split_inclusive('\n') {
        let is_head = PATCH_HEADS.iter().any(|head| line.starts_with(head));
        marks.set(patch, line, if is_head { Mark::Evidence } else { Mark::Body });
    }
}
