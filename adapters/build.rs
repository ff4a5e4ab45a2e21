//! Lists the agents and systems that `fixtures/agents/` holds real payloads for, so that no evidence level is
//! ever typed in.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let agents = Path::new("../fixtures/agents");
    let mut found = Vec::new();
    println!("cargo::rerun-if-changed={}", agents.display());
    for agent in fs::read_dir(agents)? {
        let agent = agent?;
        for os in ["linux", "macos", "windows"] {
            if agent.path().join(format!("hooks/expected.{os}.json")).is_file() {
                found.push((agent.file_name().to_string_lossy().into_owned(), os));
            }
        }
    }
    found.sort();
    let out =
        env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set: build with cargo"))?;
    fs::write(Path::new(&out).join("captured.rs"), format!("&{found:?}"))
}
