//! Secrets that the words around them give away, whatever the program: `--token S`, `config set api_key S`.

use std::ops::Range;

use hookward_events::secrets::{self, Naming};

use super::marks::{Mark, Marks};
use crate::paths::has_drive;
use crate::programs::{Invocation, Role, Trait};
use crate::text::Text;

/// After one of these words come a setting's name and its value.
const SETTERS: &[&str] =
    &["--arg", "config", "set", "setenv", "setx", "set-env", "set-environment", ".setenvironmentvariable"];
/// In a command with one of these words, a word that looks generated is a secret.
const SIGN_IN_WORDS: &[&str] = &[
    "activate",
    "auth",
    "authenticate",
    "config",
    "configure",
    "connect",
    "decrypt",
    "encrypt",
    "enroll",
    "install",
    "join",
    "login",
    "passwd",
    "register",
    "setup",
    "signin",
    "unlock",
    "use",
];
const STORING_VERBS: &[&str] = &["add", "create", "put", "set", "update"];

pub(super) struct OwnWord<'w> {
    pub text: &'w Text,
    /// False where the table knows the word to be a file, a pattern or the like.
    pub may_be_secret: bool,
}

pub(super) fn mark_by_neighbours(
    marks: &mut Marks,
    words: &[OwnWord],
    program: &str,
    invocation: &Invocation,
) {
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    let around = Neighbours::new(&texts, program, invocation);
    for (index, word) in words.iter().enumerate().skip(1) {
        if word.may_be_secret
            && let Some(secret) = around.secret_at(index)
        {
            marks.set(word.text, secret, Mark::Secret);
        }
    }
}

struct Neighbours<'w> {
    words: &'w [&'w str],
    invocation: &'w Invocation<'w>,
    program: &'w str,
    /// The words after `secrets set` or the like.
    stored: Range<usize>,
    /// Whether a word is the name of a secret, as in `--name DB_PASSWORD --value S`.
    names_a_secret: bool,
    names_a_user: bool,
    signs_in: bool,
}

impl<'w> Neighbours<'w> {
    fn new(words: &'w [&'w str], program: &'w str, invocation: &'w Invocation<'w>) -> Self {
        let stores = |pair: &[&str]| match pair {
            [noun, verb] if noun.ends_with("secret") || noun.ends_with("secrets") => {
                STORING_VERBS.contains(verb)
            }
            [_, joined] => joined
                .split_once(':')
                .is_some_and(|(noun, verb)| noun.starts_with("secret") && STORING_VERBS.contains(&verb)),
            _ => false,
        };
        let stored = words.windows(2).position(stores).map_or(0..0, |at| at + 2..words.len());
        let is_name = |word: &&str| {
            !word.starts_with('-') && !word.contains(' ') && secrets::naming(word) == Naming::Secret
        };
        Self {
            words,
            invocation,
            program,
            stored,
            signs_in: words.iter().any(|word| SIGN_IN_WORDS.contains(&word.trim_start_matches('-'))),
            names_a_secret: words.iter().any(is_name),
            names_a_user: words
                .iter()
                .any(|word| matches!(*word, "-u" | "-U" | "--user" | "--username" | "login")),
        }
    }

    fn secret_at(&self, index: usize) -> Option<&'w str> {
        self.named_secret_at(index).or_else(|| self.generated_secret_at(index))
    }

    /// A word that looks generated, in a command that has to do with secrets or after a flag of one letter.
    fn generated_secret_at(&self, index: usize) -> Option<&'w str> {
        let word = *self.words.get(index)?;
        let before = *self.words.get(index - 1)?;
        let after_user = word.split_once(':').map_or(word, |(_, password)| password);
        let is_unfamiliar = self.invocation.traits.has(Trait::Unfamiliar);
        let follows_a_letter = is_unfamiliar && before.len() == 2 && before.starts_with('-');
        let is_likely = self.signs_in || self.names_a_secret || follows_a_letter;
        let is_named_otherwise = before.starts_with("--") && secrets::names_a_property(before);
        let is_a_setting =
            after_user.trim_end_matches('=').contains('=') || word.starts_with('-') || word.contains("://");
        (is_likely && !is_named_otherwise && !is_a_setting && secrets::looks_generated(after_user))
            .then_some(after_user)
    }

    fn named_secret_at(&self, index: usize) -> Option<&'w str> {
        let word = *self.words.get(index)?;
        let before = *self.words.get(index - 1)?;
        if word.starts_with('-') {
            let (flag, value) = word.split_once('=')?;
            return self.after_flag(flag, value);
        }
        if self.stored.contains(&index)
            && !before.starts_with('-')
            && let Some((_, value)) = word.split_once('=')
        {
            return secrets::in_value("secret", value);
        }
        if before.starts_with('-') {
            // The table knows some flags to take no value, such as the `--password` of `psql`.
            let is_switch = before.starts_with("--")
                && self.invocation.has_flag(before)
                && self.invocation.value_of(before).is_none()
                && word.len() < 256;
            return if is_switch || before.contains('=') { None } else { self.after_flag(before, word) };
        }
        self.after_name(index - 1, word)
    }

    fn after_flag(&self, flag: &str, value: &'w str) -> Option<&'w str> {
        match flag.to_ascii_lowercase().as_str() {
            "--value" | "-value" | "--body" | "--plaintext" if !self.stored.is_empty() => {
                secrets::in_value("secret", value)
            }
            "--value" | "-value" | "--body" if self.names_a_secret && !value.contains(' ') => {
                secrets::in_value("secret", value)
            }
            "-p" | "-w" if self.names_a_user && !self.invocation.knows_flag(flag) => {
                secrets::in_value("pass", value)
            }
            "-u" | "--user" | "--auth" | "--basic-auth" | "--credentials" | "--creds"
                if value.contains(':') =>
            {
                let (_, password) = value.split_once(':')?;
                if has_drive(value) || value.contains("://") {
                    None
                } else {
                    secrets::in_value("pass", password)
                }
            }
            _ if self.invocation.with_role(Role::SecretName).any(|one| one.text == value) => None,
            _ => secrets::in_value(flag, value),
        }
    }

    /// `value` follows the word at `index`, which may be the name of a setting.
    fn after_name(&self, index: usize, value: &'w str) -> Option<&'w str> {
        let name = *self.words.get(index)?;
        if index == 0 || name.contains([' ', '=']) {
            return None;
        }
        let earlier = self.words.get(1..index)?.iter().rev().take(4).copied();
        let mut earlier =
            earlier.filter(|word| !word.starts_with(['-', '/']) || *word == "--arg").chain([self.program]);
        let verb = earlier.next()?;
        if SETTERS.contains(&verb) && !STORING_VERBS.contains(&value) {
            return secrets::in_value(if self.stored.contains(&index) { "secret" } else { name }, value);
        }
        let is_constant = !name.contains(char::is_lowercase);
        let is_telling =
            self.stored.contains(&index) || is_constant && secrets::naming(name) == Naming::Secret;
        let is_unfamiliar = self.invocation.traits.has(Trait::Unfamiliar);
        (is_telling && is_unfamiliar && secrets::looks_random(value)).then_some(value)
    }
}
