//! Which values of an environment or of a protected file are secrets. `PORT=3000` and `PASSWORD=postgres` are not.

use std::collections::HashSet;

use hookward_events::secrets::{self, TextKind};
use hookward_events::text;
use serde::{Deserialize, Serialize};

const SHORTEST: usize = 8;
/// A word or a number may well turn up by chance, unless it is longer.
const SHORTEST_WORD: usize = 12;
const LONGEST: usize = 8 << 10;
const NAME_BYTES: usize = 64;
/// Defaults and stand-ins, without their punctuation and last digits.
const COMMON: &[&str] = &[
    "admin",
    "administrator",
    "changeit",
    "changeme",
    "changethis",
    "default",
    "development",
    "dummy",
    "example",
    "localhost",
    "minioadmin",
    "mysecretpassword",
    "notneeded",
    "passw0rd",
    "password",
    "placeholder",
    "postgres",
    "postgresql",
    "production",
    "replaceme",
    "secret",
    "secretkey",
    "test",
    "testing",
];

/// It has no `Debug`, so that it cannot end up in a log.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SecretValue {
    pub text: String,
    /// The variable or key that has it. Empty if there is none.
    name: String,
    /// The last part of the file's path. Empty for the environment.
    file: String,
}

impl SecretValue {
    /// Whether the value is unlikely to turn up in a text for any other reason.
    pub(crate) fn is_distinctive(&self) -> bool {
        let value = &self.text;
        let is_word = value.bytes().all(|byte| byte.is_ascii_lowercase())
            || value.bytes().all(|byte| byte.is_ascii_digit());
        if !(if is_word { SHORTEST_WORD } else { SHORTEST }..=LONGEST).contains(&value.len()) {
            return false;
        }
        let letters = value.to_ascii_lowercase().replace(|letter: char| letter.is_ascii_punctuation(), "");
        let is_common = COMMON.contains(&letters.trim_end_matches(|letter: char| letter.is_ascii_digit()))
            || letters.starts_with("your") && letters.ends_with("here");
        let is_varied = value.bytes().collect::<HashSet<_>>().len() >= 4;
        is_varied && !is_common && !secrets::is_placeholder(value) && !crate::holds_mask(value)
    }

    pub(crate) fn description(&self) -> String {
        let what = match label(&self.name) {
            name if name.is_empty() => "a secret".to_owned(),
            name => format!("the value of {name}"),
        };
        match label(&self.file) {
            file if file.is_empty() => format!("{what} in the environment"),
            file => format!("{what} in the protected file {file}"),
        }
    }
}

/// A name is others' text, and goes to the model and into findings.
fn label(name: &str) -> String {
    text::cut(name, NAME_BYTES).replace(|letter: char| !is_name_letter(letter), "_")
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-.".contains(letter)
}

/// The values whose names say that they are secrets, and the tokens and passwords inside the others.
pub fn of_environment<'v>(variables: impl Iterator<Item = (&'v str, &'v str)>) -> Vec<SecretValue> {
    let mut found = Vec::new();
    for (name, value) in variables {
        let mut texts = forms_in(value, TextKind::Name);
        // A key may have several lines, and a tool may show any of them.
        texts.extend(secrets::in_value(name, value));
        let lines = texts.into_iter().flat_map(str::lines).filter(|line| !line.starts_with("-----"));
        found.extend(lines.map(|line| SecretValue {
            text: line.trim().into(),
            name: name.into(),
            file: String::new(),
        }));
    }
    without_repeats(found)
}

/// As [`of_environment`], and also whatever looks generated: someone has said that this file holds secrets.
///
/// It goes by lines, which serves `.env`, INI, YAML, TOML, JSON, `.netrc`, `.pgpass` and PEM files alike.
pub fn of_file(file: &str, contents: &str) -> Vec<SecretValue> {
    if file.ends_with(".pub") {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut is_public = false;
    for line in contents.lines().map(str::trim) {
        if line.starts_with("-----") {
            is_public =
                line.starts_with("-----BEGIN") && (line.contains("CERTIFICATE") || line.contains("PUBLIC"));
        } else if !is_public {
            let (name, texts) = secrets_in_line(line);
            found.extend(texts.into_iter().map(|text| SecretValue {
                text,
                name: name.into(),
                file: file.into(),
            }));
        }
    }
    let whole = contents.trim();
    if !whole.contains(|letter: char| letter.is_whitespace() || "=:".contains(letter)) {
        found.push(SecretValue { text: whole.into(), name: String::new(), file: file.into() });
    }
    without_repeats(found)
}

/// The name that the line sets, if any, and its secrets.
fn secrets_in_line(line: &str) -> (&str, Vec<String>) {
    let (name, value) = assignment(line).unwrap_or(("", line));
    let named = secrets::in_value(name, value);
    let mut texts: Vec<String> = named.into_iter().map(str::to_owned).collect();
    if named.is_some() && value.contains('\\') {
        // The program that loads the file resolves its escapes.
        texts.extend(
            serde_json::from_str::<String>(&format!("\"{value}\"")).ok().filter(|text| !text.contains('\n')),
        );
    }
    let value = value.replace("\\n", "\n");
    let mut parts = forms_in(&value, if name.is_empty() { TextKind::Text } else { TextKind::Name });
    let is_separator = |letter: char| letter.is_whitespace() || "\"'`,;:=<>(){}[]".contains(letter);
    let without_urls = value.split_whitespace().filter(|word| !word.contains("://"));
    parts.extend(without_urls.flat_map(|word| word.split(is_separator)).filter(|word| is_generated(word)));
    if let [_host, port, _database, _user, password] = line.splitn(5, ':').collect::<Vec<_>>()[..]
        && (port == "*" || port.parse::<u16>().is_ok())
    {
        texts.push(password.to_owned());
        return ("", texts);
    }
    texts.extend(parts.into_iter().flat_map(str::lines).map(str::to_owned));
    (name, texts)
}

/// `NAME=value`, `name: value` or `"name": "value",`, without quotes or a comment. A line that is commented out counts.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches(['#', ';', '-', ' ']);
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once(['=', ':'])?;
    let name = name.trim().trim_matches(['"', '\'']);
    let value = value.trim();
    // A line of base64 ends with `=`, and is no name.
    let is_padding = value.bytes().all(|byte| byte == b'=');
    if is_padding || value.starts_with("//") || !name.chars().all(is_name_letter) || is_generated(name) {
        return None;
    }
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => until_closing(value.get(1..)?, quote),
        _ => value.split(" #").next()?.trim_end(),
    };
    Some((name, value))
}

fn until_closing(text: &str, quote: char) -> &str {
    let mut before_quotes = text.match_indices(quote).filter_map(|(at, _)| text.get(..at));
    before_quotes.find(|before| !before.ends_with('\\')).unwrap_or(text)
}

fn forms_in(value: &str, kind: TextKind) -> Vec<&str> {
    secrets::find(value, kind).into_iter().filter_map(|range| value.get(range)).collect()
}

/// Whether the word has a run in which letters and digits alternate as they do in no name, version or date.
fn is_generated(word: &str) -> bool {
    let alternates = |run: &str| {
        let changes =
            run.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
        run.len() >= 10 && changes.count() >= 3
    };
    let is_line_of_base64 = word.len() >= 40
        && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "+/".contains(letter));
    secrets::looks_generated(word)
        || secrets::looks_random(word)
            && (is_line_of_base64
                || word.split(|letter: char| !letter.is_ascii_alphanumeric()).any(alternates))
}

/// Keeps the first of each distinctive value.
pub fn without_repeats(mut values: Vec<SecretValue>) -> Vec<SecretValue> {
    let mut seen = HashSet::new();
    values.retain(|value| value.is_distinctive() && seen.insert(value.text.clone()));
    values
}
