//! A plain reading of a command's words, for the few programs whose every argument a look-up must place.

#[derive(Default)]
pub(crate) struct Arguments<'w> {
    /// Each flag, with its value if it has one. `-abc` is three flags.
    flags: Vec<(String, Option<&'w str>)>,
    /// The other words before `--`.
    pub operands: Vec<&'w str>,
    /// The words after `--`, or after the last operand that was asked for.
    pub rest: &'w [&'w str],
    pub has_dashes: bool,
}

impl<'w> Arguments<'w> {
    /// `words` is without the program. `with_values` lists the flags that take a value, with blanks between them.
    pub fn read(words: &'w [&'w str], with_values: &str) -> Self {
        Self::read_until(words, with_values, |_| false)
    }

    /// Stops as soon as `is_enough` holds of the operands.
    pub fn read_until(words: &'w [&'w str], with_values: &str, is_enough: impl Fn(&[&str]) -> bool) -> Self {
        let takes_value = |flag: &str| with_values.split(' ').any(|known| known == flag);
        let mut read = Self::default();
        let mut words = words.iter();
        while let Some(&word) = words.next() {
            if word == "--" {
                read.has_dashes = true;
                break;
            } else if word.starts_with("--") {
                let (flag, value) = match word.split_once('=') {
                    Some((flag, value)) => (flag, Some(value)),
                    None if takes_value(word) => (word, words.next().copied()),
                    None => (word, None),
                };
                read.flags.push((flag.to_owned(), value));
            } else if word.starts_with('-') && word != "-" {
                /// No real cluster of flags is longer.
                const MOST_LETTERS: usize = 32;
                for (at, letter) in word.char_indices().skip(1).take(MOST_LETTERS) {
                    let flag = format!("-{letter}");
                    if takes_value(&flag) {
                        let attached = word[at + letter.len_utf8()..].trim_start_matches('=');
                        let value = if attached.is_empty() { words.next().copied() } else { Some(attached) };
                        read.flags.push((flag, value));
                        break;
                    }
                    read.flags.push((flag, None));
                }
            } else {
                read.operands.push(word);
                if is_enough(&read.operands) {
                    break;
                }
            }
        }
        read.rest = words.as_slice();
        read
    }

    /// Whether any of `names`, with blanks between them, is given.
    pub fn has(&self, names: &str) -> bool {
        self.flags.iter().any(|(flag, _)| names.split(' ').any(|name| name == flag))
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'w str> {
        let given = self.flags.iter().filter(move |(flag, _)| names.split(' ').any(|name| name == flag));
        given.filter_map(|(_, value)| *value)
    }

    /// The last value given.
    pub fn value(&self, names: &str) -> Option<&'w str> {
        self.values(names).last()
    }
}
