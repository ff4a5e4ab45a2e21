//! Developers' requests to have a blocked call approved: the device's own record of each, and what became of it.
//!
//! The console is believed only as to whether a request in this record is approved, and for how long within the
//! policy's limit. `sync` carries requests there and decisions back.

mod draft;

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use hookward_events::text::{cut, printable};
use hookward_events::time::{DAY, HOUR, SECOND};
use hookward_pipeline::grants::{Grant, Grants};
use hookward_wire::request::{
    Decision, ExceptionRequest, MOST_REQUESTS_AN_HOUR, REQUEST_LIFETIME, RequestStatus,
};
use serde::{Deserialize, Serialize};

pub(crate) use self::draft::draft;
use crate::grants;
use crate::state::{PRIVATE, Saved, State};

const KEPT_FOR: i64 = 7 * DAY;
const MOST_PENDING_FOR_A_USER: usize = 20;
const MOST_KEPT_FOR_A_USER: usize = 50;
const NOTE_BYTES: usize = 2000;

/// A request, and how it stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnRequest {
    #[serde(flatten)]
    pub request: ExceptionRequest,
    pub made_at: i64,
    /// The findings of the call that it is about.
    pub finding_ids: Vec<String>,
    pub status: RequestStatus,
    /// Whether the console has it.
    pub is_delivered: bool,
    pub decided_by: String,
    pub note: String,
    /// What an approval lets through. Its times are set by the approval.
    pub grant: Grant,
}

impl OwnRequest {
    /// Whether the console can still change what it lets through.
    fn is_open(&self, now: i64) -> bool {
        match self.status {
            RequestStatus::Pending => true,
            RequestStatus::Approved => now < self.grant.until,
            RequestStatus::Refused | RequestStatus::Expired => false,
        }
    }

    fn lapse(&mut self, now: i64) {
        if self.status == RequestStatus::Pending && now - self.made_at >= REQUEST_LIFETIME {
            self.status = RequestStatus::Expired;
        }
    }

    /// A request is approved only once, so a console cannot renew a grant. Gives whether anything has changed.
    fn take(&mut self, decision: &Decision, longest: i64, now: i64) -> bool {
        use RequestStatus::*;
        match (self.status, decision.status) {
            (Pending, Approved) => {
                let asked = decision.seconds.map_or(longest, |seconds| i64::from(seconds) * SECOND);
                self.grant.is_once = decision.seconds.is_none();
                self.grant.since = now;
                self.grant.until = now.saturating_add(asked.min(longest));
            }
            (Pending, Refused | Expired) | (Approved, Refused) => {}
            _ => return false,
        }
        self.status = decision.status;
        self.decided_by = printable(cut(&decision.decided_by, NOTE_BYTES));
        self.note = printable(cut(&decision.note, NOTE_BYTES));
        true
    }
}

#[derive(Default, Serialize, Deserialize)]
struct OwnRequests(Vec<OwnRequest>);

impl Saved for OwnRequests {
    const FILE: &str = "requests.json";
    const MODE: u32 = PRIVATE;
}

pub(crate) struct RequestBook {
    state: State,
    /// False once the file is known to have no open request, so that an idle daemon does not read it each second.
    may_have_open: AtomicBool,
}

impl RequestBook {
    pub fn new(state: State) -> Self {
        Self { state, may_have_open: AtomicBool::new(true) }
    }

    /// The oldest first, each with its grant as it now stands.
    pub fn all(&self, now: i64) -> Vec<OwnRequest> {
        let OwnRequests(mut requests) = self.state.load_or_default();
        let Grants(grants) = self.state.load_or_default();
        requests.retain(|own| now - own.made_at < KEPT_FOR || own.is_open(now));
        for own in &mut requests {
            own.lapse(now);
            if let Some(grant) = grants.iter().find(|grant| grant.request_id == own.request.id) {
                own.grant = grant.clone();
            }
        }
        requests
    }

    pub fn open(&self, now: i64) -> Vec<OwnRequest> {
        if !self.may_have_open.swap(false, Ordering::SeqCst) {
            return Vec::new();
        }
        let mut requests = self.all(now);
        requests.retain(|own| own.is_open(now));
        self.may_have_open.fetch_or(!requests.is_empty(), Ordering::SeqCst);
        requests
    }

    fn change<T>(&self, now: i64, change: impl FnOnce(&mut Vec<OwnRequest>) -> Result<T>) -> Result<T> {
        let _turn = self.state.take_turn("requests")?;
        let mut requests = OwnRequests(self.all(now));
        let value = change(&mut requests.0)?;
        self.state.save(&requests)?;
        self.may_have_open.store(true, Ordering::SeqCst);
        Ok(value)
    }

    /// Gives the request that is already pending for the same call, if there is one.
    pub fn add(&self, new: OwnRequest) -> Result<OwnRequest> {
        let now = new.made_at;
        self.change(now, |requests| {
            let is_users = |own: &OwnRequest| own.request.user == new.request.user;
            let is_pending = |own: &OwnRequest| is_users(own) && own.status == RequestStatus::Pending;
            let is_same = |own: &&mut OwnRequest| is_pending(own) && own.grant.blocks == new.grant.blocks;
            if let Some(same) = requests.iter_mut().find(is_same) {
                same.finding_ids.clone_from(&new.finding_ids);
                return Ok(same.clone());
            }
            let recent = requests.iter().filter(|own| is_users(own) && now - own.made_at < HOUR).count();
            ensure!(
                recent < MOST_REQUESTS_AN_HOUR,
                "you have made {recent} requests in the last hour, which is the limit. Try again later"
            );
            let pending = requests.iter().filter(|own| is_pending(own)).count();
            ensure!(
                pending < MOST_PENDING_FOR_A_USER,
                "{pending} of your requests are still waiting, which is the limit"
            );
            if requests.iter().filter(|own| is_users(own)).count() >= MOST_KEPT_FOR_A_USER
                && let Some(oldest) = requests.iter().position(|own| is_users(own) && !own.is_open(now))
            {
                requests.remove(oldest);
            }
            requests.push(new.clone());
            Ok(new)
        })
    }

    pub fn set_delivered(&self, id: &str, now: i64) -> Result<()> {
        self.change(now, |requests| {
            for own in requests.iter_mut().filter(|own| own.request.id == id) {
                own.is_delivered = true;
            }
            Ok(())
        })
    }

    /// Removes requests, and what they let through.
    pub fn remove(&self, now: i64, is_unwanted: impl Fn(&ExceptionRequest) -> bool) -> Result<()> {
        if !self.all(now).iter().any(|own| is_unwanted(&own.request)) {
            return Ok(());
        }
        self.change(now, |requests| {
            requests.retain(|own| !is_unwanted(&own.request));
            grants::change(&self.state, |grants| drop_ended(grants, requests, now))
        })
    }

    /// `longest` is the policy's `longest_approval`. A pending request that the console does not name is sent again.
    pub fn take_decisions(&self, decisions: &[Decision], longest: i64, now: i64) -> Result<()> {
        self.change(now, |requests| {
            let mut approved = Vec::new();
            for own in requests.iter_mut() {
                let decision = decisions.iter().find(|decision| decision.id == own.request.id);
                own.is_delivered = decision.is_some() || own.status != RequestStatus::Pending;
                let has_changed = decision.is_some_and(|decision| own.take(decision, longest, now));
                if has_changed && own.status == RequestStatus::Approved {
                    approved.push(own.grant.clone());
                }
            }
            grants::change(&self.state, |grants| {
                // After a kill between the two files, the grant is there already, and may have been used.
                approved.retain(|new| grants.iter().all(|grant| grant.request_id != new.request_id));
                grants.extend(approved);
                drop_ended(grants, requests, now);
            })
        })
    }
}

fn drop_ended(grants: &mut Vec<Grant>, requests: &[OwnRequest], now: i64) {
    grants.retain(|grant| requests.iter().any(|own| own.request.id == grant.request_id && own.is_open(now)));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn book() -> (tempfile::TempDir, RequestBook) {
        let folder = tempfile::tempdir().unwrap();
        let book = RequestBook::new(State::in_folder(folder.path()));
        (folder, book)
    }

    fn request(id: &str, user: &str, made_at: i64) -> OwnRequest {
        OwnRequest {
            request: ExceptionRequest { id: id.into(), user: user.into(), ..ExceptionRequest::default() },
            grant: Grant { request_id: id.into(), blocks: vec![id.into()], ..Grant::default() },
            made_at,
            ..OwnRequest::default()
        }
    }

    fn decide(book: &RequestBook, id: &str, status: RequestStatus, now: i64) -> Vec<(String, i64)> {
        let decision = Decision { id: id.into(), status, seconds: Some(u32::MAX), ..Decision::default() };
        book.take_decisions(&[decision], HOUR, now).unwrap();
        let Grants(grants) = book.state.load_or_default();
        grants.into_iter().map(|grant| (grant.request_id, grant.until)).collect()
    }

    #[test]
    fn a_console_can_neither_invent_lengthen_renew_nor_revive_an_approval() {
        use RequestStatus::{Approved, Refused};
        let (_folder, book) = book();
        for id in ["a", "late"] {
            book.add(request(id, "dev", 0)).unwrap();
        }
        assert_eq!(decide(&book, "invented", Approved, 1), []);
        assert_eq!(decide(&book, "a", Approved, 2), [("a".into(), HOUR + 2)]);
        assert_eq!(decide(&book, "a", Approved, 900), [("a".into(), HOUR + 2)]);
        assert_eq!(decide(&book, "a", Refused, 901), []);
        assert_eq!(decide(&book, "a", Approved, 902), []);
        assert_eq!(decide(&book, "late", Approved, REQUEST_LIFETIME), []);
    }

    #[test]
    fn one_user_has_ten_requests_an_hour_and_asking_again_is_no_new_one() {
        let (_folder, book) = book();
        for number in 0..MOST_REQUESTS_AN_HOUR {
            book.add(request(&number.to_string(), "dev", 0)).unwrap();
        }
        assert!(book.add(request("more", "dev", 1)).is_err());
        assert_eq!(book.add(request("3", "dev", 1)).unwrap().made_at, 0);
        assert!(
            book.add(request("other", "jo", 1)).is_ok() && book.add(request("more", "dev", HOUR)).is_ok()
        );
    }
}
