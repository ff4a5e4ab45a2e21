//! A device that a test steers by hand.

use hookward_events::{Coverage, CoverageState, time};
use hookward_wire::device::{self, Heartbeat, Machine, PolicyState, Trail};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Api, Reply};

#[derive(Clone)]
pub struct Device {
    pub api: Api,
    pub secret: String,
    pub id: String,
    pub credential: String,
    /// What it says next. It starts as a protected device's.
    pub heartbeat: Heartbeat,
}

impl Device {
    /// Not yet enrolled. Its serial number is `SN-` and its name.
    pub fn new(api: &Api, hostname: &str) -> Self {
        let heartbeat = Heartbeat {
            version: hookward_wire::VERSION,
            machine: Machine {
                hostname: hostname.into(),
                os: "linux".into(),
                hardware_serial: format!("SN-{hostname}"),
                ..Machine::default()
            },
            run_id: "first run".into(),
            policy: PolicyState {
                bundle_serial: 1,
                verified: true,
                mode: "enforce".into(),
                ..PolicyState::default()
            },
            coverage: vec![Coverage {
                agent: "one".into(),
                user: "dev".into(),
                state: CoverageState::Active,
                ..Coverage::default()
            }],
            trail: Trail { epoch: "first".into(), sequence: 10, head: "aa".into(), ..Trail::default() },
            ..Heartbeat::default()
        };
        let secret = format!("{:032x}", fastrand::u128(..));
        Self { api: api.clone(), secret, id: String::new(), credential: String::new(), heartbeat }
    }

    /// Enrolled, and with one heartbeat sent.
    pub fn reporting(api: &Api, hostname: &str) -> Self {
        Self::new(api, hostname).joined()
    }

    pub fn joined(mut self) -> Self {
        self.enrol().json();
        self.send_heartbeat().json();
        self
    }

    pub fn enrol(&mut self) -> Reply {
        let body = json!({"version": 1, "secret": self.secret, "machine": self.heartbeat.machine});
        let reply =
            Reply::of(self.api.request(Method::POST, device::ENROLL, &self.api.enrolment).json(&body));
        if let (200, Ok(enrolled)) = (reply.status, serde_json::from_str::<device::Enrolled>(&reply.text)) {
            self.id = enrolled.device_id;
            self.credential = enrolled.credential;
        }
        reply
    }

    pub fn post(&self, path: &str) -> reqwest::blocking::RequestBuilder {
        self.api.request(Method::POST, path, &self.credential)
    }

    pub fn send_heartbeat(&self) -> Reply {
        Reply::of(self.post(device::HEARTBEAT).json(&self.heartbeat))
    }

    #[track_caller]
    pub fn send_inventory(&self, inventory: &device::Inventory) {
        let reply = Reply::of(self.post(device::INVENTORY).json(inventory));
        assert_eq!(reply.status, 204, "{}", reply.text);
    }

    /// Gives how many were stored, repeated and rejected.
    #[track_caller]
    pub fn upload(&self, records: &[Value]) -> [u64; 3] {
        let reply =
            Reply::of(self.post(device::RECORDS).json(&json!({"version": 1, "records": records}))).json();
        ["stored", "repeated", "rejected"].map(|count| reply[count].as_u64().unwrap())
    }

    /// As the API shows it.
    pub fn shown(&self) -> Value {
        self.api.get(&format!("/api/v1/devices/{}", self.id)).json()
    }

    pub fn act(&self, action: &str) {
        self.api.post(&format!("/api/v1/devices/{}/actions", self.id), json!({"action": action})).json();
    }
}

fn record(id: &str, parts: [Value; 2]) -> Value {
    let mut record = json!({
        "id": id, "timestamp": time::format(time::now()), "user": "dev", "source_agent": "one", "session_id": "session",
    });
    for part in parts {
        record.as_object_mut().unwrap().extend(part.as_object().unwrap().clone());
    }
    record
}

/// A blocked match of `acme.canary`, with `changes` on top.
pub fn finding(id: &str, changes: Value) -> Value {
    let finding = json!({
        "kind": "finding", "rule_id": "acme.canary", "title": "Canary touched", "severity": "high", "verdict": "deny",
        "outcome": "blocked", "subject": "touch canary", "call_id": format!("call-{id}"),
    });
    record(id, [finding, changes])
}

pub fn event(id: &str, changes: Value) -> Value {
    record(
        id,
        [json!({"kind": "event", "event_type": "command.exec", "command": format!("echo {id}")}), changes],
    )
}
