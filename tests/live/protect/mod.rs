//! Protected files, on a device with a local policy. `docs/protect.md` has the figures that these tests print.

mod approval;
mod guard;
mod routes;
mod sandboxes;

use std::fs;

use serde_json::Value;

use crate::endpoint::{HOME, PROJECT, Service, eventually, json, run, write};

pub const CREDENTIALS: &str = "/home/dev/.aws/credentials";
pub const KEY: &str = "wJ4lrXk9tnFEMq7K2MDENGbPxRfiCY5zq8LmV3aT";
pub const PASSWORD: &str = "heron-Lantern-58-quartz";

const TABLES: &str = "[[protect]]\npaths = ['~/.aws/credentials', '~/.ssh/*', '**/secrets.json']\nreaders = ['aws', 'ssh']\n\
                      [[protect]]\npaths = ['**/.env']\nreaders = ['*']\n";
/// The capabilities that the packaged unit's `Protect...` lines take away.
pub const AS_PACKAGED: &str = "setpriv --bounding-set -sys_time,-wake_alarm,-sys_module hookward daemon";
/// Without this capability there is no fanotify, which leaves what macOS and Windows have.
const WITHOUT_GUARD: &str = "setpriv --bounding-set -sys_admin hookward daemon";

/// Stands in for the AWS command line, which is a script for Python too.
const AWS: &str = "#!/usr/bin/python3\nimport os\nprint('profile', open(os.path.expanduser('~/.aws/credentials')).readline())\n";

pub fn write_secrets() {
    write(CREDENTIALS, &format!("[default]\naws_secret_access_key = {KEY}\n"));
    write(&format!("{PROJECT}/.env"), &format!("PORT=3000\nDB_PASSWORD={PASSWORD}\n"));
    write(&format!("{HOME}/.ssh/config"), "Host box\n  Port 2299\n");
    write("/usr/local/bin/aws", AWS);
    run("chmod 755 /usr/local/bin/aws");
    run(&format!("chown -R dev:dev {HOME}"));
}

/// `more` follows the tables.
pub fn write_policy(mode: &str, more: &str) {
    write(
        "/etc/hookward/policy/policy.toml",
        &format!("mode = '{mode}'\nbuiltin_rules = false\n{TABLES}{more}"),
    );
}

/// Starts the daemon, and waits until the agent's coverage has this layer.
pub fn start_daemon(line: &str, agent: &str, layer: &str) -> Service {
    let daemon = Service::start("daemon", line);
    eventually("the layer holds", || {
        fs::exists("/run/hookward/socket").unwrap() && has(&coverage(agent)["protected_by"], layer)
    });
    daemon
}

pub fn coverage(agent: &str) -> Value {
    let status = json("hookward status").0.remove(0);
    let rows = status["coverage"].as_array().unwrap();
    let row = |user| rows.iter().find(|row| row["agent"] == agent && row["user"] == user);
    row("dev").or(row("")).cloned().unwrap_or_default()
}

/// Whether an item of the list has these words.
pub fn has(list: &Value, words: &str) -> bool {
    list.as_array().into_iter().flatten().any(|item| item.as_str().unwrap().contains(words))
}

/// Waits for a finding whose message has these words.
pub fn finding_with(words: &str) -> Value {
    let mut found = None;
    eventually(&format!("a finding says {words:?}"), || {
        found = json("hookward findings")
            .0
            .into_iter()
            .find(|finding| finding["message"].as_str().unwrap().contains(words));
        found.is_some()
    });
    found.unwrap()
}

/// Runs a line as the developer. Gives what it printed, errors too.
pub fn as_developer(shell: &str, line: &str) -> String {
    let output = std::process::Command::new("as-dev")
        .args([shell, "-c", &format!("exec 2>&1; {line}")])
        .output()
        .unwrap();
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Runs a line in a shell that has an agent's name, which is how the guard knows an agent with no hook.
pub fn as_agent(line: &str) -> String {
    const STAND_IN: &str = "/tmp/claude";
    if !fs::exists(STAND_IN).unwrap() {
        fs::copy("/bin/bash", STAND_IN).unwrap();
    }
    // Otherwise the shell would become its last command.
    as_developer(STAND_IN, &format!("{line}\n:"))
}

pub fn is_refused(output: &str) -> bool {
    output.contains("Operation not permitted") && !output.contains(KEY)
}
