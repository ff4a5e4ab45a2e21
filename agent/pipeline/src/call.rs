//! Judging the events of one call, and what its caller is told.

use hookward_events::{Event, EventType, Finding, Obstacle, Os, Outcome, Verdict, proof, time};
use hookward_policies::protect::LaterLayers;
use hookward_policies::{Capability, Context, Judgement, SequenceState, UNJUDGED};
use hookward_shell::{Answer, Machine, Needs, Place, Question};

use crate::call_digest::CallDigest;
use crate::channel::{Channel, Witness};
use crate::notice::name_finding;
use crate::person::Person;
use crate::policy::PolicyInForce;

/// Of one call, this many events without a match are kept, and this many with. All of them are judged.
const EVENTS_KEPT: usize = 256;
/// Events with findings are kept until the call has this many findings.
const FINDINGS_KEPT: usize = 1024;
/// Of each list of effects, this many items are kept.
const EFFECTS_KEPT: usize = 32;

/// What has been found out about the caller's machine, and the way to ask for more. It serves one call.
pub struct Looker<'l> {
    machine: Machine,
    look_up: &'l mut dyn FnMut(&[Question]) -> Vec<Answer>,
    /// Whether the file guard holds for the caller.
    is_guarded: bool,
}

impl<'l> Looker<'l> {
    pub fn new(in_force: &PolicyInForce, look_up: &'l mut dyn FnMut(&[Question]) -> Vec<Answer>) -> Self {
        Self { machine: Machine::new(in_force.policy.needs()), look_up, is_guarded: false }
    }

    pub fn guarded(self, is_guarded: bool) -> Self {
        Self { is_guarded, ..self }
    }

    /// Looks up the repository that an event's folder is in, whatever the rules need.
    pub fn repository_of(&mut self, event: &Event, person: &Person) -> String {
        let place = person.home.context(Capability::TooLate).place();
        let mut machine = Machine::new(Needs { git: true, repository: true, ..Needs::default() });
        let find = |machine: &Machine| {
            hookward_shell::repository_of(event, &Place { machine: Some(machine), ..place })
        };
        machine.consult(find, &mut self.look_up)
    }

    pub(crate) fn ask(&mut self, question: Question) -> Option<Answer> {
        (self.look_up)(&[question]).pop()
    }
}

/// One event, as one source saw it.
#[derive(Clone)]
pub struct Sighting {
    pub event: Event,
    /// Stands for the event's arguments, so that sightings can be matched after they are redacted.
    pub digest: String,
    /// For a result or a permission: the digests that its action may have.
    pub action_digests: Vec<String>,
    pub witness: Witness,
    pub judgement: Judgement,
    /// How far its session's sequences have come, if that is to be saved with it.
    pub(crate) progress: Option<SavedProgress>,
}

/// The progress of the sequence rules in one project of a session, as the store keeps it.
#[derive(Clone)]
pub struct SavedProgress {
    /// A digest of the project's path.
    pub project: String,
    /// Rises with each change, so that an older form never replaces a newer one.
    pub revision: i64,
    pub json: String,
}

/// Events that arrived together and get one verdict.
#[derive(Clone)]
pub struct Call<'a> {
    pub in_force: &'a PolicyInForce,
    pub person: &'a Person,
    pub id: String,
    pub channel: Channel,
    pub capability: Capability,
    /// The system that the call was made on. Only an import's may not be this one.
    pub os: Os,
    pub sightings: Vec<Sighting>,
    /// How many events were past [`EVENTS_KEPT`].
    pub dropped: u32,
    /// The variables, such as `CODEX_HOME`, by which a hook call shows where the user keeps agents' folders.
    pub folder_variables: Vec<(String, String)>,
    /// `None` unless the call could be approved.
    pub(crate) digest: Option<CallDigest>,
    paused: Vec<String>,
}

impl<'a> Call<'a> {
    pub fn new(
        in_force: &'a PolicyInForce,
        person: &'a Person,
        id: &str,
        channel: Channel,
        capability: Capability,
    ) -> Self {
        let has_lasting_key = person.key_is_shared && !person.is_anonymous();
        let is_approvable = in_force.takes_requests() && has_lasting_key && capability != Capability::TooLate;
        Self {
            digest: is_approvable.then(CallDigest::default),
            in_force,
            person,
            id: id.to_owned(),
            channel,
            capability,
            os: Os::HOST,
            sightings: Vec::new(),
            dropped: 0,
            folder_variables: Vec::new(),
            paused: in_force.paused_for(Some(&person.name)),
        }
    }

    /// Judges one more event of the call. `unreadable` says why it may be incomplete.
    pub fn judge(&mut self, mut event: Event, witness: Witness, unreadable: Option<Obstacle>) {
        self.stamp(&mut event);
        event.verdict = Verdict::Pass;
        self.note_if_unreadable(unreadable.as_ref());
        let judgement = self.in_force.policy.judge_as_read(&event, unreadable, &self.context());
        self.add(event, witness, judgement);
    }

    /// As [`Self::judge`], against the machine as `looker` finds it.
    pub fn judge_on_machine(
        &mut self,
        mut event: Event,
        witness: Witness,
        unreadable: Option<Obstacle>,
        looker: &mut Looker,
    ) {
        self.stamp(&mut event);
        event.verdict = Verdict::Pass;
        self.note_if_unreadable(unreadable.as_ref());
        let Looker { machine, look_up, is_guarded } = looker;
        let masking = hookward_adapters::vendor(&event.source_agent).is_some_and(|vendor| vendor.can_mask());
        let context = Context { later_layers: LaterLayers { guard: *is_guarded, masking }, ..self.context() };
        let judgement = self.in_force.policy.judge_on_machine(&event, unreadable, &context, machine, look_up);
        self.add(event, witness, judgement);
    }

    /// Adds an event that there is no time to judge.
    pub fn add_unjudged(&mut self, mut event: Event, witness: Witness, obstacle: &Obstacle) {
        self.stamp(&mut event);
        let mut judgement = Judgement::default();
        judgement.add(self.in_force.policy.unjudged(&event, obstacle, &self.context()));
        self.add(event, witness, judgement);
    }

    /// An approval would also hold for any other call that differs only in the part that could not be read.
    fn note_if_unreadable(&mut self, unreadable: Option<&Obstacle>) {
        if unreadable.is_some() {
            self.digest = None;
        }
    }

    /// Makes the scripts and settings that were looked into a part of what an approval is bound to.
    pub(crate) fn bind_to_files(&mut self, looker: &Looker) {
        if let Some(digest) = &mut self.digest {
            digest.add_files(&self.person.key, looker.machine.files_read());
        }
    }

    /// Whether a grant could change what the caller is told.
    pub fn may_need_a_grant(&self) -> bool {
        self.digest.is_some() && (self.response() == Verdict::Deny || !self.is_final())
    }

    /// Whether the call is denied, and an operator could approve all that blocks it.
    pub(crate) fn is_requestable(&self) -> bool {
        let mut blocks = self.findings().filter(|finding| finding.outcome == Outcome::Blocked).peekable();
        self.digest.is_some()
            && blocks.peek().is_some()
            && blocks.all(|finding| self.in_force.may_approve(&finding.rule_id))
    }

    /// Turns a rule down to monitoring for the rest of this call.
    pub fn pause(&mut self, rule_id: &str) {
        self.paused.push(rule_id.to_owned());
    }

    /// Gives each action that has no repository yet the one that `find` says.
    pub fn name_repositories(&mut self, mut find: impl FnMut(&Event) -> String) {
        for Sighting { event, .. } in &mut self.sightings {
            if event.event_type.is_action() && event.repository.is_empty() {
                event.repository = find(event);
            }
        }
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

    pub(crate) fn context(&self) -> Context<'_> {
        context(self.os, self.person, self.capability, &self.paused)
    }

    fn add(&mut self, mut event: Event, witness: Witness, mut judgement: Judgement) {
        if event.event_type.is_action()
            && self.capability != Capability::TooLate
            && event.command.contains(proof::CANARY)
        {
            deny_canary(&mut judgement);
        }
        if let Some(finding) = self.written_mask(&event) {
            judgement.add(finding);
        }
        if let Some(digest) = &mut self.digest {
            digest.add_event(&self.person.key, &event, &judgement.effects);
        }
        if !self.has_room_for(&judgement) {
            self.dropped = self.dropped.saturating_add(1);
            return;
        }
        let (digest, action_digests) = self.digests(&event);
        event.tool_input = Default::default();
        keep_effects(&mut event, &mut judgement);
        let mut sighting = Sighting { event, digest, action_digests, witness, judgement, progress: None };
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

    /// Sets what only we may say of an event.
    pub fn stamp(&self, event: &mut Event) {
        if event.id.is_empty() {
            event.id = format!("{}-{}", self.id, self.sightings.len());
        }
        if time::parse(&event.timestamp).is_none() {
            event.timestamp = time::format(time::now());
        }
        let is_agent = hookward_adapters::vendor(&event.source_agent).is_some();
        if !is_agent && (self.channel.is_hook() || !hookward_adapters::sources::is_known(&event.source_agent))
        {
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
        if let Some(finding) = finding
            && self.is_requestable()
        {
            message += &format!(
                " If it is needed, the user can ask for it with `hookward request {} --reason TEXT`. Once that is \
                 approved, make exactly this call again.",
                finding.id
            );
        }
        self.in_force.with_help(&message)
    }

    /// Moves a session's sequences on by the event at `index`, and adds those that it finishes to its judgement.
    pub(crate) fn advance(&mut self, index: usize, state: &mut SequenceState) {
        let context = context(self.os, self.person, self.capability, &self.paused);
        let sighting = &mut self.sightings[index];
        self.in_force.policy.advance(state, &sighting.event, &mut sighting.judgement, &context);
        sighting.name_findings();
    }
}

fn context<'c>(os: Os, person: &'c Person, capability: Capability, paused: &'c [String]) -> Context<'c> {
    Context { os, paused, ..person.home.context(capability) }
}

impl Sighting {
    pub(crate) fn name_findings(&mut self) {
        for finding in &mut self.judgement.findings {
            name_finding(finding, &self.event);
        }
    }
}

/// Moves to the event what the analysis has found, so that it can be searched.
fn keep_effects(event: &mut Event, judgement: &mut Judgement) {
    let effects = std::mem::take(&mut judgement.effects);
    // The names in a folder are what a look-up has read, and lost work is in its finding's message.
    let is_kept = |name: &str| !["searched_files", "lost_work"].contains(&name);
    let lists = effects.lists().into_iter().filter(|(name, items)| is_kept(name) && !items.is_empty());
    event.effects = lists
        .map(|(name, items)| (name.to_owned(), items.iter().take(EFFECTS_KEPT).cloned().collect()))
        .collect();
    event.repository = std::mem::take(&mut judgement.repository);
    if event.git_branch.is_empty() {
        event.git_branch = std::mem::take(&mut judgement.branch);
    }
}

/// A proof's canary is denied in every mode, and is no finding.
fn deny_canary(judgement: &mut Judgement) {
    let message = "this is the harmless call with which Hookward checks its hook".into();
    judgement.verdict = Verdict::Deny;
    judgement.response = Verdict::Deny;
    judgement.reason = Some(Finding { rule_id: proof::RULE_ID.into(), message, ..Finding::default() });
}
