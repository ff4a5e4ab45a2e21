//! Words and operators, with as much grammar as decides where they end.

use super::word::ScannedKind;
use super::{ScannedToken, Scanner, Shell, Spelled};
use crate::syntax::is_name_char;

/// What the next word is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Next {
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

    fn after_word(self) -> Next {
        match self {
            Next::Name | Next::Coprocess => Next::Command,
            Next::Subject => Next::In,
            Next::In => Next::Branch,
            Next::Branch | Next::Pattern => Next::Pattern,
            _ => Next::Argument,
        }
    }

    fn after_keyword(keyword: &str) -> Next {
        match keyword {
            "time" | "-p" | "--" => Next::Timed,
            "coproc" => Next::Coprocess,
            "case" => Next::Subject,
            "for" | "foreach" | "select" | "function" | "repeat" => Next::Name,
            _ => Next::Command,
        }
    }
}

const KEYWORDS: &[&str] = &[
    "!", "{", "}", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if",
    "select", "then", "time", "until", "while",
];
const ZSH_KEYWORDS: &[&str] = &["always", "end", "foreach", "repeat"];
/// Longer ones first.
const REDIRECTIONS: &[&str] = &["<<<", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">", "&>>", "&>"];
const SEPARATORS: &[&str] = &[";;&", ";;", ";&", ";|", ";", "&&", "&|", "&", "||", "|&", "|"];

impl Scanner<'_, '_> {
    pub fn token(&mut self) -> ScannedToken {
        loop {
            if let Some(token) = self.token_or_nothing() {
                return token;
            }
        }
    }

    /// Scans through the bracket that closes a substitution. False if that is missing.
    pub(super) fn commands(&mut self, close: char) -> bool {
        self.close = Some(close);
        let mut level = 0_usize;
        loop {
            self.blanks();
            let in_patterns = matches!(self.next, Next::Branch | Next::Pattern);
            let may_close = level == 0 && !in_patterns && (close == ')' || self.next.takes_keywords());
            if may_close && self.peek() == Some(close) {
                if !self.waiting.is_empty() {
                    self.limits.fail("a here-document begins after the end of its substitution");
                }
                self.cursor.bump();
                return true;
            }
            let before = self.next;
            match (self.token_or_nothing(), close) {
                (Some(ScannedToken::End), _) => return false,
                (Some(ScannedToken::Operator("(")), ')') if before != Next::Branch => level += 1,
                (Some(ScannedToken::Operator(")")), ')') if before != Next::Pattern => {
                    level = level.saturating_sub(1)
                }
                (Some(ScannedToken::Keyword("{")), '}') => level += 1,
                (Some(ScannedToken::Keyword("}")), '}') => level = level.saturating_sub(1),
                _ => {}
            }
            // The substitution is read again when the walk reaches it.
            self.bodies.clear();
        }
    }

    /// Gives nothing for a word that is passed over.
    fn token_or_nothing(&mut self) -> Option<ScannedToken> {
        self.blanks();
        let Some(first) = self.peek() else {
            self.start = self.cursor.at();
            return Some(ScannedToken::End);
        };
        self.start = self.cursor.at();
        let next = self.next;
        if first == '('
            && (next.takes_keywords() || next == Next::Name)
            && let Some(span) = self.arithmetic()
        {
            self.next = Next::Command;
            return Some(ScannedToken::Arithmetic(span));
        }
        match first {
            '\n' => Some(self.end_of_line()),
            // One of zsh's flags for a glob, and no comment.
            '(' if next == Next::Argument && self.sees("(#") => self.command_word(),
            '(' | ')' => {
                self.cursor.bump();
                let opens_patterns = first == '(' && matches!(next, Next::Branch | Next::Pattern);
                self.next = if opens_patterns { Next::Pattern } else { Next::Command };
                Some(ScannedToken::Operator(if first == '(' { "(" } else { ")" }))
            }
            '<' | '>' => self.redirection(None).or_else(|| self.command_word()),
            '&' => self.redirection(None).or_else(|| Some(self.separator())),
            ';' | '|' => Some(self.separator()),
            _ => self.command_word(),
        }
    }

    fn end_of_line(&mut self) -> ScannedToken {
        self.line_end();
        if self.close.is_none() && self.resumes == Some(self.cursor.at()) {
            self.resumes = None;
        }
        if !matches!(self.next, Next::In | Next::Branch | Next::Stage) {
            self.next = Next::Command;
        }
        ScannedToken::Operator("\n")
    }

    /// Passes over blanks, and a comment after them.
    pub(super) fn blanks(&mut self) {
        while let Some(' ' | '\t') = self.peek() {
            self.cursor.take_while(|c| c == ' ' || c == '\t');
        }
        if self.cursor.sees("#") {
            self.cursor.skip_line();
        }
    }

    pub(super) fn line_end(&mut self) {
        self.cursor.bump();
        self.read_bodies();
    }

    fn separator(&mut self) -> ScannedToken {
        let separator = SEPARATORS.iter().copied().find(|separator| self.eat(separator)).unwrap_or_default();
        self.next = match separator {
            ";;&" | ";;" | ";&" | ";|" => Next::Branch,
            "|" if self.next == Next::Pattern => Next::Pattern,
            "|" | "|&" => Next::Stage,
            _ => Next::Command,
        };
        ScannedToken::Operator(separator)
    }

    fn redirection(&mut self, fd: Option<i64>) -> Option<ScannedToken> {
        if self.sees("<(") || self.sees(">(") {
            return None;
        }
        let operator = REDIRECTIONS.iter().copied().find(|operator| self.eat(operator))?;
        if self.next.takes_keywords() {
            self.next = Next::Program;
        }
        if operator == "<<" {
            return Some(self.here_document(fd));
        }
        self.blanks();
        let start = self.cursor.at();
        // `-` is a token of its own: `>&-cmd` runs `cmd`.
        if !(operator.ends_with('&') && self.eat("-")) {
            self.word(ScannedKind::Plain, start);
        }
        if self.cursor.at() == start {
            self.limits.fail(&format!("a word is missing after `{operator}`"));
        }
        Some(ScannedToken::Redirection { fd, operator, target: start..self.cursor.at() })
    }

    fn command_word(&mut self) -> Option<ScannedToken> {
        let start = self.cursor.at();
        let next = self.next;
        if next.takes_keywords() && self.sees("!(") {
            self.eat("!");
            self.next = Next::Command;
            return Some(ScannedToken::Keyword("!"));
        }
        let may_assign = next.takes_keywords() || next == Next::Program;
        let assigns_at = if may_assign { self.assignment() } else { None };
        let kind = match next {
            Next::Name | Next::Coprocess => ScannedKind::Name,
            Next::Argument => ScannedKind::Argument,
            _ => ScannedKind::Plain,
        };
        let array = self.word(kind, start);
        if self.cursor.at() == start {
            // Only a word that is nested too deeply is not read at all.
            self.cursor.bump();
        }
        let span = start..self.cursor.at();
        if assigns_at.is_some() {
            self.next = Next::Program;
            return Some(ScannedToken::Word(Spelled { span, assigns_at, array }));
        }
        let word = self.read_since(start);
        if matches!(self.peek(), Some('<' | '>')) && is_descriptor(&word) {
            return self.redirection(word.parse().ok());
        }
        if word == "[[" && next.takes_keywords() {
            self.next = Next::Command;
            return Some(ScannedToken::Test(self.test()));
        }
        if let Some(keyword) = self.keyword(&word) {
            self.next = Next::after_keyword(keyword);
            return Some(ScannedToken::Keyword(keyword));
        }
        // In a substitution bash moves redirections to the end and parses again: `$(2>&1 ! a)` runs `a`.
        // `time` is also a program.
        if next == Next::Program && KEYWORDS.contains(&&*word) && word != "case" {
            if word != "time" {
                self.limits.fail("a keyword follows a redirection or an assignment");
                return None;
            }
            return Some(ScannedToken::Word(Spelled { span, assigns_at, array }));
        }
        self.next = next.after_word();
        Some(ScannedToken::Word(Spelled { span, assigns_at, array }))
    }

    fn keyword(&self, word: &str) -> Option<&'static str> {
        let among = |keywords: &[&'static str]| keywords.iter().copied().find(|keyword| *keyword == word);
        match self.next {
            Next::Branch => among(&["esac"]),
            Next::Stage if word == "time" => None,
            Next::Timed if word.starts_with('-') => among(&["-p", "--"]),
            // zsh ends a group with `{ a b }`, and begins a body with `function a b {`.
            Next::Argument | Next::Program | Next::Name if self.shell == Shell::Zsh => among(&["{", "}"]),
            next if next.takes_keywords() && self.shell == Shell::Zsh => {
                among(KEYWORDS).or(among(ZSH_KEYWORDS))
            }
            next if next.takes_keywords() => among(KEYWORDS),
            _ => None,
        }
    }
}

/// Whether this, right before a redirection, names its descriptor: `2` or `{name}`.
fn is_descriptor(word: &str) -> bool {
    let in_braces = word.strip_prefix('{').and_then(|word| word.strip_suffix('}'));
    word.bytes().all(|c| c.is_ascii_digit()) || in_braces.is_some_and(|name| name.chars().all(is_name_char))
}
