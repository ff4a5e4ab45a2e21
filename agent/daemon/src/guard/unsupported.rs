//! A system with no way for a program such as ours to answer for an open.

use std::sync::Arc;

use anyhow::{Result, bail};
use hookward_events::Event;
use hookward_pipeline::{Home, Person};
use hookward_platform::socket::Stream;
use hookward_protocol::lookup::{Answer, Question};

use super::{Standing, Surroundings};

pub struct GuardService;

#[derive(Default)]
pub struct HookCaller {
    pub is_guarded: bool,
}

impl GuardService {
    pub(crate) fn new(_: Surroundings) -> Self {
        Self
    }

    pub(crate) fn tick(self: &Arc<Self>) {}

    pub(crate) fn standing(&self, _user: &str) -> Standing {
        Standing { holds: false, gaps: vec!["this system has no file guard".to_owned()] }
    }

    pub(crate) fn recognise(&self, _: &Stream, _agent: &str) -> HookCaller {
        HookCaller::default()
    }

    pub(crate) fn hear_of(self: &Arc<Self>, _: &HookCaller, _: &Event, _is_new_project: bool) {}

    pub(crate) fn let_read(&self, _: &HookCaller, _: &[&Event], _: &Home) {}

    pub(crate) fn answer_refused_reads(&self, _: &HookCaller, _: &Person, _: &[Question], _: &mut [Answer]) {}

    pub(crate) fn take_note(&self, _: &HookCaller) -> Option<String> {
        None
    }
}

pub fn serve_guard() -> Result<()> {
    bail!("only Linux has a file guard")
}

pub fn serve_holder() -> Result<()> {
    serve_guard()
}

pub fn serve_reader() -> Result<()> {
    serve_guard()
}

pub fn serve_tag() -> Result<()> {
    serve_guard()
}
