//! `doctor`: every link from the settings to each agent's hook, with the remedy for the ones that fail.

use std::process::ExitCode;

use anyhow::Result;
use hookward_events::text::printable;
use hookward_events::{Coverage, CoverageState, Scope, named_enum, time};
use hookward_proof::Conclusion;
use hookward_wire::device::RefusedBundle;
use serde::Serialize;

use crate::device;
use crate::output::{say, success_if};
use crate::status::{PolicyOrigin, Status};
use hookward_daemon::client::Client;
use hookward_daemon::queries::Query;
use hookward_daemon::settings::{self, Found, Settings};
use hookward_daemon::{programs, proofs};

const MOST_SKEW: i64 = 5 * time::MINUTE;

#[derive(clap::Args)]
pub struct DoctorArgs {
    /// Also run each agent against a scripted model, to see its hook block a harmless call
    #[arg(long)]
    prove: bool,
    /// Check only this agent, and not the device
    #[arg(long = "agent", value_name = "ID", value_parser = known_agent)]
    agents: Vec<String>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

fn known_agent(id: &str) -> Result<String, &'static str> {
    hookward_adapters::vendor(id)
        .map(|_| id.to_owned())
        .ok_or("no such agent; `hookward agents --all` lists them")
}

named_enum! {
    pub enum Level {
        Ok = "ok",
        Warn = "warn",
        Fail = "fail",
    }
}

#[derive(Serialize)]
struct Check {
    check: &'static str,
    status: Level,
    #[serde(skip_serializing_if = "String::is_empty")]
    agent: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    user: String,
    detail: String,
    remedy: String,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    fn add(&mut self, check: &'static str, status: Level, detail: impl ToString, remedy: &str) {
        let remedy = if status == Level::Ok { String::new() } else { remedy.to_owned() };
        self.0.push(Check {
            check,
            status,
            agent: String::new(),
            user: String::new(),
            detail: detail.to_string(),
            remedy,
        });
    }

    fn add_for(
        &mut self,
        (agent, user): (&str, &str),
        check: &'static str,
        status: Level,
        detail: &str,
        remedy: &str,
    ) {
        self.add(check, status, detail, remedy);
        if let Some(last) = self.0.last_mut() {
            last.agent = agent.to_owned();
            last.user = user.to_owned();
        }
    }

    fn device(&mut self, client: &Client, status: &Status) {
        match Settings::read(&client.state) {
            Ok(Some(Found { settings, origin, warning, .. })) => {
                let level = if warning.is_some() { Level::Warn } else { Level::Ok };
                self.add("settings", level, warning.unwrap_or(origin), "Correct the key's spelling.");
                self.console(&settings, status);
            }
            Ok(None) => self.add("settings", Level::Ok, "none, so this device reports to no console", ""),
            Err(error) if settings::is_closed_to_this_user(&error, &client.state) => {
                self.add("settings", Level::Warn, "they were not checked", "Run this as an administrator.")
            }
            Err(error) => self.add(
                "settings",
                Level::Fail,
                format!("{error:#}"),
                "Correct the setting. It is picked up without a restart.",
            ),
        }
        let is_sound = match status.policy {
            PolicyOrigin::Missing => false,
            PolicyOrigin::Bundle => status.bundle_verified,
            PolicyOrigin::Folder | PolicyOrigin::Catalog => true,
        };
        let remedy = "Push a bundle that is signed with one of `trusted_keys`, or mend the policy folder.";
        self.add("policy", if is_sound { Level::Ok } else { Level::Fail }, status.policy_line(), remedy);
        if let Some(RefusedBundle { serial, reason }) = &status.refused_bundle {
            self.add(
                "policy",
                Level::Fail,
                format!("bundle {serial} was refused: {reason}"),
                "Build the bundle again with a trusted key, and push it.",
            );
        }
        match programs::path("hookward-hook")
            .and_then(|path| Ok((std::process::Command::new(&path).arg("--version").output()?, path)))
        {
            Ok((_, path)) => self.add("program", Level::Ok, path.display(), ""),
            Err(error) => self.add(
                "program",
                Level::Fail,
                format!("hookward-hook does not start: {error:#}"),
                "Install Hookward again.",
            ),
        }
        match status.daemon_version.as_deref() {
            Some(version) if version == status.version => self.add("daemon", Level::Ok, "running", ""),
            Some(version) => {
                self.add("daemon", Level::Warn, format!("it is still version {version}"), "Restart it.")
            }
            None => {
                let detail = "not running: calls are judged more slowly, sequence rules cannot block, and nothing is repaired or reported";
                self.add("daemon", Level::Warn, detail, "Start the service, or run `hookward daemon`.");
            }
        }
        for error in &status.errors {
            if self.0.iter().all(|check| check.status == Level::Ok || !error.contains(&check.detail)) {
                self.add("errors", Level::Fail, error, "Mend the cause, then run `hookward sync`.");
            }
        }
        if status.lost > 0 {
            self.add(
                "store",
                Level::Warn,
                format!("{} records were lost to a limit", status.lost),
                "Keep the daemon running and the disk from filling.",
            );
        }
    }

    fn console(&mut self, settings: &Settings, status: &Status) {
        let reached =
            settings.connect().and_then(|console| console.map(|console| console.clock_skew()).transpose());
        let is_direct =
            settings.proxy.is_empty() || settings.proxy.eq_ignore_ascii_case(hookward_client::DIRECT);
        let route = if is_direct { "" } else { ", through `proxy`" };
        match reached {
            Ok(None) => return,
            Ok(Some(skew)) => {
                self.add("console", Level::Ok, format!("{} answers{route}", status.facts.console_url), "");
                let skew = skew.unwrap_or(status.clock_skew_ms);
                let level = if skew.abs() > MOST_SKEW { Level::Warn } else { Level::Ok };
                let detail = format!("{} s from the console's", skew.abs() / time::SECOND);
                self.add(
                    "clock",
                    level,
                    detail,
                    "Set the clock: exceptions expire by it, and records carry its time.",
                );
            }
            Err(error) => {
                let remedy =
                    "Check `console_url`, and on a network that inspects TLS also `proxy` and `ca_file`.";
                self.add(
                    "console",
                    Level::Fail,
                    format!("{} cannot be reached{route}: {error:#}", status.facts.console_url),
                    remedy,
                );
            }
        }
        match settings.trusted_keys.len() {
            0 => self.add(
                "keys",
                Level::Fail,
                "no key is trusted, so no bundle can be taken",
                "Set `trusted_keys` to what `hookward bundle keygen` printed.",
            ),
            count => self.add("keys", Level::Ok, format!("{count} trusted"), ""),
        }
        match &*status.facts.device_id {
            "" => self.add(
                "enrolment",
                Level::Fail,
                "not enrolled",
                "Set a current `enroll_token`, and run `hookward sync`.",
            ),
            id => self.add("enrolment", Level::Ok, format!("device {id}"), ""),
        }
    }
}

impl DoctorArgs {
    pub fn run(self) -> Result<ExitCode> {
        let client = Client::find();
        let mut status = Status::gather(&client);
        let is_managed = client.state.layout.machine && client.state.is_ours();
        let site = device::site(if is_managed { Scope::Managed } else { Scope::User });
        if let (false, Ok(site)) = (client.is_served(), &site) {
            status.coverage = hookward_installer::survey(site);
        }
        let mut checks = Checks::default();
        if self.agents.is_empty() {
            checks.device(&client, &status);
        }
        let wanted = |agent: &String| self.agents.is_empty() || self.agents.contains(agent);
        let mut rows: Vec<Coverage> = status.coverage.into_iter().filter(|row| wanted(&row.agent)).collect();
        for row in &rows {
            let level = match row.state {
                state if state.is_alarm() => Level::Fail,
                CoverageState::Unverified | CoverageState::Unsupported => Level::Warn,
                _ => Level::Ok,
            };
            checks.add_for(
                (&row.agent, &row.user),
                "hook",
                level,
                format!("{}. {} {}", row.state, row.reason, row.problems.join(" ")).trim_end(),
                &row.remedy,
            );
        }
        for agent in &self.agents {
            if rows.iter().all(|row| row.agent != *agent) {
                checks.add_for(
                    (agent, ""),
                    "hook",
                    Level::Warn,
                    "it is not installed",
                    "`hookward agents` lists those that are.",
                );
                rows.push(Coverage { agent: agent.clone(), ..Coverage::default() });
            }
        }
        for posture in
            site.iter().flat_map(hookward_installer::posture).filter(|posture| wanted(&posture.agent))
        {
            let detail = format!("it {} ({})", posture.effect, posture.setting);
            checks.add_for(
                (&posture.agent, &posture.user),
                "posture",
                Level::Warn,
                &detail,
                &format!("See {}.", posture.path.display()),
            );
        }
        // A script that asks for proofs as JSON reads proofs alone.
        if !(self.json && self.prove) {
            for check in &checks.0 {
                self.print(check)?;
            }
        }
        let healthy = if self.prove {
            self.prove_all(&client, &rows)?
        } else {
            checks.0.iter().all(|check| check.status != Level::Fail)
        };
        Ok(success_if(healthy))
    }

    /// Gives whether there was something to prove, and all of it was proven.
    fn prove_all(&self, client: &Client, rows: &[Coverage]) -> Result<bool> {
        let can_run = |row: &&Coverage| {
            hookward_adapters::vendor(&row.agent).is_some_and(|vendor| vendor.run.is_some())
        };
        let mut conclusions = Vec::new();
        for row in rows.iter().filter(|row| can_run(row) || !self.agents.is_empty()) {
            eprintln!("Running {} against a scripted model…", row.agent);
            let proved = proofs::prove(&client.state.layout, row);
            conclusions.push(proved.proof);
            if self.json {
                let mut object = serde_json::to_value(&proved)?;
                object["time"] = time::format(proved.time).into();
                say!("{object}");
            } else {
                say!(
                    "{:<12} {} for {}: {}",
                    proved.proof,
                    proved.agent,
                    printable(&proved.user),
                    printable(&proved.reason)
                );
            }
            if let Err(error) = client.ask::<()>(Query::Proved(proved)) {
                eprintln!("warning: the console will not hear of this proof: {error:#}");
            }
        }
        if conclusions.is_empty() {
            eprintln!("No agent that can be proven is installed.");
        }
        Ok(!conclusions.is_empty() && conclusions.iter().all(|conclusion| *conclusion == Conclusion::Proven))
    }

    fn print(&self, check: &Check) -> Result<()> {
        if self.json {
            say!("{}", serde_json::to_string(check)?);
            return Ok(());
        }
        let who = match (&*check.agent, &*check.user) {
            ("", _) => String::new(),
            (agent, "") => format!("{agent}: "),
            (agent, user) => format!("{agent} for {user}: "),
        };
        say!("{:<5} {:<10} {}", check.status, check.check, printable(&format!("{who}{}", check.detail)));
        if !check.remedy.is_empty() {
            say!("{:17}{}", "", printable(&check.remedy));
        }
        Ok(())
    }
}
