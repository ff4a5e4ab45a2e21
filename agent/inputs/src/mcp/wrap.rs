//! Putting the proxy in front of a server, and taking it out again to the byte.
//!
//! The text of the server's own program moves into the arguments just as it was written, so nothing has to be
//! remembered elsewhere. Every edit is parsed again, and counts only if the file then means what it should.

use std::ops::Range;

use hookward_adapters::mcp_files::COMMAND_KEYS;
use hookward_installer::Format;
use hookward_installer::spans::{self, Span};
use serde_json::{Value, json};

use super::launch;

const ARGUMENTS: &str = "args";
const UNUSUAL: &str = "its layout cannot be edited without changing something else";

/// How a server is started.
pub(crate) struct Launch {
    key: &'static str,
    /// Whether `key` holds the arguments too.
    is_list: bool,
    pub words: Vec<String>,
}

impl Launch {
    pub fn of(settings: &Value) -> Option<Self> {
        let key = COMMAND_KEYS
            .into_iter()
            .find(|key| settings[key].is_array() || settings[key].as_str() > Some(""))?;
        let is_list = settings[key].is_array();
        let list = settings[if is_list { key } else { ARGUMENTS }].as_array().into_iter().flatten();
        let words = (!is_list).then(|| &settings[key]).into_iter().chain(list);
        let words = words.map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned));
        Some(Self { key, is_list, words: words.collect() })
    }
}

/// One server in a file.
struct Site<'a> {
    format: Format,
    text: &'a str,
    at: &'a [String],
    document: Value,
    launch: Launch,
    command: Span,
    /// The list that takes the proxy's words, if there is one yet.
    list: Option<Span>,
}

type Splice = (Range<usize>, String);

fn pointer(at: &[String]) -> String {
    at.iter().map(|step| format!("/{}", step.replace('~', "~0").replace('/', "~1"))).collect()
}

/// JSON's quoting is valid in TOML and YAML too.
fn quoted(word: &String) -> String {
    json!(word).to_string()
}

impl<'a> Site<'a> {
    fn find(format: Format, text: &'a str, at: &'a [String]) -> Option<Self> {
        let document = format.parse(text).ok()?;
        let launch = Launch::of(document.pointer(&pointer(at))?)?;
        let span = |key: &str| spans::find(format, text, &[at, &[key.to_owned()]].concat());
        let command = span(launch.key)?;
        let list = span(if launch.is_list { launch.key } else { ARGUMENTS });
        Some(Self { format, text, at, document, launch, command, list })
    }

    fn line_end(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    /// What stands before `offset` on its line.
    fn lead(&self, offset: usize) -> &str {
        self.text.get(..offset).and_then(|before| before.rsplit('\n').next()).unwrap_or_default()
    }

    /// The ways to follow the program with a list of arguments. The space after the bracket marks the list as ours.
    fn openings(&self) -> [String; 5] {
        let lead = self.lead(self.command.whole.start);
        let indent = lead.strip_suffix(lead.trim_start_matches([' ', '\t', '-'])).unwrap_or_default();
        let next_line = format!("{}{}", self.line_end(), indent.replace('-', " "));
        [
            r#", "args": "#.into(),
            ", args = ".into(),
            format!("{next_line}args = "),
            format!("{next_line}args: "),
            ", args: ".into(),
        ]
        .map(|key: String| key + "[ ")
    }

    /// The text after `splices`, if the server is then started by `words` and nothing else differs.
    fn edited(&self, mut splices: Vec<Splice>, words: &[String]) -> Option<String> {
        let mut text = self.text.to_owned();
        splices.sort_by_key(|(range, _)| range.start);
        for (range, with) in splices.into_iter().rev() {
            text.get(range.clone())?;
            text.replace_range(range, &with);
        }
        let mut documents = [self.format.parse(&text).ok()?, self.document.clone()];
        let starts_so = Launch::of(documents[0].pointer(&pointer(self.at))?)?.words == words;
        for document in &mut documents {
            let settings = document.pointer_mut(&pointer(self.at))?.as_object_mut()?;
            settings.retain(|key, _| key != self.launch.key && key != ARGUMENTS);
        }
        (starts_so && documents[0] == documents[1]).then_some(text)
    }

    fn wrapped(&self, proxy: &[String]) -> Option<String> {
        let words = [proxy, &self.launch.words].concat();
        let mut added: Vec<String> = proxy.iter().map(quoted).collect();
        let mut splices = Vec::new();
        let command = self.command.whole.clone();
        if !self.launch.is_list {
            added.push(self.text.get(command.clone())?.to_owned());
            splices.push((command.clone(), added.remove(0)));
        }
        let insert = |at: usize, text| self.edited([splices.clone(), vec![(at..at, text)]].concat(), &words);
        let Some(list) = &self.list else {
            return self
                .openings()
                .into_iter()
                .find_map(|opening| insert(command.end, format!("{opening}{} ]", added.join(", "))));
        };
        let Some(first) = list.items.first() else { return insert(list.whole.start + 1, added.join(", ")) };
        let lead = self.lead(first.start);
        let end = self.line_end();
        let separator = match lead.trim() {
            "" => format!(",{end}{lead}"),
            "-" => format!("{end}{lead}"),
            _ => ", ".to_owned(),
        };
        insert(first.start, added.join(&separator) + &separator)
    }

    fn unwrapped(&self) -> Option<String> {
        let length = launch::proxy_length(&self.launch.words);
        let list = self.list.as_ref()?;
        let words = self.launch.words.get(length..)?;
        let first = list.items.first()?.start;
        if self.launch.is_list {
            return self.edited(vec![(first..list.items.get(length)?.start, String::new())], words);
        }
        let command = self.command.whole.clone();
        let own = list.items.get(length.checked_sub(1)?)?.clone();
        let program = (command.clone(), self.text.get(own.clone())?.to_owned());
        let replace = |range, with: &str| self.edited(vec![program.clone(), (range, with.to_owned())], words);
        if let Some(next) = list.items.get(length) {
            return replace(first..next.start, "");
        }
        let is_ours =
            self.openings().iter().any(|opening| self.text.get(command.end..first) == Some(opening));
        (is_ours.then(|| replace(command.end..list.whole.end, "")).flatten())
            .or_else(|| replace(first..own.end, ""))
            .or_else(|| replace(list.whole.clone(), "[]"))
    }
}

/// `text`, with `proxy` before the words that start the server `at`.
pub fn wrap(format: Format, text: &str, at: &[String], proxy: &[String]) -> Result<String, &'static str> {
    let site = Site::find(format, text, at).ok_or(UNUSUAL)?;
    if site.launch.words.first().is_some_and(|program| launch::is_whole_line(program)) {
        return Err("its command is a whole line. Move its arguments to `args`");
    }
    let is_undone = |wrapped: &String| unwrap(format, wrapped, at).is_ok_and(|undone| undone == text);
    site.wrapped(proxy).filter(is_undone).ok_or(UNUSUAL)
}

/// `text`, with `program` as the first word of the server `at`.
pub fn rename_program(
    format: Format,
    text: &str,
    at: &[String],
    program: &str,
) -> Result<String, &'static str> {
    let site = Site::find(format, text, at).ok_or(UNUSUAL)?;
    let place = if site.launch.is_list { site.command.items.first() } else { Some(&site.command.whole) };
    let mut words = site.launch.words.clone();
    let first = words.first_mut().ok_or(UNUSUAL)?;
    *first = program.to_owned();
    let splice = (place.ok_or(UNUSUAL)?.clone(), quoted(first));
    site.edited(vec![splice], &words).ok_or(UNUSUAL)
}

pub fn unwrap(format: Format, text: &str, at: &[String]) -> Result<String, &'static str> {
    Site::find(format, text, at).and_then(|site| site.unwrapped()).ok_or(UNUSUAL)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(format: Format, text: &str) -> String {
        Launch::of(&format.parse(text).unwrap()["s"]).unwrap().words.join(" ")
    }

    #[test]
    fn every_way_of_writing_a_server_comes_back_to_the_byte() {
        let proxy = launch::proxy_words(r"C:\Program Files\Hookward\hookward.exe", "a", "s");
        let samples = [
            (Format::Json, r#"{"s":{"command":"n\u0070x","args":["-y","é"]}}"#),
            (Format::Json, r#"{"s": {"command": "x"}}"#),
            (Format::Json, r#"{"s": {"command": "x", "args": []}}"#),
            (Format::Json, r#"{"s": {"command": "x", "args": [ ]}}"#),
            (
                Format::Json,
                "{\n\t\"s\": { // mine\n\t\t\"args\": [\n\t\t\t// why\n\t\t\t'a',\n\t\t],\n\t\tcommand: 'x',\n\t},\n}\n",
            ),
            (Format::Json, r#"{"s": {"type": "local", "command": ["npx", "a"]}}"#),
            (Format::Toml, "[s]\ncommand = 'C:\\x' # mine\n[s.env]\nA = '1'\n"),
            (Format::Toml, "[s]\ncommand = \"x\"\nargs = [\n  'a', # why\n]\n"),
            (Format::Toml, "s = { command = \"x\" }\n"),
            (Format::Yaml, "s:\n  command: npx # mine\n  args: [\"-y\", a]\n"),
            (Format::Yaml, "s:\n  cmd: 'npx'\n  args:\n  - -y\n  - a\n  timeout: 3\n"),
            (Format::Yaml, "s:\n  command: /opt/x\n  env: {}\n"),
        ];
        for (format, sample) in samples {
            for text in [sample.to_owned(), sample.replace('\n', "\r\n")] {
                let at = ["s".to_owned()];
                let wrapped =
                    wrap(format, &text, &at, &proxy).unwrap_or_else(|why| panic!("{text:?}: {why}"));
                assert_eq!(words(format, &wrapped), format!("{} {}", proxy.join(" "), words(format, &text)));
                assert_eq!(unwrap(format, &wrapped, &at).unwrap(), text);
            }
        }
    }

    #[test]
    fn a_file_that_its_agent_has_written_anew_is_still_unwrapped() {
        let at = ["s".to_owned()];
        let proxy = launch::proxy_words("/usr/bin/hookward", "a", "s");
        for text in [r#"{"s":{"command":"x"}}"#, r#"{"s":{"command":"x","args":["a"]}}"#] {
            let wrapped = Format::Json.parse(&wrap(Format::Json, text, &at, &proxy).unwrap()).unwrap();
            let undone = unwrap(Format::Json, &format!("{wrapped:#}"), &at).unwrap();
            assert_eq!(words(Format::Json, &undone), words(Format::Json, text));
        }
    }

    #[test]
    fn arguments_that_two_servers_share_are_left_alone() {
        let text = "s:\n  command: x\n  args: &shared [a]\nother:\n  command: y\n  args: *shared\n";
        let proxy = launch::proxy_words("/usr/bin/hookward", "a", "s");
        assert_eq!(wrap(Format::Yaml, text, &["s".to_owned()], &proxy), Err(UNUSUAL));
    }
}
