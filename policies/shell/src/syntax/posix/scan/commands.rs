//! Words and operators, with as much grammar as decides where they end.

use super::Scanner;
use super::word::Word;
use crate::syntax::{Fault, is_name_char};

/// What the next word is.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    /// A keyword, an assignment or a program.
    Command,
    /// The same after `|`, where `time` is no keyword.
    Stage,
    /// The same after `time`, which has options.
    Timed,
    /// The same after `coproc`, where a keyword may follow a name.
    Coprocess,
    /// An assignment or a program.
    Program,
    Argument,
    /// After `for`, `select` or `function`.
    Name,
    /// After `case`.
    Subject,
    In,
    /// `esac`, or the patterns of a branch.
    Branch,
    Pattern,
}

impl Next {
    fn takes_keywords(self) -> bool {
        matches!(self, Next::Command | Next::Stage | Next::Timed | Next::Coprocess)
    }

    fn after(self, word: &str) -> Next {
        match (self, word) {
            (Next::Name, _) | (Next::Branch, "esac") => Next::Command,
            (Next::Subject, _) => Next::In,
            (Next::In, _) => Next::Branch,
            (Next::Branch | Next::Pattern, _) => Next::Pattern,
            (Next::Program, _) if is_reserved(word) => Next::Program,
            (Next::Argument | Next::Program, _) | (Next::Stage, "time") => Next::Argument,
            (_, "time") | (Next::Timed, "-p" | "--") => Next::Timed,
            (_, "coproc") => Next::Coprocess,
            (_, "case") => Next::Subject,
            (_, "for" | "select" | "function") => Next::Name,
            (Next::Coprocess, _) => Next::Command,
            _ if KEYWORDS.contains(&word) => Next::Command,
            _ => Next::Argument,
        }
    }
}

/// The keywords that a command or another keyword may follow.
pub const KEYWORDS: &[&str] =
    &["!", "{", "}", "do", "done", "elif", "else", "esac", "fi", "if", "then", "time", "until", "while"];

fn is_reserved(word: &str) -> bool {
    KEYWORDS.contains(&word) || matches!(word, "coproc" | "for" | "function" | "select")
}

/// In `f() g() h() …` shuck recurses for each head, and its own limit on depth does not count them.
const MOST_HEADS: usize = 8;
/// Longer ones first.
const REDIRECTIONS: &[&str] = &["<<<", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];
const SEPARATORS: &[&str] = &[";;&", ";;", ";&", ";|", ";", "&&", "&|", "&", "||", "|&", "|"];

impl Scanner<'_, '_> {
    /// Scans to the end of the text, or through the bracket that closes a substitution. False if that is missing.
    pub(super) fn commands(&mut self, close: Option<char>) -> bool {
        self.close = close;
        let (mut next, mut parentheses, mut braces) = (Next::Command, 0_usize, 0_usize);
        loop {
            self.blanks();
            let Some(first) = self.peek() else { return false };
            let in_patterns = matches!(next, Next::Branch | Next::Pattern);
            let level = if first == ')' { parentheses } else { braces };
            if Some(first) == close && level == 0 && !in_patterns && (first == ')' || next.takes_keywords()) {
                if !self.waiting.is_empty() {
                    self.limits.fail("a here-document begins after the end of its substitution");
                }
                self.cursor.bump();
                return true;
            }
            next = match first {
                '\n' => {
                    self.line_end();
                    self.out.resumes.take_if(|at| *at == self.cursor.at() && close.is_none());
                    if matches!(next, Next::In | Next::Branch | Next::Stage) { next } else { Next::Command }
                }
                '(' if (next.takes_keywords() || next == Next::Name)
                    && self.arithmetic(next == Next::Name) =>
                {
                    Next::Command
                }
                // One of zsh's flags for a glob, and no comment.
                '(' if next == Next::Argument && self.sees("(#") => self.command_word(next),
                '(' | ')' => {
                    match (first, next) {
                        ('(', Next::Branch) | (')', Next::Pattern) => {}
                        ('(', _) => parentheses += 1,
                        _ => parentheses = parentheses.saturating_sub(1),
                    }
                    self.parenthesis(first, next)
                }
                '<' | '>' | '&' if self.redirection() => {
                    if next.takes_keywords() {
                        Next::Program
                    } else {
                        next
                    }
                }
                ';' | '&' | '|' => self.separator(next),
                _ => {
                    let start = self.out.text.len();
                    let after = self.command_word(next);
                    match self.written_since(start).trim_end() {
                        "{" if next.takes_keywords() => braces += 1,
                        "}" if next.takes_keywords() => braces = braces.saturating_sub(1),
                        _ => {}
                    }
                    after
                }
            };
        }
    }

    fn parenthesis(&mut self, bracket: char, before: Next) -> Next {
        if bracket == ')' && !self.out.text.trim_end().ends_with('(') {
            self.heads = 0;
        } else if bracket == ')' && !self.admits_head() {
            self.hide(":");
        }
        let spelling = self.cursor.bump();
        self.show(spelling);
        match (bracket, before) {
            ('(', Next::Branch | Next::Pattern) => Next::Pattern,
            ('(', _) if before.takes_keywords() => {
                // Apart from a second one, which shuck would take for arithmetic.
                self.show(" ");
                Next::Command
            }
            _ => Next::Command,
        }
    }

    fn admits_head(&mut self) -> bool {
        self.heads += 1;
        if self.heads > MOST_HEADS {
            self.limits.fault = Some(Fault::TooDeep);
        }
        self.heads <= MOST_HEADS
    }

    /// Passes over blanks, and a comment after them.
    pub(super) fn blanks(&mut self) {
        while let Some(' ' | '\t') = self.peek() {
            let blanks = self.cursor.take_while(|c| c == ' ' || c == '\t');
            self.show(blanks);
        }
        if self.cursor.sees("#") {
            self.cursor.skip_line();
        }
    }

    pub(super) fn line_end(&mut self) {
        self.cursor.bump();
        self.show("\n");
        self.bodies();
        self.out.lines.push(self.cursor.at());
    }

    fn separator(&mut self, before: Next) -> Next {
        let separator = SEPARATORS.iter().copied().find(|separator| self.eat(separator)).unwrap_or_default();
        self.show(separator);
        match separator {
            ";;&" | ";;" | ";&" | ";|" => Next::Branch,
            "|" if before == Next::Pattern => before,
            "|" | "|&" => Next::Stage,
            _ => Next::Command,
        }
    }

    fn redirection(&mut self) -> bool {
        if self.sees("<(") || self.sees(">(") {
            return false;
        }
        let Some(operator) = REDIRECTIONS.iter().copied().find(|operator| self.eat(operator)) else {
            return false;
        };
        match operator {
            "<<" => {
                self.delimiter();
                return true;
            }
            "<<<" => self.text_operator(),
            _ => self.show(operator),
        }
        self.blanks();
        match operator.ends_with('&') && self.eat("-") {
            // It is a token of its own: `>&-cmd` runs `cmd`.
            true => self.show("- "),
            false => self.word(Word::Plain),
        }
        true
    }

    /// Corrects what is shown of a word that is a keyword, or that shuck would take for one.
    fn keyword(&mut self, start: usize, word: &str, next: Next) {
        let is_keyword = next.takes_keywords() && !(next == Next::Stage && word == "time");
        match word {
            // They change nothing in what a command does, and shuck misreads or recurses on a row of them.
            "!" | "time" | "-p" | "--" if is_keyword && (next == Next::Timed || !word.starts_with('-')) => {
                return self.forget(start);
            }
            // In a substitution bash moves redirections to the end and parses again: `$(2>&1 ! a)` runs `a`.
            // Two are valid here: `time` is also a program, and zsh ends a group with `{ a=b }`.
            _ if next == Next::Program && is_reserved(word) && !matches!(word, "time" | "}") => {
                self.limits.fail("a keyword follows a redirection or an assignment");
                return self.forget(start);
            }
            "function" | "coproc" if is_keyword && self.admits_head() => {}
            "function" | "coproc" | "time" => self.show_instead(start, ""),
            "{" | "}" if !matches!(next, Next::Subject | Next::Branch | Next::Pattern) => {
                self.show_instead(start, word);
                self.show(" ");
            }
            _ if next == Next::Program => self.show_instead(start, ""),
            _ => {}
        }
        if is_keyword && word == "{" {
            self.heads = 0;
        }
    }

    fn command_word(&mut self, next: Next) -> Next {
        let start = self.out.text.len();
        let may_assign = next.takes_keywords() || next == Next::Program;
        if next.takes_keywords() && self.sees("!(") {
            self.eat("!");
            self.show(" ");
            return Next::Command;
        }
        let assigns = may_assign && self.assignment();
        self.word(match next {
            Next::Name | Next::Coprocess => Word::Name,
            Next::Argument => Word::Argument,
            _ => Word::Plain,
        });
        let before_redirection = matches!(self.peek(), Some('<' | '>'));
        let word = self.written_since(start).to_owned();
        let in_braces = word.strip_prefix('{').and_then(|word| word.strip_suffix('}'));
        let is_descriptor = before_redirection
            && (word.bytes().all(|c| c.is_ascii_digit())
                || in_braces.is_some_and(|name| name.chars().all(is_name_char)));
        if word == "[[" && next.takes_keywords() {
            self.test(start);
            return Next::Command;
        }
        if is_descriptor {
            self.show_instead(start, &word);
        } else if !assigns {
            self.keyword(start, &word, next);
        }
        match next {
            _ if assigns => Next::Program,
            _ if is_descriptor => next,
            _ => next.after(&word),
        }
    }
}
