//! Each generated plugin, run by a stand-in for its agent against a stand-in for `hookward-hook`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::thread;

use hookward_adapters::{Meaning, VENDORS, Vendor, vendor};
use hookward_events::{Event, Scope, Verdict};
use tempfile::TempDir;

use crate::support::{decode_bytes, gist, repository};

/// A name that would break a plugin whose source took it in unescaped.
const PROGRAM: &str = r#"hook "@SCOPE@" \ $& é"#;
const RECORDING: &str = r#"{ echo "$*"; cat; echo; } >>calls"#;

fn with_plugins() -> impl Iterator<Item = &'static Vendor> {
    VENDORS.iter().copied().filter(|vendor| !vendor.plugin_files("", Scope::User).is_empty())
}

struct Installed {
    vendor: &'static Vendor,
    folder: TempDir,
}

impl Installed {
    /// `script` is the hook program's body. Without one the program is missing.
    fn new(vendor: &'static Vendor, script: Option<&str>) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let program = folder.path().join(PROGRAM);
        if let Some(script) = script {
            fs::write(&program, format!("#!/bin/sh\n{script}\n")).expect("the program is written");
            fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).expect("the program can run");
        }
        for file in vendor.plugin_files(&program.to_string_lossy(), Scope::Managed) {
            // Node takes a module by this suffix, whatever lies around it.
            let path = folder.path().join(if file.path.ends_with(".py") { file.path } else { "plugin.mjs" });
            fs::create_dir_all(path.parent().expect("it is in the folder")).expect("its folder is made");
            fs::write(path, file.text).expect("the plugin is written");
        }
        Self { vendor, folder }
    }

    /// What the agent does with the shell call, when it plays its whole `turn` or just the `call`.
    fn play(&self, part: &str) -> String {
        self.play_as(self.vendor.id, part)
    }

    /// The events that the plugin's calls to a [`RECORDING`] program decode to.
    fn recorded(&self) -> Vec<Event> {
        let calls = fs::read_to_string(self.folder.path().join("calls")).expect("the program was called");
        assert!(!calls.contains("history"), "{} sends more of the conversation than is news", self.vendor.id);
        let decode = |call: &[&str]| match call[0].split(' ').collect::<Vec<_>>()[..] {
            [agent, event, "--scope", "managed"] => decode_bytes(agent, event, call[1].as_bytes()).events,
            _ => panic!("not a hook line: {}", call[0]),
        };
        calls.lines().collect::<Vec<_>>().chunks(2).flat_map(decode).collect()
    }

    fn play_as(&self, agent: &str, part: &str) -> String {
        let (runtime, host, plugin) = match self.folder.path().join("plugin.mjs") {
            plugin if plugin.exists() => ("node", "host.mjs", plugin),
            _ => ("python3", "host.py", self.folder.path().to_owned()),
        };
        let output = Command::new(runtime)
            .arg(repository().join("adapters/tests/plugins").join(host))
            .args([agent.as_ref(), plugin.as_os_str(), part.as_ref()])
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .current_dir(self.folder.path())
            .output()
            .unwrap_or_else(|error| panic!("cannot run {runtime}: {error}. Run tests/setup/plugins"));
        assert!(output.status.success(), "{}: {}", self.vendor.id, String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}

/// A program that gives our real answer to a tool call, to every event, without reading its input.
fn answering(vendor: &Vendor, verdict: Verdict) -> String {
    let call =
        vendor.events.iter().find(|event| event.meaning == Meaning::Call).expect("it has a tool event");
    format!("printf %s '{}'", vendor.reply(call.name, verdict, "Not é").stdout)
}

#[test]
fn a_plugin_is_whole_and_handles_every_event_of_its_agent() {
    assert_eq!(with_plugins().count(), 6);
    for vendor in with_plugins() {
        let files = vendor.plugin_files(r"C:\Program Files\hookward-hook.exe", Scope::User);
        for file in &files {
            assert!(file.text.contains(r#""C:\\Program Files\\hookward-hook.exe""#), "{}", vendor.id);
            assert!(!file.text.contains("@\"") && !file.text.contains("from \"."), "{}", vendor.id);
        }
        for event in vendor.events {
            let quoted = format!("\"{}\"", event.name);
            let is_handled =
                files.iter().any(|file| file.text.contains(&quoted) || file.path.starts_with(event.name));
            assert!(is_handled, "{} {}", vendor.id, event.name);
        }
    }
}

#[test]
#[ignore = "needs node and python3: run tests/full"]
fn a_deny_stops_the_call_and_nothing_else() {
    for vendor in with_plugins() {
        let outcome = |verdict, part| Installed::new(vendor, Some(&answering(vendor, verdict))).play(part);
        assert_eq!(outcome(Verdict::Deny, "turn"), "blocked: Not é", "{}", vendor.id);
        assert_eq!(outcome(Verdict::Pass, "call"), "runs", "{}", vendor.id);
        let asks = vendor.events.iter().any(|event| event.can_ask());
        assert_eq!(outcome(Verdict::Ask, "call"), if asks { "asks: Not é" } else { "blocked: Not é" });
    }
}

#[test]
#[ignore = "needs node and python3: run tests/full"]
fn a_program_that_is_missing_or_crashes_blocks_nothing() {
    for vendor in with_plugins() {
        for script in
            [None, Some("kill -KILL $$"), Some("echo usage >&2; exit 2"), Some("echo '{'"), Some("echo null")]
        {
            assert_eq!(Installed::new(vendor, script).play("turn"), "runs", "{} {script:?}", vendor.id);
        }
    }
}

#[test]
#[ignore = "needs node and python3: run tests/full"]
fn a_program_that_hangs_is_given_up_on() {
    // Were it waited for, its late deny would show.
    let hanging =
        |vendor| Installed::new(vendor, Some(&format!("sleep 20\n{}", answering(vendor, Verdict::Deny))));
    let installed: Vec<Installed> = with_plugins().map(hanging).collect();
    thread::scope(|scope| {
        for plugin in &installed {
            scope.spawn(|| assert_eq!(plugin.play("call"), "runs", "{}", plugin.vendor.id));
        }
    });
}

#[test]
#[ignore = "needs node and python3: run tests/full"]
fn what_a_plugin_sends_decodes_to_the_turn() {
    for vendor in with_plugins() {
        let installed = Installed::new(vendor, Some(RECORDING));
        installed.play("turn");
        let events = installed.recorded();
        let hooks = |meaning| vendor.events.iter().any(|event| event.meaning == meaning);
        let mut expected = vec!["prompt.user Hi", "command.exec make"];
        if hooks(Meaning::PermissionAnswer) {
            expected.extend(["permission.requested make", "permission.approved make"]);
        }
        expected.push("command.result make");
        expected.extend(hooks(Meaning::Reply).then_some("message.assistant Done"));
        assert_eq!(events.iter().map(gist).collect::<Vec<_>>(), expected, "{}", vendor.id);
        let cwd = if vendor.id == "agent-zero" { "" } else { "/w" };
        for event in events {
            assert_eq!([event.source_agent, event.session_id, event.cwd], [vendor.id, "s", cwd]);
        }
    }
}

#[test]
#[ignore = "needs node and python3: run tests/full"]
fn the_opencode_plugin_serves_opencode_2_too() {
    let opencode = vendor("opencode").unwrap();
    let installed =
        Installed::new(opencode, Some(&format!("{RECORDING}\n{}", answering(opencode, Verdict::Deny))));
    assert_eq!(installed.play_as("opencode2", "turn"), "blocked: Not é");
    let seen: Vec<String> = installed.recorded().iter().map(gist).collect();
    assert_eq!(seen, ["prompt.user Hi", "command.exec make", "command.result make"]);
}

#[test]
#[ignore = "needs node and python3: run tests/full"]
fn a_plugin_that_picks_out_the_arguments_passes_them_on_when_they_move() {
    for (id, host) in [("opencode", "opencode2"), ("agent-zero", "agent-zero")] {
        let installed =
            Installed::new(with_plugins().find(|vendor| vendor.id == id).unwrap(), Some(RECORDING));
        installed.play_as(host, "moved");
        let is_the_call = |event: &Event| event.event_type.is_action() && event.command == "make";
        assert!(installed.recorded().iter().any(is_the_call), "{id}");
    }
}
