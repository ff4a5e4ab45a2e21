//! Every source, in each form that its tools write.

use hookward_platform::registry::Value::{Number, Other, Text, Texts};
use hookward_protocol::settings::{Kind, SETTINGS};
use serde_json::Value;

use super::sources::{Source, Values, from_registry, profile, toml};
use super::*;

const PROFILE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0"><dict>
  <key>PayloadUUID</key><string>0</string>
  <key>_manualProfile</key><true/>
  <key>console_url</key><string>https://console.example.invalid</string>
  <key>groups</key><array><string>R&amp;D</string><string>on call</string></array>
  <key>min_serial</key><integer>1790000000000</integer>
  <key>report_only</key><true/>
</dict></plist>"#;
const FILE: &str = "# Ours\r\nconsole_url = 'https://console.example.invalid'\r\ngroups = ['R&D', 'on call']\r\n\
    min_serial = 1790000000000\r\nreport_only = true\r\n";

fn merge<const N: usize>(sources: [(&str, Values); N]) -> Result<Found> {
    Settings::merge(&sources.map(|(name, values)| Source { name: name.into(), values }))
}

fn registry<const N: usize>(values: [(&str, hookward_platform::registry::Value); N]) -> Values {
    from_registry(values.map(|(name, value)| (name.to_owned(), value)).into())
}

#[test]
fn every_source_and_form_gives_the_same_settings() {
    let mut binary = Vec::new();
    plist::Value::from_reader_xml(PROFILE.as_bytes()).unwrap().to_writer_binary(&mut binary).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{FILE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let url = || Text("https://console.example.invalid".into());
    let by_group_policy = registry([
        ("", Text("unnamed".into())),
        ("console_url", url()),
        ("groups", Texts(vec!["R&D".into(), "on call".into(), String::new()])),
        ("min_serial", Number(1_790_000_000_000)),
        ("report_only", Number(1)),
    ]);
    let by_installer = |groups: &str| {
        registry([
            ("CONSOLE_URL", url()),
            ("trusted_keys", Text(String::new())),
            ("Groups", Text(groups.into())),
            ("min_serial", Text(" 1790000000000".into())),
            ("report_only", Text("True".into())),
        ])
    };
    let expected = Settings {
        console_url: "https://console.example.invalid".into(),
        groups: vec!["R&D".into(), "on call".into()],
        min_serial: 1_790_000_000_000,
        report_only: true,
        ..Settings::default()
    };
    for values in [
        toml(FILE.as_bytes()).unwrap(),
        toml(format!("\u{feff}{FILE}").as_bytes()).unwrap(),
        toml(&utf16).unwrap(),
        profile(PROFILE.as_bytes()).unwrap(),
        profile(format!("\u{feff}{}", PROFILE.replace('\n', "\r\n")).as_bytes()).unwrap(),
        profile(&binary).unwrap(),
        by_group_policy,
        by_installer("R&D, on call"),
        by_installer("R&D;on call;"),
        by_installer("R&D\r\non call\r\n"),
    ] {
        let found = merge([("source", values.clone())]).unwrap();
        assert_eq!((&found.settings, found.warning), (&expected, None), "{values:?}");
    }
}

#[test]
fn what_the_mdm_sets_overrides_the_file_key_by_key() {
    let file =
        toml(b"enroll_token = 'from the file'\ngroups = ['file']\nconsole_url = 'overridden'").unwrap();
    let managed = registry([
        ("enroll_token", Text(String::new())),
        ("groups", Texts(Vec::new())),
        ("console_url", Text("https://console.example.invalid".into())),
    ]);
    let Found { settings, origin, .. } = merge([("file", file), ("registry", managed)]).unwrap();
    assert_eq!((&*settings.enroll_token, &*origin), ("from the file", "registry over file"));
    assert_eq!((&*settings.console_url, settings.groups), ("https://console.example.invalid", Vec::new()));
}

#[test]
fn a_fault_names_its_source_and_key_and_never_quotes_a_secret() {
    let changed = |from, to| profile(PROFILE.replace(from, to).as_bytes()).unwrap();
    for (key, values) in [
        ("groups", toml(b"groups = 3").unwrap()),
        ("console_url", toml(b"console_url = 'http://example.invalid'").unwrap()),
        ("trusted_keys", toml(b"trusted_keys = ['nonsense']").unwrap()),
        ("enroll_token", toml(b"enroll_token = ['planted']").unwrap()),
        ("min_serial", changed("1790000000000", "-1")),
        ("groups", changed("<string>on call</string>", "<dict/>")),
        ("update_keys", registry([("update_keys", Text("nonsense".into()))])),
        ("report_only", registry([("report_only", Number(2))])),
        ("proxy", registry([("proxy", Other)])),
    ] {
        let fault = format!("{:#}", merge([("source", values)]).unwrap_err());
        assert!(fault.starts_with(&format!("source: `{key}`: ")) && !fault.contains("planted"), "{fault}");
    }
    let unquoted = toml(b"# Ours\r\nenroll_token = hwt_planted").unwrap_err().to_string();
    assert!(unquoted.starts_with("line 2, `enroll_token`: ") && !unquoted.contains("planted"), "{unquoted}");
}

#[test]
fn a_slip_of_an_editor_or_of_habit_is_named() {
    for (line, words) in [
        ("enroll_token = “planted”", "curly quotes"),
        ("enroll_token\u{a0}= 'planted'", "no-break"),
        (r#"ca_file = "C:\certs\planted.pem""#, "single quotes"),
        (r#"ca_file = "C:\temp\root.pem""#, "single quotes"),
    ] {
        let fault = toml(line.as_bytes()).unwrap_err().to_string();
        assert!(fault.contains(words) && !fault.contains("planted"), "{fault}");
    }
}

#[test]
fn a_file_in_another_encoding_is_refused_with_how_to_save_it() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let utf32: Vec<u8> = "\u{feff}groups = []".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    for bytes in [
        b"groups = ['Z\xfcrich']".to_vec(),
        b"# Z\xfcrich\ngroups = []".to_vec(),
        b"\xef\xbb\xbfgroups = ['Z\xfcrich']".to_vec(),
        utf16("groups = []"),
        [utf16("\u{feff}groups = [] #"), vec![0x00, 0xd8]].concat(),
        utf32,
    ] {
        assert!(
            toml(&bytes).unwrap_err().to_string().contains("Save it again with the encoding UTF-8"),
            "{bytes:?}"
        );
    }
}

#[test]
fn a_profile_that_is_cut_short_is_a_fault_and_no_empty_one() {
    for bytes in [&PROFILE.as_bytes()[..300], b"bplist00\x01", b""] {
        assert!(profile(bytes).is_err());
    }
}

#[test]
fn a_key_of_a_later_version_is_named_and_the_rest_applies() {
    let found = merge([("file", toml(b"later = 1\ngroups = ['a']").unwrap())]).unwrap();
    assert_eq!(found.settings.groups, ["a"]);
    assert!(found.warning.unwrap().starts_with("file: `later` is ignored"));
}

#[test]
fn the_table_defines_exactly_the_fields_that_are_read() {
    let kind = |value: &Value| match value {
        Value::String(_) => Kind::Text,
        Value::Array(_) => Kind::List,
        Value::Number(_) => Kind::Number,
        _ => Kind::Switch,
    };
    let fields = serde_json::to_value(Settings::default()).unwrap();
    assert_eq!(
        Vec::from_iter(fields.as_object().unwrap().iter().map(|(key, value)| (key.as_str(), kind(value)))),
        Vec::from_iter(SETTINGS.iter().map(|setting| (setting.key, setting.kind)))
    );
}
