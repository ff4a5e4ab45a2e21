//! Turns a written word into the words that a program would receive.

use super::braces::{CLOSE, COMMA, OPEN};
use super::budget::ITEM_BYTES;
use super::flow::{Flow, Value};
use super::{Scope, Walker};
use crate::programs::Trait;
use crate::syntax::{ITEM, Node, Simple, UNKNOWN, Word, WordPart};
use crate::text::Text;
use crate::{Dialect, programs};

/// .NET members whose result is, as far as paths and scripts go, what they were given.
const TRANSPARENT: &[&str] = &[
    "allusersallhosts",
    "content",
    "create",
    "currentuserallhosts",
    "currentusercurrenthost",
    "fullname",
    "getfullpath",
    "getstring",
    "historysavepath",
    "path",
];

/// The words made so far.
struct Fields<'s> {
    done: Vec<Value>,
    current: Option<Value>,
    splits: bool,
    statement: i64,
    subcommands: Vec<i64>,
    scope: &'s Scope,
    stdin: &'s Flow,
}

impl Fields<'_> {
    fn text(&mut self, text: &Text) {
        self.current.get_or_insert_default().text.push_all(text);
    }

    fn value(&mut self, value: &Value, quoted: bool) {
        let splits = |c: char| self.splits && (c == ITEM || !quoted && c.is_ascii_whitespace());
        for (index, piece) in value.text.split(splits).enumerate() {
            if index > 0 {
                self.done.extend(self.current.take());
            }
            if !piece.is_empty() {
                self.current.get_or_insert_default().append(piece, value);
            }
        }
    }
}

impl Walker<'_> {
    /// The resulting words, and the ids of the statements in the word's substitutions.
    pub(super) fn expand(
        &mut self,
        word: &Word,
        scope: &Scope,
        statement: i64,
        stdin: &Flow,
    ) -> (Vec<Value>, Vec<i64>) {
        let splits = scope.dialect() == Dialect::Posix;
        let (values, subcommands) = self.fields(&word.parts, splits, scope, statement, stdin);
        if !values.iter().any(|value| value.text.contains(OPEN)) {
            return (values, subcommands);
        }
        (values.iter().flat_map(|value| self.expand_braces(value)).collect(), subcommands)
    }

    /// Expands without splitting, as for an assignment or a here-document.
    pub(super) fn expand_whole(
        &mut self,
        parts: &[WordPart],
        scope: &Scope,
        statement: i64,
        stdin: &Flow,
    ) -> (Value, Vec<i64>) {
        let (mut values, subcommands) = self.fields(parts, false, scope, statement, stdin);
        (values.pop().unwrap_or_default(), subcommands)
    }

    fn fields(
        &mut self,
        parts: &[WordPart],
        splits: bool,
        scope: &Scope,
        statement: i64,
        stdin: &Flow,
    ) -> (Vec<Value>, Vec<i64>) {
        let mut fields = Fields {
            done: Vec::new(),
            current: None,
            splits,
            statement,
            subcommands: Vec::new(),
            scope,
            stdin,
        };
        let opens =
            |part: &WordPart| matches!(part, WordPart::Text { text, quoted: false } if text.contains('{'));
        let divides = |part: &WordPart| matches!(part, WordPart::Text { text, quoted: false } if text.contains(',') || text.contains(".."));
        // Masking needs each piece of text where it was written, and no list of paths.
        let has_braces =
            splits && parts.iter().any(opens) && parts.iter().any(divides) && self.marks.is_none();
        for (index, part) in parts.iter().enumerate() {
            match part {
                WordPart::Variable { .. } if self.is_placeholder(parts, index) => {
                    fields.value(&Value::unknown(UNKNOWN), true)
                }
                WordPart::Text { text, quoted: false } if has_braces => {
                    fields.text(&text.replace('{', OPEN).replace(',', COMMA).replace('}', CLOSE).into());
                }
                _ => self.part(part, &mut fields),
            }
        }
        fields.done.extend(fields.current);
        (fields.done, fields.subcommands)
    }

    fn part(&mut self, part: &WordPart, fields: &mut Fields) {
        let (value, quoted) = match part {
            WordPart::Text { text, .. } => {
                self.budget.spend(text.len());
                return fields.text(text);
            }
            WordPart::Home => return fields.text(&self.paths.home.as_str().into()),
            WordPart::Variable { name, spelling, quoted, fallback } => {
                let fallback = (!fallback.is_empty()).then(|| self.aside(fallback, fields));
                if let Some(fallback) = &fallback {
                    self.mark_named(name, fallback);
                }
                (self.value_of_variable(name, spelling, fallback, fields.scope.dialect()), *quoted)
            }
            WordPart::Script { text, quoted } => {
                let output = self.substitute(text, fields);
                (self.value_of(output), *quoted)
            }
            WordPart::Process { text, input } => {
                let path = format!("/dev/fd/{}", 63 + self.files.len());
                if *input {
                    let output = self.substitute(text, fields);
                    self.files.insert(path.clone(), output);
                } else {
                    self.substitute(text, fields);
                }
                (Value::known(path), true)
            }
            WordPart::Opaque(parts) => (Value::of_output(self.aside(parts, fields).flow), true),
            WordPart::Member { name, arguments } => (self.member(name, arguments, fields), true),
        };
        let splits_at = |c: char| fields.splits && (c == ITEM || !quoted && c.is_ascii_whitespace());
        match self.afford(value.text.matches(splits_at).count() * 2 * ITEM_BYTES) {
            true => fields.value(&value, quoted),
            false => fields.value(&Value::unknown(UNKNOWN), true),
        }
    }

    fn value_of_variable(
        &mut self,
        name: &str,
        spelling: &str,
        fallback: Option<Value>,
        dialect: Dialect,
    ) -> Value {
        if self.unset.is_testing || fallback.is_some() || spelling.contains('?') {
            self.note_test_of(name);
        }
        let length = self.variables.get(name).map_or(0, |value| value.text.len());
        let found = if self.afford(length) { self.variable(name, dialect) } else { None };
        let is_in_script = self.scripts.current().is_some();
        let mut value = match (found, fallback) {
            (Some(value), _) if value.as_str() == UNKNOWN => value.with_text(spelling),
            (Some(value), None) => value,
            (Some(value), _) if !value.text.is_empty() => value,
            (_, Some(fallback)) => Value { unknown: true, ..fallback },
            (_, None) => self.unset_value(name, spelling, dialect),
        };
        if is_in_script
            && self.calling.is_empty()
            && name.starts_with(|c: char| c == '@' || ('1'..='9').contains(&c))
        {
            value.flow.kinds.add(Trait::Argument);
        }
        value
    }

    /// Whether `part` is a variable beside a `/` that a script on disk has left empty. Every branch of the script is
    /// walked, so the variable may well have a value where it is used, and the path is not known.
    fn is_placeholder(&self, parts: &[WordPart], index: usize) -> bool {
        let (Some(WordPart::Variable { name, fallback, .. }), Some(_)) =
            (parts.get(index), self.scripts.current())
        else {
            return false;
        };
        let has_slash =
            |part: &WordPart| matches!(part, WordPart::Text { text, .. } if text.contains(['/', '\\']));
        fallback.is_empty()
            && self.variables.get(name).is_some_and(|value| value.text.is_empty())
            && parts[index.saturating_sub(2)..].iter().take(5).any(has_slash)
    }

    /// Expands parts whose text is not simply added to the word.
    fn aside(&mut self, parts: &[WordPart], fields: &mut Fields) -> Value {
        let (value, subcommands) = self.expand_whole(parts, fields.scope, fields.statement, fields.stdin);
        fields.subcommands.extend(subcommands);
        value
    }

    fn substitute(&mut self, text: &Text, fields: &mut Fields) -> Flow {
        let Scope { grammar, wrappers, traits, bytes, parent, partial, .. } = self.copy(fields.scope);
        let parent = if fields.statement == 0 { parent } else { fields.statement };
        let scope = Scope { grammar, wrappers, traits, bytes, parent, partial, ..Scope::default() };
        let first = self.commands.len();
        let output = match scope.dialect() {
            // PowerShell's brackets and blocks share their caller's variables.
            Dialect::Powershell => self.script(text, &scope, &Flow::default()),
            _ => self.isolated(|walker| walker.script(text, &scope, fields.stdin)),
        };
        let own = self.commands.iter().skip(first).filter(|command| command.parent_statement_id == parent);
        let mut ids = Vec::from_iter(own.map(|command| command.statement_id));
        ids.dedup();
        fields.subcommands.extend(ids);
        output
    }

    /// A .NET member. One that the table knows is listed as a command, with a dot before its name.
    fn member(&mut self, name: &str, arguments: &[Word], fields: &mut Fields) -> Value {
        let receiver = fields.current.take().unwrap_or_default();
        let lower = name.to_lowercase();
        if programs::find(&format!(".{lower}")).is_some() {
            let words = [Word::literal(&format!(".{name}"))].into_iter().chain(arguments.iter().cloned());
            let call = Node::Simple(Simple { words: words.collect(), ..Simple::default() });
            let scope = Scope { parent: fields.statement, pipeline: 0, ..self.copy(fields.scope) };
            fields.subcommands.push(self.statements + 1);
            let output = self.node(&call, &scope, &receiver.flow);
            return self.value_of(output);
        }
        let given: Vec<Value> = arguments.iter().map(|word| self.aside(&word.parts, fields)).collect();
        // A header or a setting is often added by its name and its value.
        if let [name, value] = given.as_slice() {
            self.mark_named(name.as_str(), value);
        }
        let first = given.first().map(|value| value.text.to_lowercase());
        let text = match (lower.as_str(), first.as_deref()) {
            ("getfolderpath", Some("userprofile")) => "~".into(),
            ("getfolderpath", Some("startup")) => {
                "~/AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup".into()
            }
            ("gettemppath", _) => "~/AppData/Local/Temp/".into(),
            ("combine", _) => Text::joined(given.iter().map(|value| &value.text), "/"),
            ("trim" | "tostring", _) => receiver.text.clone(),
            (name, _) if TRANSPARENT.contains(&name) => given.first().unwrap_or(&receiver).text.clone(),
            _ => UNKNOWN.into(),
        };
        let mut result = Value { unknown: text.contains('$'), ..receiver.with_text(text) };
        given.iter().for_each(|value| result.flow.merge(&value.flow));
        result
    }

    /// A test, or a PowerShell expression, whose output is its value where no operator but `+` is in it.
    pub(super) fn expression(&mut self, words: &[Word], scope: &Scope, stdin: &Flow) -> Flow {
        let mut whole = Value::default();
        for word in words {
            let value = self.expand_whole(&word.parts, scope, 0, stdin).0;
            whole.append(&value.text, &value);
        }
        match scope.dialect() {
            Dialect::Posix => Flow::empty(),
            _ if words.iter().any(|word| word.written.source.starts_with('-')) => whole.flow,
            _ => whole.into_flow(),
        }
    }
}
