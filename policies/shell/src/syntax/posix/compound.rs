//! Groups, conditions, loops and functions. Every branch is kept, since any of them may run.

use super::Parser;
use super::scan::{ScannedToken, Span};
use super::words::WordMode;
use crate::syntax::{Branch, Node, SyntaxError, Word};

const BRANCH_ENDS: &[&str] = &[";;", ";&", ";;&", ";|", "esac"];

impl Parser<'_, '_> {
    pub(super) fn compound(&mut self) -> Node {
        let node = self.deeper(|parser| match parser.advance() {
            ScannedToken::Operator("(") => parser.subshell(),
            ScannedToken::Keyword("{") => parser.group(),
            ScannedToken::Keyword("if") => parser.condition(),
            ScannedToken::Keyword("while" | "until") => parser.conditional_loop(),
            ScannedToken::Keyword("for" | "foreach" | "select" | "repeat") => parser.counted_loop(),
            ScannedToken::Keyword("case") => parser.case(),
            ScannedToken::Keyword("function") => parser.function_after_keyword(),
            ScannedToken::Keyword("coproc") => parser.coprocess(),
            ScannedToken::Arithmetic(span) => parser.value(&[span], WordMode::Operand),
            ScannedToken::Test(words) => parser.value(&words, WordMode::Whole),
            // zsh's `always`, after a group.
            _ => parser.command(),
        });
        node.redirected(self.redirections())
    }

    /// Past the limit the opening token is passed over, so that what it holds is read as part of the outer list.
    fn deeper(&mut self, read: impl FnOnce(&mut Self) -> Node) -> Node {
        let Some(levels) = self.levels.checked_sub(1) else {
            self.scanner.limits.fault = Some(SyntaxError::TooDeep);
            self.advance();
            return Node::empty();
        };
        self.levels = levels;
        let node = read(self);
        self.levels += 1;
        if !node.is_empty() {
            self.script.allowance.spend(1);
        }
        node
    }

    /// Words that are only expanded.
    fn value(&mut self, spans: &[Span], mode: WordMode) -> Node {
        let mut words = Vec::new();
        for span in spans {
            self.add_value(&mut words, span, mode);
        }
        if words.is_empty() { Node::empty() } else { Node::Value(words) }
    }

    fn add_value(&mut self, words: &mut Vec<Word>, span: &Span, mode: WordMode) {
        // No command has been admitted with these words, so none of them is among its first.
        if self.admits(usize::MAX, span) {
            words.push(self.read(span, mode));
        }
    }

    fn subshell(&mut self) -> Node {
        // zsh's function without a name, which runs at once.
        if self.is_zsh() && self.eat(")") {
            return self.function_at_once();
        }
        let body = self.commands(&[")"]);
        self.expect(")");
        if body.is_empty() { body } else { Node::Isolated(Box::new(body)) }
    }

    fn group(&mut self) -> Node {
        let mut nodes = Vec::new();
        let body = if self.is_zsh() { self.list(&["}"]) } else { self.commands(&["}"]) };
        body.add_to(&mut nodes);
        self.expect("}");
        if self.symbol() == "always" {
            self.compound().add_to(&mut nodes);
        }
        Node::listed(nodes)
    }

    /// The commands before `keyword`. In zsh a group may take the place of that keyword and its body.
    fn test_before(&mut self, keyword: &str, nodes: &mut Vec<Node>) {
        if self.is_zsh() && matches!(self.token, ScannedToken::Test(_) | ScannedToken::Arithmetic(_)) {
            self.chain(nodes);
            if self.symbol() != "{" {
                self.eat(";");
                self.list(&[keyword]).add_to(nodes);
            }
        } else {
            self.commands(&[keyword]).tested().add_to(nodes);
        }
    }

    fn condition(&mut self) -> Node {
        let mut nodes = Vec::new();
        let mut needs_end = true;
        loop {
            self.test_before("then", &mut nodes);
            if self.symbol() == "{" {
                needs_end = false;
                self.compound().add_to(&mut nodes);
            } else {
                self.expect("then");
                self.commands(&["elif", "else", "fi"]).add_to(&mut nodes);
            }
            if !self.eat("elif") {
                break;
            }
        }
        if self.eat("else") {
            let body = if needs_end { self.commands(&["fi"]) } else { self.command() };
            body.add_to(&mut nodes);
        }
        if needs_end {
            self.expect("fi");
        }
        Node::listed(nodes)
    }

    fn conditional_loop(&mut self) -> Node {
        let mut nodes = Vec::new();
        self.test_before("do", &mut nodes);
        self.loop_body().add_to(&mut nodes);
        Node::listed(nodes)
    }

    /// `for`, `select`, and zsh's `foreach` and `repeat`.
    fn counted_loop(&mut self) -> Node {
        let mut nodes = Vec::new();
        let mut variable = String::new();
        let mut values = Vec::new();
        if matches!(self.token, ScannedToken::Arithmetic(_)) {
            self.compound().add_to(&mut nodes);
        } else if let Some(name) = self.take_word() {
            variable = self.spelling(&name.span);
            if variable.contains(['(', '`']) {
                self.value(&[name.span], WordMode::Whole).add_to(&mut nodes);
            }
            values = self.loop_values();
        } else {
            self.fail("a loop's variable is missing");
        }
        self.eat(";");
        self.skip_line_ends();
        let used_before = self.script.allowance.used();
        let body = self.loop_body();
        if !body.is_empty() || !values.is_empty() {
            nodes.push(Node::Loop { variable, values, body: self.script.body(body, used_before) });
        }
        Node::listed(nodes)
    }

    fn loop_values(&mut self) -> Vec<Word> {
        let mut values = Vec::new();
        self.skip_line_ends();
        let in_brackets = self.is_zsh() && self.eat("(");
        if in_brackets || self.eat_word("in") {
            while let Some(word) = self.take_word() {
                self.add_value(&mut values, &word.span, WordMode::Whole);
            }
        }
        if in_brackets {
            self.expect(")");
        }
        values
    }

    fn eat_word(&mut self, wanted: &str) -> bool {
        let seen = matches!(&self.token, ScannedToken::Word(word) if self.spelling(&word.span) == wanted);
        if seen {
            self.advance();
        }
        seen
    }

    fn loop_body(&mut self) -> Node {
        if self.eat("do") {
            let body = self.commands(&["done"]);
            self.expect("done");
            return body;
        }
        if self.symbol() == "{" {
            return self.compound();
        }
        if !self.is_zsh() {
            self.fail("`do` is missing");
        }
        self.pipeline()
    }

    fn case(&mut self) -> Node {
        let mut subject = Vec::new();
        let mut branches = Vec::new();
        if let Some(word) = self.take_word() {
            self.add_value(&mut subject, &word.span, WordMode::Whole);
        }
        self.skip_line_ends();
        if !self.eat_word("in") {
            self.fail("`in` is missing");
        }
        loop {
            self.skip_line_ends();
            if self.symbol() == "esac" || matches!(self.token, ScannedToken::End) {
                break;
            }
            self.eat("(");
            let mut patterns = Vec::new();
            while let Some(pattern) = self.take_word() {
                self.add_value(&mut patterns, &pattern.span, WordMode::Whole);
                if !self.eat("|") {
                    break;
                }
            }
            self.expect(")");
            let body = self.list(BRANCH_ENDS);
            if !patterns.is_empty() || !body.is_empty() {
                branches.push(Branch { patterns, body, falls_through: self.symbol() == ";&" });
            }
            if self.symbol() != "esac" {
                self.advance();
            }
        }
        self.expect("esac");
        if subject.is_empty() && branches.is_empty() {
            Node::empty()
        } else {
            Node::Case { subject, branches }
        }
    }

    fn coprocess(&mut self) -> Node {
        let Some(word) = self.take_word() else { return self.command() };
        if matches!(self.token, ScannedToken::Word(_) | ScannedToken::Redirection { .. })
            || !self.begins_command()
        {
            return self.simple(Some(word));
        }
        let name = self.value(&[word.span], WordMode::Whole);
        Node::List(vec![name, self.command()])
    }

    fn function_after_keyword(&mut self) -> Node {
        let Some(name) = self.take_word() else {
            if !self.is_zsh() {
                self.fail("a function's name is missing");
            }
            return self.function_at_once();
        };
        if self.symbol() == "(" && self.rest().trim_start_matches(['(', ' ', '\t']).starts_with(')') {
            return self.function_after_name(&name.span);
        }
        self.function(&name.span)
    }

    /// Reads `()` and a body.
    pub(super) fn function_after_name(&mut self, name: &Span) -> Node {
        self.deeper(|parser| {
            parser.expect("(");
            if parser.eat(")") {
                return parser.function(name);
            }
            parser.fail("`(` follows a command's name");
            let program = parser.read(name, WordMode::Whole);
            let mut nodes = Vec::new();
            if parser.script.allowance.admits_command(&program.written.source) {
                nodes.push(Node::command(vec![program]));
            }
            parser.subshell().add_to(&mut nodes);
            Node::listed(nodes)
        })
    }

    fn function(&mut self, name: &Span) -> Node {
        self.skip_line_ends();
        if !self.is_zsh() && matches!(self.token, ScannedToken::Word(_) | ScannedToken::Redirection { .. }) {
            self.fail("a function's body is no group");
        }
        let used_before = self.script.allowance.used();
        let body = self.command();
        // After an error, where the body ends is a guess, and what it took in would never be walked.
        if self.has_failed() || body.is_empty() {
            return body;
        }
        Node::Function { name: self.spelling(name), body: self.script.body(body, used_before) }
    }

    fn function_at_once(&mut self) -> Node {
        self.skip_line_ends();
        let mut nodes = Vec::new();
        self.command().add_to(&mut nodes);
        while let Some(argument) = self.take_word() {
            self.value(&[argument.span], WordMode::Whole).add_to(&mut nodes);
        }
        Node::listed(nodes)
    }
}
