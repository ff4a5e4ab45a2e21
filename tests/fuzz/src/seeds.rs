//! Real inputs to start from.

use std::fs;
use std::path::Path;

use serde_json::Value;

const MOST_BYTES: usize = 8192;

/// The paths, with forward slashes, that hold one of the `|`-separated `parts`; and their contents.
fn named(folder: &str, parts: &str) -> impl Iterator<Item = (String, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder));
    let files = entries.sort_by_file_name().into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(move |entry| {
        let path = entry.path().to_string_lossy().replace('\\', "/");
        let is_wanted = parts.split('|').any(|part| path.contains(part)) && !path.contains("/expected");
        is_wanted.then(|| (path, fs::read(entry.path()).unwrap()))
    })
}

pub fn files(folder: &str, parts: &str) -> Vec<Vec<u8>> {
    named(folder, parts).map(|(_, bytes)| bytes).collect()
}

/// A few lines at a time, since a result is read by what its call left.
pub fn lines(folder: &str, parts: &str) -> Vec<Vec<u8>> {
    let runs = |bytes: Vec<u8>| {
        let lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
        lines.chunks(3).map(<[_]>::concat).filter(|run| run.len() < MOST_BYTES).collect::<Vec<_>>()
    };
    files(folder, parts).into_iter().flat_map(runs).collect()
}

pub fn commands(dialect: &str) -> Vec<Vec<u8>> {
    let corpus = files("fixtures/corpus", ".jsonl").concat();
    let rows = serde_json::Deserializer::from_slice(&corpus).into_iter::<Value>().map(Result::unwrap);
    rows.filter(|row| row["dialect"] == dialect).map(|row| row["command"].as_str().unwrap().into()).collect()
}

/// As [`crate::targets::hook`] takes them.
pub fn hook_calls() -> Vec<Vec<u8>> {
    let call = |(path, payload): (String, Vec<u8>)| {
        let [name, _, agent, ..] = path.rsplit('/').collect::<Vec<_>>()[..] else { unreachable!() };
        [format!("{agent} {}\n", name.split(['-', '.']).next().unwrap()).into_bytes(), payload].concat()
    };
    named("fixtures/agents", "/hooks/").map(call).collect()
}

pub fn telemetry() -> Vec<Vec<u8>> {
    [files("fixtures/agents", "/otlp/"), lines("fixtures/imports", "")].concat()
}

/// As [`crate::targets::pattern`] takes them.
pub fn patterns() -> Vec<Vec<u8>> {
    let pairs = [
        "~/{.ssh/id_*,.aws/**/[a-c]red?}\n/home/dev/.aws/x/creds",
        "**/[!.]*.{pem,k{ey,db}}\nC:/Users/dev/a.key",
        "(?i)^\\Qa.b\\E[[:alpha:]\\d-]{2,5}\\b(?P<x>\\pL|\\x{41})$\nA.bc1 é",
    ];
    pairs.map(Into::into).into()
}

pub fn settings() -> Vec<Vec<u8>> {
    let files = [
        "\u{feff}{\r\n\t// kept\r\n\t\"hooks\": {\"Stop\": [{\"command\": \"a\"},],},\r\n\t\"b\": null /* c */\r\n}",
        "# kept\nmodel = 'm'\nhooks.x = { a = [1, 2] }\n\n[[hooks.Stop]]\ncommand = \"a\" # b\n",
        "# kept\nbase: &base {a: [1]}\nhooks:\n  Stop:\n    - command: |\n        a\nother: *base\n",
    ];
    files.map(Into::into).into()
}
