//! A view of JSON that decodes only what is asked for.
//!
//! Most of a transcript's bytes are tool output and bookkeeping that no event needs. Here they are stepped over,
//! never copied. A field that is missing or of another type reads as empty, since these formats change freely.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::split::Parts;
use crate::json;

/// Room for the fields of nearly every record.
const USUAL_FIELDS: usize = 24;

/// The source text of one well-formed value; empty if there is no such value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Raw<'a>(&'a str);

impl<'a> Raw<'a> {
    pub(crate) fn source(self) -> &'a str {
        self.0
    }

    pub(crate) fn exists(self) -> bool {
        !matches!(self.0, "" | "null")
    }

    pub(crate) fn is_true(self) -> bool {
        self.0 == "true"
    }

    pub(crate) fn is_false(self) -> bool {
        self.0 == "false"
    }

    pub(crate) fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    pub(crate) fn integer(self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// A string as it is spelled between its quotes: enough to compare names and to look for a phrase.
    pub(crate) fn spelling(self) -> &'a str {
        self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default()
    }

    pub(crate) fn text(self) -> Cow<'a, str> {
        let spelling = self.spelling();
        if memchr::memchr(b'\\', spelling.as_bytes()).is_none() {
            return spelling.into();
        }
        match self.value() {
            Value::String(text) => text.into(),
            _ => "".into(),
        }
    }

    /// A string, or the `text` of each part of an array, a line each.
    pub(crate) fn content(self) -> Cow<'a, str> {
        if self.is_string() {
            return self.text();
        }
        let parts: Vec<_> =
            self.objects().map(|part| part.text("text")).filter(|text| !text.is_empty()).collect();
        parts.join("\n").into()
    }

    pub(crate) fn object(self) -> Object<'a> {
        let mut parts = Parts::of(self.0, '{').map(Raw);
        let mut fields = Vec::with_capacity(if self.0.starts_with('{') { USUAL_FIELDS } else { 0 });
        while let Some((key, value)) = parts.next().zip(parts.next()) {
            fields.push((key.spelling(), value));
        }
        Object(fields)
    }

    /// The items of an array. One that is no object has no fields.
    pub(crate) fn objects(self) -> impl Iterator<Item = Object<'a>> {
        Parts::of(self.0, '[').map(|item| Raw(item).object())
    }

    pub(crate) fn value(self) -> Value {
        if self.exists() { json::read(self.0.as_bytes()).value } else { Value::Null }
    }
}

/// One record, or an object within one, split into its fields.
#[derive(Default)]
pub struct Object<'a>(Vec<(&'a str, Raw<'a>)>);

impl<'a> Object<'a> {
    /// None unless `text` is one whole object.
    pub fn parse(text: &'a str) -> Option<Self> {
        text.trim_start().starts_with('{').then(|| serde_json::from_str(text).ok()).flatten()
    }

    /// The object that `text` is, or the objects of the array that it is.
    pub fn parse_all(text: &'a str) -> Option<Vec<Self>> {
        Self::parse(text).map(|object| vec![object]).or_else(|| serde_json::from_str(text).ok())
    }

    pub fn text(&self, key: &str) -> Cow<'a, str> {
        self.get(key).text()
    }

    /// Of two fields with one name the last counts, as it does for the agents.
    pub(crate) fn get(&self, key: &str) -> Raw<'a> {
        self.0.iter().rev().find(|(name, _)| *name == key).map(|(_, value)| *value).unwrap_or_default()
    }

    /// The first of `keys` that has a value.
    pub(crate) fn any(&self, keys: &[&str]) -> Raw<'a> {
        keys.iter().map(|key| self.get(key)).find(|value| value.exists()).unwrap_or_default()
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.get(key).exists()
    }

    /// A field that holds a name, such as a record's type.
    pub(crate) fn name(&self, key: &str) -> &'a str {
        self.get(key).spelling()
    }

    pub(crate) fn object(&self, key: &str) -> Object<'a> {
        self.get(key).object()
    }

    /// Each name as it is spelled, with its value.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&'a str, Raw<'a>)> {
        self.0.iter().copied()
    }

    pub(crate) fn into_fields(self) -> impl Iterator<Item = (String, Raw<'a>)> {
        self.0.into_iter().map(|(name, value)| (Raw(&format!("\"{name}\"")).text().into_owned(), value))
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields)
    }
}

struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = Object<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = Vec::with_capacity(USUAL_FIELDS);
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            fields.push((Raw(key.get()).spelling(), Raw(value.get())));
        }
        Ok(Object(fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_of_another_type_reads_as_empty() {
        let record =
            Object::parse(r#"{"a": 1, "b": [null, "x", {"text": "one"}, {"text": "t\nwo"}]}"#).unwrap();
        assert_eq!(record.text("a"), "");
        assert!(!record.object("a").has("a"));
        assert_eq!(record.get("b").content(), "one\nt\nwo");
        assert_eq!(record.get("b").integer(), None);
    }

    #[test]
    fn a_lone_surrogate_is_replaced() {
        let record = Object::parse(r#"{"a": "x\ud83d y"}"#).unwrap();
        assert_eq!(record.text("a"), "x\u{fffd} y");
    }

    #[test]
    fn only_a_whole_object_is_a_record() {
        for text in ["", "null", "\"a\"", "[{}]", r#"{"a": "#, "{} x"] {
            assert!(Object::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn deep_nesting_is_stepped_over() {
        let text = format!(r#"{{"a": {}{}, "b": "x"}}"#, "[".repeat(100_000), "]".repeat(100_000));
        assert_eq!(Object::parse(&text).unwrap().text("b"), "x");
    }
}
