//! Functions on lists and maps.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::value::Value::{Bool, Bytes, Double, Int, Map, Str, Uint};
use super::value::{Computed, Fault, List, Meter, NO_SUCH_KEY, OUT_OF_RANGE, Value, WRONG_TYPE};

fn position(number: i64) -> Result<usize, Fault> {
    number.try_into().or(Err(OUT_OF_RANGE))
}

fn only_list<'a>(args: &[Value<'a>]) -> Result<List<'a>, Fault> {
    if let [Value::List(list)] = *args { Ok(list) } else { Err(WRONG_TYPE) }
}

pub fn size<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let size = match *args {
        [Value::List(list)] => list.len(),
        [Map(map)] => map.len(),
        [Bytes(bytes)] => bytes.len(),
        [Str(text)] => {
            meter.spend(text.len() / 32)?;
            text.chars().count()
        }
        _ => return Err(WRONG_TYPE),
    };
    Ok(Int(size as i64))
}

pub fn holds<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match *args {
        [Str(wanted), Value::List(List::Strs(items))] => {
            meter.spend(items.len() / 2 * (1 + wanted.len() / 1024))?;
            Ok(Bool(items.iter().any(|item| item == wanted)))
        }
        [wanted, Value::List(list)] => among(wanted, list.iter(), meter).map(Bool),
        [wanted, Map(map)] => Ok(Bool(map.get(wanted, meter)?.is_some())),
        _ => Err(WRONG_TYPE),
    }
}

fn among<'a>(
    wanted: Value<'a>,
    items: impl Iterator<Item = Value<'a>>,
    meter: &mut Meter,
) -> Result<bool, Fault> {
    for item in items {
        if item.equals(wanted, meter)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn index<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match *args {
        [Value::List(list), Int(at)] => list.get(position(at)?).ok_or(OUT_OF_RANGE),
        [Value::List(list), Uint(at)] => at.try_into().ok().and_then(|at| list.get(at)).ok_or(OUT_OF_RANGE),
        [Value::List(list), Double(at)] if at.fract() == 0.0 => {
            list.get(position(at as i64)?).ok_or(OUT_OF_RANGE)
        }
        [Map(map), key] => map.get(key, meter)?.ok_or(NO_SUCH_KEY),
        _ => Err(WRONG_TYPE),
    }
}

/// Whether these can be the keys of one map. Numbers that are equal are the same key.
pub fn check_keys<'a>(keys: impl Iterator<Item = Value<'a>>) -> Result<(), Fault> {
    #[derive(PartialEq, Eq, Hash)]
    enum Key<'a> {
        Flag(bool),
        Number(i128),
        Text(&'a str),
    }
    let mut seen = HashSet::new();
    for key in keys {
        let key = match key {
            Bool(flag) => Key::Flag(flag),
            Int(number) => Key::Number(number.into()),
            Uint(number) => Key::Number(number.into()),
            Str(text) => Key::Text(text),
            _ => return Err(Fault::Failed("a map's key must be a string, a whole number or a boolean")),
        };
        if !seen.insert(key) {
            return Err(Fault::Failed("a map has the same key twice"));
        }
    }
    Ok(())
}

pub fn range<'a>(_: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let [Int(count)] = *args else { return Err(WRONG_TYPE) };
    let count = position(count).or(Err(Fault::Failed("`lists.range` was given a negative number")))?;
    Ok(Value::List(List::Range(0, count)))
}

pub fn slice<'a>(_: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let [Value::List(list), Int(from), Int(to)] = *args else { return Err(WRONG_TYPE) };
    list.slice(position(from)?, position(to)?).map(Value::List).ok_or(OUT_OF_RANGE)
}

pub fn reverse<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    meter.list(only_list(args)?.iter().rev())
}

pub fn distinct<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let mut kept = Vec::new();
    let mut texts = HashSet::new();
    for item in only_list(args)?.iter() {
        meter.spend(4 + item.bulk())?;
        let is_new = match item {
            Str(text) => texts.insert(text),
            _ => !among(item, kept.iter().copied(), meter)?,
        };
        kept.extend(is_new.then_some(item));
    }
    meter.list(kept)
}

pub fn sort<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let list = only_list(args)?;
    meter.reserve(list.len().saturating_mul(2 * size_of::<Value>()))?;
    sort_by_key(meter, list.iter().map(|item| (item, item)).collect())
}

/// The second of each pair, in the order of the first.
pub fn sort_by_key<'a>(meter: &mut Meter<'a>, mut pairs: Vec<(Value<'a>, Value<'a>)>) -> Computed<'a> {
    let rounds = pairs.len().max(1).ilog2() as usize;
    for (key, _) in &pairs {
        meter.spend(rounds * (1 + key.bulk()))?;
        // Sorting may panic without a total order.
        let unordered = key.order(*key).is_none() || matches!(key, Double(n) if n.is_nan());
        if unordered || pairs.first().is_some_and(|(first, _)| first.kind() != key.kind()) {
            return Err(Fault::Failed("a list cannot be sorted, as its items have no common order"));
        }
    }
    pairs.sort_by(|(a, _), (b, _)| a.order(*b).unwrap_or(Ordering::Equal));
    meter.list(pairs.into_iter().map(|(_, item)| item))
}

pub fn flatten<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    fn gather<'a>(
        list: List<'a>,
        depth: usize,
        all: &mut Vec<Value<'a>>,
        meter: &mut Meter,
    ) -> Result<(), Fault> {
        for item in list.iter() {
            meter.reserve(size_of::<Value>())?;
            match item {
                Value::List(inner) if depth > 0 => gather(inner, depth - 1, all, meter)?,
                _ => all.push(item),
            }
        }
        Ok(())
    }
    let (list, depth) = match *args {
        [Value::List(list), Int(depth)] => (list, position(depth)?),
        _ => (only_list(args)?, 1),
    };
    let mut all = Vec::new();
    gather(list, depth, &mut all, meter)?;
    meter.list(all)
}
