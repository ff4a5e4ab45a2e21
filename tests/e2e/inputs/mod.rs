//! The inputs other than hooks and transcripts. The Python files beside these drive others' real programs.

mod audit;
mod ingest;
mod inventory;
mod mcp_proxy;
mod python;
mod receiver;
mod upgrades;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::rig::Device;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn fixture(path: &str) -> Vec<u8> {
    fs::read(in_repository("fixtures").join(path)).unwrap()
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Some fields of each object that a command prints, joined by spaces.
fn rows(device: &Device, words: &[&str], fields: &[&str]) -> Vec<String> {
    let row = |object: Value| {
        let cells = fields.iter().flat_map(|field| crate::rig::column(std::slice::from_ref(&object), field));
        cells.collect::<Vec<_>>().join(" ")
    };
    device.json(words).into_iter().map(row).collect()
}

/// Leaves a device whose last `on_error` is deny, and that has no policy that can be loaded.
fn with_lost_policy() -> Device {
    let device = Device::with_policy(&format!("{}on_error = 'deny'", crate::rig::ENFORCE));
    device.ok(&["sync"]);
    crate::rig::write(device.state().join("bundle.json"), "damaged");
    device
}
