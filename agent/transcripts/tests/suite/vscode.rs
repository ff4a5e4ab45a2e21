//! VS Code's saved chats, in the forms that one run in a browser does not give.

use hookward_transcripts::{Ran, Root, Sighting, roots};
use serde_json::{Value, json};

use super::support::{Home, commands};

const WORKSPACE: &str = "Library/Application Support/Code/User/workspaceStorage/w";
const CREATED: i64 = 1_798_577_000_000;

fn request(time: i64, command: &str, confirmation: u8) -> Value {
    let terminal = json!({"kind": "terminal", "commandLine": {"original": command}});
    let part = json!({"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolCallId": command,
                      "isConfirmed": {"type": confirmation}, "toolSpecificData": terminal});
    json!({"requestId": format!("r{time}"), "timestamp": time, "message": {"text": "Go."}, "response": [part]})
}

fn session(requests: &[Value]) -> Value {
    json!({"version": 3, "sessionId": "s", "creationDate": CREATED, "requests": requests})
}

fn read(workspace: &Value, requests: &[Value]) -> Vec<Sighting> {
    let home = Home::empty();
    home.write(&format!("{WORKSPACE}/workspace.json"), workspace.to_string());
    let snapshot = json!({"kind": 0, "v": session(requests)});
    home.write(&format!("{WORKSPACE}/chatSessions/s.jsonl"), format!("{snapshot}\n"));
    home.sightings()
}

#[test]
fn only_a_local_windows_calls_count_against_the_hook() {
    for (workspace, folder, is_hooked) in [
        (json!({"folder": "file:///home/dev/my%20app"}), "/home/dev/my app", true),
        (json!({"folder": "file:///c%3A/work"}), "c:/work", true),
        (json!({"workspace": "file:///home/dev/all.code-workspace"}), "", true),
        (json!({"folder": "vscode-remote://wsl%2Bdebian/home/dev"}), "", false),
    ] {
        let call = read(&workspace, &[request(CREATED + 900, "make", 1)]).pop().unwrap();
        assert_eq!((&*call.event.command, &*call.event.cwd, call.hooked), ("make", folder, is_hooked));
    }
}

#[test]
fn a_fork_has_none_of_the_calls_that_it_copied() {
    let requests = [(0, "make copied"), (1, "make copied too"), (5000, "make own")];
    let requests = requests.map(|(after, command)| request(CREATED + after, command, 1));
    assert_eq!(commands(&read(&json!({}), &requests)), ["make own"]);
}

#[test]
fn a_command_that_the_user_skipped_did_not_run() {
    let result = read(&json!({}), &[request(CREATED + 900, "make", 5)]).pop().unwrap();
    assert_eq!(result.ran, Ran::No);
}

#[test]
fn a_session_that_is_saved_whole_gives_the_same_events() {
    let requests = [request(CREATED + 900, "make", 1)];
    let home = Home::empty();
    home.write(&format!("{WORKSPACE}/chatSessions/s.json"), format!("{:#}", session(&requests)));
    assert_eq!(commands(&home.sightings()), ["make"]);
    assert_eq!(home.sightings(), read(&json!({}), &requests));
}

#[test]
fn the_chats_are_watched_and_not_the_caches_beside_them() {
    let home = Home::empty();
    let chat = home.write(&format!("{WORKSPACE}/chatSessions/s.jsonl"), "");
    home.write(&format!("{WORKSPACE}/some.extension/cache/index"), "");
    let apps = home.path().join("Library/Application Support").to_str().unwrap().to_owned();
    let env = ["XDG_CONFIG_HOME", "APPDATA"].map(|name| (name.to_owned(), apps.clone()));
    assert_eq!(
        roots(home.path(), &env, &[]),
        [Root { path: chat.parent().unwrap().into(), recursive: false }]
    );
}
