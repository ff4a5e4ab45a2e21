//! Reads one PowerShell argument or operand: strings, variables, brackets and member calls.

use super::Reader;
use crate::Quote;
use crate::syntax::{ITEM_TEXT, SyntaxError, TextCursor, UNKNOWN, Word, WordBuilder, WordPart, is_name_char};

fn ends_word(c: char) -> bool {
    c.is_whitespace() || ";|&)}<>".contains(c)
}

impl<'a> Reader<'a> {
    /// An argument for cmd. PowerShell knows no `\"`, so in `"rd /s \"dir\""` the first string ends after the
    /// backslash and is an argument by itself. cmd then takes that backslash for the top of the drive.
    pub(super) fn word_for_cmd(&mut self) -> Word {
        let start = self.cursor.at();
        let string = self.cursor.rest().strip_prefix('"').and_then(|rest| rest.split_once('"'));
        if !string.is_some_and(|(text, after)| text.ends_with(" \\") && !after.starts_with('"')) {
            return self.word(false);
        }
        let mut word = WordBuilder::new(self.script);
        self.string(&mut word);
        word.finish(self.cursor.since(start))
    }

    pub(super) fn word(&mut self, in_expression: bool) -> Word {
        let start = self.cursor.at();
        let mut word = WordBuilder::new(self.script);
        // Members and brackets belong to a value; after bare text, `.name` is a file's extension.
        let mut after_value = false;
        while let Some(next) = self.cursor.peek().filter(|&c| !ends_word(c)) {
            let begins_item =
                word.parts.is_empty() || self.cursor.since(start).trim_end().ends_with([',', ':']);
            if after_value && self.member(&mut word) {
                continue;
            }
            if "({".contains(next) && !begins_item && !(in_expression && next == '(') {
                break;
            }
            after_value = match next {
                '\'' | '"' => self.string(&mut word),
                '@' if self.here_string(&mut word) => true,
                _ => {
                    word.stretch(Quote::None);
                    self.unquoted(&mut word, in_expression)
                }
            };
        }
        word.finish(self.cursor.since(start))
    }

    /// Reads one piece outside quotes, and says whether it is a value.
    fn unquoted(&mut self, word: &mut WordBuilder, in_expression: bool) -> bool {
        let start = self.cursor.at();
        if self.cursor.sees("@(") || self.cursor.sees("@{") {
            self.cursor.bump();
        }
        if self.cursor.sees("(") || self.cursor.sees("{") {
            word.substitution(self.enclosed(), false);
        } else if in_expression && self.cursor.sees("[") {
            // A cast changes nothing that matters here, and a static member is known by its own name.
            self.enclosed();
            word.expands = true;
        } else if !self.expansion(word, false) {
            match self.cursor.bump() {
                "`" => {
                    let meaning = self.cursor.bump();
                    word.escape(self.cursor.since(start), meaning);
                }
                "," => {
                    word.escape_as_written(",", ITEM_TEXT);
                    self.skip_blank_lines();
                }
                "+" if in_expression => {}
                _ => {
                    self.cursor.take_while(|c| !ends_word(c) && !"'\"`$,({[".contains(c));
                    let text = self.cursor.since(start);
                    word.expands |=
                        text.contains(['*', '?']) || word.parts.is_empty() && text.starts_with('~');
                    word.text(text, false);
                }
            }
            return false;
        }
        true
    }

    fn string(&mut self, word: &mut WordBuilder) -> bool {
        let single = self.cursor.bump() == "'";
        let mark = if single { "'" } else { "\"" };
        word.stretch(if single { Quote::Single } else { Quote::Double });
        word.text("", true);
        loop {
            match single {
                true => word.text(self.cursor.take_while(|c| c != '\''), true),
                false => self.interpolated(word, true),
            }
            let end = self.cursor.at();
            if !self.cursor.eat(mark) {
                self.fail("a string has no closing quote");
            }
            // A doubled quote stands for itself.
            if !self.cursor.eat(mark) {
                return true;
            }
            word.escape(self.cursor.since(end), mark);
        }
    }

    fn here_string(&mut self, word: &mut WordBuilder) -> bool {
        let Some((text, quote)) = here_string(&mut self.cursor) else { return false };
        word.stretch(quote);
        if quote == Quote::Single {
            word.text(text, true);
        } else {
            let outer = std::mem::replace(&mut self.cursor, TextCursor::new(text));
            self.interpolated(word, false);
            self.cursor = outer;
        }
        true
    }

    fn interpolated(&mut self, word: &mut WordBuilder, ends_at_quote: bool) {
        while self.cursor.peek().is_some_and(|c| !(ends_at_quote && c == '"')) {
            let start = self.cursor.at();
            if self.cursor.eat("`") {
                let escaped = match self.cursor.bump() {
                    "n" => "\n",
                    "r" => "\r",
                    "t" => "\t",
                    other => other,
                };
                word.escape(self.cursor.since(start), escaped);
            } else if !self.expansion(word, true) {
                self.cursor.bump();
                self.cursor.take_while(|c| !"\"`$".contains(c));
                word.text(self.cursor.since(start), true);
            }
        }
    }

    fn expansion(&mut self, word: &mut WordBuilder, quoted: bool) -> bool {
        let start = self.cursor.at();
        if self.cursor.eat(UNKNOWN) {
            word.expansion(WordPart::Opaque(Vec::new()));
        } else if self.cursor.sees("$(") {
            self.cursor.bump();
            word.substitution(self.enclosed(), quoted);
        } else if self.cursor.eat("${") {
            word.variable(self.cursor.through("}").to_lowercase(), self.cursor.since(start), quoted);
        } else if self.cursor.sees("$") && self.cursor.second().is_some_and(is_name_char) {
            self.cursor.bump();
            self.cursor.take_while(is_name_char);
            if self.cursor.second().is_some_and(is_name_char) && self.cursor.eat(":") {
                self.cursor.take_while(is_name_char);
            }
            word.variable(self.cursor.since(start + 1).to_lowercase(), self.cursor.since(start), quoted);
        } else {
            return false;
        }
        true
    }

    /// Reads `.Name`, `::Name` or `[index]`, with a call's arguments.
    fn member(&mut self, word: &mut WordBuilder) -> bool {
        if self.cursor.sees("[") && !word.parts.is_empty() {
            let text = self.script.text.slice(self.enclosed());
            word.expansion(WordPart::Opaque(vec![WordPart::Script { text, quoted: false }]));
            return true;
        }
        let mut ahead = self.cursor;
        if !((ahead.eat("::") || ahead.eat(".")) && ahead.peek().is_some_and(char::is_alphabetic)) {
            return false;
        }
        self.cursor = ahead;
        let name = self.cursor.take_while(is_name_char).to_owned();
        let arguments = if self.cursor.sees("(") { self.enclosed() } else { "" };
        let arguments = self.arguments(arguments);
        word.expansion(WordPart::Member { name, arguments });
        true
    }

    /// Each argument of a method is an expression, which is read when the walk reaches it.
    fn arguments(&mut self, text: &'a str) -> Vec<Word> {
        let outer = std::mem::replace(&mut self.cursor, TextCursor::new(text));
        let mut arguments = Vec::new();
        while self.cursor.peek().is_some() {
            let start = self.cursor.at();
            while self.cursor.peek().is_some_and(|c| c != ',') {
                match self.cursor.peek() {
                    Some('(' | '{' | '[') => _ = self.enclosed(),
                    _ => self.skip_token(),
                }
            }
            let mut argument = Word::script(self.script.text.slice(self.cursor.since(start)));
            argument.written.source = self.cursor.since(start).trim().to_owned();
            argument.written.value = argument.written.source.trim_matches(['\'', '"']).to_owned();
            if self.script.allowance.admits_part(arguments.len()) {
                arguments.push(argument);
            }
            self.cursor.bump();
        }
        self.cursor = outer;
        arguments
    }

    /// The text inside `open` and its partner, if that is what follows.
    pub(super) fn bracketed(&mut self, open: &str) -> &'a str {
        self.skip_blank_lines();
        if self.cursor.sees(open) { self.enclosed() } else { "" }
    }

    /// The text between the bracket at the cursor and its partner.
    fn enclosed(&mut self) -> &'a str {
        let (open, close) = match self.cursor.bump() {
            "(" => ('(', ')'),
            "{" => ('{', '}'),
            _ => ('[', ']'),
        };
        let start = self.cursor.at();
        let mut level = 0_usize;
        while let Some(next) = self.cursor.peek() {
            if next == close && level == 0 {
                let text = self.cursor.since(start);
                self.cursor.bump();
                return text;
            }
            level = level + usize::from(next == open) - usize::from(next == close);
            self.skip_token();
        }
        self.fail(&format!("`{open}` has no closing `{close}`"));
        self.cursor.since(start)
    }

    /// Passes over one character, or a whole string or comment.
    fn skip_token(&mut self) {
        let begins_word = self.cursor.previous().is_none_or(|c| c.is_whitespace() || ";({".contains(c));
        if here_string(&mut self.cursor).is_some() {
            return;
        }
        match self.cursor.bump() {
            "`" => _ = self.cursor.bump(),
            "'" => _ = self.cursor.through("'"),
            "#" if begins_word => self.cursor.skip_line(),
            "<" if self.cursor.eat("#") => _ = self.cursor.through("#>"),
            "\"" if self.depth == 0 => self.fault = Some(SyntaxError::TooDeep),
            "\"" => {
                self.depth -= 1;
                self.interpolated(&mut WordBuilder::new(self.script), true);
                self.cursor.bump();
                self.depth += 1;
            }
            _ => {}
        }
    }
}

fn here_string<'a>(cursor: &mut TextCursor<'a>) -> Option<(&'a str, Quote)> {
    let mut ahead = *cursor;
    let (end, quote) = if ahead.eat("@'") {
        ("\n'@", Quote::Single)
    } else if ahead.eat("@\"") {
        ("\n\"@", Quote::Double)
    } else {
        return None;
    };
    ahead.take_while(|c| c == ' ' || c == '\r');
    if !ahead.sees("\n") {
        return None;
    }
    let text = ahead.through(end);
    *cursor = ahead;
    Some((text.strip_prefix('\n').unwrap_or(text), quote))
}
