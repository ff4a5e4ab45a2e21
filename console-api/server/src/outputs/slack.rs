//! Findings as a Slack message. A device's words go only into the `text` elements of rich text, where a
//! mention or a link would have to be an element of its own.

use hookward_events::text::{first_chars, printable};
use hookward_events::{Finding, Record};
use serde_json::{Value, json};
use url::Url;

use super::line::Line;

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

fn block(line: &Line, finding: &Finding, console: Option<&Url>) -> Value {
    let title = format!("[{}] {}", finding.severity, short(&finding.title, 150));
    let outcome = match (finding.rule_id.starts_with("hookward."), line.corrected) {
        (true, _) => String::new(),
        (false, false) => finding.outcome.to_string(),
        (false, true) => format!("corrected to {}", finding.outcome),
    };
    let facts = [&outcome, &line.hostname, &finding.user, &finding.source_agent, &finding.rule_id];
    let facts: Vec<_> =
        facts.into_iter().filter(|fact| !fact.is_empty()).map(|fact| short(fact, 80)).collect();
    let mut section = vec![
        json!({"type": "text", "text": title, "style": {"bold": true}}),
        text(format!("\n{}\n", facts.join(" · "))),
    ];
    if !finding.message.is_empty() {
        section.push(text(short(&finding.message, 300) + "\n"));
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
    json!({"type": "rich_text", "elements": elements})
}
