//! What look-ups cost, in real repositories.

use std::path::Path;
use std::{env, fs};

use crate::rig::{self, Console, Device, succeeded, write};
use crate::timing::{Case, HOOK_WORDS, compare};

/// In about the proportions that agents use them: mostly reading and searching, then git, builds and scripts.
const COMMANDS: &[&str] = &[
    "ls -la",
    "ls src tests",
    "cat README.md",
    "sed -n '1,120p' agent/daemon/src/socket.rs",
    "head -50 Cargo.toml",
    "cat cli/src/lib.rs | head -80",
    "wc -l agent/store/src/*.rs",
    "rg -n 'fn main' cli",
    "grep -rn TODO agent/relay | head",
    "grep -n 'pub fn' events/src/event.rs",
    "find . -name '*.toml' -not -path './target/*'",
    "git status --short",
    "git diff --stat",
    "git log --oneline -5",
    "git add -A && git commit -m 'Fix the parser'",
    "git push origin HEAD",
    "cargo test -p hookward-store 2>&1 | tail -20",
    "cd cli && cargo build",
    "python3 -c 'print(1)'",
    "npm run build",
    "make test",
    "tests/lint/python",
    "mkdir -p out && echo done > out/log",
    "cat > notes.txt <<'END'\nsome words\nEND",
];

fn git(device: &Device, folder: &Path, words: &[&str]) {
    let mut git = device
        .command("git", &["-c", "user.name=Dev", "-c", "user.email=dev@example.invalid", "-c", "gc.auto=0"]);
    succeeded(
        git.env("PATH", env::var_os("PATH").unwrap()).current_dir(folder).args(words).output().unwrap(),
    );
}

fn hooks() -> Vec<(&'static str, String)> {
    let packaged = env::var("PACKAGED_HOOK").ok().map(|hook| ("packaged", hook));
    [("daemon", rig::HOOK.to_owned())].into_iter().chain(packaged).collect()
}

/// A clone of this project is the repository. `COMMANDS` may name a file of other commands, one JSON string a line.
pub fn mix() {
    let (_console, device) = crate::enrolled();
    let _daemon = device.daemon();
    let project = device.home().join("project");
    git(&device, device.home(), &["clone", "--quiet", env!("CARGO_MANIFEST_DIR"), "project"]);
    write(
        project.join("package.json"),
        r#"{"scripts": {"prebuild": "rm -rf dist", "build": "tsc && cp -r assets dist"}}"#,
    );
    write(project.join("Makefile"), "build:\n\tcargo build\ntest: build\n\tcargo test\n");
    let given = env::var("COMMANDS").map(|file| fs::read_to_string(file).unwrap()).unwrap_or_default();
    let given: Vec<String> = given.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let commands =
        if given.is_empty() { COMMANDS.to_vec() } else { given.iter().map(String::as_str).collect() };
    let mut cases = vec![Case::baseline(&device)];
    for (name, hook) in hooks() {
        cases.push(
            Case::new(name, &device, &hook, &HOOK_WORDS).judging(&commands, &project).with_any_verdict(),
        );
    }
    compare(&mut cases, commands.len().max(3000));
}

/// A whole hook call that must ask what is unsaved, beside `git status`.
pub fn unsaved() {
    // So many deletions in one session would be denied as a burst.
    let (_console, device, _) =
        Console::with_device(&format!("{}disable = ['chain.deletion_burst']\n", crate::POLICY));
    device.ok(&["sync"]);
    let _daemon = device.daemon();
    for files in [10_000, 100_000] {
        let project = device.home().join(format!("project-{files}"));
        for number in 0..files {
            write(project.join(format!("src/{}/{number}.rs", number / 50)), number.to_string());
        }
        // Git reads each file again for as long as it is no older than the index.
        std::thread::sleep(std::time::Duration::from_secs(2));
        for words in
            [&["init", "--quiet"][..], &["add", "--all"], &["commit", "--quiet", "--message", "work"]]
        {
            git(&device, &project, words);
        }
        let mut cases = vec![
            Case::new(&format!("git status, {files} files"), &device, "git", &["status"])
                .judging(&[""], &project),
        ];
        for command in [&["git reset --hard"], &["git clean -fd"], &["rm -rf src"]] {
            cases.push(Case::new(command[0], &device, rig::HOOK, &HOOK_WORDS).judging(command, &project));
        }
        compare(&mut cases, 400_000 / files + 10);
    }
}
