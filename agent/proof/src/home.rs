//! Fills a proof's temporary home with the user's hook settings, and nothing else of theirs.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hookward_adapters::run::HookSettings;
use hookward_platform::files;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::settings;

/// Hooks are small. A folder with more than this is some other project, linked in.
const FOLDER_BYTES: u64 = 16 * 1024 * 1024;

/// Copies `wanted` from the agent's folder `from` to the folder `to`.
pub fn carry(wanted: &[HookSettings], from: &Path, to: &Path) -> Result<()> {
    for part in wanted {
        match *part {
            HookSettings::Whole(path) => copy(from, to, path, |_| true)?,
            HookSettings::Plugins(path) => copy(from, to, path, |name| name.starts_with("hookward"))?,
            HookSettings::Variable(path, name) => {
                let Ok(theirs) = files::read_text(from.join(path)) else { continue };
                let lines: String = theirs.split_inclusive('\n').filter(|line| line.contains(name)).collect();
                fs::create_dir_all(to)?;
                fs::write(to.join(path), lines)?;
            }
            HookSettings::Keys(path, keys) => {
                let Some(theirs) = settings::read(&from.join(path))? else { continue };
                let mut taken = pick(&theirs, keys);
                move_keys(&mut taken, &from.to_string_lossy(), &to.to_string_lossy());
                settings::write(&to.join(path), &taken)?;
            }
        }
    }
    Ok(())
}

/// Copies the file `path`, or those entries of the folder `path` that `wanted` names.
fn copy(from: &Path, to: &Path, path: &str, wanted: fn(&str) -> bool) -> Result<()> {
    let entries = WalkDir::new(from.join(path))
        .follow_links(true)
        .into_iter()
        .filter_entry(|entry| entry.depth() != 1 || wanted(&entry.file_name().to_string_lossy()));
    let mut bytes = 0;
    // What is missing or unreadable to us is so to the agent too.
    for file in entries.flatten().filter(|entry| entry.file_type().is_file()) {
        bytes += file.metadata()?.len();
        ensure!(
            bytes <= FOLDER_BYTES,
            "{} holds more than 16 MiB, too much to copy",
            from.join(path).display()
        );
        let copy = to.join(file.path().strip_prefix(from)?);
        fs::create_dir_all(copy.parent().unwrap_or(to))
            .and_then(|()| fs::copy(file.path(), &copy))
            .with_context(|| format!("cannot copy {}", file.path().display()))?;
    }
    Ok(())
}

fn pick(settings: &Value, keys: &[&str]) -> Value {
    let mut picked = json!({});
    for key in keys {
        if let Some(value) = key.split('.').try_fold(settings, |value, part| value.get(part)) {
            settings::merge(
                &mut picked,
                key.rsplit('.').fold(value.clone(), |inner, part| json!({part: inner})),
            );
        }
    }
    picked
}

/// An agent may record its trust in a hook under the path of the hook's file, which has moved.
fn move_keys(value: &mut Value, from: &str, to: &str) {
    if let Value::Object(fields) = value {
        *fields = std::mem::take(fields)
            .into_iter()
            .map(|(key, mut field)| {
                move_keys(&mut field, from, to);
                (key.strip_prefix(from).map(|rest| format!("{to}{rest}")).unwrap_or(key), field)
            })
            .collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Carries `wanted` out of a folder with these files, and gives the files that arrive.
    fn carried(wanted: &[HookSettings], files: &[(&str, &str)]) -> Result<Vec<(String, String)>> {
        let folder = tempfile::tempdir()?;
        let from = folder.path().join("from");
        let to = folder.path().join("to");
        for (path, text) in files {
            fs::create_dir_all(from.join(path).parent().unwrap())?;
            fs::write(from.join(path), text.replace("FROM", &from.to_string_lossy()))?;
        }
        carry(wanted, &from, &to)?;
        let arrived = WalkDir::new(&to).sort_by_file_name().into_iter().flatten();
        Ok(arrived
            .filter_map(|file| {
                let text = fs::read_to_string(file.path()).ok()?.replace(&*to.to_string_lossy(), "TO");
                Some((file.path().strip_prefix(&to).ok()?.to_string_lossy().replace('\\', "/"), text))
            })
            .collect())
    }

    #[test]
    fn hook_keys_are_taken_and_credentials_left_in_every_format() {
        for (name, text) in [
            (
                "s.json",
                "\u{feff}{ // mine\r\n\"key\": \"SECRET\", \"a\": {\"on\": \"kept\", \"key\": \"SECRET\"},}",
            ),
            ("s.toml", "key = 'SECRET'\r\n[a] # mine\r\non = 'kept'\r\nkey = 'SECRET'\r\n"),
            ("s.yaml", "key: SECRET # mine\na:\n  'on': kept\n  key: SECRET\n"),
        ] {
            let files = carried(&[HookSettings::Keys(name, &["a.on", "absent"])], &[(name, text)]).unwrap();
            assert!(files[0].1.contains("kept") && !files[0].1.contains("SECRET"), "{files:?}");
        }
    }

    #[test]
    fn empty_and_missing_files_are_no_settings() {
        for name in ["s.json", "s.toml", "s.yaml"] {
            let wanted = [HookSettings::Keys(name, &["hooks"]), HookSettings::Whole("absent")];
            assert_eq!(carried(&wanted, &[(name, "")]).unwrap().len(), 1);
            assert_eq!(carried(&wanted, &[]).unwrap(), []);
        }
    }

    #[test]
    fn only_our_plugin_is_taken() {
        let files =
            [("p/hookward/index.js", "ours"), ("p/other/hookward.js", "SECRET"), ("auth.json", "SECRET")];
        let arrived = carried(&[HookSettings::Plugins("p")], &files).unwrap();
        assert_eq!(arrived, [("p/hookward/index.js".to_owned(), "ours".to_owned())]);
    }

    #[test]
    fn only_the_switch_is_taken_from_an_environment_file() {
        let arrived =
            carried(&[HookSettings::Variable(".env", "OFF")], &[(".env", "KEY=SECRET\nOFF=1\n")]).unwrap();
        assert_eq!(arrived, [(".env".to_owned(), "OFF=1\n".to_owned())]);
    }

    #[test]
    fn trust_follows_the_hook_file() {
        let trust = "[hooks.state.'FROM/hooks.json:0']\nhash = 'x'\n";
        let files = carried(&[HookSettings::Keys("c.toml", &["hooks"])], &[("c.toml", trust)]).unwrap();
        assert!(files[0].1.contains("TO/hooks.json:0"), "{files:?}");
    }

    #[test]
    fn a_broken_file_is_named_and_not_quoted() {
        let error =
            carried(&[HookSettings::Keys("c.toml", &[])], &[("c.toml", "key = 'SECRET")]).unwrap_err();
        let error = format!("{error:#}");
        assert!(error.contains("c.toml cannot be parsed") && !error.contains("SECRET"), "{error}");
    }
}
