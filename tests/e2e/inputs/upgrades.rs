//! Hook lines and wraps, when a package manager replaces the folder that the programs are in.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Child;

use serde_json::Value;

use crate::rig::{Device, ENFORCE, HOOK, HOOKWARD, denial, feed, shell_call, succeeded, write};

/// Where a package manager puts the programs of `VERSION`, the link that it moves, and what that leads to.
struct Layout {
    folder: &'static str,
    links: &'static [(&'static str, &'static str)],
}

const LAYOUTS: [Layout; 4] = [
    Layout {
        folder: "brew/Cellar/hookward/VERSION/bin",
        links: &[("brew/opt/hookward", "brew/Cellar/hookward/VERSION")],
    },
    Layout {
        folder: "nix/store/8c1f-hookward-VERSION/bin",
        links: &[(".nix-profile", "nix/store/8c1f-hookward-VERSION")],
    },
    Layout { folder: "apps/hookward/VERSION", links: &[("apps/hookward/current", "apps/hookward/VERSION")] },
    // The tests' `PATH` is `bin`.
    Layout {
        folder: "hookward-VERSION",
        links: &[
            ("bin/hookward", "hookward-VERSION/hookward"),
            ("bin/hookward-hook", "hookward-VERSION/hookward-hook"),
        ],
    },
];

impl Layout {
    fn link(&self, device: &Device, version: &str) {
        for (link, target) in self.links {
            let link = device.home().join(link);
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            let _ = fs::remove_file(&link);
            symlink(device.home().join(target.replace("VERSION", version)), link).unwrap();
        }
    }
}

fn settings(device: &Device, path: &str) -> Value {
    serde_json::from_slice(&fs::read(device.home().join(path)).unwrap()).unwrap()
}

/// Starts an entry of an agent's settings, as the agent would.
fn start(device: &Device, entry: &Value) -> Child {
    let words: Vec<&str> = entry["args"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    device.start_hook(entry["command"].as_str().unwrap(), &words)
}

#[test]
fn hook_lines_and_wraps_survive_an_upgrade() {
    for layout in LAYOUTS {
        let device = Device::with_policy(ENFORCE);
        let [old, new] =
            ["0.2.0", "0.3.0"].map(|version| device.home().join(layout.folder.replace("VERSION", version)));
        fs::create_dir_all(&old).unwrap();
        // Another process copies, since a program that this one has open for writing cannot be started.
        succeeded(device.command("/bin/cp", &[HOOKWARD, HOOK, old.to_str().unwrap()]).output().unwrap());
        write(device.home().join(".claude.json"), r#"{"mcpServers": {"echo": {"command": "/bin/cat"}}}"#);
        let run = |words: &[&str]| succeeded(device.command(old.join("hookward"), words).output().unwrap());
        // With no link yet, this wrap names the version's own folder, and the next one must mend it.
        run(&["mcp", "wrap"]);
        layout.link(&device, "0.2.0");
        run(&["mcp", "wrap"]);
        run(&["hook", "install", "--agent", "claude-code"]);

        fs::create_dir_all(new.parent().unwrap()).unwrap();
        fs::rename(&old, &new).unwrap();
        layout.link(&device, "0.3.0");

        let hook = &settings(&device, ".claude/settings.json")["hooks"]["PreToolUse"][0]["hooks"][0];
        let hook = start(&device, hook);
        assert!(denial(feed(hook, shell_call("touch forbidden").to_string())).is_some(), "{}", layout.folder);
        let server = &settings(&device, ".claude.json")["mcpServers"]["echo"];
        let proxy = start(&device, server);
        assert_eq!(succeeded(feed(proxy, "\n")), "\n", "{}", layout.folder);
    }
}
