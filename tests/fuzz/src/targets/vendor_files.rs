//! Agents' settings, which are other people's files.

use std::fs;
use std::path::{Path, PathBuf};

use hookward_events::Os;
use hookward_inputs::parsers::{unwrap, wrap};
use hookward_installer::{Format, HookRequest, HookTarget, Site};
use serde_json::{Value, json};

use super::{headed, text};

const FORMATS: [Format; 3] = [Format::Json, Format::Toml, Format::Yaml];

/// A vendor's file in each format. A hook that was added can be taken out again, leaving the settings as they were.
pub fn settings(input: &[u8]) {
    let text = text(input);
    for format in FORMATS {
        let Ok(before) = format.parse(&text) else { continue };
        let mut hooked = before.clone();
        if !matches!(hooked["hooks"], Value::Object(_) | Value::Null) {
            continue;
        }
        hooked["hooks"]["Added"] = json!([{"command": "hook 'a' \"b\"", "timeout": 10}]);
        let Ok(edited) = format.rewrite(&text, &hooked) else { continue };
        assert_eq!(format.parse(&edited).unwrap(), hooked);
        if let Ok(restored) = format.rewrite(&edited, &before) {
            assert_eq!(format.parse(&restored).unwrap(), before);
        }
    }
}

/// A file with the MCP server `s`. The proxy goes in front of it and comes out again to the byte.
pub fn servers(input: &[u8]) {
    let text = text(input);
    let at = ["s".to_owned()];
    let proxy = ["/usr/bin/hookward", "mcp", "proxy", "--"].map(str::to_owned);
    for format in FORMATS {
        drop(unwrap(format, &text, &at));
        if let Ok(wrapped) = wrap(format, &text, &at, &proxy) {
            assert_eq!(unwrap(format, &wrapped, &at).unwrap(), text);
        }
    }
    hookward_inputs::mcp::target(&Vec::from_iter(text.lines().map(str::to_owned)));
}

/// One agent of a Mac that is staged under `root`.
fn staged(agent: &str, root: &Path) -> HookTarget {
    let named = Vec::from_iter(hookward_adapters::vendor(agent));
    let request =
        HookRequest { named, os: Some(Os::Macos), root: Some(root.into()), ..HookRequest::default() };
    request.at(&Site::default()).unwrap()
}

/// The files that an install gives the agent, under `root`.
pub fn installed(agent: &str, root: &Path) -> Vec<PathBuf> {
    staged(agent, root).install().unwrap();
    let is_theirs = |entry: &walkdir::DirEntry| entry.file_name() != ".hookward";
    let entries =
        walkdir::WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_theirs).flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

/// A line with an agent and the number of one of its files, then that file. It is inspected, and an install and an
/// uninstall leave its bytes as they were.
pub fn install(input: &[u8]) {
    let (line, content) = headed(input);
    let root = tempfile::tempdir().unwrap();
    let (agent, number) = line.split_once(' ').unwrap_or_default();
    let Ok(number) = number.parse::<usize>() else { return };
    if hookward_adapters::vendor(agent).is_none() {
        return;
    }
    let Some(path) = installed(agent, root.path()).into_iter().nth(number) else { return };
    fs::write(&path, content).unwrap();
    staged(agent, root.path()).rows();
    fs::remove_dir_all(root.path()).unwrap();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    let is_installed = staged(agent, root.path()).install().unwrap().report.errors.is_empty();
    let is_uninstalled = staged(agent, root.path()).uninstall().unwrap().errors.is_empty();
    let is_ours = |text: &str| text.to_lowercase().contains("hookward");
    if !is_ours(&text(content)) && !is_ours(&path.strip_prefix(root.path()).unwrap().to_string_lossy()) {
        assert!(is_uninstalled || !is_installed);
        assert_eq!(fs::read(&path).ok().as_deref().map(text), Some(text(content)));
    }
}
