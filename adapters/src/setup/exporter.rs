//! Pointing an agent's own OTLP exporter at the daemon, unless someone has pointed it elsewhere.

use serde_json::Value;

use super::view::EXPORTER_CLAIM;
use super::{Edit, Part, View};

/// The daemon's receiver.
const RECEIVER: &str = "http://127.0.0.1:4318";

#[derive(Debug)]
pub struct Exporter {
    /// The table that holds the exporter's settings.
    pub at: &'static str,
    /// Our settings for a receiver's base URL, each with its pointer.
    pub settings: fn(&str) -> Vec<(&'static str, Value)>,
    pub machine_files: &'static [&'static str],
    pub user_file: &'static str,
}

/// Whether some user has an exporter of their own, which one in machine policy would replace.
pub(super) fn is_left_to_homes(view: &View) -> bool {
    view.claimed.iter().any(|claim| claim == EXPORTER_CLAIM)
}

impl Exporter {
    pub(super) fn edits(&self, view: &View, part: &Part) -> Vec<Edit> {
        let by_user = if part.is_in_home() { self.is_set_by_user(view) } else { is_left_to_homes(view) };
        if !view.choices.otlp || by_user || self.machine_files.iter().any(|file| self.is_set(view, file)) {
            return Vec::new();
        }
        (self.settings)(RECEIVER)
            .into_iter()
            .map(|(at, value)| Edit::Offer { at: at.to_owned(), value })
            .collect()
    }

    pub(super) fn is_set_by_user(&self, view: &View) -> bool {
        self.is_set(view, self.user_file)
    }

    /// Whether a file sends telemetry somewhere other than to us.
    fn is_set(&self, view: &View, template: &str) -> bool {
        view.paths(template).iter().any(|path| {
            let document = view.files.document(path);
            let Some(table @ Value::Object(settings)) = document.pointer(self.at) else { return false };
            let names_destination = |key: &String| {
                let key = key.to_ascii_lowercase();
                ["exporter", "outfile", "target"].iter().any(|word| key.ends_with(word))
                    || (key.contains("otlp") && key.ends_with("endpoint"))
            };
            settings.keys().any(names_destination) && !table.to_string().contains(RECEIVER)
        })
    }
}
