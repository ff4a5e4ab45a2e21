//! fish's statements: `and` and `or`, blocks that close with `end`, and `set`.

mod words;

use super::{
    Binding, ITEM_TEXT, Node, Redirection, Script, Simple, SyntaxError, TextCursor, Word, WordPart,
    split_binding,
};
use crate::RedirectOp;

/// Words before a command that change nothing in what it does.
const PREFIXES: &[&str] = &["and", "or", "not", "!", "time"];
/// With one of these, `set` assigns nothing.
const SET_QUERIES: &[&str] = &["-q", "--query", "-e", "--erase", "-n", "--names", "-S", "--show"];

pub(super) fn parse(script: Script, depth: usize) -> (Node, Option<SyntaxError>) {
    let mut reader = Reader { script, cursor: TextCursor::new(script.text), depth: 2 * depth, fault: None };
    let mut nodes = Vec::new();
    while let Some(closer) = reader.statements(&mut nodes) {
        reader.fail(&format!("`{closer}` closes nothing"));
    }
    (Node::listed(nodes), reader.fault)
}

struct Reader<'s> {
    script: Script<'s>,
    cursor: TextCursor<'s>,
    depth: usize,
    fault: Option<SyntaxError>,
}

impl Reader<'_> {
    fn fail(&mut self, why: &str) {
        self.fault.get_or_insert_with(|| SyntaxError::Syntax(why.to_owned()));
    }

    fn skip_blanks(&mut self) {
        loop {
            self.cursor.take_while(|c| " \t\r".contains(c));
            if self.cursor.sees("#") {
                self.cursor.skip_line();
            } else if !self.cursor.eat("\\\n") {
                return;
            }
        }
    }

    /// Takes the first of `keywords` that stands next as a word of its own.
    fn keyword(&mut self, keywords: &[&'static str]) -> Option<&'static str> {
        self.skip_blanks();
        let stands_next = |keyword: &&str| {
            let after = self.cursor.rest().strip_prefix(keyword);
            after.is_some_and(|after| after.chars().next().is_none_or(words::ends_word))
        };
        let keyword = keywords.iter().copied().find(stands_next)?;
        self.cursor.eat(keyword);
        Some(keyword)
    }

    /// Reads statements through the word that closes a block, and gives that word.
    fn statements(&mut self, nodes: &mut Vec<Node>) -> Option<&'static str> {
        loop {
            if let Some(closer) = self.keyword(&["end", "}"]) {
                return Some(closer);
            }
            match self.cursor.peek()? {
                '\n' | ';' | '|' => _ = self.cursor.bump(),
                '&' if !self.cursor.sees("&>") => _ = self.cursor.bump(),
                ')' => {
                    self.fail("`)` closes nothing");
                    self.cursor.bump();
                }
                _ => self.pipeline().add_to(nodes),
            }
        }
    }

    fn pipeline(&mut self) -> Node {
        let mut stages = Vec::new();
        self.stage().add_to(&mut stages);
        while !self.cursor.sees("||") && ["|", "&|", "2>|"].iter().any(|pipe| self.cursor.eat(pipe)) {
            self.skip_blanks();
            while self.cursor.eat("\n") {
                self.skip_blanks();
            }
            self.stage().add_to(&mut stages);
        }
        Node::piped(stages)
    }

    fn stage(&mut self) -> Node {
        while self.keyword(PREFIXES).is_some() {}
        // These divide a block, and all of its branches are walked.
        if self.keyword(&["else"]).is_some() {
            self.keyword(&["if"]);
            return Node::empty();
        }
        if self.keyword(&["case"]).is_some() {
            return value(self.simple().words);
        }
        let Some(opener) = self.keyword(&["begin", "{", "if", "while", "switch", "for", "function"]) else {
            return as_command(self.simple());
        };
        if self.depth == 0 {
            self.fault = Some(SyntaxError::TooDeep);
            return Node::empty();
        }
        self.depth -= 1;
        let block = self.block(opener);
        self.depth += 1;
        block.redirected(self.simple().redirections)
    }

    fn block(&mut self, opener: &str) -> Node {
        let has_head = matches!(opener, "switch" | "for" | "function");
        let mut head = if has_head { self.simple().words } else { Vec::new() };
        let used_before = self.script.allowance.used();
        let mut nodes = Vec::new();
        if self.statements(&mut nodes).is_none() {
            self.fail(&format!("`{opener}` has no `end`"));
        }
        let body = Node::listed(nodes);
        let Some(name) = head.first().map(|word| word.written.value.clone()) else { return body };
        // An event handler runs without being called.
        let is_handler = head.iter().any(|word| word.written.value.starts_with("--on-"));
        match opener {
            "for" => {
                let values = head.split_off(head.len().min(2));
                Node::Loop { variable: name, values, body: self.script.body(body, used_before) }
            }
            "function" if !is_handler && self.fault.is_none() => {
                Node::Function { name, body: self.script.body(body, used_before) }
            }
            _ => Node::List(vec![value(head), body]),
        }
    }

    fn simple(&mut self) -> Simple {
        self.skip_blanks();
        let allowance = self.script.allowance;
        let is_admitted = allowance.admits_command(self.cursor.rest());
        let mut simple = Simple::default();
        loop {
            self.skip_blanks();
            let start = self.cursor.at();
            let redirection = self.redirection();
            if redirection.is_none() && (self.cursor.sees("2>|") || self.at_end_of_word()) {
                return simple;
            }
            let mut name = None;
            if simple.words.is_empty()
                && redirection.is_none()
                && let Some((variable, false, _)) = split_binding(self.cursor.rest())
            {
                self.cursor.take(variable.len() + 1);
                name = Some(variable.to_owned());
            }
            let word = self.word();
            if !is_admitted
                || !allowance.admits_word(simple.len(), self.cursor.since(start), self.cursor.rest())
            {
                continue;
            }
            match (redirection, name) {
                (Some((fd, op)), _) => {
                    simple.redirections.push(Redirection { fd, op, target: word, document: None });
                }
                (None, Some(name)) => simple.bindings.push(Binding { name, append: false, value: word }),
                (None, None) => simple.words.push(word),
            }
        }
    }

    fn at_end_of_word(&self) -> bool {
        self.cursor.peek().is_none_or(words::ends_word)
    }

    /// Reads a redirection's operator.
    fn redirection(&mut self) -> Option<(i64, RedirectOp)> {
        let mut ahead = self.cursor;
        let fd =
            if ahead.eat("&") { Some(-1) } else { ahead.take_while(|c| c.is_ascii_digit()).parse().ok() };
        let operators = [
            (">>", 1, RedirectOp::Append),
            (">&", 1, RedirectOp::Duplicate),
            (">", 1, RedirectOp::Write),
            ("<&", 0, RedirectOp::Duplicate),
            ("<", 0, RedirectOp::Read),
        ];
        let (_, default_fd, op) = operators.into_iter().find(|(spelling, ..)| ahead.eat(spelling))?;
        if fd == Some(2) && ahead.sees("|") {
            return None;
        }
        ahead.eat("?");
        self.cursor = ahead;
        self.skip_blanks();
        Some((fd.unwrap_or(default_fd), op))
    }
}

fn value(words: Vec<Word>) -> Node {
    if words.is_empty() { Node::empty() } else { Node::Value(words) }
}

/// `set name values…` becomes an assignment.
fn as_command(mut simple: Simple) -> Node {
    let is = |word: &Word, texts: &[&str]| texts.contains(&word.written.value.as_str());
    let is_set = simple.words.first().is_some_and(|first| is(first, &["set"]));
    let name_at = simple.words.iter().skip(1).position(|word| !word.written.value.starts_with('-'));
    let (true, Some(flags)) = (is_set, name_at) else {
        return if simple.len() == 0 { Node::empty() } else { Node::Simple(simple) };
    };
    if simple.words.iter().take(flags + 1).any(|flag| is(flag, SET_QUERIES)) {
        return Node::Simple(simple);
    }
    let mut rest = simple.words.drain(..).skip(flags + 1);
    let name = rest.next().map(|word| word.written.value).unwrap_or_default();
    let mut list = rest.next().unwrap_or_default();
    for item in rest {
        list.written.value.push(' ');
        list.written.value.push_str(&item.written.value);
        list.parts.push(WordPart::Text { text: ITEM_TEXT.into(), quoted: true });
        list.parts.extend(item.parts);
    }
    simple.bindings.push(Binding { name, append: false, value: list });
    Node::Simple(simple)
}
