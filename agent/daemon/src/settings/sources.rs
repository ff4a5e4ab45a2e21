//! The three places that settings come from, each read into the same plain values.

use std::io::{self, Cursor};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hookward_platform::registry;
use hookward_policies::toml_slips;
use hookward_protocol::layout::Layout;
use hookward_protocol::settings::{REGISTRY_KEY, SETTINGS};
use serde_json::{Map, Value};

use crate::state::{self, State};

pub type Values = Map<String, Value>;

pub struct Source {
    /// Where an administrator finds it.
    pub name: String,
    pub values: Values,
}

impl Source {
    /// Without the folder, so that a source stays the same one when its folder is moved or reached through a link.
    pub fn short_name(&self) -> &str {
        self.name.rsplit(['/', '\\']).next().unwrap_or_default()
    }
}

/// The sources that are present. A later one overrides an earlier one, key by key.
pub fn read(state: &State) -> Result<Vec<Source>> {
    let mut sources = Vec::from_iter(file(&state.settings(), toml)?);
    if let Some(path) = state.layout.profile() {
        sources.extend(file(path, profile)?);
    }
    let name = format!(r"HKLM\{REGISTRY_KEY}");
    let values = from_registry(registry_values(&state.layout).with_context(|| name.clone())?);
    // A policy that is withdrawn leaves its key behind, empty.
    sources.extend((!values.is_empty()).then_some(Source { name, values }));
    Ok(sources)
}

/// How long the sources are known to have been as they are now.
pub fn still_for(state: &State) -> Duration {
    // The registry does not say when it was changed.
    if state.layout.machine && hookward_events::Os::HOST == hookward_events::Os::Windows {
        return Duration::ZERO;
    }
    let age = |path: &Path| {
        // A file that is not there went at the latest when its folder last changed.
        let metadata = path.ancestors().find_map(|path| path.metadata().ok());
        metadata.and_then(|metadata| metadata.modified().ok()?.elapsed().ok()).unwrap_or_default()
    };
    let file_age = age(&state.settings());
    state.layout.profile().map_or(file_age, |profile| file_age.min(age(profile)))
}

pub fn registry_values(layout: &Layout) -> io::Result<Vec<(String, registry::Value)>> {
    if layout.machine { registry::read(REGISTRY_KEY) } else { Ok(Vec::new()) }
}

fn file(path: &Path, parse: fn(&[u8]) -> Result<Values>) -> Result<Option<Source>> {
    let name = path.display().to_string();
    let read = || state::read_if_present(path)?.map(|bytes| parse(&bytes)).transpose();
    Ok(read().with_context(|| name.clone())?.map(|values| Source { name, values }))
}

pub fn toml(bytes: &[u8]) -> Result<Values> {
    // A byte order mark may say that it is UTF-16. Without one, that encoding shows by its NUL bytes.
    let (text, _, has_invalid_bytes) = encoding_rs::UTF_8.decode(bytes);
    ensure!(
        !has_invalid_bytes && !text.contains('\0'),
        "it is not UTF-8 text. Save it again with the encoding UTF-8, which Notepad offers under Save As"
    );
    // The library's own message quotes the line, which may hold a secret.
    let values: Values = hookward_installer::from_toml(&text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let before = text.get(..offset).unwrap_or_default();
        let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
        let setting = SETTINGS.iter().find(|setting| line.starts_with(setting.key));
        let key = setting.map(|setting| format!(", `{}`", setting.key)).unwrap_or_default();
        let cause =
            toml_slips::likely_cause(&text, offset).map(|cause| format!(". {cause}")).unwrap_or_default();
        anyhow!("line {}{key}: {}{cause}", before.split('\n').count(), error.message().trim())
    })?;
    for (key, value) in &values {
        if value.as_str().is_some_and(toml_slips::is_garbled_path) {
            bail!("`{}` has a control character in its path. {}", key.escape_debug(), toml_slips::BACKSLASH);
        }
    }
    Ok(values)
}

/// What macOS makes of a configuration profile: a property list, XML or binary.
pub fn profile(bytes: &[u8]) -> Result<Values> {
    let list = plist::Value::from_reader(Cursor::new(bytes)).context("it is not a property list")?;
    let dictionary = list.into_dictionary().context("it is not a dictionary of settings")?;
    // The system adds keys of its own.
    let ours = dictionary.into_iter().filter(|(key, _)| !key.starts_with("Payload") && !key.starts_with('_'));
    Ok(ours.map(|(key, value)| (key, serde_json::to_value(value).unwrap_or_default())).collect())
}

pub fn from_registry(values: Vec<(String, registry::Value)>) -> Values {
    let plain = |value| match value {
        registry::Value::Text(text) => text.into(),
        registry::Value::Texts(texts) => texts.into(),
        registry::Value::Number(number) => number.into(),
        registry::Value::Other => Value::Null,
    };
    // The key's unnamed value is no setting.
    values
        .into_iter()
        .filter(|(name, _)| !name.is_empty())
        .map(|(name, value)| (name, plain(value)))
        .collect()
}
