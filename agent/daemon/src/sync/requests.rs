//! Carrying developers' requests to the console, and its decisions back.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use hookward_client::{Failure, Refused};
use hookward_events::time;
use hookward_wire::VERSION;
use hookward_wire::request::{AwaitDecisions, ExceptionRequest, RequestStatus};

use super::api::ConsoleApi;
use super::link::ConsoleLink;
use crate::lock;
use crate::requests::RequestBook;

#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    No,
    /// A long poll, which ends when an operator decides.
    ForNews,
}

pub struct RequestCarrier {
    pub link: Arc<ConsoleLink>,
    pub book: RequestBook,
    /// That of the console's last decisions.
    pub ticket: Mutex<String>,
}

impl RequestCarrier {
    /// Fails only if the console will not have the request. One that it cannot be given now is sent later.
    pub fn deliver_new(&self, request: &ExceptionRequest) -> Result<()> {
        let console = self.link.connect()?.context("this device has no console to ask")?;
        let Err(error) = self.deliver(&console, request) else { return Ok(()) };
        if error.downcast_ref::<Refused>().is_none_or(|refused| refused.status >= 500) {
            return Ok(());
        }
        self.book.remove(time::now(), |own| own.id == request.id)?;
        Err(error.context("the console did not take the request"))
    }

    fn deliver(&self, console: &dyn ConsoleApi, request: &ExceptionRequest) -> Result<()> {
        self.link.request(console, |credential| console.send_request(credential, request))?;
        self.book.set_delivered(&request.id, time::now())
    }

    /// Sends the requests that the console lacks, and takes its decisions. It does nothing while no request is open.
    pub fn follow(&self, console: &dyn ConsoleApi, waiting: Waiting) -> Result<()> {
        let open = self.book.open(time::now());
        if open.is_empty() {
            return Ok(());
        }
        let mut ticket = lock(&self.ticket).clone();
        for own in open.iter().filter(|own| own.status == RequestStatus::Pending && !own.is_delivered) {
            // One user's request that is turned away must not keep the others from their decisions.
            match self.deliver(console, &own.request) {
                Err(error) if Failure::of(&error) == Failure::Unreachable => return Err(error),
                Err(error) => log::warn!("cannot send request {}: {error:#}", own.request.id),
                Ok(()) => ticket.clear(),
            }
        }
        if waiting == Waiting::No {
            ticket.clear();
        }
        let question = AwaitDecisions { version: VERSION, ticket };
        let reply = self.link.request(console, |credential| console.decisions(credential, &question))?;
        let longest = self.link.policy.in_force().policy.settings().longest_approval;
        self.book.take_decisions(&reply.decisions, longest, time::now())?;
        *lock(&self.ticket) = reply.ticket;
        Ok(())
    }
}
