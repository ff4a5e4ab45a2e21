//! How the protected files differ between two policies, for a bundle's diff.

use std::collections::BTreeMap;

use super::{Protect, Readers};

/// Patterns are compared as they are written, since whether one covers another cannot always be worked out.
fn by_pattern(tables: &[Protect]) -> BTreeMap<&str, Readers> {
    let mut all = BTreeMap::new();
    for table in tables {
        for path in &table.paths {
            let readers = all.entry(path.as_str()).or_insert(Readers::Any);
            *readers = readers.shared_with(&table.readers);
        }
    }
    all
}

fn in_words(readers: &Readers) -> String {
    match readers {
        Readers::Any => "any program".to_owned(),
        Readers::Only(names) if names.is_empty() => "no program".to_owned(),
        Readers::Only(names) => names.join(", "),
    }
}

/// The readers of `wide` that `narrow` lacks, in words.
fn extra_readers(wide: &Readers, narrow: &Readers) -> Option<String> {
    match (wide, narrow) {
        (_, Readers::Any) => None,
        (Readers::Any, _) => Some(in_words(wide)),
        (Readers::Only(wide), Readers::Only(narrow)) => {
            let extra: Vec<_> = wide.iter().filter(|name| !narrow.contains(name)).cloned().collect();
            (!extra.is_empty()).then(|| extra.join(", "))
        }
    }
}

pub(crate) fn described(old: &[Protect], new: &[Protect]) -> Vec<String> {
    let old = by_pattern(old);
    let new = by_pattern(new);
    let removed = old.keys().filter(|path| !new.contains_key(*path));
    let mut lines: Vec<_> = removed.map(|path| format!("protect: removed {path:?}")).collect();
    for (path, is) in &new {
        match old.get(path) {
            None => lines.push(format!("protect: added {path:?}, which {} may read", in_words(is))),
            Some(was) if extra_readers(was, is).is_some() || extra_readers(is, was).is_some() => {
                lines.push(format!(
                    "protect: the readers of {path:?}: {} -> {}",
                    in_words(was),
                    in_words(is)
                ));
            }
            Some(_) => {}
        }
    }
    lines
}

pub(crate) fn loosened(old: &[Protect], new: &[Protect]) -> Vec<String> {
    let new = by_pattern(new);
    let line = |(path, was): (&str, Readers)| match new.get(path) {
        None => Some(format!("{path} will not be protected")),
        Some(is) => Some(format!("{path} may also be read by {}", extra_readers(is, &was)?)),
    };
    by_pattern(old).into_iter().filter_map(line).collect()
}

/// Whether `new` stops a read that `old` does not.
pub(crate) fn is_tightened(old: &[Protect], new: &[Protect]) -> bool {
    !loosened(new, old).is_empty()
}
