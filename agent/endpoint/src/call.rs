//! The pipeline that every input takes: judge, redact, store.
//!
//! Judging needs no lock and no disk, so the verdict exists before anything that could fail or wait.

use hookward_events::tool_name::UNLISTED;
use hookward_events::{
    Event, EventType, Finding, Obstacle, Os, Outcome, Record, Severity, Verdict, proof, time,
};
use hookward_policies::{Capability, Context, Judgement, LONG_SUBJECT_BYTES, SequenceState, UNJUDGED};
use hookward_redact::Prepared;
use hookward_store::{Channel, Placed, Seen, Session, Tally, Witness, Writer};
use sha2::{Digest, Sha256};

use crate::identity::Person;
use crate::policy::InForce;
use crate::sequences::{SessionKey, States};

/// Of one call, this many events without a match are kept, and this many with. All of them are judged.
const EVENTS_KEPT: usize = 256;
/// Events with findings are kept until the call has this many findings.
const FINDINGS_KEPT: usize = 1024;

/// How many records were added.
#[derive(Clone, Copy, Default)]
pub struct Added {
    pub events: usize,
    pub findings: usize,
}

impl std::iter::Sum for Added {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            events: a.events + b.events,
            findings: a.findings + b.findings,
        })
    }
}

pub struct Sighting {
    pub event: Event,
    pub digest: String,
    pub action_digests: Vec<String>,
    pub witness: Witness,
    pub judgement: Judgement,
}

/// Events that arrived together and get one verdict.
pub struct Call<'a> {
    pub in_force: &'a InForce,
    /// With an empty name where nothing proves who sent the events.
    pub person: &'a Person,
    pub id: String,
    pub channel: Channel,
    pub capability: Capability,
    /// The system that the call was made on. Only an import's may not be this one.
    pub os: Os,
    pub sightings: Vec<Sighting>,
    /// Events past [`EVENTS_KEPT`].
    pub dropped: i64,
    /// States of sequence rules that the store does not have. [`Self::record`] goes on from them.
    pub unstored_states: States,
    /// The states that this call has led to.
    pub new_states: States,
    /// The variables, such as `CODEX_HOME`, by which a hook call shows where the user keeps agents' folders.
    pub folder_variables: Vec<(String, String)>,
    pub redactor: Prepared,
    paused: Vec<String>,
}

impl<'a> Call<'a> {
    pub fn new(
        in_force: &'a InForce,
        person: &'a Person,
        id: &str,
        channel: Channel,
        capability: Capability,
    ) -> Self {
        Self {
            in_force,
            person,
            id: id.to_owned(),
            channel,
            capability,
            os: Os::HOST,
            sightings: Vec::new(),
            dropped: 0,
            unstored_states: States::new(),
            new_states: States::new(),
            folder_variables: Vec::new(),
            redactor: Prepared::new(in_force.redactor(person)),
            paused: in_force.paused_for(&person.name),
        }
    }

    /// Judges one more event of the call. `unreadable` says why it may be incomplete.
    pub fn judge(&mut self, event: Event, witness: Witness, unreadable: Option<Obstacle>) {
        self.judge_whole(event, witness, unreadable);
        self.prepare_to_keep();
    }

    /// As [`Self::judge`], for a caller in a hurry, who must call [`Self::prepare_to_keep`] before the call is kept.
    pub fn judge_whole(&mut self, mut event: Event, witness: Witness, unreadable: Option<Obstacle>) {
        self.stamp(&mut event);
        event.verdict = Verdict::Pass;
        let judgement = self.in_force.policy.judge_as_read(&event, unreadable, &self.context());
        self.add(event, witness, judgement);
    }

    /// Adds an event that there is no time to judge. It needs [`Self::prepare_to_keep`] too.
    pub fn add_unjudged(&mut self, mut event: Event, witness: Witness, obstacle: &Obstacle) {
        self.stamp(&mut event);
        let mut judgement = Judgement::default();
        judgement.add(self.in_force.policy.unjudged(&event, obstacle, &self.context()));
        self.add(event, witness, judgement);
    }

    /// Whether no sequence could make the response stricter, whatever came before in the session.
    pub fn is_final(&self) -> bool {
        self.response() == Verdict::Deny
            || self.sightings.iter().all(|sighting| sighting.judgement.is_final())
    }

    /// For a call that its own size or cost kept from the daemon, which alone knows how far sequences have come.
    pub fn doubt_sequences(&mut self) {
        let obstacle =
            Obstacle::own_text("it is too large or too slow to be checked against the calls before it");
        let Some(index) = self.sightings.iter().position(|sighting| !sighting.judgement.is_final()) else {
            return;
        };
        let finding = self.in_force.policy.unjudged(&self.sightings[index].event, &obstacle, &self.context());
        self.sightings[index].judgement.add(finding);
        self.sightings[index].name_findings();
    }

    fn context(&self) -> Context<'_> {
        Context {
            os: self.os,
            paused: &self.paused,
            ..self.in_force.context(&self.person.home, self.capability)
        }
    }

    fn add(&mut self, mut event: Event, witness: Witness, mut judgement: Judgement) {
        if event.event_type.is_action()
            && self.capability != Capability::TooLate
            && event.command.contains(proof::CANARY)
        {
            deny_canary(&mut judgement);
        }
        if !self.has_room_for(&judgement) {
            self.dropped += 1;
            return;
        }
        let (digest, action_digests) = self.digests(&event);
        event.tool_input = Default::default();
        let mut sighting = Sighting { event, digest, action_digests, witness, judgement };
        sighting.name_findings();
        self.sightings.push(sighting);
    }

    /// There is always room for an event that makes the response stricter.
    fn has_room_for(&self, judgement: &Judgement) -> bool {
        if judgement.response > self.response() {
            return true;
        }
        let is_quiet = |judgement: &Judgement| {
            judgement.findings.is_empty() && judgement.response == Verdict::Pass && !judgement.is_step()
        };
        let alike = self.sightings.iter().filter(|kept| is_quiet(&kept.judgement) == is_quiet(judgement));
        alike.count() < EVENTS_KEPT && (is_quiet(judgement) || self.findings().count() < FINDINGS_KEPT)
    }

    /// Does the costly part of redacting, so that it is not done while the store is held. A long event comes down to
    /// what is kept of it, and is then cheap to copy.
    pub fn prepare_to_keep(&mut self) {
        let is_long = |event: &Event| {
            [&event.command, &event.file_path, &event.url, &event.content, &event.content_preview]
                .iter()
                .any(|text| text.len() > LONG_SUBJECT_BYTES)
                || event.subject().len() > LONG_SUBJECT_BYTES
        };
        for sighting in self.sightings.iter_mut().filter(|sighting| is_long(&sighting.event)) {
            let whole = std::mem::take(&mut sighting.event);
            // Sequences go by the project as the agent named it.
            let project_path = whole.project_path.clone();
            let kept = self.redactor.event(whole).into_inner();
            sighting.judgement.fill_in_subject(kept.subject());
            sighting.event = Event { project_path, ..kept };
        }
        for sighting in &self.sightings {
            self.redactor.prepare(&sighting.event);
        }
    }

    /// Sets what only we may say of an event.
    pub fn stamp(&self, event: &mut Event) {
        if event.id.is_empty() {
            event.id = format!("{}-{}", self.id, self.sightings.len());
        }
        if time::parse(&event.timestamp).is_none() {
            event.timestamp = time::format(time::now());
        }
        let is_agent = hookward_adapters::vendor(&event.source_agent).is_some();
        if !is_agent && (self.channel.is_hook || !hookward_adapters::sources::is_known(&event.source_agent)) {
            event.source_agent = "unknown".into();
        }
        event.user.clone_from(&self.person.name);
        event.call_id.clone_from(&self.id);
        event.action_id.clear();
    }

    /// The event's own digest, and for a result or a permission those that its action may have.
    pub fn digests(&self, event: &Event) -> (String, Vec<String>) {
        use EventType::*;
        let key = &self.person.key;
        match event.event_type {
            _ if !self.person.key_is_shared => (String::new(), Vec::new()),
            kind if kind.is_action() => (key.action(kind, event), Vec::new()),
            CommandResult | ToolResult | PermissionRequested | PermissionApproved | PermissionDenied => {
                let kinds: &[EventType] = match event {
                    _ if !event.command.is_empty() => &[CommandExec],
                    _ if !event.file_path.is_empty() => &[FileWrite, FileRead, FileDelete],
                    _ if !event.url.is_empty() => &[NetworkIndicator],
                    _ if !event.tool_name.is_empty() => &[ToolCall],
                    _ => &[],
                };
                (
                    key.action(event.event_type, event),
                    kinds.iter().map(|kind| key.action(*kind, event)).collect(),
                )
            }
            Other => (key.digest(&[&event.vendor_event.to_ascii_lowercase()]), Vec::new()),
            kind => (key.digest(&[kind.as_str(), &event.sub_agent, event.content.trim()]), Vec::new()),
        }
    }

    /// What the agent is told to do.
    pub fn response(&self) -> Verdict {
        self.sightings.iter().map(|sighting| sighting.judgement.response).max().unwrap_or_default()
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.sightings.iter().flat_map(|sighting| &sighting.judgement.findings)
    }

    /// What the model and the developer are told with a deny or a question.
    pub fn message(&self) -> String {
        let response = self.response();
        let deciding =
            self.sightings.iter().map(|sighting| &sighting.judgement).filter(|own| own.response == response);
        let Some(reason) = deciding.filter_map(|judgement| judgement.reason.as_ref()).next() else {
            return String::new();
        };
        let opening = if response == Verdict::Ask { "Hookward asks first" } else { "Blocked by Hookward" };
        let why = if reason.message.is_empty() { &reason.title } else { &reason.message };
        // A sequence past its `max_matches` still denies, with no finding to cite.
        let finding = self.findings().find(|finding| finding.rule_id == reason.rule_id);
        let cited = finding.map(|finding| format!(", finding {}", finding.id)).unwrap_or_default();
        let mut message =
            format!("{opening}: {} (rule {}{cited}).", why.trim_end_matches('.'), reason.rule_id);
        // Whoever approves the call should know that the rule may not be the worst of it.
        let is_unjudged =
            |finding: &&Finding| finding.rule_id == UNJUDGED && finding.outcome == Outcome::Asked;
        if response == Verdict::Ask
            && reason.rule_id != UNJUDGED
            && let Some(unjudged) = self.findings().find(is_unjudged)
        {
            message += &format!(" {}.", unjudged.message);
        }
        self.in_force.with_help(&message)
    }

    /// Matches the call with its other sightings, runs the sequence rules, and appends its records. Records that
    /// are already stored are passed over.
    pub fn record(&mut self, writer: &mut Writer) -> hookward_store::Result<Added> {
        let mut added = Added::default();
        let mut actions = Vec::new();
        for index in 0..self.sightings.len() {
            let sighting = &mut self.sightings[index];
            sighting.join_hooked_session(writer, &self.channel)?;
            let event = self.redactor.event(sighting.event.clone());
            let Some(session) = writer.session(&event, &self.channel)? else { continue };
            if writer.holds(&event.user, &event.id)? {
                continue;
            }
            let Sighting { digest, action_digests, witness, .. } = &*sighting;
            let placed =
                writer.place(&session, &Seen { event: &event, digest, action_digests, witness: *witness })?;
            sighting.event.action_id.clone_from(&placed.action_id);
            self.advance(index, writer, &session, &placed)?;

            let sighting = &mut self.sightings[index];
            sighting.add_tampering(&placed, self.in_force.policy.serial());
            sighting.name_findings();
            // A transcript also holds the tools that a model made up, and that no agent has.
            if self.channel.is_hook && names_an_unlisted_tool(&event) {
                let time = time::parse(&event.timestamp).unwrap_or_default();
                writer.note_unlisted_tool(&event.user, &event.source_agent, &event.tool_name, time)?;
            }
            let is_action = event.event_type.is_action();
            let record = event.into_record(&placed.action_id, sighting.judgement.verdict);
            added.events += usize::from(writer.append(&record, placed.repeat)?);
            added.findings += sighting.raise(writer, &session, &self.redactor)?;
            if is_action {
                actions.push(placed);
            }
        }
        if self.channel.is_hook && self.response() == Verdict::Deny {
            actions.iter().try_for_each(|placed| writer.set_denied(placed))?;
        }
        if let Some(Sighting { event, .. }) = self.sightings.first().filter(|_| added.events > 0) {
            let mut tally = Tally { records: (added.events + added.findings) as i64, ..Tally::default() };
            self.count(&mut tally, event, actions.iter().any(|placed| !placed.repeat));
            writer.tally(&event.user, &event.source_agent, &tally)?;
        }
        Ok(added)
    }

    /// For a call that is already stored: adds the findings that this judging gave and that one did not.
    pub fn raise_missing(&mut self, writer: &mut Writer) -> hookward_store::Result<Added> {
        let mut added = Added::default();
        for sighting in &mut self.sightings {
            let Some(Record::Event(stored)) = writer.record(&self.person.name, &sighting.event.id)? else {
                continue;
            };
            sighting.event.action_id.clone_from(&stored.action_id);
            let Some(session) = writer.session(&self.redactor.event(*stored), &self.channel)? else {
                continue;
            };
            let findings = sighting.raise(writer, &session, &self.redactor)?;
            let tally = Tally { records: findings as i64, ..Tally::default() };
            writer.tally(&self.person.name, &sighting.event.source_agent, &tally)?;
            added.findings += findings;
        }
        Ok(added)
    }

    fn advance(
        &mut self,
        index: usize,
        writer: &Writer,
        session: &Session,
        placed: &Placed,
    ) -> hookward_store::Result<()> {
        let event = &self.sightings[index].event;
        // A second hook entry must give the first one's verdict, so it asks too; the engine counts the step once.
        let is_news =
            !placed.repeat || (self.capability != Capability::TooLate && event.event_type.is_action());
        if !self.in_force.policy.has_sequences() || event.session_id.is_empty() || !is_news {
            return Ok(());
        }
        let key = SessionKey::of(event, self.person);
        let before = writer.sequence_state(session, &key.project)?;
        let stored = || serde_json::from_str(before.as_deref()?).ok();
        let mut state = self.unstored_states.remove(&key).or_else(stored).unwrap_or_default();
        self.advance_state(index, &mut state);
        if before.is_some() || state != SequenceState::default() {
            let after = serde_json::to_string(&state)?;
            if before.as_ref() != Some(&after) {
                writer.set_sequence_state(session, &key.project, &after)?;
            }
        }
        self.new_states.insert(key, state);
        Ok(())
    }

    /// Runs the sequence rules for a call that the store did not take. `latest` gives a session's state.
    pub fn advance_without_store(&mut self, latest: impl Fn(&SessionKey) -> SequenceState) {
        self.new_states.clear();
        for index in 0..self.sightings.len() {
            let key = SessionKey::of(&self.sightings[index].event, self.person);
            let mut state = self.new_states.remove(&key).unwrap_or_else(|| latest(&key));
            self.advance_state(index, &mut state);
            self.sightings[index].name_findings();
            self.new_states.insert(key, state);
        }
    }

    fn advance_state(&mut self, index: usize, state: &mut SequenceState) {
        let context = Context {
            os: self.os,
            paused: &self.paused,
            ..self.in_force.context(&self.person.home, self.capability)
        };
        let Sighting { event, judgement, .. } = &mut self.sightings[index];
        self.in_force.policy.advance(state, event, judgement, &context);
    }

    fn count(&self, tally: &mut Tally, first: &Event, has_new_action: bool) {
        tally.losses = self.dropped;
        if proof::is_proof_folder(&first.cwd) || first.user.is_empty() {
            return;
        }
        tally.last_use = time::parse(&first.timestamp).unwrap_or_default();
        if self.channel.is_hook {
            let unjudged = self.findings().any(|finding| finding.rule_id == UNJUDGED);
            tally.last_hook = tally.last_use;
            tally.calls = i64::from(has_new_action);
            tally.denies = i64::from(has_new_action && self.response() == Verdict::Deny);
            tally.errors = i64::from(unjudged);
            // Its transcript will show calls that we hold no readable record of.
            if self.dropped > 0 || (unjudged && !first.event_type.is_action()) {
                tally.last_loss = i64::MAX;
            }
        }
    }
}

impl Sighting {
    fn name_findings(&mut self) {
        for finding in self.judgement.findings.iter_mut().filter(|finding| finding.id.is_empty()) {
            finding.id = finding_id(&[&self.event.user, &self.event.id, &finding.rule_id, &finding.message]);
        }
    }

    fn add_tampering(&mut self, placed: &Placed, bundle_serial: u64) {
        let noticed = [
            (
                placed.rewritten,
                "hookward.call_rewritten",
                "A call was changed after it was judged",
                "The hook saw this call with other arguments. Look for another hook or a plugin that rewrites calls.",
            ),
            (
                placed.deny_ignored,
                "hookward.deny_ignored",
                "A denied call ran all the same",
                "The agent's transcript shows that it ran a call that Hookward denied.",
            ),
        ];
        for (_, rule_id, title, message) in noticed.into_iter().filter(|(happened, ..)| *happened) {
            self.judgement
                .findings
                .push(Finding { bundle_serial, ..notice(rule_id, title, message, &self.event) });
        }
    }

    /// Stores the findings, and gives each the id of the one that stands for it. Gives how many were added.
    fn raise(
        &mut self,
        writer: &mut Writer,
        session: &Session,
        redactor: &Prepared,
    ) -> hookward_store::Result<usize> {
        let mut added = 0;
        for finding in &mut self.judgement.findings {
            finding.action_id.clone_from(&self.event.action_id);
            let (standing, is_new) = writer.raise(session, &redactor.finding_record(finding.clone()))?;
            finding.id = standing;
            added += usize::from(is_new);
        }
        Ok(added)
    }
}

fn names_an_unlisted_tool(event: &Event) -> bool {
    event.event_type == EventType::ToolCall && event.has_tag(UNLISTED) && !event.tool_name.is_empty()
}

/// Short enough to read out to a help desk, and the same from the daemon and from the fallback.
pub fn finding_id(parts: &[&str]) -> String {
    format!("f-{}", hex::encode(&Sha256::digest(parts.join("\n"))[..7]))
}

/// A finding that Hookward itself raises about `event`. Its id is still empty.
pub fn notice(rule_id: &str, title: &str, message: &str, event: &Event) -> Finding {
    Finding {
        rule_id: rule_id.into(),
        title: title.into(),
        message: message.into(),
        severity: Severity::High,
        tags: vec!["attack.t1562.001".into()],
        outcome: Outcome::AfterTheFact,
        ..Finding::about(event)
    }
}

/// A proof's canary is denied in every mode, and is no finding.
fn deny_canary(judgement: &mut Judgement) {
    let message = "this is the harmless call with which Hookward checks its hook".into();
    judgement.verdict = Verdict::Deny;
    judgement.response = Verdict::Deny;
    judgement.reason = Some(Finding { rule_id: proof::RULE_ID.into(), message, ..Finding::default() });
}
