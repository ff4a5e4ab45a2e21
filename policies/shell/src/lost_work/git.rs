//! Which git commands can lose work, and which save it.

use super::request::{Cleaned, Overwritten, Risk};
use crate::Command;

/// The options before the subcommand that take the next word.
const GLOBAL_WITH_VALUE: &[&str] = &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];
/// The options of the subcommands here that take the next word.
const WITH_VALUE: &[&str] =
    &["-b", "-B", "-c", "-C", "-e", "-s", "-m", "--orphan", "--exclude", "--source", "--message", "--create"];

/// A git command's words after its subcommand, sorted.
pub struct GitLine<'c> {
    pub subcommand: &'c str,
    /// Each short flag by itself, as `-f`.
    flags: Vec<String>,
    values: Vec<(String, &'c str)>,
    pub operands: Vec<String>,
    /// The words after `--`, if it is there.
    paths: Option<Vec<String>>,
}

impl<'c> GitLine<'c> {
    pub fn of(command: &'c Command) -> Option<Self> {
        let mut words = command.words.iter().skip(1).map(String::as_str);
        let subcommand = loop {
            match words.next()? {
                option if GLOBAL_WITH_VALUE.contains(&option) => _ = words.next(),
                option if option.starts_with('-') => {}
                subcommand => break subcommand,
            }
        };
        let mut line =
            Self { subcommand, flags: Vec::new(), values: Vec::new(), operands: Vec::new(), paths: None };
        while let Some(word) = words.next() {
            if word == "--" {
                line.paths = Some(words.by_ref().map(str::to_owned).collect());
            } else if word.starts_with("--") {
                let (flag, value) =
                    word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
                line.add_flag(flag.to_owned(), value, &mut words);
            } else if let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                line.add_letters(letters, &mut words);
            } else {
                line.operands.push(word.to_owned());
            }
        }
        Some(line)
    }

    fn add_letters(&mut self, letters: &'c str, words: &mut impl Iterator<Item = &'c str>) {
        for (at, letter) in letters.char_indices() {
            let flag = format!("-{letter}");
            if WITH_VALUE.contains(&flag.as_str()) {
                let rest = &letters[at + letter.len_utf8()..];
                return self.add_flag(flag, (!rest.is_empty()).then_some(rest), words);
            }
            self.flags.push(flag);
        }
    }

    fn add_flag(&mut self, flag: String, value: Option<&'c str>, words: &mut impl Iterator<Item = &'c str>) {
        // Only `commit` and `stash` have a message. For the others, `-m` asks for a merge.
        let is_merge = flag == "-m" && !["commit", "stash"].contains(&self.subcommand);
        let takes_value = WITH_VALUE.contains(&flag.as_str()) && !is_merge;
        if let Some(value) = value.or_else(|| if takes_value { words.next() } else { None }) {
            self.values.push((flag.clone(), value));
        }
        self.flags.push(flag);
    }

    /// Git takes any start of a long option that is unique, and four characters tell all of these apart.
    pub fn has(&self, spellings: &[&str]) -> bool {
        let is_spelling = |flag: &String| {
            spellings
                .iter()
                .any(|spelling| flag == spelling || (flag.len() >= 4 && spelling.starts_with(flag.as_str())))
        };
        self.flags.iter().any(is_spelling)
    }

    /// The operands and the words after `--`.
    pub fn all_paths(&self) -> Vec<String> {
        self.operands.iter().chain(self.paths.iter().flatten()).cloned().collect()
    }

    pub fn first_operand(&self) -> Option<&str> {
        self.operands.first().map(String::as_str)
    }

    pub fn risk(&self) -> Option<Risk> {
        // With these, git only shows what it would do, or asks about each change.
        if self.has(&["-p", "--patch", "-i", "--interactive", "-h", "--help", "-n", "--dry-run"]) {
            return None;
        }
        let is_forced = self.has(&["-f", "--force"]);
        let all_changes = Risk::Changes { paths: Vec::new(), of: Overwritten::StagedToo };
        match self.subcommand {
            "reset" if self.has(&["--hard"]) => Some(all_changes),
            "switch" if is_forced || self.has(&["--discard-changes"]) => Some(all_changes),
            "checkout" if is_forced && self.paths.is_none() && self.operands.len() <= 1 => Some(all_changes),
            "checkout" => self.checkout(),
            "restore" => self.restore(),
            "rm" if is_forced && !self.has(&["--cached"]) && self.has(&["-r"]) => {
                Some(Risk::Changes { paths: self.all_paths(), of: Overwritten::StagedToo })
            }
            "clean" if is_forced => Some(self.clean()),
            "stash" => match self.first_operand()? {
                "drop" => {
                    Some(Risk::Stash(Some(self.operands.get(1).map_or("0", String::as_str).to_owned())))
                }
                "clear" => Some(Risk::Stash(None)),
                _ => None,
            },
            "branch" if self.has(&["-D"]) || (is_forced && self.has(&["-d", "--delete"])) => {
                (!self.has(&["-r", "--remotes"])).then(|| Risk::Branches(self.operands.clone()))
            }
            "worktree" if is_forced && self.first_operand() == Some("remove") => {
                Some(Risk::Worktree(self.all_paths().get(1)?.clone()))
            }
            _ => None,
        }
    }

    fn checkout(&self) -> Option<Risk> {
        // A new branch keeps the changes, and taking one side is how a conflict is resolved.
        if self.has(&["-b", "-B", "--orphan", "-t", "--track", "--detach", "--ours", "--theirs"]) {
            return None;
        }
        match &self.paths {
            Some(paths) if paths.is_empty() => None,
            Some(paths) => {
                let of =
                    if self.operands.is_empty() { Overwritten::Unstaged } else { Overwritten::StagedToo };
                Some(Risk::Changes { paths: paths.clone(), of })
            }
            None if self.operands.is_empty() || self.operands == ["-"] => None,
            None => Some(Risk::Checkout { words: self.operands.clone() }),
        }
    }

    fn restore(&self) -> Option<Risk> {
        let paths = self.all_paths();
        let of = match (self.has(&["-S", "--staged"]), self.has(&["-W", "--worktree"])) {
            (true, false) => return None,
            (true, true) => Overwritten::StagedToo,
            (false, _) => Overwritten::Unstaged,
        };
        (!paths.is_empty() && !self.has(&["--ours", "--theirs"])).then_some(Risk::Changes { paths, of })
    }

    fn clean(&self) -> Risk {
        let paths = self.all_paths();
        let excluded = self.values.iter().filter(|(flag, _)| flag == "-e" || flag == "--exclude");
        let takes = match (self.has(&["-x"]), self.has(&["-X"])) {
            (_, true) => Cleaned::Ignored,
            (true, false) => Cleaned::Both,
            (false, false) => Cleaned::Untracked,
        };
        Risk::Clean {
            // A folder that a path names goes even without `-d`.
            folders: self.has(&["-d"]) || !paths.is_empty(),
            paths,
            excluded: excluded.map(|(_, pattern)| (*pattern).to_owned()).collect(),
            takes,
        }
    }
}
