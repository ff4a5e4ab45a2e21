//! A position in text that only moves by whole characters, so that no reader slices by hand.

#[derive(Clone, Copy)]
pub(crate) struct TextCursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> TextCursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    pub fn at(&self) -> usize {
        self.at
    }

    pub fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    pub fn between(&self, start: usize, end: usize) -> &'a str {
        self.text.get(start..end).unwrap_or_default()
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn second(&self) -> Option<char> {
        self.rest().chars().nth(1)
    }

    pub fn previous(&self) -> Option<char> {
        self.since(0).chars().next_back()
    }

    pub fn sees(&self, prefix: &str) -> bool {
        self.rest().starts_with(prefix)
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        let seen = self.sees(prefix);
        if seen {
            self.at += prefix.len();
        }
        seen
    }

    /// Takes `keyword` in any letter case, if it stands as a word of its own.
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        let seen = self.rest().split_at_checked(keyword.len()).is_some_and(|(head, tail)| {
            head.eq_ignore_ascii_case(keyword)
                && tail.chars().next().is_none_or(|c| c.is_whitespace() || "({;".contains(c))
        });
        if seen {
            self.at += keyword.len();
        }
        seen
    }

    /// Takes `bytes` bytes, or all that is left if that would split a character.
    pub fn take(&mut self, bytes: usize) -> &'a str {
        let taken = self.rest().get(..bytes).unwrap_or(self.rest());
        self.at += taken.len();
        taken
    }

    /// Takes one character, or nothing at the end.
    pub fn bump(&mut self) -> &'a str {
        self.take(self.peek().map_or(0, char::len_utf8))
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest().find(|c| !wanted(c)).unwrap_or(usize::MAX))
    }

    /// Takes the text before `end`, or all that is left, and passes over `end`.
    pub fn through(&mut self, end: &str) -> &'a str {
        let taken = self.take(self.rest().find(end).unwrap_or(usize::MAX));
        self.eat(end);
        taken
    }

    /// Like `through`, where a backslash hides the character after it.
    pub fn through_unescaped(&mut self, end: &str) -> &'a str {
        let start = self.at;
        while !self.sees(end) && self.peek().is_some() {
            self.eat("\\");
            self.bump();
        }
        let taken = self.since(start);
        self.eat(end);
        taken
    }

    pub fn skip_line(&mut self) {
        self.take_while(|c| c != '\n');
    }
}
