//! `ExportLogsServiceRequest` in protobuf, a record at a time.
//!
//! A generated decoder builds the whole message before anything can be counted, at up to a hundred times the size
//! of the body, which any local process could use to exhaust the daemon.

use serde_json::Value;

use super::Refusal;
use super::record::{Attributes, DEEPEST, MOST_VALUES, Record, Take};

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let length = rest.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(rest.split_off(..length)?.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

fn field<'a>(rest: &mut &'a [u8]) -> Option<(u64, Field<'a>)> {
    let key = varint(rest)?;
    let value = match key & 7 {
        0 => Field::Number(varint(rest)?),
        1 => Field::Number(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?)),
        2 => {
            let length = usize::try_from(varint(rest)?).ok()?;
            Field::Bytes(rest.split_off(..length)?)
        }
        5 => Field::Number(u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?).into()),
        _ => return None,
    };
    Some((key >> 3, value))
}

/// Each field with its number, and `None` where the message is broken, at which the caller stops.
fn fields(mut message: &[u8]) -> impl Iterator<Item = Option<(u64, Field<'_>)>> {
    std::iter::from_fn(move || (!message.is_empty()).then(|| field(&mut message)))
}

/// The messages in the field `wanted`.
fn inner(message: &[u8], wanted: u64) -> impl Iterator<Item = Result<&[u8], Refusal>> {
    fields(message).filter_map(move |field| match field {
        Some((number, Field::Bytes(bytes))) if number == wanted => Some(Ok(bytes)),
        Some(_) => None,
        None => Some(Err(Refusal::Malformed("its protobuf is broken or cut short".into()))),
    })
}

pub(super) fn read(body: &[u8], take: Take) -> Result<(), Refusal> {
    for resource_logs in inner(body, 1) {
        let resource_logs = resource_logs?;
        let resource = inner(resource_logs, 1).next().transpose()?.unwrap_or_default();
        let resource = Budget(MOST_VALUES).attributes(resource, 1, 0).unwrap_or_default();
        for scope_logs in inner(resource_logs, 2) {
            for message in inner(scope_logs?, 2) {
                take(Budget(MOST_VALUES).record(message?, &resource))?;
            }
        }
    }
    Ok(())
}

/// How many more values may be built.
struct Budget(usize);

impl Budget {
    fn record<'a>(&mut self, message: &[u8], resource: &'a Attributes) -> Option<Record<'a>> {
        let attributes = self.attributes(message, 6, 0)?;
        let mut record =
            Record { resource, attributes, event_name: String::new(), body: Value::Null, time: 0 };
        for field in fields(message) {
            match field? {
                (1, Field::Number(time)) if time > 0 => record.time = time,
                (11, Field::Number(observed)) if record.time == 0 => record.time = observed,
                (5, Field::Bytes(body)) => record.body = self.value(body, 0)?,
                (12, Field::Bytes(name)) => record.event_name = String::from_utf8_lossy(name).into_owned(),
                _ => {}
            }
        }
        Some(record)
    }

    /// The `KeyValue`s in the field `number`.
    fn attributes(&mut self, message: &[u8], number: u64, depth: usize) -> Option<Attributes> {
        let mut entry = |pair: &[u8]| {
            let part = |number| inner(pair, number).next().transpose().ok().map(Option::unwrap_or_default);
            Some((String::from_utf8_lossy(part(1)?).into_owned(), self.value(part(2)?, depth)?))
        };
        inner(message, number).map(|pair| entry(pair.ok()?)).collect()
    }

    /// An `AnyValue`.
    fn value(&mut self, message: &[u8], depth: usize) -> Option<Value> {
        if depth >= DEEPEST {
            return None;
        }
        self.0 = self.0.checked_sub(1)?;
        // Fields of a newer OTLP may stand beside the value, and are passed over.
        let is_unknown = |field: &Option<(u64, Field)>| field.as_ref().is_some_and(|(number, _)| *number > 7);
        let Some(field) = fields(message).find(|field| !is_unknown(field)) else { return Some(Value::Null) };
        Some(match field? {
            (1, Field::Bytes(text)) => String::from_utf8_lossy(text).into_owned().into(),
            (2, Field::Number(flag)) => (flag != 0).into(),
            (3, Field::Number(integer)) => integer.cast_signed().into(),
            (4, Field::Number(bits)) => f64::from_bits(bits).into(),
            (5, Field::Bytes(list)) => {
                inner(list, 1).map(|item| self.value(item.ok()?, depth + 1)).collect::<Option<Value>>()?
            }
            (6, Field::Bytes(table)) => self.attributes(table, 1, depth + 1)?.into(),
            _ => Value::Null,
        })
    }
}
