//! A fleet of one device, set up as the manual says: a console, a signed bundle and the daemon.

use serde_json::Value;

use crate::agent::Agent;
use crate::endpoint::{Service, eventually, json, run, write};

pub const CONSOLE: &str = "127.0.0.1:8420";
pub const POLICY_FOLDER: &str = "/root/policy";

pub const RULE_ID: &str = "test.forbidden_file";
pub const FORBIDDEN_FILE: &str = "forbidden";
pub const DENY_MESSAGE: &str = "That file is off limits";

/// Writes a policy folder that enforces one rule of its own, beside the catalog.
pub fn write_policy(folder: &str, settings: &str) {
    write(&format!("{folder}/policy.toml"), settings);
    let rule = format!(
        r#"id: {RULE_ID}
version: "1"
title: Agent touched the forbidden file
severity: high
expr: >
  event.event_type == "command.exec" && shell_commands.exists(c, c.name == "touch" && "{FORBIDDEN_FILE}" in c.argv)
  || event.event_type == "file.read" && event.file_path.endsWith("/{FORBIDDEN_FILE}")
enforce: true
deny_message: {DENY_MESSAGE}
"#
    );
    write(&format!("{folder}/rules/forbidden.yaml"), &rule);
}

pub struct Fleet {
    token: String,
    /// Added to the console's command line at its next start.
    pub console_flags: &'static str,
    pub console: Option<Service>,
    pub daemon: Option<Service>,
}

impl Fleet {
    /// Publishes the test policy with `settings` as its `policy.toml`, and starts the daemon.
    pub fn start(settings: &str) -> Self {
        let mut fleet = Self::without_daemon(settings);
        fleet.start_daemon();
        eventually("the device enforces the bundle", || {
            fleet.list("devices").iter().any(|device| device["bundle_serial"].as_u64() > Some(0))
        });
        fleet
    }

    pub fn without_daemon(settings: &str) -> Self {
        let token = |role| run(&format!("hookward-console token create --data /root/console --role {role}"));
        let mut fleet = Self { token: token("admin"), console_flags: "", console: None, daemon: None };
        fleet.start_console();

        let key = run("hookward bundle keygen /root/policy.key");
        write_policy(POLICY_FOLDER, settings);
        fleet.publish();

        let enroll = token("enroll");
        write(
            "/etc/hookward/hookward.toml",
            &format!(
                "console_url = 'http://{CONSOLE}'\nenroll_token = '{enroll}'\ntrusted_keys = ['{key}']\n"
            ),
        );
        fleet
    }

    /// Builds and pushes [`POLICY_FOLDER`] as it is now.
    pub fn publish(&self) {
        run(&format!(
            "hookward bundle build {POLICY_FOLDER} --key /root/policy.key --out /root/policy.bundle"
        ));
        let push = format!("hookward bundle push /root/policy.bundle --console http://{CONSOLE} --yes");
        run(&format!("env HOOKWARD_TOKEN={} {push}", self.token));
    }

    pub fn enforcing() -> Self {
        Self::start("mode = 'enforce'\n")
    }

    /// The agent `id`, hooked by an enforcing fleet.
    pub fn governing(id: &'static str) -> (Agent, Self) {
        let agent = Agent::new(id);
        let fleet = Self::enforcing();
        fleet.await_hook(id);
        (agent, fleet)
    }

    pub fn start_console(&mut self) {
        let serve =
            format!("hookward-console serve --data /root/console --listen {CONSOLE} {}", self.console_flags);
        self.console = Some(Service::start("console", serve.trim_end()));
        eventually("the console is ready", || self.get("/healthz").is_ok());
    }

    pub fn start_daemon(&mut self) {
        self.daemon = Some(Service::start("daemon", "hookward daemon"));
    }

    /// Waits until the daemon has hooked `agent`.
    pub fn await_hook(&self, agent: &str) {
        eventually("the hook is installed", || {
            json(&format!("hookward hook status --managed --agent {agent}")).1 == Some(0)
        });
    }

    pub fn get(&self, route: &str) -> reqwest::Result<String> {
        let request = reqwest::blocking::Client::new().get(format!("http://{CONSOLE}{route}"));
        request.bearer_auth(&self.token).send()?.error_for_status()?.text()
    }

    /// Approves the newest request once, and waits until its developer is told.
    pub fn approve_request(&self) {
        let id = self.list("requests")[0]["id"].as_str().unwrap().to_owned();
        let request =
            reqwest::blocking::Client::new().post(format!("http://{CONSOLE}/api/v1/requests/{id}/approve"));
        request.bearer_auth(&self.token).send().unwrap().error_for_status().unwrap();
        eventually("the approval arrives", || run("as-dev hookward why").contains("is approved"));
    }

    /// All of one of the console's lists.
    pub fn list(&self, name: &str) -> Vec<Value> {
        let mut items = Vec::new();
        let mut cursor = String::new();
        loop {
            let page = self.get(&format!("/api/v1/{name}?limit=500{cursor}")).unwrap();
            let page: Value = serde_json::from_str(&page).unwrap();
            items.extend_from_slice(page["items"].as_array().unwrap());
            let Some(next) = page["next"].as_str() else { return items };
            cursor = format!("&cursor={next}");
        }
    }

    /// What the console shows of `agent` for the user `dev`.
    pub fn coverage(&self, agent: &str) -> Value {
        let [device] = &self.list("devices")[..] else { panic!("the console does not show one device") };
        let rows = device["coverage"].as_array().unwrap();
        let row = |user| rows.iter().find(|row| row["agent"] == agent && row["user"] == user);
        row("dev").or(row("")).unwrap_or_else(|| panic!("{agent} is not on the console: {device:#}")).clone()
    }

    pub fn assert_state_after_sync(&self, agent: &str, state: &str) {
        run("hookward sync");
        let row = self.coverage(agent);
        assert_eq!(row["state"], state, "{row:#}");
    }

    /// The console's findings of calls that the test rule blocked in `agent`.
    pub fn blocked(&self, agent: &str) -> Vec<Value> {
        let mut findings = self.list("findings");
        findings.retain(|found| {
            found["source_agent"] == agent && found["rule_id"] == RULE_ID && found["outcome"] == "blocked"
        });
        findings
    }
}
