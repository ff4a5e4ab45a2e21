//! git's settings: the format of their files, and the files that those include.

use std::rc::Rc;

use crate::machine::Lookups;
use crate::paths::{self, Paths};
use crate::syntax::TextCursor;
use crate::wildcards::Matching;

const MOST_INCLUDES: usize = 16;

#[derive(Clone)]
pub(super) struct ConfigEntry {
    /// As [`normal_key`] gives it.
    pub key: String,
    /// `None` takes back the earlier values of the key.
    pub value: Option<String>,
    /// The path of the file that holds it. It is empty for a setting that the line makes.
    pub file: Rc<str>,
}

impl ConfigEntry {
    pub fn new(key: &str, value: Option<&str>) -> Self {
        Self { key: normal_key(key), value: value.map(str::to_owned), file: "".into() }
    }
}

/// Only the subsection, which is between the first dot and the last, keeps its letter case.
fn normal_key(key: &str) -> String {
    match (key.find('.'), key.rfind('.')) {
        (Some(first), Some(last)) => {
            key[..first].to_lowercase() + &key[first..last] + &key[last..].to_lowercase()
        }
        _ => key.to_lowercase(),
    }
}

/// Later entries go before earlier ones.
#[derive(Clone, Default)]
pub(super) struct GitConfig {
    pub entries: Vec<ConfigEntry>,
}

impl GitConfig {
    pub fn entry(&self, key: &str) -> Option<&ConfigEntry> {
        self.entries.iter().rfind(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.entry(key)?.value.as_deref()
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| ["true", "yes", "on", "1"].contains(&&*value.to_lowercase()))
    }

    /// The values of a key that may have several. An empty one takes back those before it.
    pub fn all(&self, key: &str) -> Vec<&str> {
        let latest_first = self.entries.iter().rev().filter(|entry| entry.key == key);
        let mut values: Vec<&str> = latest_first
            .map_while(|entry| entry.value.as_deref().filter(|value| !value.is_empty()))
            .collect();
        values.reverse();
        values
    }

    /// The subsection and the value of each `SECTION.*.NAME`.
    pub fn each<'c>(&'c self, section: &'c str, name: &'c str) -> impl Iterator<Item = (&'c str, &'c str)> {
        self.entries.iter().filter_map(move |entry| {
            let subsection = entry.key.strip_prefix(section)?.strip_prefix('.')?;
            Some((subsection.strip_suffix(name)?.strip_suffix('.')?, entry.value.as_deref()?))
        })
    }
}

/// Reads files into one [`GitConfig`].
pub(super) struct Loader<'l> {
    pub lookups: &'l Lookups<'l>,
    pub paths: &'l Paths,
    /// What conditional includes are tested against.
    pub git_folder: &'l str,
    pub branch: &'l str,
    pub config: GitConfig,
    pub includes: usize,
}

impl Loader<'_> {
    pub fn load(&mut self, path: &str) {
        let Some(text) = self.lookups.read(path) else { return };
        let file: Rc<str> = path.into();
        for (key, value) in parse(text) {
            let entry = ConfigEntry { key, value: Some(value), file: file.clone() };
            self.add(entry);
        }
    }

    pub fn add(&mut self, entry: ConfigEntry) {
        let folder = paths::parent(&entry.file).unwrap_or_default();
        let condition = entry.key.strip_prefix("includeif.").and_then(|rest| rest.strip_suffix(".path"));
        let is_include =
            entry.key == "include.path" || condition.is_some_and(|test| self.holds(test, folder));
        match &entry.value {
            Some(_) if is_include && self.includes == MOST_INCLUDES => self.lookups.mark_incomplete(),
            Some(path) if is_include => {
                self.includes += 1;
                self.load(&self.paths.absolute(path, folder, false));
            }
            _ => self.config.entries.push(entry),
        }
    }

    fn holds(&self, condition: &str, folder: &str) -> bool {
        let Some((kind, pattern)) = condition.split_once(':') else { return false };
        let everything_below = if pattern.ends_with('/') { "/**" } else { "" };
        match kind {
            "gitdir" | "gitdir/i" => {
                let pattern = match pattern.starts_with("~/")
                    || pattern.starts_with("./")
                    || paths::is_absolute(pattern)
                {
                    true => self.paths.absolute(pattern, folder, false),
                    false => format!("**/{pattern}"),
                };
                let matching = Matching { ignores_case: kind == "gitdir/i", ..Matching::PLAIN };
                matching
                    .path(&format!("{}{everything_below}", pattern.trim_end_matches('/')), self.git_folder)
            }
            "onbranch" => Matching::PLAIN
                .path(&format!("{}{everything_below}", pattern.trim_end_matches('/')), self.branch),
            _ => {
                self.lookups.mark_incomplete();
                false
            }
        }
    }
}

/// The keys and values of a file. A line that makes no sense is passed over.
fn parse(text: &str) -> Vec<(String, String)> {
    let mut entries = Vec::new();
    let mut section = String::new();
    let mut cursor = TextCursor::new(text);
    loop {
        cursor.take_while(char::is_whitespace);
        match cursor.peek() {
            None => return entries,
            Some('[') => section = section_name(&mut cursor),
            Some(letter) if letter.is_ascii_alphabetic() => {
                let name = cursor.take_while(|c| c.is_ascii_alphanumeric() || c == '-').to_lowercase();
                cursor.take_while(|c| c == ' ' || c == '\t');
                let value = if cursor.eat("=") { value(&mut cursor) } else { "true".to_owned() };
                entries.push((format!("{section}.{name}"), value));
            }
            Some(_) => cursor.skip_line(),
        }
    }
}

/// Reads `[section]` or `[section "subsection"]`.
fn section_name(cursor: &mut TextCursor) -> String {
    /// Each key holds a copy of the name.
    const LONGEST: usize = 512;
    cursor.bump();
    let mut name = cursor.take_while(|c| !"\"]\n".contains(c)).trim().to_lowercase();
    if cursor.eat("\"") {
        name.push('.');
        while cursor.peek().is_some_and(|c| c != '"' && c != '\n') {
            cursor.eat("\\");
            name.push_str(cursor.bump());
        }
        cursor.eat("\"");
    }
    cursor.eat("]");
    name.truncate(name.floor_char_boundary(LONGEST));
    name
}

fn value(cursor: &mut TextCursor) -> String {
    let mut value = String::new();
    // The length without the blanks at the end that are outside quotes.
    let mut kept = 0;
    let mut is_quoted = false;
    loop {
        match cursor.bump() {
            "" | "\n" => break,
            "#" | ";" if !is_quoted => {
                cursor.skip_line();
                break;
            }
            "\"" => is_quoted = !is_quoted,
            "\\" if cursor.eat("\n") || cursor.eat("\r\n") => continue,
            "\\" => value.push_str(match cursor.bump() {
                "n" => "\n",
                "t" => "\t",
                other => other,
            }),
            blank @ (" " | "\t" | "\r") if !is_quoted => {
                value.push_str(if value.is_empty() { "" } else { blank });
                continue;
            }
            other => value.push_str(other),
        }
        kept = value.len();
    }
    value.truncate(kept);
    value
}
