//! Records in OCSF 1.3.0: a finding is a Detection Finding, and an event an API Activity, since an agent's
//! step is a call of a tool and has no process or file of its own to report.

use hookward_events::{Event, EventType, Finding, Outcome, Record, Severity};
use serde_json::{Value, json};
use url::Url;

use super::line::{Line, NO_DEVICE};

/// An enumeration's number and caption.
type Named = (u32, &'static str);

pub fn record(line: &Line, console: Option<&Url>) -> Value {
    let mut record = match &line.record {
        Record::Finding(finding) => detection(line, finding, console),
        Record::Event(event) => activity(line, event),
        Record::Answer(_) => {
            classed(line, (0, "Uncategorized"), (0, "Base Event"), (0, "Unknown"), json!({}))
        }
    };
    prune(&mut record);
    // Our own fields, whole, so that the mapping loses nothing.
    record["unmapped"] = line.record.compact();
    if let Some(request) = &line.request {
        record["unmapped"]["request"] = json!(request);
    }
    record
}

fn classed(line: &Line, category: Named, class: Named, activity: Named, mut record: Value) -> Value {
    let severity = match line.severity() {
        Severity::Info => (1, "Informational"),
        Severity::Low => (2, "Low"),
        Severity::Medium => (3, "Medium"),
        Severity::High => (4, "High"),
        Severity::Critical => (5, "Critical"),
    };
    for (number_field, caption_field, (number, caption)) in [
        ("category_uid", "category_name", category),
        ("class_uid", "class_name", class),
        ("activity_id", "activity_name", activity),
        ("severity_id", "severity", severity),
    ] {
        record[number_field] = number.into();
        record[caption_field] = caption.into();
    }
    record["type_uid"] = (class.0 * 100 + activity.0).into();
    record["time"] = line.time().into();
    let metadata = &mut record["metadata"];
    metadata["version"] = "1.3.0".into();
    metadata["uid"] = line.delivery_id().into();
    metadata["logged_time"] = line.received().into();
    metadata["product"] =
        json!({"name": "Hookward", "vendor_name": "Hookward", "version": env!("CARGO_PKG_VERSION")});
    record
}

/// A device's name goes in `name`, as `hostname` must be valid in the DNS.
fn endpoint(line: &Line) -> Value {
    if line.device_id == NO_DEVICE {
        return Value::Null;
    }
    json!({"uid": line.device_id, "name": line.hostname, "type_id": 0, "owner": {"name": line.owner}, "hw_info": {"serial_number": line.hardware_serial}})
}

fn actor(agent: &str, user: &str, session: &str) -> Value {
    json!({"app_name": agent, "user": {"name": user}, "session": {"uid": session}})
}

fn or<'a>(text: &'a str, otherwise: &'a str) -> &'a str {
    if text.is_empty() { otherwise } else { text }
}

fn detection(line: &Line, finding: &Finding, console: Option<&Url>) -> Value {
    let (action, disposition) = match finding.outcome {
        _ if line.sequence == 0 => ((0, "Unknown"), (19, "Alert")),
        Outcome::Blocked => ((2, "Denied"), (2, "Blocked")),
        Outcome::Asked => ((99, "Asked"), (23, "Challenge")),
        Outcome::Excepted => ((1, "Allowed"), (1, "Allowed")),
        Outcome::Monitored | Outcome::AfterTheFact => ((1, "Allowed"), (15, "Detected")),
    };
    let rule = or(&finding.rule_id, "unknown");
    let subject = &finding.subject;
    let evidence = json!({"data": {"event_type": finding.event_type, "subject": subject}});
    let own = json!({
        "metadata": {"profiles": ["host", "security_control"], "correlation_uid": finding.action_id},
        "message": or(&finding.message, &finding.title),
        "action_id": action.0, "action": action.1, "disposition_id": disposition.0, "disposition": disposition.1,
        "finding_info": {
            "uid": finding.id, "title": or(&finding.title, rule), "types": finding.tags, "src_url": line.link(console),
            "analytic": {"type_id": 1, "type": "Rule", "uid": rule, "version": finding.rule_version},
        },
        "device": endpoint(line),
        "actor": actor(&finding.source_agent, &finding.user, &finding.session_id),
        "evidences": (!subject.is_empty()).then_some([evidence]),
    });
    let activity = if line.corrected { (2, "Update") } else { (1, "Create") };
    classed(line, (2, "Findings"), (2004, "Detection Finding"), activity, own)
}

fn activity(line: &Line, event: &Event) -> Value {
    let activity = match event.event_type {
        EventType::FileRead => (2, "Read"),
        EventType::FileWrite => (3, "Update"),
        EventType::FileDelete => (4, "Delete"),
        other => (99, other.as_str()),
    };
    let own = json!({
        "metadata": {"correlation_uid": event.action_id},
        "message": event.subject(),
        "api": {"operation": event.event_type, "service": {"name": event.tool_name}},
        "actor": actor(or(&event.source_agent, "unknown"), &event.user, &event.session_id),
        "src_endpoint": endpoint(line),
    });
    classed(line, (6, "Application Activity"), (6003, "API Activity"), activity, own)
}

/// OCSF leaves out what is not known. Says whether anything is left.
fn prune(value: &mut Value) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => {
            fields.retain(|_, field| prune(field));
            !fields.is_empty()
        }
        Value::Bool(_) | Value::Number(_) => true,
    }
}
