//! The several spellings of one path: by the home's names, and by what a file system takes for the same letter.

use std::borrow::Cow;

use hookward_events::Os;
use hookward_shell::Place;
use unicode_normalization::UnicodeNormalization;

use super::sieve::{self, Pairs};

/// One spelling for all the names that the system's usual file system takes for `name`. macOS ignores letter case
/// and Unicode's normal forms, Windows only case, and Linux neither.
pub fn fold(name: &str, os: Os) -> Cow<'_, str> {
    match os {
        Os::Linux => name.into(),
        _ if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) => name.into(),
        _ if name.is_ascii() => name.to_ascii_lowercase().into(),
        // By way of upper case, so that `ß` meets `ss`, and the two small sigmas meet.
        Os::Macos => {
            let upper = name.nfd().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
            upper.flat_map(char::to_lowercase).nfc().collect::<String>().into()
        }
        // NTFS maps each letter to just one other.
        Os::Windows => {
            let upper = |letter: char| match letter.to_uppercase() {
                mut one if one.len() == 1 => one.next().unwrap_or(letter),
                _ => letter,
            };
            name.chars().map(upper).flat_map(char::to_lowercase).collect::<String>().into()
        }
    }
}

/// What follows `folder` in `path`, if that is the folder or lies in it.
pub fn strip_folder<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    (rest.is_empty() || rest.starts_with('/') || folder.ends_with('/')).then_some(rest)
}

/// The names of the home folder, folded.
pub struct HomeNames {
    pub os: Os,
    pub names: Vec<String>,
    /// The sieve's bits for all the names.
    pub pairs: Pairs,
}

impl HomeNames {
    pub fn new(place: &Place) -> Self {
        let given = [place.home, place.real_home].map(|name| name.trim_end_matches('/'));
        let names: Vec<String> = given
            .into_iter()
            .filter(|name| !name.is_empty())
            .map(|name| fold(name, place.os).into())
            .collect();
        let pairs = names.iter().fold(0, |pairs, name| pairs | sieve::pairs_in(name));
        Self { os: place.os, names, pairs }
    }

    /// What follows the home in `path`, whether that starts with `~` or one of the names, in any ASCII case.
    pub fn strip<'a>(&self, path: &'a str) -> Option<&'a str> {
        strip_folder(path, "~").or_else(|| self.names.iter().find_map(|name| strip_ignoring_case(path, name)))
    }

    /// A path that a rule or an agent wrote, folded, and with `~` for the home.
    pub fn spell<'a>(&self, written: &'a str) -> Cow<'a, str> {
        let mut path = fold(written, self.os);
        if self.os == Os::Windows && path.contains('\\') {
            path = path.replace('\\', "/").into();
        }
        match self.names.iter().find_map(|name| strip_folder(&path, name)) {
            Some(rest) => format!("~{rest}").into(),
            None => path,
        }
    }
}

pub fn strip_ignoring_case<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let (start, rest) = path.split_at_checked(folder.len())?;
    (start.eq_ignore_ascii_case(folder) && (rest.is_empty() || rest.starts_with('/'))).then_some(rest)
}
