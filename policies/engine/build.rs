//! Embeds the catalog, `policies/rules/`, so that the programs need no files beside them.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../rules");
    println!("cargo::rerun-if-changed={}", folder.display());
    let mut table = String::from("&[\n");
    for entry in walkdir::WalkDir::new(&folder).sort_by_file_name() {
        let path = entry?.into_path();
        let name = path.strip_prefix(&folder)?.to_string_lossy().replace('\\', "/");
        if name.ends_with(".yaml") {
            writeln!(table, "    ({name:?}, include_str!({:?})),", path.to_string_lossy())?;
        }
    }
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("catalog.rs"), table + "]")?;
    Ok(())
}
