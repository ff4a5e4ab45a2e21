//! Comparing paths. `effects` says `~/app/a`, while the event has `/home/dev/app` or `a`, and a rule may have either.

use std::borrow::Cow;

use hookward_events::{Event, EventType};
use hookward_shell::Place;

use super::eval::Evaluator;
use super::functions::{DIFFERS, EQUALS, Function, IN};
use super::glob;
use super::node::ExprNode;
use super::origins::TextOrigin;
use super::spelling::{fold, strip_folder};
use super::value::{Computed, Fault, Value, WRONG_TYPE};

/// The event's own paths: each as it is written, and as `effects` would have it. The longest comes first.
pub struct EventPaths<'e>(Vec<(&'e str, String)>);

impl<'e> EventPaths<'e> {
    pub fn new(event: &'e Event, place: &Place) -> Self {
        let folder = if event.cwd.is_empty() { &event.project_path } else { &event.cwd };
        // A read of the path has exactly the spelling that any other effect on it would have.
        let resolve = |path: &'e str, cwd: &str| {
            let read = Event { file_path: path.into(), cwd: cwd.into(), ..Event::new(EventType::FileRead) };
            Some((path, hookward_shell::analyze(&read, place).effects.reads.into_iter().next()?))
        };
        let resolved =
            [resolve(&event.file_path, folder), resolve(&event.cwd, ""), resolve(&event.project_path, "")];
        let mut paths: Vec<_> = resolved.into_iter().flatten().collect();
        paths.sort_by_key(|(written, _)| std::cmp::Reverse(written.len()));
        Self(paths)
    }

    /// The resolved form of the path that `text` starts with, and what the rule has added to it.
    fn split<'t>(&self, text: &'t str) -> Option<(&str, &'t str)> {
        self.0.iter().find_map(|(written, resolved)| {
            let mut added = strip_folder(text, written)?;
            if written.ends_with('/') && !added.is_empty() && !added.starts_with('/') {
                added = &text[written.len() - 1..];
            }
            if resolved.ends_with('/') {
                added = added.trim_start_matches('/');
            }
            Some((resolved.as_str(), added))
        })
    }

    fn resolve<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match self.split(text) {
            Some((resolved, added)) => [resolved, added].concat().into(),
            None => text.into(),
        }
    }
}

/// One side of a comparison.
#[derive(Clone, Copy)]
struct Side<'a> {
    text: &'a str,
    origin: TextOrigin,
}

impl<'a> Evaluator<'a, '_> {
    /// Calls `function`. Where it is given texts, it compares them as paths.
    pub fn compare_paths(
        &mut self,
        function: &Function,
        origins: [TextOrigin; 2],
        values: [Value<'a>; 2],
    ) -> Computed<'a> {
        let as_written = |evaluator: &mut Self| (function.code)(&mut evaluator.meter, &values);
        let Value::Str(text) = values[0] else { return as_written(self) };
        let first = Side { text, origin: origins[0] };
        let second = |text| Side { text, origin: origins[1] };
        let answer = match (function.name, values[1]) {
            (EQUALS, Value::Str(text)) => self.is_same_path(first, second(text))?,
            (DIFFERS, Value::Str(text)) => !self.is_same_path(first, second(text))?,
            (IN, Value::List(list)) => {
                for item in list.iter() {
                    match item {
                        Value::Str(text) if self.is_same_path(first, second(text))? => {
                            return Ok(Value::Bool(true));
                        }
                        Value::Str(_) => {}
                        _ => self.meter.spend(1)?,
                    }
                }
                false
            }
            ("startsWith", Value::Str(text)) => self.starts_with_path(first, second(text))?,
            ("endsWith" | "contains", Value::Str(part)) => {
                self.meter.spend((text.len() + part.len()) / 32)?;
                let holds = |text: &str, part: &str| match function.name {
                    "endsWith" => text.ends_with(part),
                    _ => text.contains(part),
                };
                let os = self.facts.home.os;
                holds(text, part) || holds(&fold(text, os), &fold(part, os))
            }
            _ => return as_written(self),
        };
        Ok(Value::Bool(answer))
    }

    fn is_same_path(&mut self, first: Side, second: Side) -> Result<bool, Fault> {
        self.meter.spend(1 + (first.text.len() + second.text.len()) / 64)?;
        Ok(first.text == second.text || self.spell(first, second) == self.spell(second, first))
    }

    fn starts_with_path(&mut self, path: Side, start: Side) -> Result<bool, Fault> {
        self.meter.spend((path.text.len() + start.text.len()) / 32)?;
        if start.text.is_empty() {
            return Ok(true);
        }
        if path.origin == TextOrigin::Effect
            && start.origin == TextOrigin::Event
            && let Some(renamed) = self.facts.through_event_folder(path.text)
            && self.is_spelt_with_start(Side { text: &renamed, ..path }, start)
        {
            return Ok(true);
        }
        Ok(self.is_spelt_with_start(path, start))
    }

    fn is_spelt_with_start(&self, path: Side, start: Side) -> bool {
        let event = self.facts.event;
        // `~/app-old` does not lie in the project `~/app`.
        let is_folder = start.origin == TextOrigin::Event
            && [&event.project_path, &event.cwd].iter().any(|own| *own == start.text);
        let starts_with = |path: &str, start: &str| {
            if is_folder { strip_folder(path, start).is_some() } else { path.starts_with(start) }
        };
        let spelt = self.spell(path, start);
        let spelt_start = self.spell(start, path);
        if starts_with(&spelt, &spelt_start) {
            return true;
        }
        if path.origin == TextOrigin::Text || start.origin == TextOrigin::Text {
            return starts_with(path.text, start.text);
        }
        // The start may be a folder above the home.
        let Some(rest) = strip_folder(&spelt, "~") else { return false };
        self.facts.home.names.iter().any(|home| starts_with(&[home, rest].concat(), &spelt_start))
    }

    /// The spelling in which `side` is compared with `other`. Against plain text, a relative path stays relative.
    fn spell<'t>(&self, side: Side<'t>, other: Side) -> Cow<'t, str> {
        let home = &self.facts.home;
        match side.origin {
            TextOrigin::Effect => fold(side.text, home.os),
            TextOrigin::Event if other.origin != TextOrigin::Text => {
                home.spell(&self.facts.event_paths().resolve(side.text)).into_owned().into()
            }
            TextOrigin::Event | TextOrigin::Text => home.spell(side.text),
        }
    }

    /// `glob` with patterns that start with a path of the event. That path stands for itself, whatever is in its name.
    pub fn glob_in_event_path(
        &mut self,
        subject: &'a ExprNode,
        origin: TextOrigin,
        patterns: &'a ExprNode,
    ) -> Computed<'a> {
        let facts = self.facts;
        let mut sources = Vec::new();
        for item in self.eval(patterns)?.each() {
            let Value::Str(source) = item else { return Err(WRONG_TYPE) };
            self.meter.spend(source.len().saturating_mul(16))?;
            let Some((folder, added)) = facts.event_paths().split(source) else {
                sources.push(source.to_owned());
                continue;
            };
            sources.push(glob::escape(folder) + added);
            let is_above_home = facts
                .home
                .names
                .iter()
                .any(|home| strip_folder(home, &fold(folder, facts.home.os)).is_some());
            if is_above_home && added.trim_start_matches('/').starts_with("**") {
                sources.push(format!("~/{}", added.trim_start_matches('/')));
            }
        }
        let globs = self.prepare_globs(sources)?;
        for item in self.eval(subject)?.each() {
            let Value::Str(text) = item else { return Err(WRONG_TYPE) };
            let path =
                if origin == TextOrigin::Effect { text.into() } else { facts.event_paths().resolve(text) };
            let mut steps = 0;
            let mut matches = |path: &str| globs.find(path, &facts.home, &mut steps).is_some();
            let found =
                matches(&path) || facts.through_event_folder(&path).is_some_and(|renamed| matches(&renamed));
            self.meter.spend(steps)?;
            if found {
                return Ok(Value::Bool(true));
            }
        }
        Ok(Value::Bool(false))
    }
}
