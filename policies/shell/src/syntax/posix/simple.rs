//! Simple commands: assignments, words and redirections.

use super::Parser;
use super::scan::{Array, ScannedToken, Span, Spelled};
use super::words::WordMode;
use crate::RedirectOp;
use crate::syntax::{
    Binding, Document, ITEM_TEXT, Node, Redirection, Simple, Word, WordPart, declares, is_name_char,
};

impl Parser<'_, '_> {
    /// Reads a simple command, or the definition of a function. `first` is a word of it that was already taken.
    pub(super) fn simple(&mut self, mut first: Option<Spelled>) -> Node {
        let is_admitted = self.script.allowance.admits_command(self.rest());
        let mut simple = Simple::default();
        loop {
            if first.is_none() && matches!(self.token, ScannedToken::Redirection { .. }) {
                let index = if is_admitted { Some(simple.len()) } else { None };
                simple.redirections.extend(self.redirection(index));
                continue;
            }
            let Some(word) = first.take().or_else(|| self.take_word()) else { break };
            if self.symbol() == "(" && simple.len() == 0 && word.assigns_at.is_none() {
                return self.function_after_name(&word.span);
            }
            if is_admitted && self.admits(simple.len(), &word.span) {
                self.add_word(&mut simple, &word);
            }
        }
        simple.words.shrink_to_fit();
        if simple.len() == 0 { Node::empty() } else { Node::Simple(simple) }
    }

    pub(super) fn take_word(&mut self) -> Option<Spelled> {
        let ScannedToken::Word(word) = &mut self.token else { return None };
        let word = std::mem::take(word);
        self.advance();
        Some(word)
    }

    fn add_word(&mut self, simple: &mut Simple, word: &Spelled) {
        match (simple.words.first(), word.assigns_at) {
            (None, Some(at)) => simple.bindings.push(self.binding(word, at)),
            (Some(program), _) if declares(&program.written.value) => simple.words.push(self.declared(word)),
            _ => simple.words.push(self.read(&word.span, WordMode::Whole)),
        }
    }

    /// Reads an assignment whose `=` or `+=` is at `operator`.
    fn binding(&mut self, word: &Spelled, operator: usize) -> Binding {
        let after = self.script.text.get(operator..word.span.end).unwrap_or_default();
        let equals = operator + after.find('=').unwrap_or_default();
        let span = equals + 1..word.span.end;
        let mut value = match &word.array {
            Some(array) if self.spelling(&(span.start..array.span.start)).is_empty() => self.array(array),
            _ => self.read(&span, WordMode::Whole),
        };
        let mut name = self.spelling(&(word.span.start..operator));
        if let Some(bracket) = name.find('[') {
            name.truncate(bracket);
            let subscript = self.read(&(word.span.start..operator), WordMode::Subscript);
            value.parts.push(WordPart::Opaque(subscript.parts));
        }
        Binding { name, append: after.contains('+') && after.find('+') < after.find('='), value }
    }

    /// A word of `export`, `local` and the like. The walk finds the assignments among such words.
    fn declared(&mut self, word: &Spelled) -> Word {
        let text = self.script.text.get(word.span.clone()).unwrap_or_default();
        let name_end = text.find(|c| !is_name_char(c) && c != '\\' && c != '\n').unwrap_or(text.len());
        let after_name = text.get(name_end..).unwrap_or_default();
        let operator = match after_name.chars().next() {
            _ if name_end == 0 => None,
            Some('=') => Some(0),
            Some('+') if after_name.starts_with("+=") => Some(0),
            Some('[') => after_name.find("]=").or(after_name.find("]+=")).map(|at| at + 1),
            _ => None,
        };
        let Some(operator) = operator else { return self.read(&word.span, WordMode::Whole) };
        let Binding { name, append, mut value } = self.binding(word, word.span.start + name_end + operator);
        let head = format!("{name}{}=", if append { "+" } else { "" });
        value.written.value.insert_str(0, &head);
        value.written.source = self.spelling(&word.span);
        value.parts.insert(0, WordPart::Text { text: head.into(), quoted: true });
        value
    }

    fn array(&mut self, array: &Array) -> Word {
        let mut parts = Vec::new();
        for (index, item) in array.items.iter().enumerate() {
            if !self.admits(index, &item.value) {
                continue;
            }
            if !parts.is_empty() {
                parts.push(WordPart::Text { text: ITEM_TEXT.into(), quoted: true });
            }
            parts.extend(self.read(&item.value, WordMode::Whole).parts);
            let subscript = self.spelling(&item.subscript);
            if subscript.contains(['(', '`']) {
                parts.push(WordPart::Opaque(self.read(&item.subscript, WordMode::Subscript).parts));
            }
            // bash expands it twice, so `a=([\$(b)]=c)` runs `b`.
            if subscript.contains("\\$") || subscript.contains("\\`") {
                let again = subscript.replace('\\', "").into();
                parts.push(WordPart::Opaque(self.read_from(&again, &again, WordMode::Subscript).parts));
            }
        }
        Word { parts, ..Word::literal(&self.spelling(&array.span)) }
    }

    /// The redirections after a compound command.
    pub(super) fn redirections(&mut self) -> Vec<Redirection> {
        let mut redirections = Vec::new();
        while matches!(self.token, ScannedToken::Redirection { .. }) {
            let index = redirections.len();
            redirections.extend(self.redirection(Some(index)));
        }
        redirections
    }

    /// Takes the redirection that comes next. Without an `index` among its command's words it is left out.
    fn redirection(&mut self, index: Option<usize>) -> Option<Redirection> {
        let ScannedToken::Redirection { fd, operator, ref target } = self.token else { return None };
        let span: Span = target.clone();
        if span.is_empty() || !index.is_some_and(|index| self.admits(index, &span)) {
            self.advance();
            return None;
        }
        let mut document = None;
        if operator == "<<"
            && let Some(place) = self.documents.back_mut()
        {
            document = Some(place.insert(Document::default()).clone());
        }
        let target = self.read(&span, WordMode::Whole);
        self.advance();
        let (default_fd, op) = meaning(operator, &target);
        Some(Redirection { fd: fd.unwrap_or(default_fd), op, target, document })
    }
}

/// What a redirection's operator does, and to which descriptor if none is written.
fn meaning(operator: &str, target: &Word) -> (i64, RedirectOp) {
    let written = &target.written;
    let names_descriptor = written.value.chars().all(|c| c.is_ascii_digit() || c == '-')
        || written.source.starts_with('$') && !written.source.contains('/');
    match operator {
        "<&" if written.value == "-" => (0, RedirectOp::Close),
        ">&" if written.value == "-" => (1, RedirectOp::Close),
        "<&" => (0, RedirectOp::Duplicate),
        ">&" if names_descriptor => (1, RedirectOp::Duplicate),
        ">&" | "&>" => (-1, RedirectOp::Write),
        "&>>" => (-1, RedirectOp::Append),
        ">>" => (1, RedirectOp::Append),
        "<" => (0, RedirectOp::Read),
        "<>" => (0, RedirectOp::ReadWrite),
        "<<" | "<<<" => (0, RedirectOp::HereDoc),
        _ => (1, RedirectOp::Write),
    }
}
