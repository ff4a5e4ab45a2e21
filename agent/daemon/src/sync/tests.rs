//! A device in a temporary folder, against a console that is a value in this process.

use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use hookward_client::Refused;
use hookward_events::{Coverage, Event};
use hookward_pipeline::Notice;
use hookward_policies::Source;
use hookward_policies::bundle::{self, SecretKey};
use hookward_wire::Refusal;
use hookward_wire::device::{
    self, AskDirections, Enroll, Enrolled, Heartbeat, HeartbeatReply, Inventory, Upload, Uploaded,
};
use hookward_wire::hunt::{HuntAnswer, HuntOrder};
use hookward_wire::request::{AwaitDecisions, Decisions, ExceptionRequest};
use hookward_wire::rollout::{TrialReport, Wait, Waited};
use url::Url;

use super::api::ConsoleApi;
use super::pull::RefusedBefore;
use super::{Agents, ConsoleLink, SyncService};
use crate::health::{Health, Part};
use crate::identity::DeviceIdentity;
use crate::mcp::Inventoried;
use crate::notices::Notices;
use crate::policy::PolicyService;
use crate::state::{Role, State};
use crate::users::Users;

fn key(number: u8) -> SecretKey {
    format!("hookward-private-key-v1:{}", hex::encode([number; 32])).parse().unwrap()
}

#[derive(Default)]
struct Books {
    /// The secret of each enrolment.
    enrolments: Vec<String>,
    heartbeats: Vec<Heartbeat>,
    bundle_fetches: usize,
    records: usize,
    epoch: String,
    /// A serial and its file.
    bundle: (u64, String),
    /// The next heartbeat is refused with this code.
    disowns: Option<&'static str>,
    refuses_uploads: bool,
}

struct FakeConsole {
    url: Url,
    books: Mutex<Books>,
}

fn refusal(status: u16, code: &str) -> anyhow::Error {
    Refused { status, refusal: Refusal { code: code.into(), ..Refusal::default() }, retry_after: None }.into()
}

impl FakeConsole {
    fn with_bundle(signer: u8) -> Self {
        let file = bundle::build(&Source::of([("policy.toml", "builtin_rules = false")]), &[key(signer)], 7);
        let books = Books { bundle: (7, file.unwrap()), ..Books::default() };
        Self { url: "https://console.example.invalid".parse().unwrap(), books: Mutex::new(books) }
    }

    fn books(&self) -> std::sync::MutexGuard<'_, Books> {
        self.books.lock().unwrap()
    }

    fn reply(&self) -> HeartbeatReply {
        let books = self.books();
        HeartbeatReply {
            bundle_serial: books.bundle.0,
            epoch: books.epoch.clone(),
            ..HeartbeatReply::default()
        }
    }
}

impl ConsoleApi for FakeConsole {
    fn url(&self) -> &Url {
        &self.url
    }

    fn enrol(&self, _: &str, request: &Enroll) -> Result<Enrolled> {
        self.books().enrolments.push(request.secret.clone());
        Ok(Enrolled { version: 1, device_id: "device".into(), credential: "credential".into() })
    }

    fn heartbeat(&self, _: &str, heartbeat: &Heartbeat) -> Result<HeartbeatReply> {
        if let Some(code) = self.books().disowns.take() {
            return Err(refusal(401, code));
        }
        self.books().heartbeats.push(heartbeat.clone());
        Ok(self.reply())
    }

    fn directions(&self, _: &str, _: &AskDirections) -> Result<HeartbeatReply> {
        Ok(self.reply())
    }

    fn bundle(&self, _: &str, _: u64) -> Result<Vec<u8>> {
        let mut books = self.books();
        books.bundle_fetches += 1;
        Ok(books.bundle.1.clone().into())
    }

    fn upload(&self, _: &str, upload: &Upload) -> Result<Uploaded> {
        let mut books = self.books();
        if books.refuses_uploads {
            return Err(refusal(503, ""));
        }
        books.records += upload.records.len();
        Ok(Uploaded { stored: upload.records.len(), ..Uploaded::default() })
    }

    fn inventory(&self, _: &str, _: &Inventory) -> Result<()> {
        bail!("no inventory was wanted")
    }

    fn wait(&self, _: &str, _: &Wait) -> Result<Waited> {
        bail!("no long poll was invited")
    }

    fn trial(&self, _: &str, _: u64) -> Result<Vec<u8>> {
        bail!("no trial was offered")
    }

    fn report_trial(&self, _: &str, _: &TrialReport) -> Result<()> {
        bail!("no trial was offered")
    }

    fn hunt(&self, _: &str, _: &str) -> Result<HuntOrder> {
        bail!("no hunt was offered")
    }

    fn answer_hunt(&self, _: &str, _: &str, _: &HuntAnswer) -> Result<()> {
        bail!("no hunt was offered")
    }

    fn send_request(&self, _: &str, _: &ExceptionRequest) -> Result<()> {
        bail!("nobody has made a request")
    }

    fn decisions(&self, _: &str, _: &AwaitDecisions) -> Result<Decisions> {
        bail!("nobody has made a request")
    }
}

struct NoAgents;

impl Agents for NoAgents {
    fn inventory(&self) -> Option<Inventory> {
        None
    }

    fn coverage(&self) -> Vec<Coverage> {
        Vec::new()
    }

    fn mcp_servers(&self) -> Inventoried {
        Inventoried::default()
    }

    fn follow_policy(&self) {}
}

struct Device {
    sync: SyncService,
    notices: Notices,
    _folder: tempfile::TempDir,
}

impl Device {
    /// It trusts key 1.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let state = State::in_folder(folder.path());
        let settings = format!(
            "console_url = 'https://console.example.invalid'\nenroll_token = 't'\ntrusted_keys = ['{}']",
            key(1).public()
        );
        std::fs::write(state.settings(), settings).unwrap();
        let health = Arc::new(Health::load(state.clone(), Role::Daemon));
        let identity = Arc::new(DeviceIdentity::new(state.clone()));
        let policy = Arc::new(PolicyService::load(state.clone(), health.clone(), identity.clone()).unwrap());
        let recorder = Arc::new(state.start_recorder(Role::Daemon).unwrap());
        let users = Arc::new(Users::new(state.clone(), identity.clone()));
        let notices = Notices { policy: policy.clone(), users, recorder: recorder.clone() };
        let link = ConsoleLink { state, health, identity, policy };
        Self {
            sync: SyncService::new(link, Role::Daemon, recorder, Arc::new(NoAgents)),
            notices,
            _folder: folder,
        }
    }

    fn raise_a_finding(&self) {
        let notice = Notice { rule_id: "hookward.test", title: "A test", message: "It is a test." };
        self.notices.raise(&notice, Event::default()).unwrap();
    }
}

#[test]
fn a_first_sync_enrols_takes_the_bundle_uploads_and_reports_the_bundle() {
    let device = Device::new();
    let console = FakeConsole::with_bundle(1);
    device.raise_a_finding();
    assert_eq!(device.sync.exchange(&console).unwrap().uploaded, 1);
    assert_eq!(device.sync.exchange(&console).unwrap().uploaded, 0);
    let books = console.books();
    let reported: Vec<_> = books.heartbeats.iter().map(|heartbeat| heartbeat.policy.bundle_serial).collect();
    assert_eq!(reported, [0, 7, 7]);
    assert_eq!((books.enrolments.len(), books.bundle_fetches), (1, 1));
}

#[test]
fn a_bundle_from_another_key_is_refused_reported_and_not_fetched_again_unasked() {
    let device = Device::new();
    let console = FakeConsole::with_bundle(2);
    device.sync.exchange(&console).unwrap();
    device.sync.puller.pull(&console, RefusedBefore::Skip).unwrap();
    let books = console.books();
    assert_eq!((device.sync.bundle_serial(), books.bundle_fetches), (0, 1));
    assert_eq!(books.heartbeats.last().unwrap().policy.refused.as_ref().unwrap().serial, 7);
}

#[test]
fn a_forgotten_device_enrols_as_itself_and_a_clone_as_another() {
    for (code, keeps_its_secret) in [(device::UNKNOWN_DEVICE, true), (device::CLONED, false)] {
        let device = Device::new();
        let console = FakeConsole::with_bundle(1);
        device.sync.exchange(&console).unwrap();
        console.books().disowns = Some(code);
        device.sync.exchange(&console).unwrap();
        let books = console.books();
        assert_eq!(books.enrolments[0] == books.enrolments[1], keeps_its_secret);
    }
}

#[test]
fn failing_uploads_hold_up_no_policy_and_lose_no_record() {
    let device = Device::new();
    let console = FakeConsole::with_bundle(1);
    device.raise_a_finding();
    console.books().refuses_uploads = true;
    assert!(device.sync.exchange(&console).is_err());
    assert_eq!(device.sync.bundle_serial(), 7);
    assert!(device.sync.link.health.has_error(Part::Upload));

    console.books().refuses_uploads = false;
    assert_eq!(device.sync.exchange(&console).unwrap().uploaded, 1);
    assert!(!device.sync.link.health.has_error(Part::Upload));
}

#[test]
fn a_console_with_a_new_database_gets_every_finding_again() {
    let device = Device::new();
    let console = FakeConsole::with_bundle(1);
    device.raise_a_finding();
    device.sync.exchange(&console).unwrap();
    console.books().epoch = "restored".into();
    device.sync.exchange(&console).unwrap();
    assert_eq!(console.books().records, 2);
}
