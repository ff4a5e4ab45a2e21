//! `ExportLogsServiceRequest` in JSON, a record at a time.

use serde::Deserialize;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::record::{Attributes, DEEPEST, Record, Take};
use super::{MOST_RECORDS, Refusal};
use crate::json;

/// The export, one resource or one scope. Each has one list of the next, which is left unparsed.
#[derive(Deserialize)]
struct Level<'a> {
    #[serde(borrow)]
    resource: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "bounded")]
    #[serde(alias = "resourceLogs", alias = "scopeLogs", alias = "logRecords")]
    #[serde(alias = "resource_logs", alias = "scope_logs", alias = "log_records")]
    items: Vec<&'a RawValue>,
}

const TOO_LONG: &str = "the list is too long";

fn bounded<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<&'de RawValue>, D::Error> {
    struct List;
    impl<'de> Visitor<'de> for List {
        type Value = Vec<&'de RawValue>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let items = std::iter::from_fn(|| list.next_element().transpose()).take(MOST_RECORDS + 1);
            let items: Self::Value = items.collect::<Result<_, _>>()?;
            if items.len() > MOST_RECORDS { Err(A::Error::custom(TOO_LONG)) } else { Ok(items) }
        }
    }
    from.deserialize_seq(List)
}

fn level(text: &str) -> Result<Level<'_>, Refusal> {
    serde_json::from_str(text).map_err(|error| match error.to_string() {
        why if why.starts_with(TOO_LONG) => Refusal::TooMany,
        // The parser's own words may quote the body.
        _ => Refusal::Malformed(format!(
            "its JSON is wrong at line {}, column {}",
            error.line(),
            error.column()
        )),
    })
}

pub(super) fn read(body: &[u8], take: Take) -> Result<(), Refusal> {
    let text = encoding_rs::UTF_8.decode(body).0;
    for resource_logs in level(&text)?.items {
        let Level { resource, items: scopes } = level(resource_logs.get())?;
        let resource = resource.and_then(whole).and_then(|mut own| attributes(&mut own, "attributes", 0));
        let resource = resource.unwrap_or_default();
        for scope in scopes {
            for raw in level(scope.get())?.items {
                take(record(raw, &resource))?;
            }
        }
    }
    Ok(())
}

fn whole(raw: &RawValue) -> Option<Value> {
    let json::Read { value, problem } = json::read(raw.get().as_bytes());
    (problem.is_none() && value.is_object()).then_some(value)
}

fn record<'a>(raw: &RawValue, resource: &'a Attributes) -> Option<Record<'a>> {
    let mut own = whole(raw)?;
    let nanoseconds = |key: &str| own[key].as_u64().or_else(|| own[key].as_str()?.parse().ok());
    let time = nanoseconds("timeUnixNano").filter(|time| *time > 0).or(nanoseconds("observedTimeUnixNano"));
    Some(Record {
        resource,
        attributes: attributes(&mut own, "attributes", 0)?,
        event_name: json::text(&own, &["eventName"]).to_owned(),
        body: value(json::take(&mut own, &["body"]).unwrap_or_default(), 0)?,
        time: time.unwrap_or_default(),
    })
}

fn list(holder: &mut Value, key: &str) -> Vec<Value> {
    holder.get_mut(key).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
}

fn attributes(holder: &mut Value, key: &str, depth: usize) -> Option<Attributes> {
    let entry = |mut pair: Value| {
        let content = value(json::take(&mut pair, &["value"]).unwrap_or_default(), depth)?;
        Some((json::text(&pair, &["key"]).to_owned(), content))
    };
    list(holder, key).into_iter().map(entry).collect()
}

/// An `AnyValue`: an object whose one key names the type.
fn value(any: Value, depth: usize) -> Option<Value> {
    let Value::Object(any) = any else { return Some(Value::Null) };
    let Some((kind, mut content)) = any.into_iter().next() else { return Some(Value::Null) };
    match kind.as_str() {
        _ if depth >= DEEPEST => None,
        "arrayValue" => list(&mut content, "values").into_iter().map(|item| value(item, depth + 1)).collect(),
        "kvlistValue" => attributes(&mut content, "values", depth + 1).map(Value::Object),
        "intValue" => {
            Some(content.as_str().and_then(|text| text.parse::<i64>().ok()).map_or(content, Value::from))
        }
        _ => Some(content),
    }
}
