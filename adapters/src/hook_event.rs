//! A vendor's event: what it reports, and whether our answer to it counts.

use crate::output::{PLUGIN_CANNOT, Repeated, Replacement};
use crate::protocol::Sign;
use crate::reply::Form;

/// What a vendor's event reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    SessionStart,
    SessionEnd,
    SubagentStart,
    SubagentEnd,
    Prompt,
    /// The end of a turn, with the model's text where the vendor sends it.
    Reply,
    Reasoning,
    /// A tool is about to run.
    Call,
    /// A tool ran, well or badly.
    Result,
    Failure,
    /// The agent is about to ask its user.
    PermissionRequest,
    /// The agent consults its permissions, and may or may not ask its user.
    PermissionCheck,
    /// The user answered; the payload says how.
    PermissionAnswer,
    PermissionDenied,
    ConfigChange,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct HookEvent {
    /// The vendor's own name, as in its config and on the hook's command line.
    pub name: &'static str,
    pub meaning: Meaning,
    /// The first version that accepts the name, where an older one would drop the whole file for it.
    pub since: Option<&'static str>,
    /// The tools that the entry is for, where another of our entries sees the rest better.
    pub matcher: Option<&'static str>,
    /// The refusal that the vendor obeys here.
    pub(crate) deny: Option<Form>,
    pub(crate) asks: bool,
    /// The tool that the event stands for, where the payload names none.
    pub(crate) tool: Option<&'static str>,
    /// What the payload must show for the event to have its meaning. Without that it is `other`.
    pub(crate) when: Option<Sign>,
    /// A session's start seldom names its permission mode, and the mode can change, so each turn reports it.
    pub(crate) reports_mode: bool,
    /// "No opinion", where it differs from that of the vendor's other events.
    pub(crate) neutral: Option<&'static str>,
    /// The reply that takes the place of the tool's output here.
    pub(crate) replacement: Option<Replacement>,
    /// What a payload shows when the agent would ignore that reply.
    pub(crate) cannot_replace: Option<Sign>,
    pub(crate) repeated: Repeated,
    /// See [`Output::is_extra_call`](crate::Output::is_extra_call).
    pub(crate) is_extra_call: bool,
}

/// An event that we only observe.
pub(crate) const fn on(name: &'static str, meaning: Meaning) -> HookEvent {
    HookEvent {
        name,
        meaning,
        since: None,
        matcher: None,
        deny: None,
        asks: false,
        tool: None,
        when: None,
        reports_mode: matches!(meaning, Meaning::Prompt),
        neutral: None,
        replacement: None,
        cannot_replace: None,
        repeated: Repeated::Never,
        is_extra_call: false,
    }
}

impl HookEvent {
    pub fn can_block(&self) -> bool {
        self.deny.is_some()
    }

    /// Whether the vendor puts our question to its user. An unattended session may still rule that out.
    pub fn can_ask(&self) -> bool {
        self.asks
    }

    pub(crate) const fn denies(self, form: Form) -> Self {
        Self { deny: Some(form), ..self }
    }

    pub(crate) const fn masks(self, replacement: Replacement) -> Self {
        Self { replacement: Some(replacement), ..self }
    }

    pub(crate) const fn masks_unless(self, sign: Sign, replacement: Replacement) -> Self {
        Self { cannot_replace: Some(sign), ..self.masks(replacement) }
    }

    pub(crate) const fn masks_by_plugin(self) -> Self {
        self.masks_unless(PLUGIN_CANNOT, Replacement::Plugin)
    }

    pub(crate) const fn repeated(self, repeated: Repeated) -> Self {
        Self { repeated, ..self }
    }

    pub(crate) const fn extra_call(self) -> Self {
        Self { is_extra_call: true, ..self }
    }

    pub(crate) const fn asks(self) -> Self {
        Self { asks: true, ..self }
    }

    pub(crate) const fn since(self, version: &'static str) -> Self {
        Self { since: Some(version), ..self }
    }

    pub(crate) const fn matching(self, matcher: &'static str) -> Self {
        Self { matcher: Some(matcher), ..self }
    }

    pub(crate) const fn of_tool(self, tool: &'static str) -> Self {
        Self { tool: Some(tool), ..self }
    }

    pub(crate) const fn when(self, sign: Sign) -> Self {
        Self { when: Some(sign), ..self }
    }

    pub(crate) const fn reports_mode(self) -> Self {
        Self { reports_mode: true, ..self }
    }

    pub(crate) const fn neutral(self, stdout: &'static str) -> Self {
        Self { neutral: Some(stdout), ..self }
    }
}
