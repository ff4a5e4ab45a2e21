//! Reads `policy.toml`: the settings, the tables that change them for a group, and the exceptions.

mod protect;

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use hookward_events::{CommandsKept, ContentKept, Verdict, time};
use toml_edit::{Document, Item, Table, TableLike, Value};

use crate::expr::{Condition, Options, Remark};
use crate::problem::{File, Problem, Problems, suggest};
use crate::ruleset::Language;
use crate::settings::{Mode, Settings, Upload, admits};
use crate::{params, toml_slips};

const SETTING_KEYS: [&str; 21] = [
    "mode",
    "builtin_rules",
    "enforce",
    "ask",
    "disable",
    "on_error",
    "upload",
    "content",
    "commands",
    "read_transcripts",
    "export_file",
    "retention_days",
    "console_may_pause",
    "console_may_approve",
    "longest_approval",
    "console_may_hunt",
    "help",
    "prove",
    "agents",
    "params",
    "protect",
];
const AGENT_KEYS: [&str; 8] = [
    "hooks",
    "managed_only",
    "trust_all_folders",
    "create_managed_file",
    "otlp",
    "sandbox",
    "locks",
    "organisation",
];
const EXCEPTION_KEYS: [&str; 7] = ["rule", "groups", "users", "devices", "when", "expires", "reason"];

#[derive(Default)]
pub(crate) struct Exception {
    pub rule: String,
    pub groups: Vec<String>,
    pub users: Vec<String>,
    pub devices: Vec<String>,
    pub when: Option<Condition>,
    /// The text of `when`, for comparing two exceptions.
    pub when_source: String,
    pub expires: Option<i64>,
    pub reason: String,
    /// Its keys on one line, for showing what changed.
    pub summary: String,
}

/// A name in the file that only others can check, and its offset.
pub(crate) type Mention = (String, usize);

#[derive(Default)]
pub(crate) struct Config {
    pub base: Settings,
    /// In the file's order.
    pub groups: Vec<(String, Item)>,
    pub exceptions: Vec<Arc<Exception>>,
    /// Patterns of rule ids: those in the lists, and those in exceptions.
    pub patterns: Vec<Mention>,
    pub excepted_patterns: Vec<Mention>,
    /// Each agent, with the keys that are set for it to other than their defaults.
    pub agents: Vec<(Mention, Vec<Mention>)>,
    /// The name of each list of `[params]`, wherever it is set.
    pub params: Vec<Mention>,
    pub warnings: Vec<Problem>,
    pub language: Language,
}

impl Config {
    pub fn read(file: &File, thorough: bool) -> Result<Self, Problems> {
        let document = Document::parse(file.text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let problem = file.problem(offset, error.message().trim().replace('\n', ": "));
            problem.help(toml_slips::likely_cause(file.text, offset).unwrap_or_default())
        })?;
        let mut reader = Reader { file, thorough, config: Self::default(), problems: Problems::default() };
        let mut base = Settings::default();
        for entry in entries(document.as_table()) {
            match entry.key {
                "groups" => reader.groups(entry),
                "exceptions" => reader.exceptions(entry),
                _ => reader.setting(&mut base, entry, &["groups", "exceptions"]),
            }
        }
        reader.problems.or(Self { base, ..reader.config })
    }

    /// The settings of a device in these groups.
    pub fn settings(&self, groups: &[String]) -> Settings {
        let file = File { name: String::new(), text: "" };
        let mut reader =
            Reader { file: &file, thorough: false, config: Self::default(), problems: Problems::default() };
        let mut settings = self.base.clone();
        let tables = self.groups.iter().filter(|(name, _)| admits(std::slice::from_ref(name), groups));
        for entry in tables.filter_map(|(_, table)| table.as_table_like()).flat_map(entries) {
            reader.setting(&mut settings, entry, &[]);
        }
        settings
    }
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    key: &'a str,
    key_offset: usize,
    item: &'a Item,
}

impl Entry<'_> {
    fn offset(self) -> usize {
        self.item.span().map_or(self.key_offset, |span| span.start)
    }
}

fn entries(table: &dyn TableLike) -> impl Iterator<Item = Entry<'_>> {
    let offset = |key| Some(table.key(key)?.span()?.start);
    table.iter().map(move |(key, item)| Entry { key, key_offset: offset(key).unwrap_or(0), item })
}

struct Reader<'a> {
    file: &'a File<'a>,
    thorough: bool,
    config: Config,
    problems: Problems,
}

impl Reader<'_> {
    /// `value`, or else a problem that says what the key takes, and a stand-in.
    fn expect<T: Default>(&mut self, entry: Entry, value: Option<T>, wanted: &str) -> T {
        value.unwrap_or_else(|| {
            self.problems
                .0
                .push(self.file.problem(entry.offset(), format!("`{}` must be {wanted}", entry.key)));
            T::default()
        })
    }

    fn unknown(&mut self, entry: Entry, valid: &[&str]) {
        let help = if SETTING_KEYS.contains(&entry.key) {
            "A key belongs to the table above it. Move this one above the first `[table]` line.".to_owned()
        } else if params::control_names().any(|name| name == entry.key) {
            "Put it under a `[params]` line, or under `[groups.NAME.params]`.".to_owned()
        } else {
            suggest(entry.key, valid.iter().copied())
        };
        let problem = self.file.problem(entry.key_offset, format!("unknown key `{}`", entry.key));
        self.problems.0.push(problem.over(entry.key).help(help));
    }

    fn flag(&mut self, entry: Entry) -> bool {
        let flag = entry.item.as_bool().or_else(|| self.quoted(entry));
        self.expect(entry, flag, "true or false")
    }

    /// A number or a boolean in quotes, as templates and MDMs' forms write them.
    fn quoted<T: FromStr>(&mut self, entry: Entry) -> Option<T> {
        let value = entry.item.as_str()?.trim().to_ascii_lowercase().parse().ok()?;
        self.config.language = Language::V0_2;
        Some(value)
    }

    fn text(&mut self, entry: Entry) -> String {
        self.expect(entry, entry.item.as_str(), "text in quotes").trim().to_owned()
    }

    /// In milliseconds.
    fn length_of_time(&mut self, entry: Entry) -> i64 {
        let millis = entry.item.as_str().and_then(crate::duration_millis).filter(|millis| *millis >= 0);
        self.expect(entry, millis, "hours or minutes in quotes, such as \"12h\"")
    }

    fn choice<T: Copy + Display>(&mut self, entry: Entry, choices: &[T], chosen: &mut T) {
        let given = entry.item.as_str().unwrap_or_default().trim();
        let found = choices.iter().find(|choice| choice.to_string().eq_ignore_ascii_case(given));
        let names: Vec<_> = choices.iter().map(|choice| format!("\"{choice}\"")).collect();
        self.expect(entry, found.map(|found| *chosen = *found), &names.join(" or "));
    }

    fn mentions(&mut self, entry: Entry) -> Vec<Mention> {
        let mention =
            |item: &Value| Some((item.as_str()?.trim().to_owned(), item.span().map_or(0, |span| span.start)));
        let items = entry.item.as_array().and_then(|items| items.iter().map(mention).collect());
        self.expect(entry, items, "a list of texts, such as [\"a\", \"b\"]")
    }

    fn patterns(&mut self, entry: Entry) -> Vec<String> {
        let mentions = self.mentions(entry);
        self.config.patterns.extend(mentions.iter().cloned());
        mentions.into_iter().map(|(pattern, _)| pattern).collect()
    }

    /// Whom an exception is for. An empty list would be read as everyone, which is not what it says.
    fn names(&mut self, entry: Entry) -> Vec<String> {
        let is_empty = entry.item.as_array().is_some_and(|names| names.is_empty());
        self.expect(entry, (!is_empty).then_some(()), "a list of at least one name, or left out to mean all");
        self.mentions(entry).into_iter().map(|(name, _)| name).collect()
    }

    fn table<'t>(&mut self, entry: Entry<'t>) -> Vec<Entry<'t>> {
        let table = entry.item.as_table_like().map(|table| entries(table).collect());
        self.expect(entry, table, "a table, such as [groups.NAME] or [agents.ID]")
    }

    fn setting(&mut self, settings: &mut Settings, entry: Entry, other_keys: &[&str]) {
        match entry.key {
            "mode" => self.choice(entry, Mode::ALL, &mut settings.mode),
            "builtin_rules" => settings.builtin_rules = self.flag(entry),
            "enforce" => settings.enforce = self.patterns(entry),
            "ask" => settings.ask = self.patterns(entry),
            "disable" => settings.disable = self.patterns(entry),
            "on_error" => {
                self.choice(
                    entry,
                    &[Verdict::Pass, Verdict::Deny],
                    settings.on_error.get_or_insert_default(),
                );
            }
            "upload" => self.choice(entry, Upload::ALL, &mut settings.upload),
            "content" => self.choice(entry, ContentKept::ALL, &mut settings.content),
            "commands" => self.choice(entry, CommandsKept::ALL, &mut settings.commands),
            "read_transcripts" => settings.read_transcripts = self.flag(entry),
            "export_file" => settings.export_file = self.flag(entry),
            "retention_days" => {
                let number = entry.item.as_integer().or_else(|| self.quoted(entry));
                let days = number.filter(|days| (1..=36_500).contains(days)).map(|days| days as u32);
                settings.retention_days = self.expect(entry, days, "a whole number from 1 to 36500");
            }
            "console_may_pause" => settings.console_may_pause = self.length_of_time(entry),
            "console_may_approve" => {
                self.config.language = Language::V0_2;
                // As an exception may, it can name Hookward's own findings.
                let mentions = self.mentions(entry);
                self.config.excepted_patterns.extend(mentions.iter().cloned());
                settings.console_may_approve = mentions.into_iter().map(|(pattern, _)| pattern).collect();
            }
            "longest_approval" => {
                self.config.language = Language::V0_2;
                settings.longest_approval = self.length_of_time(entry);
            }
            "console_may_hunt" => {
                self.config.language = Language::V0_2;
                settings.console_may_hunt = self.flag(entry);
            }
            "help" => settings.help = self.text(entry).split_whitespace().collect::<Vec<_>>().join(" "),
            "protect" => settings.protect = self.protect(entry),
            "prove" => settings.prove = self.flag(entry),
            "agents" => self.table(entry).into_iter().for_each(|agent| self.agent(settings, agent)),
            "params" => {
                for list in self.table(entry) {
                    self.param(settings, list);
                }
            }
            _ => self.unknown(entry, &[&SETTING_KEYS, other_keys].concat()),
        }
    }

    fn param(&mut self, settings: &mut Settings, list: Entry) {
        self.config.language = Language::V0_2;
        if SETTING_KEYS.contains(&list.key) {
            return self.unknown(list, &[]);
        }
        let mut items = Vec::new();
        for (item, offset) in self.mentions(list) {
            match params::normalize(list.key, &item) {
                Ok(normal) => items.push(normal),
                Err(why) => self.problems.0.push(self.file.problem(offset, why)),
            }
        }
        self.config.params.push((list.key.to_owned(), list.key_offset));
        settings.params.insert(list.key.to_owned(), items);
    }

    fn agent(&mut self, settings: &mut Settings, agent: Entry) {
        let choices = settings.agents.entry(agent.key.to_owned()).or_default();
        let mut changed = Vec::new();
        for entry in self.table(agent) {
            let choice = match entry.key {
                "hooks" => &mut choices.hooks,
                "managed_only" => &mut choices.managed_only,
                "trust_all_folders" => &mut choices.trust_all_folders,
                "create_managed_file" => &mut choices.create_managed_file,
                "otlp" => &mut choices.otlp,
                "sandbox" => {
                    self.config.language = self.config.language.max(Language::V0_2);
                    &mut choices.sandbox
                }
                "locks" => {
                    self.config.language = self.config.language.max(Language::V0_2);
                    &mut choices.locks
                }
                "organisation" => {
                    match self.organisation(entry) {
                        Some(id) => settings.organisations.insert(agent.key.to_owned(), id),
                        None => settings.organisations.remove(agent.key),
                    };
                    changed.push((entry.key.to_owned(), entry.key_offset));
                    continue;
                }
                _ => {
                    self.unknown(entry, &AGENT_KEYS);
                    continue;
                }
            };
            *choice = self.flag(entry);
            changed.extend(
                (*choice != (entry.key == "hooks")).then(|| (entry.key.to_owned(), entry.key_offset)),
            );
        }
        self.config.agents.push(((agent.key.to_owned(), agent.key_offset), changed));
    }

    /// `None` for an empty text, with which a group lifts the pin.
    fn organisation(&mut self, entry: Entry) -> Option<String> {
        self.config.language = self.config.language.max(Language::V0_2);
        // A vendor lets nobody sign in when it cannot use the value.
        let is_id =
            |text: &&str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let id = entry.item.as_str().map(str::trim).filter(is_id);
        let id = self.expect(entry, id, "the vendor's id for the organisation, in quotes");
        (!id.is_empty()).then(|| id.to_owned())
    }

    fn groups(&mut self, groups: Entry) {
        for group in self.table(groups) {
            self.table(group)
                .into_iter()
                .for_each(|entry| self.setting(&mut Settings::default(), entry, &[]));
            self.config.groups.push((group.key.to_owned(), group.item.clone()));
        }
    }

    fn exceptions(&mut self, list: Entry) {
        let is_empty = list.item.as_array().is_some_and(|items| items.is_empty());
        let tables = list.item.clone().into_array_of_tables().ok().or(is_empty.then(Default::default));
        for table in &self.expect(list, tables, "written as [[exceptions]], with two brackets") {
            let exception = self.exception(table);
            if !table.contains_key("rule") {
                let offset = table.span().map_or(list.key_offset, |span| span.start);
                self.problems.0.push(self.file.problem(offset, "the exception has no `rule`"));
            }
            self.config.exceptions.push(Arc::new(exception));
        }
    }

    fn exception(&mut self, table: &Table) -> Exception {
        let mut exception = Exception::default();
        let mut summary = Vec::new();
        for entry in entries(table) {
            let written = entry.item.span().and_then(|span| self.file.text.get(span)).unwrap_or_default();
            summary.push(format!(
                "{} = {}",
                entry.key,
                written.split_whitespace().collect::<Vec<_>>().join(" ")
            ));
            match entry.key {
                "rule" => {
                    exception.rule = self.text(entry);
                    self.config.excepted_patterns.push((exception.rule.clone(), entry.offset()));
                }
                "groups" => exception.groups = self.names(entry),
                "users" => exception.users = self.names(entry),
                "devices" => exception.devices = self.names(entry),
                "when" => {
                    exception.when = self.condition(entry, written);
                    exception.when_source = entry.item.as_str().unwrap_or_default().trim().to_owned();
                }
                "expires" => exception.expires = Some(self.expiry(entry)),
                "reason" => exception.reason = self.text(entry),
                _ => self.unknown(entry, &EXCEPTION_KEYS),
            }
        }
        Exception { summary: summary.join(", "), ..exception }
    }

    fn condition(&mut self, entry: Entry, written: &str) -> Option<Condition> {
        let file = self.file;
        let source = self.expect(entry, entry.item.as_str().map(Some), "CEL in quotes")?;
        let quotes = if written.starts_with("'''") || written.starts_with("\"\"\"") { 3 } else { 1 };
        let place = |remark: Remark| file.in_string(entry.offset() + quotes, source, remark);
        let compiled = Condition::compile(source, Options { thorough: self.thorough, is_step: false });
        let (condition, warnings) = self.problems.note(compiled.map_err(|remark| place(remark).into()))?;
        self.config.warnings.extend(warnings.into_iter().map(place));
        self.config.language = self.config.language.max(condition.usage.language);
        Some(condition)
    }

    fn expiry(&mut self, entry: Entry) -> i64 {
        let text =
            entry.item.as_datetime().map(ToString::to_string).or(entry.item.as_str().map(str::to_owned));
        let in_utc = |text: &str| {
            let local = text.parse::<jiff::civil::DateTime>().ok()?;
            Some(jiff::tz::Offset::UTC.to_timestamp(local).ok()?.as_millisecond())
        };
        let millis = text.and_then(|text| time::parse(text.trim()).or_else(|| in_utc(text.trim())));
        if self.thorough && millis.is_some_and(|millis| millis <= time::now()) {
            let warning = self.file.problem(entry.offset(), "this exception has expired");
            self.config.warnings.push(warning.help("Remove it, or give it a later date."));
        }
        self.expect(entry, millis, "a date such as 2027-03-01, or a time such as 2027-03-01T09:00:00Z")
    }
}
