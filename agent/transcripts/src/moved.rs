//! The variables, such as `CODEX_HOME`, that move an agent's folder.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use hookward_adapters::VENDORS;
use hookward_adapters::setup::Home;
use hookward_events::Os;
use hookward_platform::files;

use crate::find::Kind;

/// A name and a value.
pub type Variable = (String, String);

/// Where shells and desktops take a user's variables from, below the home.
const START_UP_FILES: &[&str] = &[
    ".profile",
    ".bash_profile",
    ".bashrc",
    ".bash_aliases",
    ".zshenv",
    ".zprofile",
    ".zshrc",
    ".config/fish/config.fish",
];
const START_UP_FOLDERS: &[&str] = &[".config/environment.d", ".config/fish/conf.d"];

pub fn names() -> &'static [&'static str] {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let of_transcripts = Kind::all().filter_map(|kind| kind.source?.folder.strip_prefix('$'));
        let mut names: Vec<_> =
            VENDORS.iter().flat_map(|vendor| vendor.setup.variables()).chain(of_transcripts).collect();
        names.sort_unstable();
        names.dedup();
        names
    });
    &NAMES
}

/// Whether `variable` gives some agent a folder that is there, and is not the one that it has without it.
pub fn moves_a_folder(home: &Path, env: &[Variable], variable: &Variable) -> bool {
    let path = home.to_string_lossy();
    let folders = |env: &[Variable]| -> Vec<PathBuf> {
        let home = Home { os: Os::HOST, path: &path, env };
        let roots = VENDORS.iter().map(|vendor| vendor.setup.root(home).into());
        roots.chain(Kind::all().filter_map(|kind| Some(kind.folder(home)?.0))).collect()
    };
    let usual = [folders(env), folders(&[])].concat();
    let is_another = |folder: &PathBuf| match folder.canonicalize() {
        Ok(real) => usual.iter().all(|usual| usual.canonicalize().ok().as_ref() != Some(&real)),
        // One that cannot be entered is there all the same.
        Err(error) => !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
    };
    folders(std::slice::from_ref(variable)).iter().filter(|folder| !usual.contains(folder)).any(is_another)
}

/// The variable that explains why `agent` has a transcript at this path, if it is not under `home` as usual.
pub fn explaining(agent: &str, transcript: &str, home: &str) -> Option<Variable> {
    let transcript = transcript.replace('\\', "/");
    let kinds = || Kind::all().filter(|kind| kind.vendor.id == agent && !kind.is_history());
    let usual = Home { os: Os::HOST, path: home, env: &[] };
    if kinds()
        .filter_map(|kind| kind.folder(usual))
        .any(|(folder, _)| Path::new(&transcript).starts_with(folder))
    {
        return None;
    }
    kinds().find_map(|kind| {
        let below = kind.source?.folder.strip_prefix("{root}/")?.split('/').next()?;
        let (root, _) = transcript.rsplit_once(&format!("/{below}/"))?;
        let mut overrides = kind.vendor.setup.root.overrides.iter();
        overrides.find_map(|(name, tail)| Some(((*name).to_owned(), root.strip_suffix(tail)?.to_owned())))
    })
}

/// What the user's start-up files set. An agent whose moved folder has no hook cannot tell of it itself.
pub fn in_start_up_files(home: &Path) -> Vec<Variable> {
    let listed = START_UP_FOLDERS.iter().filter_map(|folder| home.join(folder).read_dir().ok());
    let listed = listed.flatten().flatten().take(100).map(|entry| entry.path());
    let texts = START_UP_FILES.iter().map(|name| home.join(name)).chain(listed).flat_map(files::read_text);
    texts.flat_map(|text| assignments(&text, &home.to_string_lossy())).collect()
}

/// Reads `NAME=value` and fish's `NAME value`, wherever they stand in a line. A mistake names no folder.
fn assignments(text: &str, home: &str) -> Vec<Variable> {
    let mut found = Vec::new();
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        for name in names() {
            let Some(rest) = line.split_once(name).and_then(|(_, rest)| rest.strip_prefix(['=', ' '])) else {
                continue;
            };
            let value = match rest.chars().next() {
                Some(quote @ ('"' | '\'')) if !rest[1..].contains(&format!("{quote}/")) => {
                    rest.split(quote).nth(1)
                }
                _ => rest.split([' ', ';', '\'']).next(),
            };
            let mut value = value.unwrap_or_default().replace('"', "");
            for (variable, usual) in
                [("XDG_CONFIG_HOME", "/.config"), ("XDG_DATA_HOME", "/.local/share"), ("HOME", "")]
            {
                let folder = format!("{home}{usual}");
                value = value
                    .replace(&format!("${{{variable}}}"), &folder)
                    .replace(&format!("${variable}"), &folder);
            }
            found.push(((*name).to_owned(), value));
        }
    }
    found
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn an_assignment_is_read_as_shells_write_it() {
        for line in [
            "export CODEX_HOME=/home/a/x",
            "CODEX_HOME=\"$HOME/x\"; export CODEX_HOME",
            "export A=1 CODEX_HOME='/home/a/x' # work",
            "export CODEX_HOME=\"${HOME}\"/x",
            "alias work='CODEX_HOME=$HOME/x codex'",
            "set -gx CODEX_HOME $HOME/x",
        ] {
            assert_eq!(assignments(line, "/home/a"), [("CODEX_HOME".into(), "/home/a/x".into())], "{line}");
        }
        assert_eq!(assignments("# export CODEX_HOME=/x", "/home/a"), []);
    }

    #[test]
    fn a_transcripts_path_tells_the_variable_that_moved_it() {
        let variable =
            |agent, path| explaining(agent, path, "/home/a").map(|(name, value)| format!("{name}={value}"));
        assert_eq!(variable("codex", "/home/a/.codex/sessions/2026/r.jsonl"), None);
        assert_eq!(variable("codex", "/w/sessions/2026/r.jsonl").unwrap(), "CODEX_HOME=/w");
        assert_eq!(
            variable("gemini-cli", "/tmp/w/.gemini/tmp/p/chats/c.jsonl").unwrap(),
            "GEMINI_CLI_HOME=/tmp/w"
        );
    }
}
