//! Programs that run a command for each item of a list: `xargs`, `parallel` and `find`.

use super::Walker;
use super::budget::ITEM_BYTES;
use super::call::ExpandedCommand;
use super::flow::Value;
use super::start::{Child, ChildKind, Input, Started, join_line};
use crate::Command;
use crate::programs::{Invocation, Role, Trait};
use crate::syntax::{Grammar, ITEM, ITEM_TEXT, TextCursor, unescape};
use crate::text::Text;

/// What `parallel` replaces with an item. `{.}` drops the extension, which changes little of what is touched.
const PARALLEL_MARKERS: &[&str] = &["{}", "{1}", "{2}", "{.}"];

impl Walker<'_> {
    pub(super) fn xargs(
        &mut self,
        index: usize,
        invocation: &Invocation,
        call: &ExpandedCommand,
        folder: &str,
    ) -> Child {
        let input = self.list_input(invocation, call, folder);
        let words = call.values.get(index..).unwrap_or_default();
        let marker = ["-I", "-i", "-J"].iter().find_map(|flag| invocation.value_of(flag));
        let marker = marker.filter(|marker| !marker.is_empty());
        let marker = marker.or(words.iter().any(|word| word.text.contains("{}")).then_some("{}"));
        let delimiter =
            invocation.value_of("-d").and_then(|text| unescape(&Text::default(), text).chars().next());
        let mut items = match delimiter.or(invocation.has_flag("-0").then_some(ITEM)) {
            Some(delimiter) => self.items(&input, |c| c == delimiter || c == '\n' || c == ITEM),
            None if marker.is_some() => self.quoted_items(&input, |c| c == '\n' || c == ITEM),
            None => self.quoted_items(&input, |c| c.is_whitespace() || c == ITEM),
        };
        let values = match marker {
            Some(marker) => self.fill_in(words, marker, &items),
            None => words.iter().cloned().chain(items.drain(..)).collect(),
        };
        Child { words: index..call.values.len(), input: Input::UsedUp, kind: ChildKind::Filled(values) }
    }

    /// `parallel` hands its command to a shell, once for each item of its input or after `:::`.
    pub(super) fn parallel(
        &mut self,
        child: Option<usize>,
        invocation: &Invocation,
        call: &ExpandedCommand,
        folder: &str,
    ) -> Vec<Child> {
        let end = call.values.len();
        let start = child.unwrap_or(end);
        let words = call.values.get(start..).unwrap_or_default();
        let is_separator = |word: &Value| word.text.starts_with(":::");
        let (command, given) = words.split_at(words.iter().position(is_separator).unwrap_or(words.len()));
        let mut items: Vec<Value> = given.iter().filter(|word| !is_separator(word)).cloned().collect();
        if given.is_empty() {
            let input = self.list_input(invocation, call, folder);
            items = self.items(&input, |c| c == '\n' || c == ITEM);
        }
        let template = join_line(command.first().map_or("", Value::as_str), command, Grammar::Posix);
        let markers = invocation.value_of("-I").into_iter().chain(PARALLEL_MARKERS.iter().copied());
        let markers: Vec<&str> =
            markers.filter(|marker| !marker.is_empty() && template.contains(marker)).collect();
        let mut children = Vec::new();
        for item in items {
            if !self.afford(template.len() * (1 + item.text.len() * markers.len()) + item.text.len()) {
                break;
            }
            let mut script = template.clone();
            let quoted = if item.unknown { item.text.clone() } else { single_quoted(&item.text) };
            for marker in &markers {
                script = filled(&script, marker, &quoted);
            }
            if markers.is_empty() {
                script.push_str(" ");
                // Without a command, each item is one.
                script.push_all(if command.is_empty() { &item.text } else { &quoted });
            }
            children.push(Child::script(script, Grammar::Posix, start..end, Input::UsedUp));
        }
        children
    }

    /// The text of the list: the file after `-a`, or else the input.
    fn list_input(&mut self, invocation: &Invocation, call: &ExpandedCommand, folder: &str) -> Value {
        let file = invocation.with_role(Role::Read).next();
        self.value_of(
            file.map_or_else(|| call.stdin.clone(), |file| self.content_of(file.text, call, folder)),
        )
    }

    fn items(&mut self, list: &Value, is_delimiter: impl Fn(char) -> bool) -> Vec<Value> {
        let items = list.text.split(is_delimiter).filter(|item| !item.is_empty());
        items.take_while(|_| self.admits_item()).map(|item| list.part(item)).collect()
    }

    /// The same where quotes and backslashes hide a delimiter, and are taken out.
    fn quoted_items(&mut self, list: &Value, is_delimiter: impl Fn(char) -> bool) -> Vec<Value> {
        let mut items = Vec::new();
        let mut cursor = TextCursor::new(&list.text);
        loop {
            cursor.take_while(|c| c == ' ' || is_delimiter(c));
            if cursor.peek().is_none() || !self.admits_item() {
                return items;
            }
            let mut item = Text::default();
            while cursor.peek().is_some_and(|c| !is_delimiter(c)) {
                let piece = match cursor.bump() {
                    quote @ ("'" | "\"") => cursor.through(quote),
                    "\\" => cursor.bump(),
                    plain => plain,
                };
                item.push(&list.text, piece);
            }
            items.push(list.with_text(item));
        }
    }

    /// Each item counts as a word, and must leave some of the budget for the rest of the line.
    fn admits_item(&mut self) -> bool {
        self.budget.spend(4 * ITEM_BYTES);
        self.allowance.spend(1);
        let is_admitted = !self.budget.is_low() && self.allowance.used() < crate::syntax::allowance::WORDS;
        if !is_admitted {
            self.allowance.exceed();
        }
        is_admitted
    }

    /// Puts each item in the place of `marker`.
    fn fill_in(&mut self, words: &[Value], marker: &str, items: &[Value]) -> Vec<Value> {
        let item_bytes: usize = items.iter().map(|item| item.text.len()).sum();
        let mut values = Vec::new();
        for word in words {
            let markers = word.text.matches(marker).count();
            if markers == 0 || !self.afford(word.text.len() * items.len() + markers * item_bytes) {
                values.push(word.clone());
                continue;
            }
            let mut value = word.with_text("");
            for (index, item) in items.iter().enumerate() {
                value.text.push_str(if index > 0 { ITEM_TEXT } else { "" });
                let one = item.with_text(filled(&word.text, marker, &item.text));
                value.append(&one.text, &one);
            }
            values.push(value);
        }
        values
    }

    pub(super) fn find_actions(
        &mut self,
        command: &mut Command,
        call: &ExpandedCommand,
        started: &mut Started,
    ) {
        let found = self.found(call);
        let is_unknown = found.iter().any(|path| path.contains('$'));
        let found: Vec<Value> =
            found.into_iter().map(|path| Value { unknown: is_unknown, ..Value::known(path) }).collect();
        let mut words = call.values.iter().map(Value::as_str).enumerate();
        while let Some((index, word)) = words.next() {
            if word == "-delete" && !command.traits.iter().any(|name| name == Trait::Recursive.as_str()) {
                command
                    .effects
                    .deletes
                    .extend(found.iter().map(|path| self.paths.shown(path.as_str().to_owned())));
                command.effects.complete &= !is_unknown;
                command.traits.push(Trait::Recursive.to_string());
            } else if ["-exec", "-execdir", "-ok", "-okdir"].contains(&word) {
                let end = words.find(|(_, word)| *word == ";" || *word == "+");
                let range = index + 1..end.map_or(call.values.len(), |(end, _)| end);
                let values = self.fill_in(call.values.get(range.clone()).unwrap_or_default(), "{}", &found);
                started.children.push(Child {
                    words: range,
                    input: Input::UsedUp,
                    kind: ChildKind::Filled(values),
                });
                started.traits.add(Trait::Recursive);
            }
        }
    }
}

fn filled(template: &Text, marker: &str, item: &Text) -> Text {
    let mut text = Text::default();
    for (index, piece) in template.split(marker).enumerate() {
        if index > 0 {
            text.push_all(item);
        }
        text.push(template, piece);
    }
    text
}

fn single_quoted(text: &Text) -> Text {
    let mut quoted = Text::from("'");
    quoted.push_all(&text.replacing("'", r"'\''"));
    quoted.push_str("'");
    quoted
}
