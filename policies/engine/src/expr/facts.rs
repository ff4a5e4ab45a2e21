//! Everything that rules are asked about one event, with the indexes that all of them share.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use hookward_events::Event;
use hookward_shell::{Analysis, Place};

use super::gate::Signs;
use super::lists::ParamLists;
use super::paths::EventPaths;
use super::plan::Clue;
use super::re2::Pattern;
use super::schema::{Field, Record};
use super::spelling::{HomeNames, strip_folder};
use super::value::{Fault, Meter, Value};

/// For each text in a field, the commands that have it.
type Index<'a> = HashMap<&'a str, Vec<usize>>;

/// A folder of the event that a link leads from, under both names as `effects` spells them.
pub struct LinkedFolder {
    pub written: String,
    pub real: String,
}

pub struct Facts<'a> {
    pub event: &'a Event,
    pub analysis: &'a Analysis,
    place: Place<'a>,
    pub(super) params: &'a ParamLists,
    pub(crate) is_looked_up: bool,
    linked_folders: &'a [LinkedFolder],
    pub(crate) home: HomeNames,
    pub(super) signs: Signs,
    indexes: RefCell<HashMap<&'static str, Index<'a>>>,
    event_paths: OnceCell<EventPaths<'a>>,
    arguments_as_json: OnceCell<String>,
}

impl<'a> Facts<'a> {
    pub fn new(event: &'a Event, analysis: &'a Analysis, place: Place<'a>) -> Self {
        Self {
            event,
            analysis,
            home: HomeNames::new(&place),
            place,
            params: ParamLists::NONE,
            is_looked_up: false,
            linked_folders: &[],
            signs: Signs::of(event, analysis),
            indexes: RefCell::default(),
            event_paths: OnceCell::new(),
            arguments_as_json: OnceCell::new(),
        }
    }

    pub fn with_params(self, params: &'a ParamLists) -> Self {
        Self { params, ..self }
    }

    /// Says that the analysis had a machine to consult.
    pub fn looked_up(self, linked_folders: &'a [LinkedFolder]) -> Self {
        Self { is_looked_up: true, linked_folders, ..self }
    }

    /// A real path in a linked folder of the event, under the name that the event has for that folder.
    pub(super) fn through_event_folder(&self, path: &str) -> Option<String> {
        let rename =
            |folder: &LinkedFolder| Some([&folder.written, strip_folder(path, &folder.real)?].concat());
        self.linked_folders.iter().find_map(rename)
    }

    pub(super) fn event_paths(&self) -> &EventPaths<'a> {
        self.event_paths.get_or_init(|| EventPaths::new(self.event, &self.place))
    }

    /// `event.tool_input` as JSON text, which is what numbat's rules search. Empty if there are no arguments.
    pub(super) fn arguments_as_json(&self) -> &str {
        self.arguments_as_json.get_or_init(|| match &self.event.tool_input {
            arguments if arguments.is_empty() => String::new(),
            arguments => serde_json::to_string(arguments).unwrap_or_default(),
        })
    }

    /// Whether there is a command line, and nothing in it could be made out.
    pub fn parse_failed(&self) -> bool {
        self.analysis.problem.is_some() && self.analysis.commands.is_empty() && !self.event.command.is_empty()
    }

    /// The positions, in order, of the commands in which one of these fields has its clue.
    pub(super) fn commands_with(
        &self,
        clues: &[(&'static Field, Clue)],
        meter: &mut Meter,
    ) -> Result<Vec<usize>, Fault> {
        let mut indexes = self.indexes.borrow_mut();
        let mut found = Vec::new();
        let mut steps = 0;
        for (field, clue) in clues {
            if let Clue::Item = clue {
                let has_items = |command| (field.get)(Record::Command(command)).each().next().is_some();
                found.extend(
                    (0..)
                        .zip(&self.analysis.commands)
                        .filter(|(_, command)| has_items(command))
                        .map(|(at, _)| at),
                );
                continue;
            }
            let index = indexes.entry(field.name).or_insert_with(|| self.index(field));
            if let Clue::Text(text) = clue {
                found.extend(index.get(text.as_str()).into_iter().flatten());
                continue;
            }
            // A pattern is tried once on each text, however many commands have it.
            for (text, positions) in index {
                let matches = match clue {
                    Clue::Glob(globs) => globs.find(text, &self.home, &mut steps).is_some(),
                    Clue::Pattern(pattern) => {
                        steps += Pattern::cost(text);
                        pattern.regex().map_or(true, |regex| regex.is_match(text))
                    }
                    Clue::Text(_) | Clue::Item => true,
                };
                meter.spend(std::mem::take(&mut steps))?;
                if matches {
                    found.extend(positions.iter());
                }
            }
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    fn index(&self, field: &Field) -> Index<'a> {
        let mut index = Index::new();
        for (position, command) in self.analysis.commands.iter().enumerate() {
            for value in (field.get)(Record::Command(command)).each() {
                if let Value::Str(text) = value {
                    index.entry(text).or_default().push(position);
                }
            }
        }
        index
    }
}
