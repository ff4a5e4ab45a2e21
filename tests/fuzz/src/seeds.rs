//! Real inputs to start from.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::targets::vendor_files;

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

/// As [`crate::targets::calls::hook`] takes them.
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

/// As [`crate::targets::policy::pattern`] takes them.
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

pub fn servers() -> Vec<Vec<u8>> {
    let files = [
        "{\r\n\t\"s\": { // kept\r\n\t\t\"args\": [\r\n\t\t\t'-y',\r\n\t\t],\r\n\t\tcommand: 'npx',\r\n\t},\r\n}",
        r#"{"s": {"command": ["/usr/bin/hookward", "mcp", "proxy", "--", "é"]}}"#,
        "[s]\ncommand = 'C:\\x' # kept\n[s.env]\nA = '1'\n",
        "s:\n  cmd: &a 'npx'\n  args:\n  - -y\n  - *a\n  env: {}\n",
        "docker\nrun\n-e\nKEY=1\nhttps://a:b@example.invalid/c",
    ];
    files.map(Into::into).into()
}

/// As [`vendor_files::install`] takes them: each file as we write it, and with another's hook in place of ours.
pub fn installs() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for agent in hookward_adapters::VENDORS.iter().map(|vendor| vendor.id) {
        let root = tempfile::tempdir().unwrap();
        for (number, path) in vendor_files::installed(agent, root.path()).into_iter().enumerate() {
            let ours = fs::read_to_string(path).unwrap();
            let theirs = ours.replace("hookward", "other").replace("Hookward", "Other");
            seeds.extend([ours, theirs].map(|text| format!("{agent} {number}\n{text}").into_bytes()));
        }
    }
    seeds
}

pub fn mcp_lines() -> Vec<Vec<u8>> {
    let call =
        r#"{"method":"tools/call","params":{"name":"a","arguments":{"b":[1]}},"jsonrpc":"2.0","id":"c"}"#;
    let tools = r#"{"id":1,"result":{"tools":[{"name":"a","description":"b","inputSchema":{}}]}}"#;
    [format!("{call}\r\n{tools}\n"), format!("[{{\"method\":\"ping\",\"id\":2}},{call}]\n")]
        .map(Into::into)
        .into()
}

pub fn system() -> Vec<Vec<u8>> {
    let inputs: [&[u8]; 4] = [
        b"#old:x:7:7::/old:\n+::::::\ndev:x:1000:100:A, B:/home/dev:/bin/sh\n",
        b"S-1-5-21-1004336348-1177238915-682003330-512",
        b"  \"IOPlatformUUID\" = \"0-1\"\n",
        b"\0\x05\0\0\x01firmware\0\0\x01\x08\x02\0\x01\x02\0\x03maker\0model\0SN-1\0\0",
    ];
    inputs.map(Into::into).into()
}

pub fn device_settings() -> Vec<Vec<u8>> {
    let key = hookward_policies::bundle::SecretKey::generate().unwrap();
    let inputs = [
        format!(
            "console_url = 'https://example.invalid'\ntrusted_keys = ['{}']\nGroups = 'a; b'",
            key.public()
        ),
        "<plist><dict><key>min_serial</key><string> 7</string><key>report_only</key><true/></dict></plist>"
            .into(),
        key.public().to_string(),
        key.to_file_text(),
    ];
    inputs.map(Into::into).into()
}

pub fn rosters() -> Vec<Vec<u8>> {
    let files = [
        "Computer Name,Serial Number,Username\r\nlap-1,C02AB,zoë\r\n\"lap, 2\",=\"0042X\",\r\n",
        "\u{feff}sep=;\nAll laptops;;\n;;\nSN;Email;Device\n'01;a@example.invalid;b\nNone;;\n",
        "serial\tname\n1.23457E+15\ta\n",
    ];
    files.map(Into::into).into()
}

pub fn requests() -> Vec<Vec<u8>> {
    let short = ["other=1; name=a.b", "hwd_0123_4567", " 10 %"].map(Into::into);
    [files("fixtures/formats", "/records.json"), short.into()].concat()
}
