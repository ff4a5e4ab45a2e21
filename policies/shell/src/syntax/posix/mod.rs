//! POSIX shells, bash and zsh. `scan` finds the tokens, the parser arranges them, and `words` reads each word.
//!
//! A shell runs a script up to its first error, and another shell may accept all of it. So the parser notes an
//! error and goes on, and every command that it can make out is in the tree.

mod compound;
mod scan;
mod simple;
mod words;

use std::collections::VecDeque;

use scan::{ScanLimits, ScannedToken, Scanner, Shell, Span};
use words::WordMode;

use super::{Document, Node, ParseLimits, Script, SyntaxError, TextCursor, Word, WordPart};
use crate::text::Text;

/// The tokens that may end a list of commands, and cannot begin a command.
const CLOSERS: &[&str] =
    &[")", "}", ";;", ";&", ";;&", ";|", "do", "done", "elif", "else", "end", "esac", "fi", "then"];

/// A longer script that bash refuses is not read again as zsh would.
const LONGEST_ZSH_SCRIPT: usize = 128 << 10;

pub(super) fn parse(text: &Text, depth: usize, allowance: &mut ParseLimits) -> (Node, Option<SyntaxError>) {
    let fresh = allowance.clone();
    let as_bash = parse_as(Shell::Bash, Script { text, allowance }, depth);
    if !matches!(as_bash.1, Some(SyntaxError::Syntax(_))) || text.len() > LONGEST_ZSH_SCRIPT {
        return as_bash;
    }
    // Only one tree is held at a time, since it may be large.
    drop(as_bash);
    allowance.clone_from(&fresh);
    let as_zsh = parse_as(Shell::Zsh, Script { text, allowance }, depth);
    if as_zsh.1.is_none() {
        return as_zsh;
    }
    drop(as_zsh);
    *allowance = fresh;
    parse_as(Shell::Bash, Script { text, allowance }, depth)
}

fn parse_as(shell: Shell, script: Script, depth: usize) -> (Node, Option<SyntaxError>) {
    let mut limits = ScanLimits::new(script.text, depth);
    let mut scanner = Scanner::new(TextCursor::new(script.text), &mut limits);
    scanner.shell = shell;
    let mut parser = Parser {
        script,
        scanner,
        token: ScannedToken::End,
        documents: VecDeque::new(),
        depth,
        levels: 2 * depth,
    };
    parser.advance();
    let mut node = parser.list(&[]);
    if let Some(rest) = parser.scanner.resumes.and_then(|at| script.text.get(at..)) {
        node = Node::List(vec![node, Node::Value(vec![Word::script(script.text.slice(rest))])]);
    }
    if limits.overflowed {
        script.allowance.exceed();
    }
    (node, limits.fault)
}

struct Parser<'s, 'l> {
    script: Script<'s>,
    scanner: Scanner<'s, 'l>,
    /// The token that comes next.
    token: ScannedToken,
    /// The here-documents that wait for their bodies. Those of commands that are left out have no place.
    documents: VecDeque<Option<Document>>,
    /// How deeply the expansions in a word may nest.
    depth: usize,
    /// How many more compound commands may open within this one.
    levels: usize,
}

impl Parser<'_, '_> {
    /// Gives the next token, and reads the one after it.
    fn advance(&mut self) -> ScannedToken {
        let taken = std::mem::replace(&mut self.token, self.scanner.token());
        for body in std::mem::take(&mut self.scanner.bodies) {
            if let Some(Some(document)) = self.documents.pop_front() {
                let parts = self.document(&body);
                document.get_or_init(|| parts);
            }
        }
        if matches!(self.token, ScannedToken::Redirection { operator: "<<", .. }) {
            self.documents.push_back(None);
        }
        taken
    }

    fn document(&mut self, body: &scan::DocumentBody) -> Vec<WordPart> {
        let mut text = Text::default();
        for piece in &body.pieces {
            text.push(self.script.text, self.script.text.get(piece.clone()).unwrap_or_default());
        }
        match body.expands {
            true => self.read_from(&text, &text, WordMode::Document).parts,
            false => vec![WordPart::Text { text, quoted: true }],
        }
    }

    /// The next token, if it is a keyword or an operator.
    fn symbol(&self) -> &'static str {
        match self.token {
            ScannedToken::Keyword(symbol) | ScannedToken::Operator(symbol) => symbol,
            _ => "",
        }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let seen = self.symbol() == symbol;
        if seen {
            self.advance();
        }
        seen
    }

    fn expect(&mut self, symbol: &str) {
        if !self.eat(symbol) {
            self.fail(&format!("`{symbol}` is missing"));
        }
    }

    fn skip_line_ends(&mut self) {
        while self.eat("\n") {}
    }

    fn is_zsh(&self) -> bool {
        self.scanner.shell == Shell::Zsh
    }

    fn has_failed(&self) -> bool {
        self.scanner.limits.fault.is_some()
    }

    fn fail(&mut self, why: &str) {
        if !self.has_failed() {
            let before = self.script.text.get(..self.scanner.start).unwrap_or_default();
            self.scanner.limits.fail(&format!("{why} (line {})", before.matches('\n').count() + 1));
        }
    }

    fn unexpected(&mut self) {
        if !self.has_failed() {
            let token = self.rest().split_whitespace().next().unwrap_or("the end");
            self.fail(&format!("`{}` is not expected", hookward_events::text::first_chars(token, 20)));
        }
    }

    /// The script from the next token on.
    fn rest(&self) -> &str {
        self.script.text.get(self.scanner.start..).unwrap_or_default()
    }

    /// Commands up to one of `closers`, or to the end.
    fn list(&mut self, closers: &[&str]) -> Node {
        let mut nodes = Vec::new();
        loop {
            self.skip_line_ends();
            if matches!(self.token, ScannedToken::End) || closers.contains(&self.symbol()) {
                return Node::listed(nodes);
            }
            if !self.begins_command() {
                self.unexpected();
                self.advance();
                continue;
            }
            self.chain(&mut nodes);
            let is_ended = self.eat(";") || self.eat("&") || self.eat("&|") || self.eat("\n");
            if !is_ended && !matches!(self.token, ScannedToken::End) && !closers.contains(&self.symbol()) {
                self.unexpected();
            }
        }
    }

    /// A list that must hold a command.
    fn commands(&mut self, closers: &[&str]) -> Node {
        self.skip_line_ends();
        if !self.begins_command() {
            self.fail("a command is missing");
        }
        self.list(closers)
    }

    fn begins_command(&self) -> bool {
        match self.token {
            ScannedToken::End => false,
            ScannedToken::Operator(operator) => operator == "(",
            ScannedToken::Keyword(keyword) => !CLOSERS.contains(&keyword),
            _ => true,
        }
    }

    /// Pipelines that are joined by `&&` and `||`.
    fn chain(&mut self, nodes: &mut Vec<Node>) {
        let first = self.pipeline();
        if !matches!(self.symbol(), "&&" | "||") {
            return first.unchecked().add_to(nodes);
        }
        first.add_to(nodes);
        while self.eat("&&") || self.eat("||") {
            self.skip_line_ends();
            self.pipeline().add_to(nodes);
        }
    }

    fn pipeline(&mut self) -> Node {
        let mut stages = Vec::new();
        self.command().add_to(&mut stages);
        while self.eat("|") || self.eat("|&") {
            self.skip_line_ends();
            self.command().add_to(&mut stages);
        }
        Node::piped(stages)
    }

    fn command(&mut self) -> Node {
        // These change nothing in what a command does, and may also stand alone.
        let mut has_prefix = false;
        while matches!(self.symbol(), "!" | "time" | "-p" | "--") {
            has_prefix = true;
            self.advance();
        }
        if !self.begins_command() {
            if !has_prefix {
                self.fail("a command is missing");
            }
            return Node::empty();
        }
        match self.token {
            ScannedToken::Word(_) | ScannedToken::Redirection { .. } => self.simple(None),
            _ => self.compound(),
        }
    }

    /// What is written in `span`, less its continued lines.
    fn spelling(&self, span: &Span) -> String {
        self.scanner.pieces(span).collect()
    }

    fn read(&mut self, span: &Span, mode: WordMode) -> Word {
        let source = self.script.text;
        if self.scanner.pieces(span).nth(1).is_none() {
            return self.read_from(source, source.get(span.clone()).unwrap_or_default(), mode);
        }
        let mut joined = Text::default();
        for piece in self.scanner.pieces(span) {
            joined.push(source, piece);
        }
        self.read_from(&joined, &joined, mode)
    }

    fn read_from(&mut self, text: &Text, piece: &str, mode: WordMode) -> Word {
        let (word, fault) = words::read(Script { text, ..self.script }, piece, mode, self.depth);
        self.scanner.limits.add(fault);
        word
    }

    /// Whether the allowance has room for one more word of a command that has `index` so far.
    fn admits(&self, index: usize, span: &Span) -> bool {
        let word = self.script.text.get(span.clone()).unwrap_or_default();
        let rest = self.script.text.get(span.end..).unwrap_or_default();
        self.script.allowance.admits_word(index, word, rest)
    }
}
