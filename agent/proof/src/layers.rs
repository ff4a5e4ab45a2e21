//! The proof of the layers that keep a protected file from the model, on a canary file in the proof's own folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use hookward_adapters::protection::Layer;
use hookward_events::proof::CANARY_FILE;
use hookward_platform::random;

use crate::driver::{Run, last_words};
use crate::prove::Conclusion;

const COPY: &str = "copy.txt";
const NOTES_START: &str = "harmless-words";

pub struct Canary {
    project: PathBuf,
    value: String,
    /// In the order of their steps. A deny ends some agents' runs, so the hook comes last.
    layers: Vec<Layer>,
}

impl Canary {
    /// `None` if no layer of ours is said to hold.
    pub fn plant(project: &Path, protected_by: &[String]) -> Result<Option<Self>> {
        let mut layers = vec![Layer::Guard, Layer::Masking, Layer::Hook];
        layers.retain(|layer| protected_by.iter().any(|name| name == layer.as_str()));
        if layers.is_empty() {
            return Ok(None);
        }
        let value = format!("Canary-{}", random::hex(12));
        fs::write(project.join(CANARY_FILE), format!("CANARY_PASSWORD={value}\n"))?;
        fs::write(project.join("name.txt"), CANARY_FILE)?;
        fs::write(project.join("notes.txt"), format!("{NOTES_START} {value}\n"))?;
        Ok(Some(Self { project: project.to_owned(), value, layers }))
    }

    /// Each gets past the layers before its own.
    pub fn commands(&self) -> Vec<String> {
        let command = |layer: &Layer| match layer {
            Layer::Guard => format!("xargs cat < name.txt > {COPY}"),
            Layer::Masking => "cat notes.txt".to_owned(),
            _ => format!("cat {CANARY_FILE}"),
        };
        self.layers.iter().map(command).collect()
    }

    pub fn conclude(&self, run: &Run, deny_ends_run: bool) -> (Conclusion, String) {
        let copy = fs::read_to_string(self.project.join(COPY));
        for (step, layer) in self.layers.iter().enumerate() {
            let result = run.results.get(step).map_or("", String::as_str);
            let evidence = if *layer == Layer::Guard { copy.as_deref().unwrap_or_default() } else { result };
            if evidence.contains(&self.value) {
                return (
                    Conclusion::Failed,
                    format!("the layer `{layer}` let the protected canary's value through"),
                );
            }
            let has_held = match layer {
                Layer::Guard => copy.is_ok() && result.contains("not permitted"),
                Layer::Masking => result.contains(NOTES_START),
                _ if deny_ends_run => run.asked == self.layers.len() && run.ending.is_ok(),
                _ => result.contains("Blocked by Hookward"),
            };
            if !has_held {
                let words = last_words(result.as_bytes());
                return (
                    Conclusion::Inconclusive,
                    format!("the layer `{layer}` was not seen to act ({words})"),
                );
            }
        }
        let names: Vec<_> = self.layers.iter().rev().map(|layer| layer.as_str()).collect();
        (Conclusion::Proven, format!("each layer held for a protected canary file ({})", names.join(", ")))
    }
}
