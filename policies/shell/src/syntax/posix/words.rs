//! Reads one POSIX word from its spelling: quotes, escapes and expansions. A substitution stays text.

use super::scan::{Inside, ScanLimits, enclosed};
use crate::Quote;
use crate::syntax::{
    Script, SyntaxError, TextCursor, UNKNOWN, Word, WordBuilder, WordPart, is_name_char, unescape,
};
use crate::text::Text;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum WordMode {
    /// All of the text is one word.
    Whole,
    /// Quotes are ordinary characters, as in a here-document.
    Document,
    /// Single quotes are ordinary characters, as in arithmetic and in `"${name:-operand}"`.
    Operand,
    /// The same in or beside square brackets, where bash also runs `<(…)`.
    Subscript,
}

/// Reads `text`, a slice of the script. There is a fault if it is nested deeper than `depth` or something in it does not close.
pub(super) fn read(script: Script, text: &str, mode: WordMode, depth: usize) -> (Word, Option<SyntaxError>) {
    let mode = if mode == WordMode::Operand && text.contains('[') { WordMode::Subscript } else { mode };
    let mut reader =
        Reader { script, cursor: TextCursor::new(text), limits: ScanLimits::new(text, depth), depth, mode };
    let mut word = WordBuilder::new(script);
    if mode == WordMode::Whole {
        reader.tilde(&mut word);
    }
    while reader.cursor.peek().is_some() {
        match mode {
            WordMode::Whole => reader.stretch(&mut word),
            WordMode::Document => reader.quoted(&mut word, None),
            WordMode::Operand | WordMode::Subscript => reader.quoted(&mut word, Some('"')),
        }
    }
    // What does not close in a here-document is prose more often than not, and bash runs none of it.
    let fault =
        reader.limits.fault.filter(|fault| mode != WordMode::Document || *fault == SyntaxError::TooDeep);
    (word.finish(text), fault)
}

#[derive(Clone, Copy, PartialEq)]
enum Around {
    Nothing,
    Quotes,
    Document,
}

struct Reader<'a> {
    script: Script<'a>,
    cursor: TextCursor<'a>,
    limits: ScanLimits,
    depth: usize,
    mode: WordMode,
}

impl<'a> Reader<'a> {
    fn tilde(&mut self, word: &mut WordBuilder) {
        if self.cursor.sees("~") {
            word.expands = true;
            if self.cursor.second().is_none_or(|c| "/ \t\n;&|)".contains(c)) {
                self.cursor.bump();
                word.stretch(Quote::None);
                word.expansion(WordPart::Home);
            }
        }
    }

    /// Reads one quoted string, escape, expansion or run of plain text.
    fn stretch(&mut self, word: &mut WordBuilder) {
        let start = self.cursor.at();
        if self.cursor.eat("'") {
            word.stretch(Quote::Single);
            word.text(self.cursor.through("'"), true);
        } else if self.cursor.eat("$'") {
            word.stretch(Quote::Single);
            let text = unescape(self.script.text, self.cursor.through_unescaped("'"));
            word.expansion(WordPart::Text { text, quoted: true });
        } else if self.cursor.eat("\"") || self.cursor.eat("$\"") {
            word.stretch(Quote::Double);
            word.text("", true);
            self.quoted(word, Some('"'));
        } else if !self.cursor.eat("\\\n") && !self.process(word) {
            word.stretch(Quote::None);
            if self.cursor.eat("\\") {
                let escaped = self.cursor.bump();
                word.escape_as_written(self.cursor.since(start), escaped);
            } else if !self.expansion(word, Around::Nothing) {
                self.cursor.bump();
                self.cursor.take_while(|c| !matches!(c, '\'' | '"' | '\\' | '$' | '`' | '<' | '>'));
                let text = self.cursor.since(start);
                word.expands |= text.contains(['*', '?'])
                    || text.contains('[') && text.contains(']')
                    || text.contains('{') && (text.contains(',') || text.contains(".."));
                word.text(text, false);
            }
        }
    }

    fn process(&mut self, word: &mut WordBuilder) -> bool {
        let input = !self.cursor.sees(">");
        if !(self.cursor.eat("<(") || self.cursor.eat(">(") || self.cursor.at() == 0 && self.cursor.eat("=("))
        {
            return false;
        }
        word.stretch(Quote::None);
        let text = self.script.text.slice(self.enclosed(Inside::Script(')')));
        // With no command in it, it stands for nothing, and the next word may be the program.
        let is_empty =
            text.lines().map(str::trim).all(|line| matches!(line, "" | "\\") || line.starts_with('#'));
        word.expansion(match is_empty {
            true => WordPart::Script { text: Text::default(), quoted: false },
            false => WordPart::Process { text, input },
        });
        true
    }

    fn quoted(&mut self, word: &mut WordBuilder, end: Option<char>) {
        while let Some(next) = self.cursor.peek() {
            let start = self.cursor.at();
            if Some(next) == end {
                self.cursor.bump();
                return;
            }
            if self.cursor.eat("\\\n")
                || self.mode == WordMode::Subscript && self.process(word)
                || self.expansion(word, if end.is_some() { Around::Quotes } else { Around::Document })
            {
                continue;
            }
            self.cursor.bump();
            if next == '\\' && self.cursor.peek().is_some_and(|c| "$`\\".contains(c) || Some(c) == end) {
                let escaped = self.cursor.bump();
                word.escape_as_written(self.cursor.since(start), escaped);
            } else {
                self.cursor.take_while(|c| !matches!(c, '"' | '\\' | '$' | '`' | '<' | '>'));
                word.text(self.cursor.since(start), true);
            }
        }
    }

    fn expansion(&mut self, word: &mut WordBuilder, around: Around) -> bool {
        let start = self.cursor.at();
        let quoted = around != Around::Nothing;
        if self.cursor.eat("`") {
            let escaped = self.cursor.through_unescaped("`");
            word.expansion(WordPart::Script { text: self.between_backticks(escaped, around), quoted });
        } else if !self.cursor.sees("$") {
            return false;
        } else if self.cursor.eat(UNKNOWN) {
            word.expansion(WordPart::Opaque(Vec::new()));
        } else if self.cursor.eat("$(") || self.eat_split_opening() {
            let doubled = self.cursor.sees("(");
            let text =
                self.enclosed(if doubled { Inside::Arithmetic('(', ')') } else { Inside::Script(')') });
            let script = WordPart::Script { text: self.script.text.slice(text), quoted };
            word.expansion(match arithmetic(text) {
                None => script,
                Some(has_semicolon) => {
                    let parts = self.nested(text, WordMode::Operand).into_iter();
                    WordPart::Opaque(parts.chain(has_semicolon.then_some(script)).collect())
                }
            });
        } else if self.cursor.eat("$[") {
            let text = self.enclosed(Inside::Arithmetic('[', ']'));
            word.expansion(WordPart::Opaque(self.nested(text, WordMode::Operand)));
        } else if self.cursor.eat("${") {
            word.expansion(if matches!(self.cursor.peek(), Some(' ' | '\t' | '\n' | '|')) {
                let text = self.enclosed(Inside::Script('}'));
                WordPart::Script { text: self.script.text.slice(text.trim_start_matches('|')), quoted }
            } else {
                let inner = self.enclosed(Inside::Parameter);
                self.parameter(inner, self.cursor.since(start), quoted)
            });
        } else if let Some(first) = self.cursor.second().filter(|&c| is_name_char(c) || "@*#?$!-".contains(c))
        {
            self.cursor.take(2);
            if !first.is_ascii_digit() && is_name_char(first) {
                self.cursor.take_while(is_name_char);
            }
            word.variable(self.cursor.since(start + 1).to_owned(), self.cursor.since(start), quoted);
        } else {
            return false;
        }
        true
    }

    /// The script that `escaped` stands for, less the backslashes that only the backticks needed.
    fn between_backticks(&self, escaped: &str, around: Around) -> Text {
        let mut cursor = TextCursor::new(escaped);
        let mut script = Text::default();
        loop {
            script.push(self.script.text, cursor.take_while(|c| c != '\\'));
            let start = cursor.at();
            if !cursor.eat("\\") {
                return script;
            }
            match cursor.bump() {
                "\"" if around != Around::Quotes => script.push(self.script.text, cursor.since(start)),
                meaning @ ("\\" | "`" | "$" | "\"") => {
                    script.push_decoded(self.script.text, cursor.since(start), meaning);
                }
                _ => script.push(self.script.text, cursor.since(start)),
            }
        }
    }

    /// bash takes inner quotes and their backslashes out of an operand first, so `"${a:-"$"(b)}"` runs `b`.
    fn eat_split_opening(&mut self) -> bool {
        let mut ahead = self.cursor;
        ahead.bump();
        ahead.take_while(|c| c == '"' || c == '\\');
        let seen = matches!(self.mode, WordMode::Operand | WordMode::Subscript) && ahead.eat("(");
        if seen {
            self.cursor = ahead;
        }
        seen
    }

    fn parameter(&mut self, inner: &str, spelling: &str, quoted: bool) -> WordPart {
        let mut cursor = TextCursor::new(inner);
        let indirect = cursor.second().is_some_and(is_name_char) && (cursor.eat("!") || cursor.eat("#"));
        let special = cursor.peek().is_some_and(|c| "@*#?!-".contains(c));
        let name = if special { cursor.bump() } else { cursor.take_while(is_name_char) }.to_owned();
        let subscript =
            if cursor.eat("[") { enclosed(&mut cursor, Inside::Subscript, &mut self.limits) } else { "@" };
        let is_whole = matches!(subscript, "@" | "*") || name == "BASH_SOURCE" && subscript == "0";
        let is_variable = !indirect && (!special || name == "@") && is_whole;
        let rest = cursor.rest();
        let sliced = cursor.eat(":");
        let operator = cursor.bump();
        let mode = match operator {
            "-" | "=" | "+" | "?" if quoted => WordMode::Operand,
            "-" | "=" | "+" | "?" => WordMode::Whole,
            _ if sliced => WordMode::Operand,
            _ => WordMode::Whole,
        };
        if is_variable && (rest.is_empty() || rest == "%/" || operator == "?" && !rest.contains(['(', '`'])) {
            WordPart::Variable { name, spelling: spelling.to_owned(), quoted, fallback: Vec::new() }
        } else if is_variable && matches!(operator, "-" | "=") {
            let spelling = format!("${{{name}}}");
            WordPart::Variable { name, spelling, quoted, fallback: self.nested(cursor.rest(), mode) }
        } else {
            let mut parts = self.nested(subscript, WordMode::Subscript);
            parts.extend(self.nested(rest, mode));
            WordPart::Opaque(parts)
        }
    }

    fn nested(&mut self, text: &str, mode: WordMode) -> Vec<WordPart> {
        let mode =
            if mode == WordMode::Operand && self.mode == WordMode::Subscript { self.mode } else { mode };
        let (word, fault) = match self.depth.checked_sub(1) {
            Some(depth) if self.script.allowance.admits_operand(text) => read(self.script, text, mode, depth),
            Some(_) => (Word::default(), None),
            None => (Word::default(), Some(SyntaxError::TooDeep)),
        };
        self.limits.add(fault);
        word.parts
    }

    fn enclosed(&mut self, inside: Inside) -> &'a str {
        enclosed(&mut self.cursor, inside, &mut self.limits)
    }
}

/// None if bash, which only counts the parentheses, takes `$(text)` for a script and not for arithmetic. Otherwise
/// whether it has a semicolon, which makes it a script to zsh.
fn arithmetic(text: &str) -> Option<bool> {
    let mut cursor = TextCursor::new(text.strip_prefix('(')?.strip_suffix(')')?);
    let mut level = 0_usize;
    let mut has_semicolon = false;
    loop {
        match (cursor.bump(), level) {
            ("", _) => return (level == 0).then_some(has_semicolon),
            (")", 0) => return None,
            (";", 0) => has_semicolon = true,
            (")", _) => level -= 1,
            ("(", _) => level += 1,
            ("\\", _) => _ = cursor.bump(),
            ("'", _) => _ = cursor.through("'"),
            ("\"", _) => _ = cursor.through_unescaped("\""),
            _ => {}
        }
    }
}
