//! Which crate and which module may use which, and who may know an agent by name.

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

/// The source of each file under `folder` that is part of the product, by its path from there.
fn product_source(folder: &Path) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).into_iter().flatten() {
        let path = entry.path().strip_prefix(folder).unwrap().to_string_lossy().replace('\\', "/");
        if path.ends_with(".rs") && !["test", "benches", "examples"].iter().any(|word| path.contains(word)) {
            let source = fs::read_to_string(entry.path()).unwrap();
            files.push((path, source.split("\nmod tests {").next().unwrap().to_owned()));
        }
    }
    files
}

/// The modules in each row of the table under "Layers" in a crate's `lib.rs`.
fn layers(lib: &str) -> Vec<Vec<&str>> {
    let first_cells = lib.lines().filter_map(|line| line.strip_prefix("//! | `")?.split("` |").next());
    first_cells.map(|cell| cell.split("`, `").collect()).collect()
}

/// The first word of each path that starts with `start`, also inside braces.
fn words_after<'s>(source: &'s str, start: &str) -> Vec<&'s str> {
    let first_word =
        |text: &'s str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let mut words = Vec::new();
    for line in source.split(start).skip(1) {
        words.push(first_word(line));
        let mut depth = 0;
        for (at, c) in line.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => words.push(first_word(&line[at + 1..])),
                _ => {}
            }
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

#[test]
fn the_modules_that_a_file_uses_are_found_in_every_spelling() {
    let source = "use crate::a::B;\nuse crate::{c, d::{x, y},\n e};\nfn f() { crate::g::h(1, z) }";
    assert_eq!(words_after(source, "crate::"), ["a", "c", "d", "e", "g"]);
}

#[test]
fn modules_use_only_the_layers_before_their_own() {
    for folder in ["agent/daemon/src", "agent/pipeline/src", "console-api/server/src"] {
        let lib = fs::read_to_string(root().join(folder).join("lib.rs")).unwrap();
        let layers = layers(&lib);
        let layer_of = |module: &str| layers.iter().position(|layer| layer.contains(&module));
        for (path, source) in product_source(&root().join(folder)).iter().filter(|(path, _)| path != "lib.rs")
        {
            let module = path.split(['/', '.']).next().unwrap();
            let own =
                layer_of(module).unwrap_or_else(|| panic!("{module} is in no layer of {folder}/lib.rs"));
            // From a module's own top file, `super` is the crate.
            let is_top = [format!("{module}.rs"), format!("{module}/mod.rs")].contains(path);
            let by_super = if is_top { words_after(source, "super::") } else { Vec::new() };
            for used in
                words_after(source, "crate::").into_iter().chain(by_super).filter(|used| *used != module)
            {
                assert!(layer_of(used).is_none_or(|layer| layer < own), "{folder}/{path} uses {used}");
            }
        }
    }
}

#[test]
fn only_the_command_line_has_flags_or_prints_and_the_pipeline_does_no_io() {
    for (path, source) in
        ["agent", "installer"].iter().flat_map(|folder| product_source(&root().join(folder)))
    {
        let mut forbidden = vec!["clap::", "println!"];
        if path.starts_with("pipeline/") {
            forbidden.extend(["std::fs", "std::io", "std::net", "std::process", "std::thread"]);
        }
        assert_eq!(forbidden.iter().find(|word| source.contains(**word)), None, "in {path}");
    }
}

#[test]
fn no_code_outside_adapters_branches_on_an_agent() {
    let ids = hookward_adapters::VENDORS.iter().map(|vendor| vendor.id);
    let quoted: Vec<String> = ids.map(|id| format!("\"{id}\"")).collect();
    for folder in ["agent", "cli", "installer", "platform", "events", "policies/engine"] {
        for (path, source) in product_source(&root().join(folder)) {
            assert_eq!(quoted.iter().find(|id| source.contains(*id)), None, "in {folder}/{path}");
        }
    }
}
