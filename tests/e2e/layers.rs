//! Which crate may use which, and who may know an agent by name.

use std::fs;
use std::path::Path;

/// Each crate's folder, and the workspace crates that it may link. `*` stands for all but the console.
const MAY_USE: &[(&str, &[&str])] = &[
    ("events", &[]),
    ("platform", &["events"]),
    // It links that crate on Windows alone, for the system calls that are there.
    ("agent/protocol", &["platform"]),
    ("agent/relay", &["protocol"]),
    ("adapters", &["events"]),
    ("policies/shell", &["events", "protocol"]),
    ("policies/engine", &["events", "shell"]),
    ("installer", &["events", "adapters", "platform"]),
    ("console-api/wire", &["events"]),
    ("console-api/server", &["events", "policies", "wire"]),
    ("agent/masking", &["events"]),
    ("agent/redact", &["events", "shell"]),
    // It has neither `platform` nor `store`, since it does no I/O.
    ("agent/pipeline", &["events", "adapters", "masking", "policies", "protocol", "redact", "shell", "wire"]),
    ("agent/store", &["events", "pipeline", "platform", "protocol", "redact"]),
    ("agent/client", &["events", "platform", "wire"]),
    ("agent/inputs", &["events", "adapters", "installer", "platform", "protocol"]),
    ("agent/proof", &["events", "adapters", "installer", "platform"]),
    ("agent/transcripts", &["events", "adapters", "platform"]),
    ("agent/daemon", &["*"]),
    ("cli", &["*"]),
    ("tests/fuzz", &["*", "server"]),
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn manifest(folder: &str) -> toml_edit::DocumentMut {
    fs::read_to_string(root().join(folder).join("Cargo.toml")).unwrap().parse().unwrap()
}

/// The dependencies of a crate on any system.
fn linked_crates(manifest: &toml_edit::DocumentMut) -> Vec<&str> {
    let mut sections = vec![manifest.as_item()];
    if let Some(targets) = manifest.get("target").and_then(|item| item.as_table_like()) {
        sections.extend(targets.iter().map(|(_, section)| section));
    }
    let tables = sections.iter().filter_map(|section| section.get("dependencies")?.as_table_like());
    tables.flat_map(|table| table.iter()).map(|(name, _)| name).collect()
}

#[test]
fn a_dependency_for_one_system_counts() {
    let manifest =
        "[dependencies]\na = '1'\n[target.'cfg(windows)'.dependencies]\nb = '1'\n[dev-dependencies]\nc = '1'";
    assert_eq!(linked_crates(&manifest.parse().unwrap()), ["a", "b"]);
}

#[test]
fn crates_depend_only_downwards() {
    let workspace = manifest(".");
    for folder in
        workspace["workspace"]["members"].as_array().unwrap().iter().map(|member| member.as_str().unwrap())
    {
        let (_, allowed) =
            MAY_USE.iter().find(|(own, _)| *own == folder).unwrap_or_else(|| panic!("{folder} has no layer"));
        for name in linked_crates(&manifest(folder)) {
            let Some(used) = name.strip_prefix("hookward-") else { continue };
            assert!(
                allowed.contains(&used) || (allowed.contains(&"*") && used != "server"),
                "{folder} uses {used}"
            );
        }
    }
}

#[test]
fn no_code_outside_adapters_branches_on_an_agent() {
    let ids = hookward_adapters::VENDORS.iter().map(|vendor| vendor.id);
    let quoted: Vec<String> = ids.map(|id| format!("\"{id}\"")).collect();
    for folder in ["agent", "installer", "platform", "events", "policies/engine"] {
        for entry in walkdir::WalkDir::new(root().join(folder)).into_iter().flatten() {
            let path = entry.path().strip_prefix(root()).unwrap().to_string_lossy().replace('\\', "/");
            if path.ends_with(".rs") && !path.contains("test") && !path.contains("benches") {
                let source = fs::read_to_string(entry.path()).unwrap();
                let product = source.split("#[cfg(test)]").next().unwrap();
                assert_eq!(quoted.iter().find(|id| product.contains(*id)), None, "in {path}");
            }
        }
    }
}
