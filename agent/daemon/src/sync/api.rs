//! The console's routes for devices. Sync reaches the console only through this, so its tests need no network.

use anyhow::Result;
use hookward_client::Console;
use hookward_wire::device::{
    self, AskDirections, Enroll, Enrolled, Heartbeat, HeartbeatReply, Inventory, Upload, Uploaded,
};
use hookward_wire::hunt::{DEVICE_HUNTS, HuntAnswer, HuntOrder};
use hookward_wire::request::{AwaitDecisions, DECISIONS, DEVICE_REQUESTS, Decisions, ExceptionRequest};
use hookward_wire::rollout::{self, TrialReport, Wait, Waited};
use url::Url;

pub trait ConsoleApi: Send + Sync {
    fn url(&self) -> &Url;
    fn enrol(&self, token: &str, request: &Enroll) -> Result<Enrolled>;
    fn heartbeat(&self, credential: &str, heartbeat: &Heartbeat) -> Result<HeartbeatReply>;
    fn inventory(&self, credential: &str, inventory: &Inventory) -> Result<()>;
    fn directions(&self, credential: &str, question: &AskDirections) -> Result<HeartbeatReply>;
    /// A long poll, which ends when the console has news.
    fn wait(&self, credential: &str, wait: &Wait) -> Result<Waited>;
    fn bundle(&self, credential: &str, serial: u64) -> Result<Vec<u8>>;
    fn upload(&self, credential: &str, upload: &Upload) -> Result<Uploaded>;
    fn trial(&self, credential: &str, serial: u64) -> Result<Vec<u8>>;
    fn report_trial(&self, credential: &str, report: &TrialReport) -> Result<()>;
    fn hunt(&self, credential: &str, id: &str) -> Result<HuntOrder>;
    fn answer_hunt(&self, credential: &str, id: &str, answer: &HuntAnswer) -> Result<()>;
    fn send_request(&self, credential: &str, request: &ExceptionRequest) -> Result<()>;
    /// With a ticket, a long poll.
    fn decisions(&self, credential: &str, question: &AwaitDecisions) -> Result<Decisions>;
}

impl ConsoleApi for Console {
    fn url(&self) -> &Url {
        &self.url
    }

    fn enrol(&self, token: &str, request: &Enroll) -> Result<Enrolled> {
        self.post(device::ENROLL, token, request)
    }

    fn heartbeat(&self, credential: &str, heartbeat: &Heartbeat) -> Result<HeartbeatReply> {
        self.post(device::HEARTBEAT, credential, heartbeat)
    }

    fn inventory(&self, credential: &str, inventory: &Inventory) -> Result<()> {
        self.send(device::INVENTORY, credential, inventory)
    }

    fn directions(&self, credential: &str, question: &AskDirections) -> Result<HeartbeatReply> {
        self.post(device::DIRECTIONS, credential, question)
    }

    fn wait(&self, credential: &str, wait: &Wait) -> Result<Waited> {
        self.post(rollout::WAIT, credential, wait)
    }

    fn bundle(&self, credential: &str, serial: u64) -> Result<Vec<u8>> {
        self.get(&format!("{}/{serial}", device::BUNDLES), credential)
    }

    fn upload(&self, credential: &str, upload: &Upload) -> Result<Uploaded> {
        self.post(device::RECORDS, credential, upload)
    }

    fn trial(&self, credential: &str, serial: u64) -> Result<Vec<u8>> {
        self.get(&format!("{}/{serial}", rollout::DEVICE_TRIALS), credential)
    }

    fn report_trial(&self, credential: &str, report: &TrialReport) -> Result<()> {
        self.send(rollout::DEVICE_TRIALS, credential, report)
    }

    fn hunt(&self, credential: &str, id: &str) -> Result<HuntOrder> {
        self.get_json(&format!("{DEVICE_HUNTS}/{id}"), credential)
    }

    fn answer_hunt(&self, credential: &str, id: &str, answer: &HuntAnswer) -> Result<()> {
        self.send(&format!("{DEVICE_HUNTS}/{id}"), credential, answer)
    }

    fn send_request(&self, credential: &str, request: &ExceptionRequest) -> Result<()> {
        self.send(DEVICE_REQUESTS, credential, request)
    }

    fn decisions(&self, credential: &str, question: &AwaitDecisions) -> Result<Decisions> {
        self.post(DECISIONS, credential, question)
    }
}
