//! The agent's environment, which goes with each result so that its secret values can be masked there.
//!
//! Asking for it afterwards would cost a round of look-ups, and the relay cannot tell which values are secrets.

/// Every agent's events for results have one of these in their names, in some letter case.
const RESULT_WORDS: [&str; 4] = ["post", "after", "result", "part.updated"];
/// No shorter value is masked.
const SHORTEST_VALUE: usize = 8;
const MOST_BYTES: usize = 64 << 10;
/// These are long, and no secrets.
const LEFT_OUT: [&str; 3] = ["PATH", "LS_COLORS", "PSModulePath"];

pub fn goes_with(event: &str) -> bool {
    let event = event.to_ascii_lowercase();
    RESULT_WORDS.iter().any(|word| event.contains(word))
}

/// This process's variables, as `NAME=value` with a zero after each. If there are too many, the longest are left out.
pub fn of_this_process() -> String {
    let as_entry = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        let name = name.to_str()?;
        let value = value.to_str()?;
        (value.len() >= SHORTEST_VALUE && !LEFT_OUT.contains(&name))
            .then(|| [name, "=", value, "\0"].concat())
    };
    let mut entries: Vec<String> = std::env::vars_os().filter_map(as_entry).collect();
    entries.sort_by_key(String::len);
    let mut all = String::new();
    for entry in entries {
        if all.len() + entry.len() <= MOST_BYTES {
            all.push_str(&entry);
        }
    }
    all
}

pub fn variables(environment: &str) -> impl Iterator<Item = (&str, &str)> {
    environment.split('\0').filter_map(|entry| entry.split_once('='))
}
