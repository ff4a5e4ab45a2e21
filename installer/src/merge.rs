//! Putting our part into a document's value and taking it out again. Pure, and the same for every format.

use hookward_adapters::setup::locks::NO_SERVER;
use hookward_adapters::setup::{Edit, Owner};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::document::Flaw;
use crate::limits;

/// A value that we set, or a table or list that we made (then `ours` is an empty one).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    at: String,
    ours: Value,
    was: Was,
    /// It must stay while the file has anyone's hooks.
    #[serde(default)]
    header: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Was {
    Absent,
    Value(Value),
}

impl Mark {
    /// Whether `current` is what we set. A list that still has our placeholder is ours, however it was edited.
    fn is_ours(&self, current: Option<&Value>) -> bool {
        let has_placeholder = |value: &Value| value.to_string().contains(NO_SERVER);
        current.is_some_and(|value| {
            *value == self.ours || (has_placeholder(&self.ours) && has_placeholder(value))
        })
    }
}

/// Where in a document our entries may stand, and how to know them.
#[derive(Clone, Copy)]
pub struct Zones<'a> {
    pub pointers: &'a [String],
    pub owner: &'a Owner,
}

impl Zones<'_> {
    /// The pointers of the lists of entries.
    pub fn lists(&self, document: &Value) -> Vec<String> {
        let mut lists = Vec::new();
        for zone in self.pointers {
            match document.pointer(zone) {
                Some(Value::Array(_)) => lists.push(zone.clone()),
                Some(Value::Object(fields)) => {
                    let keys = fields.iter().filter(|(_, value)| value.is_array()).map(|(key, _)| key);
                    lists.extend(
                        keys.map(|key| format!("{zone}/{}", key.replace('~', "~0").replace('/', "~1"))),
                    );
                }
                _ => {}
            }
        }
        lists.sort();
        lists.dedup();
        lists
    }

    pub fn entries<'d>(&self, document: &'d Value) -> impl Iterator<Item = &'d Value> + use<'d> {
        self.lists(document).into_iter().filter_map(|list| document.pointer(&list)?.as_array()).flatten()
    }

    pub fn has_ours(&self, document: &Value) -> bool {
        self.entries(document).any(|entry| self.without_ours(entry).as_ref() != Some(entry))
    }

    pub fn has_others(&self, document: &Value) -> bool {
        self.entries(document).any(|entry| self.without_ours(entry).is_some())
    }

    /// What is left of an entry without our hook. Someone may have added theirs to our matcher group.
    fn without_ours(&self, entry: &Value) -> Option<Value> {
        let Some(handlers) =
            entry.get("hooks").and_then(Value::as_array).filter(|handlers| !handlers.is_empty())
        else {
            return (!self.owner.owns(entry)).then(|| entry.clone());
        };
        let theirs: Vec<Value> =
            handlers.iter().filter(|handler| !self.owner.owns(handler)).cloned().collect();
        let mut group = entry.clone();
        (!theirs.is_empty()).then(|| {
            group["hooks"] = theirs.into();
            group
        })
    }

    /// `document` with exactly `edits` of ours in it. No entry of anyone else's moves to make room.
    pub fn merge(&self, document: &Value, edits: &[Edit], marks: &mut Vec<Mark>) -> Result<Value, Flaw> {
        let mut document = document.clone();
        let edits = &with_limits_settled(&document, edits, marks);
        for edit in edits {
            let current = document.pointer(edit.at()).filter(|value| !value.is_null());
            match edit {
                Edit::Entry { at, .. } => match current {
                    None => set(&mut document, at, json!([]), false, marks)?,
                    Some(Value::Array(_)) => {}
                    Some(_) => return Err(wrong_type(at, "a list")),
                },
                Edit::Pin { at, value } if current != Some(value) => {
                    set(&mut document, at, value.clone(), false, marks)?
                }
                Edit::Header { at, value } | Edit::Offer { at, value } if current.is_none() => {
                    set(&mut document, at, value.clone(), matches!(edit, Edit::Header { .. }), marks)?;
                }
                _ => {}
            }
        }
        for list in self.lists(&document) {
            let wanted = edits.iter().filter_map(|edit| match edit {
                Edit::Entry { at, value } if *at == list => Some(value),
                _ => None,
            });
            if let Some(Value::Array(entries)) = document.pointer_mut(&list) {
                *entries = self.merge_list(entries, wanted.collect());
            }
        }
        self.release(&mut document, edits, marks);
        Ok(document)
    }

    fn merge_list(&self, entries: &[Value], mut missing: Vec<&Value>) -> Vec<Value> {
        let mut claim =
            |entry| missing.iter().position(|wanted| satisfies(entry, wanted)).map(|at| missing.remove(at));
        let right: Vec<bool> = entries.iter().map(|entry| claim(entry).is_some()).collect();
        let mut missing = missing.into_iter().cloned();
        let mut merged: Vec<Value> = (entries.iter().zip(right))
            .filter_map(|(entry, right)| {
                if right { Some(entry.clone()) } else { self.without_ours(entry).or_else(|| missing.next()) }
            })
            .collect();
        merged.extend(missing);
        merged
    }

    /// Undoes the marks that `edits` no longer need, unless someone has since made the value their own.
    fn release(&self, document: &mut Value, edits: &[Edit], marks: &mut Vec<Mark>) {
        let has_hooks = self.entries(document).next().is_some();
        for mark in std::mem::take(marks).into_iter().rev() {
            let needed = edits.iter().any(|edit| {
                edit.at().strip_prefix(&mark.at).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            });
            let current = document.pointer(&mark.at);
            let in_use = (mark.header && has_hooks)
                || (is_hollow(&mark.ours) && current.is_some_and(|value| *value != mark.ours));
            if needed || in_use {
                marks.insert(0, mark);
            } else if mark.is_ours(current)
                && let Some((parent, key)) = mark.at.rsplit_once('/')
                && let Some(Value::Object(fields)) = document.pointer_mut(parent)
            {
                match mark.was {
                    Was::Absent => fields.shift_remove(key),
                    Was::Value(value) => fields.insert(key.to_owned(), value),
                };
            }
        }
    }

    /// Marks for entries of ours that we have no record of, as in a file that MDM delivered. Also says whether
    /// the file holds nothing else.
    pub fn adopt(&self, document: &Value) -> (Vec<Mark>, bool) {
        let bare = self.merge(document, &[], &mut Vec::new()).ok().filter(|bare| bare != document);
        let Some(bare) = bare else { return (Vec::new(), false) };
        let made = |at: String, ours| Mark { at, ours, was: Was::Absent, header: false };
        let emptied = |list: &String| {
            bare.pointer(list).is_some_and(is_hollow) && bare.pointer(list) != document.pointer(list)
        };
        let lists = self.lists(document).into_iter().filter(emptied).map(|list| made(list, json!([])));
        let alone = is_hollow(&bare);
        let tables =
            self.pointers.iter().filter(|zone| alone && bare.pointer(zone).is_some_and(Value::is_object));
        (tables.map(|zone| made(zone.clone(), json!({}))).chain(lists).collect(), alone)
    }
}

/// Turns each limit into the pin that sets it, or leaves it out where someone else's list is to stay as it is.
fn with_limits_settled(document: &Value, edits: &[Edit], marks: &[Mark]) -> Vec<Edit> {
    let settle = |edit: &Edit| {
        let Edit::Limit { at, value } = edit else { return Some(edit.clone()) };
        let current = document.pointer(at).filter(|value| !value.is_null());
        let theirs = match marks.iter().find(|mark| mark.at == *at && mark.is_ours(current)) {
            Some(Mark { was: Was::Value(theirs), .. }) => Some(theirs),
            Some(_) => None,
            None => current,
        };
        let value = match theirs {
            Some(theirs) => limits::narrowed(theirs, value).filter(|narrowed| narrowed != theirs)?,
            None => value.clone(),
        };
        Some(Edit::Pin { at: at.clone(), value })
    };
    edits.iter().filter_map(settle).collect()
}

/// Whether a value is nothing but empty tables and lists.
fn is_hollow(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_hollow),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}

/// Whether `entry` is `wanted`, perhaps with others' handlers added to its group.
fn satisfies(entry: &Value, wanted: &Value) -> bool {
    let (Some(entry), Some(wanted)) = (entry.as_object(), wanted.as_object()) else { return entry == wanted };
    entry.len() == wanted.len()
        && wanted.iter().all(|(key, value)| match (entry.get(key), value) {
            (Some(Value::Array(found)), Value::Array(handlers)) if key == "hooks" => {
                handlers.iter().all(|handler| found.contains(handler))
            }
            (found, _) => found == Some(value),
        })
}

/// Sets the value at a pointer, making the tables above it, and marks each change.
fn set(document: &mut Value, at: &str, ours: Value, header: bool, marks: &mut Vec<Mark>) -> Result<(), Flaw> {
    let (parent, key) = at.rsplit_once('/').unwrap_or_default();
    if !parent.is_empty() && document.pointer(parent).is_none_or(Value::is_null) {
        set(document, parent, json!({}), false, marks)?;
    }
    let Some(Value::Object(fields)) = document.pointer_mut(parent) else {
        return Err(wrong_type(parent, "a table"));
    };
    let replaced = fields.insert(key.to_owned(), ours.clone());
    let was = match marks.iter().find(|mark| mark.at == at && mark.is_ours(replaced.as_ref())) {
        // An earlier value of our own is not the one to bring back.
        Some(earlier) => earlier.was.clone(),
        None => replaced.map_or(Was::Absent, Was::Value),
    };
    let mark = Mark { at: at.to_owned(), ours, was, header };
    // A table's mark stays ahead of the marks inside it.
    let place = marks.iter().position(|other| other.at == at || other.at.starts_with(&format!("{at}/")));
    marks.retain(|other| other.at != at);
    marks.insert(place.unwrap_or(marks.len()), mark);
    Ok(())
}

fn wrong_type(at: &str, expected: &str) -> Flaw {
    Flaw(format!("`{}` is not {expected}", at.trim_start_matches('/').replace('/', ".")))
}
