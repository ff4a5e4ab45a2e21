//! Findings as a Slack message. A device's words go only into the `text` elements of rich text, where a
//! mention or a link would have to be an element of its own.

use hookward_events::text::{first_chars, printable};
use hookward_events::time::MINUTE;
use hookward_events::{Finding, Outcome, Record};
use serde_json::{Value, json};
use url::Url;

use super::line::Line;
use super::repeats;

pub fn message(lines: &[Line], console: Option<&Url>) -> Value {
    let block = |line: &Line| match &line.record {
        Record::Finding(finding) => Some(block(line, finding, console)),
        _ => None,
    };
    let worst = lines.iter().map(Line::severity).max().unwrap_or_default();
    // Slack reads markup in this field, which notifications show, so it has our words alone.
    let summary = match lines.len() {
        1 => format!("Hookward: a finding of severity {worst}"),
        count => format!("Hookward: {count} findings of severity up to {worst}"),
    };
    let blocks: Vec<_> = lines.iter().filter_map(block).collect();
    json!({"text": summary, "blocks": blocks, "unfurl_links": false, "unfurl_media": false})
}

fn short(others: &str, most: usize) -> String {
    let shown = printable(others);
    let start = first_chars(&shown, most);
    format!("{start}{}", if start.len() < shown.len() { "…" } else { "" })
}

fn text(words: String) -> Value {
    json!({"type": "text", "text": words})
}

fn in_words(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Blocked => "blocked",
        Outcome::Asked => "the user was asked",
        Outcome::Monitored => "allowed, only monitored",
        Outcome::Excepted => "allowed by an exception",
        Outcome::AfterTheFact => "seen too late to block",
    }
}

fn block(line: &Line, finding: &Finding, console: Option<&Url>) -> Value {
    let mut title = format!("[{}] {}", finding.severity, short(&finding.title, 150));
    if line.repeats > 0 {
        title += &format!(": {} more in {} minutes. The latest:", line.repeats, repeats::WINDOW / MINUTE);
    }
    let is_ours = finding.rule_id.starts_with("hookward.");
    let outcome = match (is_ours, line.corrected) {
        (true, _) => String::new(),
        (false, false) => in_words(finding.outcome).to_owned(),
        (false, true) => format!("corrected to {}", in_words(finding.outcome)),
    };
    let owner = if line.owner.is_empty() { String::new() } else { format!("owner {}", line.owner) };
    let facts = [
        &outcome,
        &line.hostname,
        &owner,
        &finding.user,
        &finding.source_agent,
        &finding.repository,
        &finding.rule_id,
    ];
    let facts: Vec<_> =
        facts.into_iter().filter(|fact| !fact.is_empty()).map(|fact| short(fact, 80)).collect();
    let mut section = vec![
        json!({"type": "text", "text": title, "style": {"bold": true}}),
        text(format!("\n{}\n", facts.join(" · "))),
    ];
    // A rule's message tells the developer why a call was stopped, so it would mislead about one that ran.
    let was_let_through = matches!(finding.outcome, Outcome::Monitored | Outcome::AfterTheFact);
    if !finding.message.is_empty() && (is_ours || !was_let_through) {
        section.push(text(short(&finding.message, if line.request.is_some() { 1000 } else { 300 }) + "\n"));
    }
    section.extend(
        line.link(console).map(|url| json!({"type": "link", "url": url, "text": "Open in Hookward"})),
    );
    let mut elements = vec![json!({"type": "rich_text_section", "elements": section})];
    if !finding.subject.is_empty() {
        elements.push(
            json!({"type": "rich_text_preformatted", "elements": [text(short(&finding.subject, 300))]}),
        );
    }
    if let Some(request) = line.request.as_ref().filter(|request| !request.actions_before.is_empty()) {
        let actions: Vec<_> = request.actions_before.iter().map(|action| short(action, 200)).collect();
        elements.extend([
            json!({"type": "rich_text_section", "elements": [text("Just before it, the session had:".to_owned())]}),
            json!({"type": "rich_text_preformatted", "elements": [text(actions.join("\n"))]}),
        ]);
    }
    json!({"type": "rich_text", "elements": elements})
}
