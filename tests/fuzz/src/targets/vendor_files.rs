//! Agents' settings, which are other people's files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::Parser;
use hookward_inputs::parsers::{unwrap, wrap};
use hookward_installer::cli::HookCommand;
use hookward_installer::{Format, Site};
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

/// `hookward hook VERB` for one agent of a Mac that is staged under `root`. Gives whether it succeeded.
pub fn stage(verb: &str, agent: &str, root: &Path) -> bool {
    #[derive(Parser)]
    struct Program {
        #[command(subcommand)]
        command: HookCommand,
    }
    let words = ["hook", verb, "--agent", agent, "--os", "macos", "--root", root.to_str().unwrap()];
    Program::try_parse_from(words).is_ok_and(|Program { command }| {
        matches!(command.run_to(&mut io::sink(), &mut io::sink(), |_| Ok(Site::default()), |_| ()), Ok(0))
    })
}

/// The files that an install gives the agent, under `root`.
pub fn installed(agent: &str, root: &Path) -> Vec<PathBuf> {
    stage("install", agent, root);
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
    let Some(number) = number.parse::<usize>().ok().filter(|_| hookward_adapters::vendor(agent).is_some())
    else {
        return;
    };
    let Some(path) = installed(agent, root.path()).into_iter().nth(number) else { return };
    fs::write(&path, content).unwrap();
    stage("status", agent, root.path());
    fs::remove_dir_all(root.path()).unwrap();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    let is_undone = !stage("install", agent, root.path()) | stage("uninstall", agent, root.path());
    let is_ours = |text: &str| text.to_lowercase().contains("hookward");
    if !is_ours(&text(content)) && !is_ours(&path.strip_prefix(root.path()).unwrap().to_string_lossy()) {
        assert!(is_undone);
        assert_eq!(fs::read(&path).ok().as_deref().map(text), Some(text(content)));
    }
}
