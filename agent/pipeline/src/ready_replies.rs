//! The replies that the relay gives by itself, when neither the daemon nor the fallback answers.

use hookward_adapters::{Meaning, VENDORS, Vendor};
use hookward_events::{Event, EventType, Obstacle, Outcome, Verdict};
use hookward_policies::{Capability, Context, SPLIT_OR_SIMPLIFY, UNJUDGED};
use hookward_protocol::message::{ReplyTable, Response};

use crate::person::Home;
use crate::policy::PolicyInForce;
use crate::{hook, ingest};

/// Inputs other than hooks have their reply under this agent.
const NO_AGENT: &str = "";

pub fn table(in_force: &PolicyInForce) -> ReplyTable {
    let usual = response_to(Obstacle::external(""), in_force);
    let usual_message = in_force.with_help(
        "Blocked by Hookward: it could not check this call, and the policy allows no unchecked call.",
    );
    let for_own_text = response_to(Obstacle::own_text(""), in_force);
    let own_text_message = in_force.with_help(&format!(
        "Blocked by Hookward: this call is too large or too slow to be judged in time. {SPLIT_OR_SIMPLIFY} \
         (rule {UNJUDGED})."
    ));
    let mut table = ReplyTable::default();
    let for_other_inputs =
        Response { stdout: usual_message.clone(), verdict: usual.to_string(), ..Response::default() };
    table.add(NO_AGENT, ingest::OP, &for_other_inputs);
    for vendor in VENDORS {
        // The first reply for an event is the one that counts.
        if in_force.masks_output(&in_force.paused_for(None)) {
            add_withholding(&mut table, vendor, in_force);
        }
        for event in vendor.events {
            let ready = |verdict, message| {
                let verdict = if event.can_block() { verdict } else { Verdict::Pass };
                hook::response(vendor.reply(event.name, verdict, message), verdict)
            };
            table.add(vendor.id, event.name, &ready(usual, &usual_message));
            if event.meaning == Meaning::Call {
                table.add_for_own_text(vendor.id, event.name, &ready(for_own_text, &own_text_message));
            }
        }
    }
    table
}

fn add_withholding(table: &mut ReplyTable, vendor: &Vendor, in_force: &PolicyInForce) {
    let responses = |obstacle: Obstacle| {
        let reason = in_force.withheld_because(&obstacle.why);
        let is_stopped = response_to(obstacle, in_force) == Verdict::Deny;
        let replies = if is_stopped { vendor.withholding_replies(&reason) } else { Vec::new() };
        replies.into_iter().map(|(event, reply)| (event, hook::response(reply, Verdict::Deny)))
    };
    for (event, response) in responses(Obstacle::external("Hookward did not answer")) {
        table.add(vendor.id, event, &response);
    }
    for (event, response) in responses(Obstacle::own_text("it is too large to be searched in time")) {
        table.add_for_own_text(vendor.id, event, &response);
    }
}

/// The reply for `hookward ingest` and the MCP proxy. Its `stdout` is the message.
pub fn for_other_inputs(table: &ReplyTable) -> Response {
    table.find(NO_AGENT, ingest::OP).unwrap_or_default()
}

/// The relay knows neither the user nor the call, so only pauses and exceptions for everyone count here. It never
/// asks, since it cannot tell who runs the hook, or whether anyone is there to answer.
fn response_to(obstacle: Obstacle, in_force: &PolicyInForce) -> Verdict {
    let paused = in_force.paused_for(None);
    let nowhere = Home::default();
    let context = Context { paused: &paused, ..nowhere.context(Capability::DenyOnly) };
    let finding = in_force.policy.unjudged(&Event::new(EventType::ToolCall), &obstacle, &context);
    if finding.outcome == Outcome::Blocked { Verdict::Deny } else { Verdict::Pass }
}
