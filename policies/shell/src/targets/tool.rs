//! A command's words as the tool that it runs reads them.

use crate::Command;
use crate::paths::base_name;

/// The tool that a command runs, even by way of an interpreter: `pip` for `python -m pip`, `artisan` for `php artisan`.
#[derive(Clone, Copy)]
pub(super) struct InvokedTool<'c> {
    pub name: &'c str,
    /// The words after its name.
    pub words: &'c [String],
}

/// A tool's words, sorted. Unlike git's, they are not read as clusters of letters: `-chdir` is one flag, and no letter of
/// the password in `-pSECRET` may be taken for `-h`.
#[derive(Default)]
pub(super) struct ToolArguments<'c> {
    pub operands: Vec<&'c str>,
    /// Each flag that has a value, and the number of operands before it.
    options: Vec<(&'c str, &'c str, usize)>,
}

impl<'c> InvokedTool<'c> {
    pub fn of(command: &'c Command) -> Option<Self> {
        let name = command.program.as_str();
        let words = command.words.get(1..)?;
        if name == "python"
            && let [first, words @ ..] = words
            && let Some(module) = first.strip_prefix("-m")
            && !module.is_empty()
        {
            return Some(Self { name: module, words });
        }
        let position = match name {
            _ if !command.code.is_empty() => None,
            "python" | "py" | "pypy" => {
                let module =
                    words.iter().take_while(|word| word.starts_with('-')).position(|word| word == "-m");
                module.map(|at| at + 1).or_else(|| words.iter().position(|word| !word.starts_with('-')))
            }
            "php" | "node" | "ruby" | "sail" => words.iter().position(|word| !word.starts_with('-')),
            "sh" | "bash" | "zsh" if words.first().is_some_and(|word| word.ends_with(".sh")) => Some(0),
            _ => None,
        };
        let name = if name == "pip3" { "pip" } else { name };
        let tool = Self { name, words };
        Some(position.and_then(|at| tool.named_at(at)).unwrap_or(tool))
    }

    /// The tool that the word at this position names.
    pub fn named_at(&self, position: usize) -> Option<Self> {
        let (name, words) = self.words.get(position..)?.split_first()?;
        Some(Self { name: base_name(name), words })
    }

    /// `valued` has the flags that take the next word, with spaces between them. Any flag can have a value after `=`.
    pub fn arguments(&self, valued: &str) -> ToolArguments<'c> {
        let takes_value = |flag: &str| valued.split_ascii_whitespace().any(|own| own == flag);
        let mut arguments = ToolArguments::default();
        let mut words = self.words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let before = arguments.operands.len();
            if word == "--" {
                arguments.operands.extend(words.by_ref());
            } else if !word.starts_with('-') || word == "-" {
                arguments.operands.push(word);
            } else if takes_value(word) {
                arguments.options.extend(words.next().map(|value| (word, value, before)));
            } else if let Some((flag, value)) = word.split_once('=')
                && (flag.starts_with("--") || takes_value(flag))
            {
                arguments.options.push((flag, value, before));
            } else if let Some((flag, value)) = word.split_at_checked(2)
                && takes_value(flag)
            {
                arguments.options.push((flag, value, before));
            }
        }
        arguments
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }
}

impl<'c> ToolArguments<'c> {
    /// The values of these spellings of a flag.
    pub fn values(&self, spellings: &[&str]) -> impl Iterator<Item = &'c str> {
        self.values_before(spellings, usize::MAX)
    }

    /// As [`values`](Self::values), but only before the operand at `position`. Later flags may be another program's.
    pub fn values_before(&self, spellings: &[&str], position: usize) -> impl Iterator<Item = &'c str> {
        let given = self
            .options
            .iter()
            .filter(move |(flag, _, before)| spellings.contains(flag) && *before <= position);
        given.map(|(_, value, _)| *value)
    }

    /// The last value, which is the one that counts.
    pub fn value(&self, spellings: &[&str]) -> Option<&'c str> {
        self.values(spellings).last()
    }
}
