//! What a call's MCP server, skills and agent really are. A call names them only as its user chose to, so the caller
//! is asked to read the agent's settings. That is done only where a rule in force would use the answer.

use hookward_adapters::loads::{Findable, Identified, Inquiry, ServerCall, ServerHints, SkillUse};
use hookward_events::inventory::{ALLOWED_EXTENSIONS, ALLOWED_MCP_SERVERS, Approval, Identity, UNIDENTIFIED};
use hookward_events::{Event, EventType, text};
use hookward_policies::{Context, Policy};
use hookward_shell::{Answer, Question};

const VERSION_BYTES: usize = 64;

/// Fills in the identities of the call's first event, and the version of all of them.
pub(crate) fn fill_in(
    events: &mut [Event],
    hints: &ServerHints,
    policy: &Policy,
    context: &Context,
    ask: impl FnOnce(Question) -> Option<Answer>,
) {
    let Some(inquiry) = inquiry(events, hints, policy) else { return };
    let answer = serde_json::to_string(&inquiry).ok().and_then(|request| ask(Question::Identify(request)));
    let identified = match answer {
        Some(Answer::Text(answer)) => serde_json::from_str(&answer).ok(),
        _ => None,
    };
    let Identified { identities, version } = identified.unwrap_or_else(|| without_answer(&inquiry));
    // Where a call may mean several things, one that is not approved decides.
    let deciding = |list, names: fn(&Identity) -> &Vec<String>| {
        let all = || identities.iter().map(names).filter(|names| !names.is_empty());
        let unapproved = all().find(|names| policy.approval(list, names, context) == Approval::Unapproved);
        unapproved.or_else(|| all().next()).cloned().unwrap_or_default()
    };
    if let Some(first) = events.first_mut() {
        first.mcp_identity = deciding(ALLOWED_MCP_SERVERS, |identity| &identity.server);
        first.extension_identity = deciding(ALLOWED_EXTENSIONS, |identity| &identity.extension);
    }
    for event in events.iter_mut().filter(|event| event.cli_version.is_empty()) {
        event.cli_version = text::cut(&version, VERSION_BYTES).to_owned();
    }
}

fn inquiry(events: &[Event], hints: &ServerHints, policy: &Policy) -> Option<Inquiry> {
    let first =
        events.first().filter(|own| own.event_type.is_action() || own.event_type == EventType::PromptUser)?;
    let needs = policy.needs();
    // A server may come with a plugin.
    let server = if needs.servers || needs.extensions { ServerCall::of(first, hints) } else { None };
    let skills = if needs.extensions { SkillUse::all_in(events) } else { Vec::new() };
    let wants_version = first.cli_version.is_empty() && policy.has_oldest_version_for(&first.source_agent);
    (server.is_some() || !skills.is_empty() || wants_version).then(|| Inquiry {
        agent: first.source_agent.clone(),
        cwd: first.cwd.clone(),
        project: first.project_path.clone(),
        server,
        skills,
        wants_version,
        hashes_programs: policy.pins_content(ALLOWED_MCP_SERVERS),
        hashes_folders: policy.pins_content(ALLOWED_EXTENSIONS),
    })
}

/// What is surely a server or a skill is not approved. A word in a prompt, or a tool's name, may be neither.
fn without_answer(inquiry: &Inquiry) -> Identified {
    let unidentified = |is_used: bool| Vec::from_iter(is_used.then(|| UNIDENTIFIED.to_owned()));
    let identity = Identity {
        server: unidentified(inquiry.server.as_ref().is_some_and(|call| call.findable != Findable::Perhaps)),
        extension: unidentified(inquiry.skills.iter().any(|used| !matches!(used, SkillUse::Mentioned(_)))),
    };
    Identified { identities: vec![identity], version: String::new() }
}

/// For the events of one call from the proxy or the API, whose sender says what its server is.
pub(crate) fn take_senders_word(events: &mut [Event]) {
    let Some((first, others)) = events.split_first_mut() else { return };
    if !first.event_type.is_action() {
        first.mcp_identity.clear();
    } else if !first.mcp_server.is_empty() && first.mcp_identity.is_empty() {
        first.mcp_identity.push(UNIDENTIFIED.to_owned());
    }
    for event in others {
        event.mcp_identity.clear();
        event.extension_identity.clear();
    }
}
