//! Turns a written word into the words that a program would receive.

use super::flow::{Flow, Value};
use super::{Scope, Walker};
use crate::syntax::{ITEM, Node, Part, Simple, UNKNOWN, Word};
use crate::{Dialect, programs};

/// Stand-ins for an unquoted `{`, `,` and `}`. Unicode keeps these code points for a program's own use.
const BRACES: [char; 3] = ['\u{fdd0}', '\u{fdd1}', '\u{fdd2}'];
const MAX_RANGE: u32 = 64;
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
    "tostring",
    "trim",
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
    fn text(&mut self, text: &str) {
        self.current.get_or_insert_default().text.push_str(text);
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
        let splits = scope.dialect == Dialect::Posix;
        let (values, subcommands) = self.fields(&word.parts, splits, scope, statement, stdin);
        if !values.iter().any(|value| value.text.contains(BRACES)) {
            return (values, subcommands);
        }
        (values.iter().flat_map(|value| self.expand_braces(value)).collect(), subcommands)
    }

    /// Expands without splitting, as for an assignment or a here-document.
    pub(super) fn expand_whole(
        &mut self,
        parts: &[Part],
        scope: &Scope,
        statement: i64,
        stdin: &Flow,
    ) -> (Value, Vec<i64>) {
        let (mut values, subcommands) = self.fields(parts, false, scope, statement, stdin);
        (values.pop().unwrap_or_default(), subcommands)
    }

    fn fields(
        &mut self,
        parts: &[Part],
        splits: bool,
        scope: &Scope,
        statement: i64,
        stdin: &Flow,
    ) -> (Vec<Value>, Vec<i64>) {
        let (done, subcommands) = (Vec::new(), Vec::new());
        let mut fields = Fields { done, current: None, splits, statement, subcommands, scope, stdin };
        let opens = |part: &Part| matches!(part, Part::Text { text, quoted: false } if text.contains('{'));
        let has_braces = splits && parts.iter().any(opens);
        for part in parts {
            match part {
                Part::Text { text, quoted: false } if has_braces => {
                    fields.text(&swap(text, ['{', ',', '}'], BRACES))
                }
                _ => self.part(part, &mut fields),
            }
        }
        fields.done.extend(fields.current);
        (fields.done, fields.subcommands)
    }

    fn part(&mut self, part: &Part, fields: &mut Fields) {
        let (value, quoted) = match part {
            Part::Text { text, .. } => {
                self.spend(text.len());
                return fields.text(text);
            }
            Part::Home => return fields.text(&self.paths.home),
            Part::Variable { name, spelling, quoted, fallback } => {
                let fallback = (!fallback.is_empty()).then(|| self.aside(fallback, fields));
                let found = self.variable(name, fields.scope.dialect);
                let value = match (found, fallback) {
                    (Some(value), _) if value.text == UNKNOWN => value.with_text(spelling),
                    (Some(value), None) => value,
                    (Some(value), _) if !value.text.is_empty() => value,
                    (_, Some(fallback)) => Value { unknown: true, ..fallback },
                    (_, None) => Value { unknown: true, ..Value::known(spelling) },
                };
                (value, *quoted)
            }
            Part::Script { text, quoted } => (Value::of_output(self.substitute(text, fields)), *quoted),
            Part::Process { text, input } => {
                let path = format!("/dev/fd/{}", 63 + self.files.len());
                if *input {
                    let output = self.substitute(text, fields);
                    self.files.insert(path.clone(), output);
                } else {
                    self.substitute(text, fields);
                }
                (Value::known(path), true)
            }
            Part::Opaque(parts) => (Value::of_output(self.aside(parts, fields).flow), true),
            Part::Member { name, arguments } => (self.member(name, arguments, fields), true),
        };
        if self.spend(
            value.text.len()
                + 64 * value.text.matches([' ', '\n', '\t', ITEM]).count() * usize::from(!quoted),
        ) {
            fields.value(&value, quoted);
        }
    }

    /// Expands parts whose text is not simply added to the word.
    fn aside(&mut self, parts: &[Part], fields: &mut Fields) -> Value {
        let (value, subcommands) = self.expand_whole(parts, fields.scope, fields.statement, fields.stdin);
        fields.subcommands.extend(subcommands);
        value
    }

    fn substitute(&mut self, text: &str, fields: &mut Fields) -> Flow {
        let Scope { dialect, wrappers, traits, bytes, parent, .. } = fields.scope;
        self.spend(*bytes);
        let parent = if fields.statement == 0 { *parent } else { fields.statement };
        let (dialect, wrappers, traits, bytes) = (*dialect, wrappers.clone(), *traits, *bytes);
        let partial = fields.scope.partial;
        let scope = Scope { dialect, wrappers, traits, bytes, parent, partial, ..Scope::default() };
        let first = self.commands.len();
        let output = match dialect {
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
            let copy = |word: &Word| Word {
                written: word.written.clone(),
                parts: vec![Part::Script { text: word.written.source.clone(), quoted: true }],
            };
            let words = [Word::literal(&format!(".{name}"))].into_iter().chain(arguments.iter().map(copy));
            let call = Node::Simple(Simple { words: words.collect(), ..Simple::default() });
            let scope = Scope { parent: fields.statement, pipeline: 0, ..fields.scope.clone() };
            fields.subcommands.push(self.statements + 1);
            return Value::of_output(self.node(&call, &scope, &receiver.flow));
        }
        let given: Vec<Value> = arguments.iter().map(|word| self.aside(&word.parts, fields)).collect();
        let first = given.first().map(|value| value.text.to_lowercase());
        let text = match (lower.as_str(), first.as_deref()) {
            ("getfolderpath", Some("userprofile")) => "~".to_owned(),
            ("getfolderpath", Some("startup")) => {
                "~/AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup".to_owned()
            }
            ("combine", _) => given.iter().map(|value| value.text.as_str()).collect::<Vec<_>>().join("/"),
            (name, _) if TRANSPARENT.contains(&name) => given
                .first()
                .filter(|_| name != "trim" && name != "tostring")
                .unwrap_or(&receiver)
                .text
                .clone(),
            _ => UNKNOWN.to_owned(),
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
        match scope.dialect {
            Dialect::Posix => Flow::of_text(""),
            _ if words.iter().any(|word| word.written.source.starts_with('-')) => whole.flow,
            _ => whole.into_flow(),
        }
    }

    fn expand_braces(&mut self, value: &Value) -> Vec<Value> {
        let mut expanded = Vec::new();
        let mut pending = vec![value.text.clone()];
        while let Some(text) = pending.pop() {
            let innermost =
                text.split_once(BRACES[2]).map(|(head, after)| (head.rsplit_once(BRACES[0]), head, after));
            match innermost.filter(|_| self.spend(text.len() + 256)) {
                Some((Some((before, inner)), _, after)) => match alternatives(inner) {
                    Some(items) if self.spend(items.len() * text.len()) => {
                        pending.extend(items.iter().rev().map(|item| format!("{before}{item}{after}")));
                    }
                    _ => pending.push(format!("{before}{{{inner}}}{after}")),
                },
                Some((None, head, after)) => pending.push(format!("{head}}}{after}")),
                None => expanded.push(swap(&text, BRACES, ['{', ',', '}'])),
            }
        }
        // Working from the inside out makes `{a,{b,c}}` yield `a` twice.
        crate::model::drop_repeats(&mut expanded);
        expanded.into_iter().map(|text| value.with_text(text)).collect()
    }
}

fn swap(text: &str, from: [char; 3], to: [char; 3]) -> String {
    text.chars()
        .map(|c| from.into_iter().zip(to).find(|(old, _)| *old == c).map_or(c, |(_, new)| new))
        .collect()
}

/// What `a,b`, `1..3` or `a..c` between braces stands for. A long range stays as it is written.
fn alternatives(inner: &str) -> Option<Vec<String>> {
    if inner.contains(BRACES[1]) {
        return Some(inner.split(BRACES[1]).map(str::to_owned).collect());
    }
    let (from, to) = inner.split_once("..")?;
    match (from.parse::<u32>(), to.parse::<u32>(), from.parse::<char>(), to.parse::<char>()) {
        (Ok(from), Ok(to), ..) if from <= to && to - from < MAX_RANGE => {
            Some((from..=to).map(|n| n.to_string()).collect())
        }
        (.., Ok(from), Ok(to)) if from <= to && to.is_ascii_alphabetic() => {
            Some((from..=to).map(String::from).collect())
        }
        _ => None,
    }
}
