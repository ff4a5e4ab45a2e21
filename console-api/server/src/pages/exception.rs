//! The exception to paste into `policy.toml`. It covers one action, for those who needed it, for 30 days.

use std::collections::BTreeSet;

use hookward_events::DIGEST_PREFIX;
use hookward_events::secrets::{BODY_PREFIX, MASK};
use hookward_events::time::DAY;
use hookward_events::{Event, EventType, Finding, Outcome, Verdict};
use hookward_wire::request::{Block, ExceptionRequest};
use maud::{Markup, html};

use super::ui;
use crate::db::Tx;
use crate::list::Time;
use crate::problem::Result;
use crate::records::findings::{self, FindingView};

/// A string that TOML and CEL both read back exactly. The device chose the text, so it stays on one line, where it
/// cannot add a key, and nothing in it is invisible.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            _ if c.is_control() || ui::text(&c.to_string()) != c.to_string() => {
                quoted.push_str(&format!("\\U{:08x}", u32::from(c)));
            }
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// Whether the device uploaded the text as it was, with nothing masked, hashed or cut off.
fn is_whole(text: &str) -> bool {
    ![MASK, BODY_PREFIX, DIGEST_PREFIX].iter().any(|mark| text.contains(mark)) && !text.ends_with('…')
}

/// The field of the event that names the action, and its text.
fn action<'a>(finding: &'a Finding, event: Option<&'a Event>) -> Option<(&'static str, &'a str)> {
    if let Some(event) = event {
        let fields = [
            ("command", &event.command),
            ("file_path", &event.file_path),
            ("url", &event.url),
            ("tool_name", &event.tool_name),
        ];
        return fields
            .into_iter()
            .find(|(_, text)| !text.is_empty())
            .map(|(field, text)| (field, text.as_str()));
    }
    Some((field_of(finding.event_type)?, finding.subject.as_str())).filter(|(_, text)| !text.is_empty())
}

fn field_of(event_type: EventType) -> Option<&'static str> {
    match event_type {
        EventType::CommandExec => Some("command"),
        EventType::FileRead | EventType::FileWrite | EventType::FileDelete => Some("file_path"),
        EventType::NetworkIndicator => Some("url"),
        EventType::ToolCall => Some("tool_name"),
        _ => None,
    }
}

/// The condition that only this action meets. `event` is the action that matched, if the console has it.
fn condition(finding: &Finding, event: Option<&Event>) -> Option<String> {
    let (field, text) = action(finding, event)?;
    Some(condition_on(field, text, event.map_or(finding.event_type, |event| event.event_type)))
}

fn condition_on(field: &str, text: &str, event_type: EventType) -> String {
    let mut condition = format!("event.{field} == {}", quoted(text));
    if field == "file_path" {
        // Allowing a read of a file must not allow a change to it.
        condition += &format!(" && event.event_type == \"{event_type}\"");
    }
    condition
}

/// Whom an exception is for, and why.
struct Beneficiaries<'a> {
    users: BTreeSet<&'a str>,
    devices: BTreeSet<&'a str>,
    reason: String,
}

fn exception(whom: &Beneficiaries, rule_id: &str, condition: &str, now: i64) -> String {
    let mut lines =
        vec!["[[exceptions]]".to_owned(), format!("rule = {}", quoted(&rule_id.replace('*', "")))];
    for (key, names) in [("users", &whom.users), ("devices", &whom.devices)] {
        let names: Vec<_> = names.iter().filter(|name| !name.is_empty()).map(|name| quoted(name)).collect();
        if !names.is_empty() {
            lines.push(format!("{key} = [{}]", names.join(", ")));
        }
    }
    // A literal string is easier to read, but cannot hold its own quote.
    let condition = if condition.contains('\'') { quoted(condition) } else { format!("'{condition}'") };
    lines.push(format!("when = {condition}"));
    lines.push(format!("expires = {}", Time(now + 30 * DAY).date()));
    lines.push(format!("reason = {}", quoted(&whom.reason)));
    lines.join("\n")
}

fn masking_notice(text: &str) -> Markup {
    html! {
        @if !is_whole(text) {
            p.notice.warn { "The device masked part of this action, so this " code { "when" } " will not hold. Rewrite it to test the rest." }
        }
    }
}

/// For a call that is approved again and again. `approvals` has the user and the device id of each.
pub fn recurring_card(request: &ExceptionRequest, approvals: &[(String, String)], now: i64) -> Markup {
    let whom = Beneficiaries {
        users: approvals.iter().map(|(user, _)| user.as_str()).collect(),
        devices: approvals.iter().map(|(_, device_id)| device_id.as_str()).collect(),
        reason: format!("Approved {} times, as in request {}", approvals.len(), request.id),
    };
    let for_block = |block: &Block| {
        let condition = condition_on(field_of(block.event_type)?, &block.subject, block.event_type);
        Some(exception(&whom, &block.rule_id, &condition, now))
    };
    let exceptions: Vec<_> = request.blocks.iter().filter_map(for_block).collect();
    let body = html! {
        p.muted {
            "This call has had " (approvals.len()) " approvals lately. To spare the asking, add this to the end of "
            code { "policy.toml" } ", then build and push the bundle. It goes by the call's text, in any folder."
        }
        (masking_notice(request.subject()))
        pre.copy #exception { (exceptions.join("\n\n")) }
    };
    html! { @if !exceptions.is_empty() { (ui::card("An exception to sign", html! {}, body)) } }
}

/// `event` is the action that matched, if the console has it.
pub fn card(tx: &Tx, view: &FindingView, event: Option<&Event>, now: i64) -> Result<Markup> {
    const TITLE: &str = "If this should be allowed";
    let Some((field, text)) = action(&view.finding, event) else {
        let advice = "The console does not know enough of this action to name it. Write an exception with a `when` of your own.";
        return Ok(ui::card(TITLE, html! {}, html! { p.muted { (advice) } }));
    };
    // One call can be several actions, as when a patch changes several files, and any of them stops it.
    let mut lifted = BTreeSet::new();
    for FindingView { finding, number, .. } in findings::of_same_call(tx, view)? {
        let stops_the_call = finding.verdict != Verdict::Pass && finding.outcome != Outcome::Excepted;
        if stops_the_call || number == view.number {
            let own_event = event.filter(|event| finding.event_ids.contains(&event.id));
            lifted.extend(condition(&finding, own_event).map(|condition| (finding.rule_id, condition)));
        }
    }
    let whom = Beneficiaries {
        users: [view.finding.user.as_str()].into(),
        devices: [view.device_id.as_str()].into(),
        reason: format!("Finding {}", view.finding.id),
    };
    let exceptions: Vec<_> =
        lifted.iter().map(|(rule_id, condition)| exception(&whom, rule_id, condition, now)).collect();
    let body = html! {
        p.muted {
            "Add this to the end of " code { "policy.toml" } ", then build and push the bundle. "
            @if field == "tool_name" { "It allows any call of this tool" } @else { "It allows only this action" }
            ", for this user on this device"
            @if exceptions.len() > 1 { ", under every rule that would stop the call" } "."
        }
        (masking_notice(text))
        pre.copy #exception { (exceptions.join("\n\n")) }
    };
    Ok(ui::card(TITLE, html! {}, body))
}
