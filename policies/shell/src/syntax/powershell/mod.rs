//! PowerShell's statements and pipelines.
//!
//! The reader is lenient and our own: tree-sitter's grammar reports errors in everyday lines such as
//! `Get-Content $env:USERPROFILE\x` and `-gt 1MB`, each of which would be a call that cannot be judged.

mod words;

use super::{Node, Redirection, Script, SyntaxError, TextCursor, Word, is_name_char};
use crate::RedirectOp;
use crate::text::Text;

/// Keywords after which conditions and blocks follow. Each of those is walked, whichever would run.
const KEYWORDS: &[&str] = &[
    "begin", "break", "catch", "continue", "default", "do", "else", "elseif", "end", "exit", "finally",
    "for", "if", "param", "process", "switch", "trap", "try", "until", "while",
];

const NUMBER_SUFFIXES: &[&str] = &["", "d", "gb", "kb", "l", "mb", "tb", "x"];

/// The fault of a line with a here-document, which PowerShell refuses whole.
pub(crate) const HERE_DOCUMENT: &str = "`<<` is no operator";

pub(super) fn parse(script: Script, depth: usize) -> (Node, Option<SyntaxError>) {
    let plain = with_plain_punctuation(script.text);
    let script = Script { text: &plain, ..script };
    let mut reader = Reader { script, cursor: TextCursor::new(&plain), depth, fault: None };
    let mut statements = Vec::new();
    loop {
        reader.skip_blank_lines();
        match reader.cursor.peek() {
            None => return (Node::List(statements), reader.fault),
            Some(stray @ (')' | '}')) => {
                reader.fail(&format!("unexpected `{stray}`"));
                reader.cursor.bump();
            }
            Some(';' | '|') => _ = reader.cursor.bump(),
            Some(_) if reader.cursor.eat("&&") => {}
            Some(_) => {
                let statement = reader.statement();
                let is_checked = matches!(reader.cursor.peek(), Some('&' | '|'));
                if is_checked { statement } else { statement.unchecked() }.add_to(&mut statements);
            }
        }
    }
}

/// PowerShell takes typographic dashes and quotes for the plain ones, and a CR alone for the end of a line.
fn with_plain_punctuation(text: &Text) -> Text {
    let mut plain = Text::default();
    let mut done = 0;
    for (at, found) in text.match_indices(['–', '—', '―', '‘', '’', '‚', '‛', '“', '”', '„', '\r'])
    {
        let meaning = match found {
            "–" | "—" | "―" => "-",
            "“" | "”" | "„" => "\"",
            "\r" if text[at..].starts_with("\r\n") => "",
            "\r" => "\n",
            _ => "'",
        };
        plain.push(text, &text[done..at]);
        plain.push_decoded(text, found, meaning);
        done = at + found.len();
    }
    plain.push(text, &text[done..]);
    plain
}

struct Reader<'a> {
    script: Script<'a>,
    cursor: TextCursor<'a>,
    depth: usize,
    fault: Option<SyntaxError>,
}

/// What is assigned to, as in [`Node::Capture`].
struct Target {
    name: String,
    label: String,
    append: bool,
}

impl Reader<'_> {
    fn fail(&mut self, why: &str) {
        self.fault.get_or_insert_with(|| SyntaxError::Syntax(why.to_owned()));
    }

    fn skip_blanks(&mut self) {
        loop {
            self.cursor.take_while(|c| c.is_whitespace() && c != '\n');
            if self.cursor.eat("<#") {
                self.cursor.through("#>");
            } else if self.cursor.sees("#") {
                self.cursor.skip_line();
            } else if !(self.cursor.eat("`\n") || self.cursor.eat("`\r\n")) {
                return;
            }
        }
    }

    fn skip_blank_lines(&mut self) {
        self.skip_blanks();
        while self.cursor.eat("\n") {
            self.skip_blanks();
        }
    }

    fn statement(&mut self) -> Node {
        let mut target = None;
        while let Some(next) = self.assignment_target() {
            target = Some(next);
        }
        let start = self.cursor.at();
        let body = self.unassigned();
        let (Some(Target { name, label, append }), false) = (target, body.is_empty()) else { return body };
        let source = self.cursor.since(start).trim().trim_matches(['\'', '"']).to_owned();
        Node::Capture { name, label, append, source, body: Box::new(body) }
    }

    /// Reads `[type]$name =`, `$name.field +=` or a hash table's `key =`; only the first names a variable.
    fn assignment_target(&mut self) -> Option<Target> {
        let mut ahead = self.cursor;
        if ahead.eat("[") {
            ahead.take_while(|c| is_name_char(c) || ".[]".contains(c));
        }
        let is_variable = ahead.eat("$");
        let name = ahead.take_while(|c| is_name_char(c) || c == ':');
        let field = ahead.take_while(|c| is_name_char(c) || ".-[]'\"".contains(c));
        ahead.take_while(|c| c == ' ');
        let append = ahead.eat("+");
        let in_string = field.matches(['\'', '"']).count() % 2 == 1;
        if in_string || name.is_empty() && field.is_empty() || !ahead.eat("=") {
            return None;
        }
        self.cursor = ahead;
        self.skip_blank_lines();
        let label = format!("{name}{field}");
        let name = if is_variable && field.is_empty() { name.to_owned() } else { String::new() };
        Some(Target { name, label, append })
    }

    fn unassigned(&mut self) -> Node {
        let rest = self.cursor.rest();
        match self.with_keyword() {
            Some(node) if self.script.allowance.admits_command(rest) => node,
            Some(_) => Node::empty(),
            None => self.pipeline(),
        }
    }

    fn with_keyword(&mut self) -> Option<Node> {
        // A block's words are counted each time that the walk reads it.
        let used = self.script.allowance.used();
        if self.cursor.eat_keyword("function") || self.cursor.eat_keyword("filter") {
            self.skip_blanks();
            let name = self.cursor.take_while(|c| !c.is_whitespace() && !"({".contains(c)).to_lowercase();
            self.bracketed("(");
            return Some(Node::Function { name, body: self.script.body(self.block(), used) });
        }
        if self.cursor.eat_keyword("class") || self.cursor.eat_keyword("enum") {
            self.cursor.take_while(|c| c != '{' && c != '\n');
            return Some(self.block());
        }
        if self.cursor.eat_keyword("foreach") {
            let mut head = TextCursor::new(self.bracketed("("));
            head.take_while(|c| c.is_whitespace() || c == '$');
            let variable = head.take_while(is_name_char).to_lowercase();
            head.take_while(char::is_whitespace);
            head.eat_keyword("in");
            let values = vec![Word::script(self.script.text.slice(head.rest()))];
            return Some(Node::Loop { variable, values, body: self.script.body(self.block(), used) });
        }
        if self.cursor.eat_keyword("return") || self.cursor.eat_keyword("throw") {
            return Some(Node::empty());
        }
        KEYWORDS.iter().any(|keyword| self.cursor.eat_keyword(keyword)).then(|| self.branches())
    }

    fn pipeline(&mut self) -> Node {
        let mut stages = Vec::new();
        self.stage().add_to(&mut stages);
        while !self.cursor.sees("||") && self.cursor.eat("|") {
            self.skip_blank_lines();
            self.stage().add_to(&mut stages);
        }
        Node::piped(stages)
    }

    /// The condition and block after a keyword, and those of each `elseif` and `else` that follows.
    fn branches(&mut self) -> Node {
        let mut nodes = Vec::new();
        loop {
            // A condition's value is used up, and is no part of the statement's output.
            let is_admitted = self.script.allowance.admits_command(self.cursor.rest());
            let condition = Node::Capture {
                name: String::new(),
                label: String::new(),
                append: false,
                source: String::new(),
                body: Box::new(self.script_in("(")),
            };
            let block = self.block();
            if is_admitted {
                nodes.extend([condition, block]);
            }
            self.skip_blank_lines();
            if !(self.cursor.eat_keyword("elseif") || self.cursor.eat_keyword("else")) {
                return Node::List(nodes);
            }
        }
    }

    fn block(&mut self) -> Node {
        self.script_in("{")
    }

    fn script_in(&mut self, open: &str) -> Node {
        Node::Value(vec![Word::script(self.script.text.slice(self.bracketed(open)))])
    }

    /// One command or expression of a pipeline.
    fn stage(&mut self) -> Node {
        let is_admitted = self.script.allowance.admits_command(self.cursor.rest());
        let invoked = self.cursor.eat("&") || self.cursor.eat(". ");
        let numeric = self.cursor.rest().trim_start_matches(|c: char| c.is_ascii_digit());
        let suffix = numeric.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        let is_number = numeric.len() < self.cursor.rest().len()
            && NUMBER_SUFFIXES.iter().any(|known| known.eq_ignore_ascii_case(suffix));
        let is_expression =
            !invoked && (is_number || self.cursor.peek().is_some_and(|c| "$(['\"@{!-+,".contains(c)));
        let mut words = Vec::new();
        let mut redirections = Vec::new();
        loop {
            self.skip_blanks();
            if let Some(redirection) = self.redirection() {
                if is_admitted && self.admits(redirections.len(), &redirection.target) {
                    redirections.push(redirection);
                }
            } else if self.cursor.peek().is_none_or(|c| "\n;|&)}".contains(c)) {
                break;
            } else {
                let is_cmd = |first: &Word| {
                    ["cmd", "cmd.exe"]
                        .iter()
                        .any(|name| name.eq_ignore_ascii_case(crate::paths::base_name(&first.written.value)))
                };
                let is_for_cmd = !is_expression && words.first().is_some_and(is_cmd);
                let word = if is_for_cmd { self.word_for_cmd() } else { self.word(is_expression) };
                if word.written.source != "--%" && is_admitted && self.admits(words.len(), &word) {
                    words.push(word);
                }
            }
        }
        if !is_admitted {
            return Node::empty();
        }
        words.shrink_to_fit();
        let node = if is_expression || words.is_empty() { Node::Value(words) } else { Node::command(words) };
        node.redirected(redirections)
    }

    fn admits(&self, index: usize, word: &Word) -> bool {
        self.script.allowance.admits_word(index, &word.written.source, self.cursor.rest())
    }

    fn redirection(&mut self) -> Option<Redirection> {
        if self.cursor.sees("<<") {
            self.fail(HERE_DOCUMENT);
        }
        let mut ahead = self.cursor;
        let fd = match ahead.peek()? {
            '*' => -1,
            '<' => 0,
            other => other.to_digit(10).map_or(1, i64::from),
        };
        if ahead.peek().is_some_and(|c| c == '*' || c.is_ascii_digit()) {
            ahead.bump();
        }
        let operators = [
            (">>", RedirectOp::Append),
            (">&", RedirectOp::Duplicate),
            (">", RedirectOp::Write),
            ("<", RedirectOp::Read),
        ];
        let (_, op) = operators.into_iter().find(|(spelling, _)| ahead.eat(spelling))?;
        self.cursor = ahead;
        self.skip_blanks();
        Some(Redirection { fd, op, target: self.word(false), document: None })
    }
}
