//! The rules' matches on the scripts of a skill or a hook, which are read as text.

use hookward_events::inventory::Item;
use hookward_events::{
    Actor, Confidence, Event, EventType, Finding, Outcome, SourceType, Verdict, text, time,
};
use hookward_inputs::inventory::Script;
use hookward_pipeline::Person;
use hookward_policies::{Capability, Policy};

const TAG: &str = "inventory";

/// No finding quotes the script, which may hold a key. Each names its file.
pub(super) fn findings(item: &Item, script: &Script, policy: &Policy, person: &Person) -> Vec<Finding> {
    let event = Event {
        command: text::cut(&script.command, Script::MOST_BYTES).to_owned(),
        source_agent: item.agent.clone(),
        source_type: SourceType::Artifact,
        user: person.name.clone(),
        actor: Actor::Assistant,
        confidence: Confidence::High,
        timestamp: time::format(time::now()),
        ..Event::new(EventType::CommandExec)
    };
    let mut findings = policy.judge(&event, &person.home.context(Capability::TooLate)).findings;
    // These depend on where and by whom a command is run, and nothing is run here.
    let is_of_a_run =
        |finding: &Finding| ["control.", "hookward."].iter().any(|own| finding.rule_id.starts_with(own));
    findings.retain(|finding| !is_of_a_run(finding) && finding.outcome != Outcome::Excepted);
    for finding in &mut findings {
        finding.message = format!(
            "The {} {} has a command that matches this rule. It was read as text, and not seen to run.",
            item.kind.noun(),
            item.name
        );
        finding.subject = text::cut(&script.path, 1000).to_owned();
        finding.event_type = EventType::ConfigAgent;
        finding.event_ids.clear();
        finding.verdict = Verdict::Pass;
        finding.outcome = Outcome::Monitored;
        finding.tags.push(TAG.to_owned());
    }
    findings
}
