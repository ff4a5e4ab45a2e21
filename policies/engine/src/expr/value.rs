//! Run-time values. They borrow from the event and its analysis, so reading a field copies nothing.

use std::cmp::Ordering;
use std::fmt;

use bumpalo::Bump;
use hookward_shell::{Argument, Assignment, Command, Redirect, Wrapper};
use jiff::SignedDuration;
use jiff::civil::DateTime;
use serde_json::Value as Json;

use super::schema::Record;

/// Why an expression has no value. It never holds text of the event, since it ends up in findings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    OverBudget,
    /// It depends on `shell_commands`, and nothing of the command could be parsed.
    Unparsed,
    /// It depends on a look-up, and only the text is judged.
    NotLookedUp,
    Failed(&'static str),
}

pub const WRONG_TYPE: Fault = Fault::Failed("a value has the wrong type for its operator or function");
pub const OUT_OF_RANGE: Fault = Fault::Failed("an index is out of range");
pub const NO_SUCH_KEY: Fault = Fault::Failed("a map has no such key (test it first with `has`)");

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OverBudget => "it ran past its step budget and was cut off",
            Self::Unparsed => "the command could not be parsed",
            Self::NotLookedUp => "only the text is judged, and this needs a look at the machine",
            Self::Failed(why) => why,
        })
    }
}

pub type Computed<'a> = Result<Value<'a>, Fault>;

/// What is left of the step budget, and of the bytes of memory. Memory is paid for in steps too.
pub struct Meter<'a> {
    pub left: u64,
    pub room: usize,
    pub arena: &'a Bump,
}

impl<'a> Meter<'a> {
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        let left = self.left.checked_sub(steps as u64);
        self.left = left.unwrap_or(0);
        left.map(drop).ok_or(Fault::OverBudget)
    }

    /// Pays for `bytes` of new memory.
    pub fn reserve(&mut self, bytes: usize) -> Result<(), Fault> {
        self.room = self.room.checked_sub(bytes).ok_or(Fault::OverBudget)?;
        self.spend(bytes / 2)
    }

    pub fn keep<T: Copy>(&mut self, items: &[T]) -> Result<&'a [T], Fault> {
        self.reserve(size_of_val(items))?;
        Ok(self.arena.alloc_slice_copy(items))
    }

    pub fn text(&mut self, text: &str) -> Computed<'a> {
        self.reserve(text.len())?;
        Ok(Value::Str(self.arena.alloc_str(text)))
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = Value<'a>>) -> Computed<'a> {
        let mut all = Vec::new();
        for item in items {
            self.reserve(size_of::<Value>())?;
            all.push(item);
        }
        Ok(Value::List(List::Values(self.arena.alloc_slice_copy(&all))))
    }
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(&'a str),
    Bytes(&'a [u8]),
    /// In UTC. The library's own timestamps end a day short of CEL's.
    Timestamp(DateTime),
    Duration(SignedDuration),
    /// What `type()` gives.
    Kind(&'static str),
    List(List<'a>),
    Map(Map<'a>),
    Record(Record<'a>),
}

macro_rules! lists {
    ($($variant:ident($item:ty) => $value:expr,)+) => {
        #[derive(Clone, Copy)]
        pub enum List<'a> {
            $($variant(&'a [$item]),)+
            /// The integers from the first up to the second.
            Range(usize, usize),
        }

        impl<'a> List<'a> {
            #[inline]
            pub fn len(self) -> usize {
                match self {
                    $(Self::$variant(items) => items.len(),)+
                    Self::Range(start, end) => end - start,
                }
            }

            #[inline]
            pub fn get(self, index: usize) -> Option<Value<'a>> {
                match self {
                    $(Self::$variant(items) => items.get(index).map($value),)+
                    Self::Range(start, _) => (index < self.len()).then(|| Value::Int((start + index) as i64)),
                }
            }

            pub fn slice(self, from: usize, to: usize) -> Option<Self> {
                match self {
                    $(Self::$variant(items) => items.get(from..to).map(Self::$variant),)+
                    Self::Range(start, _) => {
                        (from <= to && to <= self.len()).then(|| Self::Range(start + from, start + to))
                    }
                }
            }
        }
    };
}

lists! {
    Values(Value<'a>) => |value| *value,
    Strs(String) => |text| Value::Str(text),
    Ints(i64) => |number| Value::Int(*number),
    Json(Json) => Value::from_json,
    Commands(Command) => |item| Value::Record(Record::Command(item)),
    Arguments(Argument) => |item| Value::Record(Record::Argument(item)),
    Assignments(Assignment) => |item| Value::Record(Record::Assignment(item)),
    Redirects(Redirect) => |item| Value::Record(Record::Redirect(item)),
    Wrappers(Wrapper) => |item| Value::Record(Record::Wrapper(item)),
}

impl<'a> List<'a> {
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Value<'a>> {
        (0..self.len()).filter_map(move |index| self.get(index))
    }
}

#[derive(Clone, Copy)]
pub enum Map<'a> {
    Pairs(&'a [(Value<'a>, Value<'a>)]),
    Json(&'a serde_json::Map<String, Json>),
}

impl<'a> Map<'a> {
    pub fn len(self) -> usize {
        match self {
            Self::Pairs(pairs) => pairs.len(),
            Self::Json(object) => object.len(),
        }
    }

    pub fn entries(self) -> Box<dyn Iterator<Item = (Value<'a>, Value<'a>)> + 'a> {
        match self {
            Self::Pairs(pairs) => Box::new(pairs.iter().copied()),
            Self::Json(object) => {
                Box::new(object.iter().map(|(key, value)| (Value::Str(key), Value::from_json(value))))
            }
        }
    }

    pub fn get(self, key: Value<'a>, meter: &mut Meter) -> Result<Option<Value<'a>>, Fault> {
        match (self, key) {
            (Self::Json(object), Value::Str(key)) => {
                meter.spend(key.len() / 8)?;
                Ok(object.get(key).map(Value::from_json))
            }
            (Self::Json(_), _) => Ok(None),
            (Self::Pairs(pairs), _) => {
                for (own, value) in pairs {
                    if own.equals(key, meter)? {
                        return Ok(Some(*value));
                    }
                }
                Ok(None)
            }
        }
    }
}

impl<'a> Value<'a> {
    fn from_json(json: &'a Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(n) => {
                n.as_i64().map_or_else(|| Self::Double(n.as_f64().unwrap_or(f64::NAN)), Self::Int)
            }
            Json::String(text) => Self::Str(text),
            Json::Array(items) => Self::List(List::Json(items)),
            Json::Object(object) => Self::Map(Map::Json(object)),
        }
    }

    /// The value itself, or its items if it is a list.
    pub fn each(self) -> impl Iterator<Item = Self> {
        let (alone, list) = match self {
            Self::List(list) => (None, list),
            other => (Some(other), List::Range(0, 0)),
        };
        alone.into_iter().chain(list.iter())
    }

    pub fn kind(self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Str(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Timestamp(_) => "timestamp",
            Self::Duration(_) => "duration",
            Self::Kind(_) => "type",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Record(record) => record.shape().name(),
        }
    }

    /// `None` for types that have no order between them.
    pub fn order(self, other: Self) -> Option<Ordering> {
        use Value::*;
        match (self, other) {
            (Int(a), Int(b)) => Some(a.cmp(&b)),
            (Str(a), Str(b)) => Some(a.cmp(b)),
            (Uint(a), Uint(b)) => Some(a.cmp(&b)),
            (Int(a), Uint(b)) => Some(i128::from(a).cmp(&b.into())),
            (Double(a), Double(b)) => a.partial_cmp(&b),
            (Int(a), Double(b)) => (a as f64).partial_cmp(&b),
            (Uint(a), Double(b)) => (a as f64).partial_cmp(&b),
            (Uint(_), Int(_)) | (Double(_), Int(_) | Uint(_)) => other.order(self).map(Ordering::reverse),
            (Bool(a), Bool(b)) => Some(a.cmp(&b)),
            (Bytes(a), Bytes(b)) => Some(a.cmp(b)),
            (Timestamp(a), Timestamp(b)) => Some(a.cmp(&b)),
            (Duration(a), Duration(b)) => Some(a.cmp(&b)),
            _ => None,
        }
    }

    /// The steps that one pass over a text costs.
    pub fn bulk(self) -> usize {
        match self {
            Self::Str(text) => text.len() / 32,
            Self::Bytes(bytes) => bytes.len() / 32,
            _ => 0,
        }
    }

    #[inline]
    pub fn equals(self, other: Self, meter: &mut Meter) -> Result<bool, Fault> {
        meter.spend(1 + self.bulk().min(other.bulk()))?;
        match (self, other) {
            (Self::Str(a), Self::Str(b)) => Ok(a == b),
            _ => self.equals_deeply(other, meter),
        }
    }

    fn equals_deeply(self, other: Self, meter: &mut Meter) -> Result<bool, Fault> {
        let mut all = |pairs: &mut dyn Iterator<Item = (Self, Self)>| {
            for (a, b) in pairs {
                if !a.equals(b, meter)? {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        match (self, other) {
            (Self::Null, Self::Null) => Ok(true),
            (Self::Kind(a), Self::Kind(b)) => Ok(a == b),
            (Self::List(a), Self::List(b)) => Ok(a.len() == b.len() && all(&mut a.iter().zip(b.iter()))?),
            (Self::Record(a), Self::Record(b)) if a.shape() == b.shape() => {
                all(&mut a.shape().fields().iter().map(|field| ((field.get)(a), (field.get)(b))))
            }
            (Self::Map(a), Self::Map(b)) if a.len() == b.len() => {
                for (key, value) in a.entries() {
                    match b.get(key, meter)? {
                        Some(theirs) if value.equals(theirs, meter)? => {}
                        _ => return Ok(false),
                    }
                }
                Ok(true)
            }
            _ => Ok(self.order(other) == Some(Ordering::Equal)),
        }
    }
}

/// As a rule would spell the value, shortened, for `rules explain`.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ITEMS: usize = 6;
        const CHARS: usize = 100;
        let some = |items: &mut dyn Iterator<Item = String>, count: usize| {
            let shown = items.take(ITEMS).collect::<Vec<_>>().join(", ");
            if count > ITEMS { format!("{shown}, … {} more", count - ITEMS) } else { shown }
        };
        let short = |text: &str| match hookward_events::text::first_chars(text, CHARS) {
            start if start.len() < text.len() => format!("{start}…"),
            whole => whole.to_owned(),
        };
        match *self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Int(n) => write!(f, "{n}"),
            Self::Uint(n) => write!(f, "{n}u"),
            Self::Double(n) => write!(f, "{n:?}"),
            Self::Str(text) => write!(f, "{:?}", short(text)),
            Self::Bytes(bytes) => write!(f, "b\"{}\"", short(&bytes.escape_ascii().to_string())),
            Self::Timestamp(time) => write!(f, "timestamp(\"{time}Z\")"),
            Self::Duration(span) => write!(f, "duration(\"{}s\")", span.as_secs_f64()),
            Self::Kind(name) => f.write_str(name),
            Self::List(list) => {
                write!(f, "[{}]", some(&mut list.iter().map(|item| item.to_string()), list.len()))
            }
            Self::Map(map) => {
                write!(
                    f,
                    "{{{}}}",
                    some(&mut map.entries().map(|(key, value)| format!("{key}: {value}")), map.len())
                )
            }
            Self::Record(record) => {
                write!(f, "`{}`", hookward_events::text::printable(&short(&record.label())))
            }
        }
    }
}
