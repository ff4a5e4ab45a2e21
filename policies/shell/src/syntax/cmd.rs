//! cmd.exe's command lines: `&`, `|`, groups, `if`, `for`, carets and `%variables%`.

use super::{
    Binding, Node, Redirection, Script, Simple, SyntaxError, TextCursor, Word, WordBuilder, is_name_char,
    unquoted,
};
use crate::text::Text;
use crate::{Quote, RedirectOp};

pub(super) fn parse(script: Script, depth: usize) -> (Node, Option<SyntaxError>) {
    let mut reader = Reader { script, cursor: TextCursor::new(script.text), depth, groups: 0, fault: None };
    (reader.list(), reader.fault)
}

struct Reader<'a> {
    script: Script<'a>,
    cursor: TextCursor<'a>,
    depth: usize,
    /// How many groups are open. Outside them `)` is an ordinary character.
    groups: usize,
    fault: Option<SyntaxError>,
}

impl Reader<'_> {
    fn skip_blanks(&mut self) {
        self.cursor.take_while(|c| c.is_whitespace() && c != '\n');
    }

    fn ends_command(&self, c: char) -> bool {
        "&|\n".contains(c) || c == ')' && self.groups > 0
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.cursor.eat_keyword(keyword)
    }

    fn list(&mut self) -> Node {
        let mut statements = Vec::new();
        loop {
            self.cursor.take_while(|c| c.is_whitespace() || c == '&' || c == '|');
            if self.cursor.peek().is_none_or(|c| self.ends_command(c)) {
                return Node::listed(statements);
            }
            let mut stages = Vec::new();
            self.statement().add_to(&mut stages);
            while !self.cursor.sees("||") && self.cursor.eat("|") {
                self.statement().add_to(&mut stages);
            }
            Node::piped(stages).add_to(&mut statements);
        }
    }

    fn statement(&mut self) -> Node {
        self.cursor.take_while(|c| " \t@,;".contains(c));
        if self.depth == 0 {
            self.fault = Some(SyntaxError::TooDeep);
            self.cursor.take_while(|c| c == '(' || c == ' ');
            return self.simple();
        }
        self.depth -= 1;
        let node = if self.cursor.sees(":") || self.keyword("rem") {
            self.cursor.skip_line();
            Node::empty()
        } else if self.cursor.eat("(") {
            self.group()
        } else if self.keyword("if") {
            self.condition();
            self.statement()
        } else if self.keyword("else") {
            self.statement()
        } else if self.keyword("for") {
            self.repeat()
        } else {
            self.simple()
        };
        self.depth += 1;
        node
    }

    fn group(&mut self) -> Node {
        self.groups += 1;
        let body = self.list();
        self.groups -= 1;
        if !self.cursor.eat(")") {
            self.fault.get_or_insert_with(|| SyntaxError::Syntax("`(` has no closing `)`".to_owned()));
        }
        let mut redirections = Vec::new();
        while let Some(redirection) = self.redirection() {
            if self.admits(usize::MAX, &redirection.target) {
                redirections.push(redirection);
            }
        }
        body.redirected(redirections)
    }

    fn admits(&self, index: usize, word: &Word) -> bool {
        self.script.allowance.admits_word(index, &word.written.source, self.cursor.rest())
    }

    fn condition(&mut self) {
        self.keyword("/i");
        self.keyword("not");
        let unary = ["exist", "defined", "errorlevel"].iter().any(|test| self.keyword(test));
        let left = self.word().written.source;
        if unary || left.contains("==") && !left.ends_with("==") {
            return;
        }
        self.skip_blanks();
        if !left.ends_with("==") && !self.cursor.eat("==") {
            self.word();
        }
        self.word();
    }

    fn repeat(&mut self) -> Node {
        let head = self.cursor.take_while(|c| c != '(' && c != '\n');
        let variable = head.rsplit('%').next().and_then(|rest| rest.chars().next()).unwrap_or_default();
        self.cursor.eat("(");
        self.skip_blanks();
        let mut values = Vec::new();
        if let Some(mark) = ["'", "`"].into_iter().find(|mark| self.cursor.eat(mark)) {
            values.push(Word::script(self.script.text.slice(self.cursor.through(mark)).replacing("^", "")));
        }
        self.groups += 1;
        loop {
            self.cursor.take_while(|c| " \t,;".contains(c));
            if self.cursor.peek().is_none_or(|c| self.ends_command(c) || "<>".contains(c)) {
                break;
            }
            let value = self.word();
            if self.admits(usize::MAX, &value) {
                values.push(value);
            }
        }
        self.groups -= 1;
        self.cursor.eat(")");
        self.keyword("do");
        let used_before = self.script.allowance.used();
        let body = self.statement();
        if body.is_empty() {
            return body;
        }
        Node::Loop { variable: format!("%{variable}"), values, body: self.script.body(body, used_before) }
    }

    fn simple(&mut self) -> Node {
        let is_admitted = self.script.allowance.admits_command(self.cursor.rest());
        let mut simple = Simple::default();
        let mut ahead = self.cursor;
        if ahead.eat_keyword("set") {
            let setting = unquoted(ahead.take_while(|c| !self.ends_command(c) && c != '>').trim());
            if let Some((name, value)) = setting.split_once('=').filter(|(name, _)| !name.starts_with('/')) {
                let mut quoted = Text::from("\"");
                quoted.push_all(&self.script.text.slice(value).replacing("\"", ""));
                quoted.push_str("\"");
                let script = Script { text: &quoted, ..self.script };
                let value =
                    Reader { script, cursor: TextCursor::new(&quoted), depth: 0, groups: 0, fault: None }
                        .word();
                simple.bindings.push(Binding { name: name.to_owned(), append: false, value });
            }
        }
        loop {
            if let Some(redirection) = self.redirection() {
                if is_admitted && self.admits(simple.len(), &redirection.target) {
                    simple.redirections.push(redirection);
                }
            } else if self.cursor.peek().is_none_or(|c| self.ends_command(c)) {
                return if is_admitted { Node::Simple(simple) } else { Node::empty() };
            } else {
                let word = self.word();
                if is_admitted && self.admits(simple.len(), &word) {
                    simple.words.push(word);
                }
            }
        }
    }

    fn redirection(&mut self) -> Option<Redirection> {
        self.skip_blanks();
        let mut ahead = self.cursor;
        let fd = ahead.take_while(|c| c.is_ascii_digit()).parse().ok();
        let (default_fd, op) = match ahead.take_while(|c| c == '<' || c == '>') {
            "" => return None,
            _ if ahead.eat("&") => (1, RedirectOp::Duplicate),
            ">" => (1, RedirectOp::Write),
            ">>" => (1, RedirectOp::Append),
            _ => (0, RedirectOp::Read),
        };
        self.cursor = ahead;
        Some(Redirection { fd: fd.unwrap_or(default_fd), op, target: self.word(), document: None })
    }

    fn word(&mut self) -> Word {
        self.skip_blanks();
        let start = self.cursor.at();
        let mut word = WordBuilder::new(self.script);
        let mut quoted = false;
        while let Some(next) = self.cursor.peek() {
            if next == '\n'
                || !quoted && (next.is_whitespace() || "<>".contains(next) || self.ends_command(next))
            {
                break;
            }
            quoted ^= next == '"';
            word.stretch(if quoted || next == '"' { Quote::Double } else { Quote::None });
            if self.cursor.eat("\"") {
                word.text("", true);
            } else if !quoted && self.cursor.eat("^") {
                if !(self.cursor.eat("\n") || self.cursor.eat("\r\n")) {
                    word.text(self.cursor.bump(), true);
                }
            } else if !self.variable(&mut word, quoted) {
                word.expands |= !quoted && "*?".contains(next);
                word.text(self.cursor.bump(), quoted);
            }
        }
        word.finish(self.cursor.since(start))
    }

    /// Reads `%NAME%`, `!NAME!`, or a loop's `%i`.
    fn variable(&mut self, word: &mut WordBuilder, quoted: bool) -> bool {
        let start = self.cursor.at();
        let mut ahead = self.cursor;
        let Some(mark) = ["%%", "%", "!"].into_iter().find(|mark| ahead.eat(mark)) else { return false };
        ahead.eat("~");
        let name = ahead.take_while(is_name_char);
        let name = if !name.is_empty() && mark != "%%" && ahead.eat(mark) {
            format!("env:{}", name.to_lowercase())
        } else if mark != "!" && name.len() == 1 {
            format!("%{name}")
        } else {
            return false;
        };
        self.cursor = ahead;
        word.variable(name, self.cursor.since(start), quoted);
        true
    }
}
