//! Functions on strings. Positions count characters, as CEL's do.

use super::value::Value::{Bool, Int, List, Str};
use super::value::{Computed, Meter, OUT_OF_RANGE, Value, WRONG_TYPE};

pub fn contains<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let [Str(text), Str(part)] = *args else { return Err(WRONG_TYPE) };
    meter.spend(text.len() / 32)?;
    Ok(Bool(text.contains(part)))
}

/// A test of one end of a string.
pub fn edge<'a>(meter: &mut Meter<'a>, args: &[Value<'a>], test: fn(&str, &str) -> bool) -> Computed<'a> {
    let [Str(text), Str(part)] = *args else { return Err(WRONG_TYPE) };
    meter.spend(part.len() / 32)?;
    Ok(Bool(test(text, part)))
}

pub fn change<'a>(meter: &mut Meter<'a>, args: &[Value<'a>], changed: fn(&str) -> String) -> Computed<'a> {
    let [Str(text)] = *args else { return Err(WRONG_TYPE) };
    meter.spend(text.len() / 8)?;
    meter.text(&changed(text))
}

pub fn index_of<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let [Str(text), Str(part)] = *args else { return Err(WRONG_TYPE) };
    meter.spend(text.len() / 16)?;
    Ok(Int(text.split_once(part).map_or(-1, |(before, _)| before.chars().count() as i64)))
}

pub fn substring<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let (text, from, to) = match *args {
        [Str(text), Int(from)] => (text, from, None),
        [Str(text), Int(from), Int(to)] => (text, from, Some(to)),
        _ => return Err(WRONG_TYPE),
    };
    meter.spend(text.len() / 4)?;
    let byte =
        |at: i64| text.char_indices().map(|(byte, _)| byte).chain([text.len()]).nth(at.try_into().ok()?);
    let ends = byte(from).zip(to.map_or(Some(text.len()), byte));
    ends.and_then(|(from, to)| text.get(from..to)).map(Str).ok_or(OUT_OF_RANGE)
}

pub fn replace<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let [Str(text), Str(old), Str(new)] = *args else { return Err(WRONG_TYPE) };
    meter.reserve(text.matches(old).count().saturating_mul(new.len()).saturating_add(text.len()))?;
    meter.text(&text.replace(old, new))
}

pub fn split<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let [Str(text), Str(separator)] = *args else { return Err(WRONG_TYPE) };
    meter.spend(text.len() / 8)?;
    meter.list(text.split(separator).filter(|piece| !(separator.is_empty() && piece.is_empty())).map(Str))
}

pub fn join<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let (items, separator) = match *args {
        [List(items)] => (items, ""),
        [List(items), Str(separator)] => (items, separator),
        _ => return Err(WRONG_TYPE),
    };
    let mut pieces = Vec::new();
    for item in items.iter() {
        let Str(piece) = item else { return Err(WRONG_TYPE) };
        meter.reserve(2 + piece.len() + separator.len())?;
        pieces.push(piece);
    }
    Ok(Str(meter.arena.alloc_str(&pieces.join(separator))))
}

/// `canonical_path`: one spelling for a path, by its text alone. `effects` does this and more.
pub fn canonical(path: &str) -> String {
    let Some((head, tail)) = path.split_once('/').filter(|(_, tail)| !tail.contains(['$', '`'])) else {
        return path.to_owned();
    };
    let absolute = head.is_empty() || head.ends_with('=');
    let is_id = |text: &str| !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_process = |text: &str| matches!(text, "self" | "thread-self") || is_id(text);
    let mut kept = Vec::new();
    for segment in tail.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
        match (segment, &kept[..]) {
            ("..", [] | [.., ".."]) if !absolute => kept.push(segment),
            ("..", _) => drop(kept.pop()),
            ("root", ["proc", process]) if absolute && is_process(process) => kept.clear(),
            ("root", ["proc", process, "task", task]) if absolute && is_process(process) && is_id(task) => {
                kept.clear()
            }
            _ => kept.push(segment),
        }
    }
    match kept[..] {
        [] if !absolute && tail.bytes().all(|byte| byte == b'/') => head.to_owned(),
        [] if !absolute => format!("{head}/."),
        _ => format!("{head}/{}", kept.join("/")),
    }
}
