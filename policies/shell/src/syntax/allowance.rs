//! How many commands and words of one line are analysed, which bounds the time and memory that it can take.
//!
//! Past the limit the line counts as not judged in full. It is still searched for what is new in it: a command is
//! passed over if an earlier one differs from it only in its digits, so that repeated padding hides nothing.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};

/// This many words are all analysed. Each command counts as `COMMAND` more, so 20,000 short ones fit.
pub(crate) const WORDS: usize = 100_000;
pub(crate) const COMMAND: usize = 4;
/// Up to this many, those of a new shape are.
const WITH_NEW_SHAPES: usize = 115_000;
/// The last of the allowance is kept for the last `END_BYTES` of a script.
const WITH_THE_END: usize = 130_000;
const END_BYTES: usize = 4096;
/// How much of a command is compared with earlier ones.
const SHAPE_BYTES: usize = 200;
/// The first words of a command that is analysed are never left out, and neither are the first parts of a word.
const FIRST_WORDS: usize = 32;
const FIRST_PARTS: usize = 4;
/// The other parts of all words together: variables, substitutions and the text between them.
const PARTS: usize = 50_000;
/// How much text may be read again because it is nested, as a script or the operand in `${a:-operand}` is. Short text is free.
const NESTED_BYTES: usize = 8 << 20;

#[derive(Clone, Default)]
pub(crate) struct ParseLimits {
    words: Cell<usize>,
    parts: Cell<usize>,
    nested_bytes: Cell<usize>,
    shapes: RefCell<HashSet<u64>>,
    exceeded: Cell<bool>,
}

impl ParseLimits {
    /// Whether anything was left out.
    pub fn is_exceeded(&self) -> bool {
        self.exceeded.get()
    }

    pub fn exceed(&self) {
        self.exceeded.set(true);
    }

    pub fn used(&self) -> usize {
        self.words.get()
    }

    pub fn spend(&self, words: usize) {
        self.words.set(self.words.get() + words);
    }

    /// Whether the command at the start of `rest`, the remainder of a script, is to be analysed.
    pub fn admits_command(&self, rest: &str) -> bool {
        let command = rest.bytes().take(SHAPE_BYTES).take_while(|byte| !b"\n;&|".contains(byte));
        self.admits(command, COMMAND, rest.len())
    }

    /// Whether a command's word is to be analysed. `rest` is what follows it in the script.
    pub fn admits_word(&self, index: usize, word: &str, rest: &str) -> bool {
        if index < FIRST_WORDS && self.used() < WITH_THE_END + FIRST_WORDS {
            self.spend(1);
            return true;
        }
        self.admits(word.bytes(), 1, rest.len())
    }

    /// Whether the walk may take on this many more words for `subject`, such as a loop's value or a function's call.
    pub fn admits_repeat(&self, subject: impl Iterator<Item = u8>, words: usize) -> bool {
        // The mark keeps these apart from the shapes that the parser has seen.
        self.admits([0].into_iter().chain(subject.take(SHAPE_BYTES)), words, 0)
    }

    pub fn admits_part(&self, index: usize) -> bool {
        if index < FIRST_PARTS {
            return true;
        }
        self.parts.set(self.parts.get() + 1);
        if self.parts.get() > PARTS {
            self.exceed();
        }
        self.parts.get() <= PARTS
    }

    /// Whether `text`, which has been passed over as part of a word, is to be read by itself.
    pub fn admits_nested(&self, text: &str) -> bool {
        if text.len() > SHAPE_BYTES {
            self.nested_bytes.set(self.nested_bytes.get() + text.len());
            if self.nested_bytes.get() > NESTED_BYTES {
                self.exceed();
                return false;
            }
        }
        true
    }

    /// Parts within parts count too, however few each level has.
    pub fn admits_operand(&self, text: &str) -> bool {
        text.len() < 2 || self.admits_nested(text) && self.admits_part(FIRST_PARTS)
    }

    fn admits(&self, text: impl Iterator<Item = u8>, words: usize, bytes_left: usize) -> bool {
        let limit = if bytes_left <= END_BYTES { WITH_THE_END } else { WITH_NEW_SHAPES };
        let admitted = self.used() < WORDS || self.used() < limit && self.is_new_shape(text);
        if admitted {
            self.spend(words);
        } else {
            self.exceed();
        }
        admitted
    }

    fn is_new_shape(&self, text: impl Iterator<Item = u8>) -> bool {
        let mut shape = DefaultHasher::new();
        shape.write(&Vec::from_iter(text.filter(|byte| !byte.is_ascii_digit())));
        self.shapes.borrow_mut().insert(shape.finish())
    }
}
