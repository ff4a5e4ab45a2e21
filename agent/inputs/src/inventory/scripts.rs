//! The scripts of skills and hooks, as command lines for the rules to read. None is ever run.

use std::collections::BTreeSet;

use hookward_adapters::loads::SKILL_FILE;
use hookward_events::inventory::ItemKind;
use hookward_events::text;
use hookward_platform::files;
use serde::{Deserialize, Serialize};

use super::reader::slashed;
use super::skills::SKILL_BYTES;
use super::{Found, digests};

/// For each item.
const MOST_SCRIPTS: usize = 20;
/// For one scan. The next goes on with the items that there was no room for.
const TOTAL_BYTES: usize = 2 << 20;

/// The endings and interpreters of each language, and the words that give it a script as text.
const LANGUAGES: &[(&[&str], &str)] = &[
    (&["sh", "bash", "zsh", "dash"], ""),
    (&["py", "python", "python3"], "python3 -c"),
    (&["js", "mjs", "cjs", "ts", "node"], "node -e"),
    (&["rb", "ruby"], "ruby -e"),
    (&["pl", "perl"], "perl -e"),
    (&["ps1", "pwsh"], "pwsh -Command"),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    /// The file that it is in.
    pub path: String,
    pub command: String,
}

impl Script {
    /// What a script has past this is not read.
    pub const MOST_BYTES: usize = 64 * 1024;

    pub(super) fn line(path: &str, command: &str) -> Option<Self> {
        let command = text::cut(command, Self::MOST_BYTES).to_owned();
        (!command.is_empty()).then(|| Self { path: path.to_owned(), command })
    }

    /// `None` for a file that is no script.
    pub(super) fn in_file(path: &str) -> Option<Self> {
        let text = files::read_text_bounded(path, SKILL_BYTES).ok()?.replace("\r\n", "\n");
        let first_line = text.lines().next()?.strip_prefix("#!").unwrap_or_default();
        let ending = path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let mut hints = first_line.split(['/', ' ']).chain([ending.as_str()]);
        let (_, interpreter) =
            hints.find_map(|hint| LANGUAGES.iter().find(|(names, _)| names.contains(&hint)))?;
        if interpreter.is_empty() {
            return Self::line(path, &text);
        }
        // Quoting adds to its length.
        let code = shlex::try_quote(text::cut(&text, Self::MOST_BYTES / 2)).ok()?;
        Self::line(path, &format!("{interpreter} {code}"))
    }
}

fn of_skill(folder: &str) -> Vec<Script> {
    let file = format!("{folder}/{SKILL_FILE}");
    let instructions = files::read_text_bounded(&file, SKILL_BYTES).unwrap_or_default();
    // Claude Code runs what stands between !` and ` as it loads the skill.
    let inline =
        instructions.split("!`").skip(1).filter_map(|rest| Script::line(&file, rest.split_once('`')?.0));
    let contents = digests::contents(folder).unwrap_or_default();
    let own_files = contents.iter().filter(|entry| entry.file_type().is_file());
    let in_files = own_files.filter_map(|entry| Script::in_file(&slashed(entry.path().to_str()?)));
    inline.chain(in_files).take(MOST_SCRIPTS).collect()
}

/// Keeps the scripts of one scan within its limit.
pub(super) struct Allowance {
    checked: BTreeSet<String>,
    bytes: usize,
}

impl Allowance {
    pub fn new(checked: &BTreeSet<String>) -> Self {
        Self { checked: checked.clone(), bytes: 0 }
    }

    pub fn fill_in(&mut self, found: &mut Found) {
        if self.bytes > TOTAL_BYTES {
            found.scripts = None;
        } else if found.item.kind == ItemKind::Skill {
            // Several agents may load one skill.
            let is_new = found.item.digest.is_empty() || self.checked.insert(found.item.digest.clone());
            found.scripts = is_new.then(|| of_skill(&found.path));
        }
        self.bytes += found.scripts.iter().flatten().map(|script| script.command.len()).sum::<usize>();
    }
}
