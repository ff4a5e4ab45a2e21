//! `ExportLogsServiceRequest` in JSON, a record at a time.
//!
//! By protobuf's mapping, a field has two names, null is the same as no field, and a number may come as a string.
//! OTLP adds that unknown fields are passed over.

use serde::Deserialize;
use serde::de::{Deserializer, Error, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::record::{Attributes, DEEPEST, Record, Take};
use super::{MOST_RECORDS, Refusal};
use crate::json;

/// The items of a list, left unparsed.
type Items<'a> = Vec<&'a RawValue>;

#[derive(Default, Deserialize)]
struct Export<'a> {
    #[serde(borrow, default, deserialize_with = "bounded", alias = "resourceLogs")]
    resource_logs: Items<'a>,
}

#[derive(Default, Deserialize)]
struct ResourceLogs<'a> {
    #[serde(borrow)]
    resource: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "bounded", alias = "scopeLogs")]
    scope_logs: Items<'a>,
}

#[derive(Default, Deserialize)]
struct ScopeLogs<'a> {
    #[serde(borrow, default, deserialize_with = "bounded", alias = "logRecords")]
    log_records: Items<'a>,
}

const TOO_LONG: &str = "the list is too long";

fn bounded<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<&'de RawValue>, D::Error> {
    struct List;
    impl<'de> Visitor<'de> for List {
        type Value = Vec<&'de RawValue>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a list")
        }

        fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
            let items = std::iter::from_fn(|| list.next_element().transpose()).take(MOST_RECORDS + 1);
            let items: Self::Value = items.collect::<Result<_, _>>()?;
            if items.len() > MOST_RECORDS { Err(A::Error::custom(TOO_LONG)) } else { Ok(items) }
        }
    }
    from.deserialize_any(List)
}

fn message<'a, T: Deserialize<'a> + Default>(text: &'a str) -> Result<T, Refusal> {
    serde_json::from_str::<Option<T>>(text).map(Option::unwrap_or_default).map_err(|error| {
        match error.to_string() {
            why if why.starts_with(TOO_LONG) => Refusal::TooMany,
            // The parser's own words may quote the body.
            _ => Refusal::Malformed(format!(
                "its JSON is wrong at line {}, column {}",
                error.line(),
                error.column()
            )),
        }
    })
}

pub(super) fn read(body: &[u8], take: Take) -> Result<(), Refusal> {
    let text = encoding_rs::UTF_8.decode(body).0;
    for resource_logs in message::<Export>(&text)?.resource_logs {
        let ResourceLogs { resource, scope_logs } = message(resource_logs.get())?;
        let resource = resource.and_then(whole).and_then(|mut own| attributes(&mut own, "attributes", 0));
        let resource = resource.unwrap_or_default();
        for scope in scope_logs {
            for raw in message::<ScopeLogs>(scope.get())?.log_records {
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
    let nanoseconds = |names: [&str; 2]| {
        let time = names.iter().find_map(|name| json::at(&own, name)).and_then(integer)?;
        u64::try_from(time).ok().filter(|time| *time > 0)
    };
    let time = nanoseconds(["timeUnixNano", "time_unix_nano"])
        .or_else(|| nanoseconds(["observedTimeUnixNano", "observed_time_unix_nano"]));
    Some(Record {
        resource,
        attributes: attributes(&mut own, "attributes", 0)?,
        event_name: json::text(&own, &["eventName", "event_name"]).to_owned(),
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
    list(holder, key).into_iter().filter(Value::is_object).map(entry).collect()
}

/// An integer may be written as a string, and with an exponent.
fn integer(written: &Value) -> Option<i64> {
    let exact = written.as_i64().or_else(|| written.as_str()?.parse().ok());
    exact.or_else(|| double(written).map(|number| number as i64))
}

fn double(written: &Value) -> Option<f64> {
    written.as_f64().or_else(|| written.as_str()?.parse().ok())
}

/// An `AnyValue`: an object in which one key names the type.
fn value(any: Value, depth: usize) -> Option<Value> {
    let Value::Object(fields) = any else { return Some(Value::Null) };
    for (kind, mut content) in fields.into_iter().filter(|(_, content)| !content.is_null()) {
        if depth >= DEEPEST {
            return None;
        }
        return match kind.as_str() {
            "stringValue" | "string_value" | "boolValue" | "bool_value" | "bytesValue" | "bytes_value" => {
                Some(content)
            }
            "intValue" | "int_value" => Some(integer(&content).map_or(content, Value::from)),
            "doubleValue" | "double_value" => Some(double(&content).map_or(content, Value::from)),
            "arrayValue" | "array_value" => {
                list(&mut content, "values").into_iter().map(|item| value(item, depth + 1)).collect()
            }
            "kvlistValue" | "kvlist_value" => {
                attributes(&mut content, "values", depth + 1).map(Value::Object)
            }
            _ => continue,
        };
    }
    Some(Value::Null)
}
