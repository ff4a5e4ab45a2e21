//! The values of the agent's own variables, where they decide a path or a host.
//!
//! They reach effects alone. A command's words keep the variable's spelling, since a message may quote them.

use hookward_events::secrets::{self, Naming, TextKind};

use super::Walker;
use super::flow::Value;
use crate::paths;
use crate::syntax::{TextCursor, is_name_char};

/// A variable as a word spells it.
struct Reference {
    /// Its name among the line's variables.
    own_name: String,
    /// Its name in the environment.
    name: String,
}

/// Reads `$NAME`, `${NAME}`, `${NAME:?…}`, `$env:NAME` or `%NAME%`.
fn reference(cursor: &mut TextCursor) -> Option<Reference> {
    let on_windows = |name: &str| {
        let own_name = format!("env:{}", name.to_lowercase());
        (!name.is_empty()).then(|| Reference { own_name, name: name.to_uppercase() })
    };
    if cursor.eat("%") {
        let name = cursor.take_while(is_name_char);
        return if cursor.eat("%") { on_windows(name) } else { None };
    }
    cursor.eat("$");
    let is_braced = cursor.eat("{");
    let name = cursor.take_while(is_name_char);
    let reference = if name.eq_ignore_ascii_case("env") && cursor.eat(":") {
        on_windows(cursor.take_while(is_name_char))
    } else {
        // By custom, a name in lower case is the shell's own.
        let is_exported = name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase);
        is_exported.then(|| Reference { own_name: name.to_owned(), name: name.to_owned() })
    };
    if is_braced {
        cursor.through("}");
    }
    reference
}

fn may_be_secret(name: &str, value: &str) -> bool {
    secrets::naming(name) != Naming::Ordinary
        || secrets::looks_generated(value)
        || !secrets::find(value, TextKind::Name).is_empty()
}

impl Walker<'_> {
    /// `path`, a part of `origin`, with the agent's variables filled in. `None` unless they make all of it known.
    pub(super) fn inherited_path(&self, path: &str, origin: &Value) -> Option<String> {
        if !self.lookups().needs().paths || !self.may_inherit(path, origin) {
            return None;
        }
        self.fill_in_variables(path, |name, value, is_first| {
            // A variable such as `SSH_KEY` may hold a key or the path of one.
            let names_a_file = || self.lookups().resolve(value).is_some_and(|file| file.kind.is_some());
            !may_be_secret(name, value) || is_first && paths::is_absolute(value) && names_a_file()
        })
    }

    /// The host of `address`, where one of the agent's variables decides it.
    pub(super) fn inherited_host(&self, address: &str, origin: &Value, is_url: bool) -> Option<String> {
        let after_scheme = address.split_once("://").map_or(address, |(_, rest)| rest);
        let authority = after_scheme.split('/').next()?.rsplit('@').next()?;
        let needs = self.lookups().needs();
        if !(needs.paths || needs.git) || !self.may_inherit(authority, origin) {
            return None;
        }
        // Only the host of a whole URL is kept, so the password in one goes nowhere.
        let filled = self.fill_in_variables(authority, |name, value, is_first| {
            is_first && value.contains("://") || !may_be_secret(name, value)
        })?;
        let is_address = is_url || address.contains("://") || filled.contains("://") || filled.contains('@');
        if is_address { paths::host(&filled) } else { None }
    }

    fn may_inherit(&self, text: &str, origin: &Value) -> bool {
        origin.unknown && !self.is_remote && text.len() <= paths::MAX_BYTES && paths::has_unknown_part(text)
    }

    /// `is_usable` gets a variable's name, its value, and whether it starts the text.
    fn fill_in_variables(&self, text: &str, is_usable: impl Fn(&str, &str, bool) -> bool) -> Option<String> {
        let mut cursor = TextCursor::new(text);
        let mut references = Vec::new();
        let mut before = cursor.take_while(|c| c != '$' && c != '%');
        while cursor.peek().is_some() {
            let reference = reference(&mut cursor)?;
            if self.variables.get(&reference.own_name).is_some() {
                return None;
            }
            references.push((before, reference.name));
            before = cursor.take_while(|c| c != '$' && c != '%');
        }
        // All are asked for before any is used, so that one round answers them.
        let ask = |(_, name): &(_, String)| self.lookups().variable(self.resolver.admitted(name)?);
        let values: Vec<Option<&str>> = references.iter().map(ask).collect();
        let mut filled = String::new();
        for ((before, name), value) in references.iter().zip(values) {
            filled.push_str(before);
            let value = value?;
            let is_one_path = !value.is_empty() && value.len() <= paths::MAX_BYTES && !value.contains('\n');
            if !is_one_path || !is_usable(name, value, filled.is_empty()) {
                return None;
            }
            filled.push_str(value);
        }
        Some(filled + before)
    }
}
