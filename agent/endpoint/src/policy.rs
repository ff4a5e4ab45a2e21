//! Which policy is in force: the last verified bundle, else the local folder, else the catalog, monitoring.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow};
use hookward_adapters::{Meaning, VENDORS};
use hookward_events::{Event, EventType, Obstacle, Os, Outcome, Verdict, time};
use hookward_policies::bundle::{self, VerifiedBundle};
use hookward_policies::{Capability, Device, Policy, SPLIT_OR_SIMPLIFY, Source, UNJUDGED};
use hookward_protocol::message::{ReplyTable, Response};
use hookward_redact::Redactor;

use crate::identity::{Facts, Home, Person};
use crate::pauses::Pauses;
use crate::state::{PUBLIC, Saved, State, read_if_present, write_if_changed};

/// The bundle is kept twice, so that one damaged file does not end enforcement on a device that is offline.
pub const BUNDLE_FILES: [&str; 2] = ["bundle.json", "bundle.copy.json"];

/// What hooks need of the state folder when no daemon answers.
pub fn saved_files(state: &State) -> impl Iterator<Item = PathBuf> {
    BUNDLE_FILES.into_iter().map(|name| state.path(name)).chain([state.0.replies()])
}

/// The last local folder that compiled, for when it is broken or an ordinary user cannot read it.
impl Saved for Source {
    const FILE: &str = "local-policy.json";
    const MODE: u32 = PUBLIC;
}

pub enum Origin {
    Bundle(VerifiedBundle),
    Folder(Source),
    Catalog,
    /// There is a policy, and it cannot be loaded. Hooks get its last `on_error`.
    Missing,
}

pub struct InForce {
    pub policy: Policy,
    pub origin: Origin,
    /// Why the policy is not the one that it should be.
    pub fault: Option<String>,
    pub pauses: Mutex<Pauses>,
}

impl InForce {
    /// For commands that only read: what the hook would apply now.
    pub fn current(state: &State) -> Result<Self> {
        Self::load(state, &Facts::read(state).device())
    }

    /// Fails if there is a policy and no form of it can be loaded: the catalog is no stand-in for it.
    pub fn load(state: &State, device: &Device) -> Result<Self> {
        state.check_owner()?;
        let mut damage = None;
        for path in BUNDLE_FILES.map(|name| state.path(name)) {
            let open = || match read_if_present(&path)? {
                Some(bytes) => Self::from_bundle(bundle::reopen(&bytes)?, device).map(Some),
                None => Ok(None),
            };
            match open().with_context(|| format!("the saved bundle {} is damaged", path.display())) {
                Ok(Some(in_force)) => {
                    return Ok(Self {
                        pauses: Mutex::new(state.load().ok().flatten().unwrap_or_default()),
                        ..in_force
                    });
                }
                Ok(None) => {}
                Err(error) => damage = Some(error),
            }
        }
        damage.map_or_else(|| Self::from_folder(state, device), Err)
    }

    pub fn from_bundle(bundle: VerifiedBundle, device: &Device) -> Result<Self> {
        Ok(Self {
            policy: Policy::from_bundle(&bundle, device)?,
            origin: Origin::Bundle(bundle),
            fault: None,
            pauses: Mutex::default(),
        })
    }

    fn from_folder(state: &State, device: &Device) -> Result<Self> {
        let folder = state.policy_folder();
        if folder.try_exists().is_ok_and(|exists| !exists) {
            return Ok(Self {
                policy: Policy::from_source(&Source::default(), device)?,
                origin: Origin::Catalog,
                fault: None,
                pauses: Mutex::default(),
            });
        }
        let compile = |source: Source| -> Result<Self> {
            Ok(Self {
                policy: Policy::from_source(&source, device)?,
                origin: Origin::Folder(source),
                fault: None,
                pauses: Mutex::default(),
            })
        };
        Source::read(&folder).map_err(Into::into).and_then(compile).or_else(|error| {
            let fault = format!("the policy folder {} cannot be used: {error:#}", folder.display());
            let last_good = state.load()?.ok_or_else(|| anyhow!(fault.clone()))?;
            Ok(Self {
                fault: Some(format!("{fault}. Its last good form stays in force")),
                ..compile(last_good)?
            })
        })
    }

    /// No rules, and the settings that keep least.
    pub fn missing() -> Result<Self> {
        let source = Source::of([("policy.toml", "builtin_rules = false")]);
        Ok(Self {
            policy: Policy::from_source(&source, &Device::default())?,
            origin: Origin::Missing,
            fault: None,
            pauses: Mutex::default(),
        })
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.origin, Origin::Missing)
    }

    pub fn bundle(&self) -> Option<&VerifiedBundle> {
        match &self.origin {
            Origin::Bundle(bundle) => Some(bundle),
            _ => None,
        }
    }

    /// Leaves what the fallback and the relay need to go on with this policy when no daemon answers.
    pub fn save(&self, state: &State) -> Result<()> {
        match &self.origin {
            Origin::Bundle(bundle) => {
                for name in BUNDLE_FILES {
                    write_if_changed(&state.path(name), bundle.bytes(), PUBLIC)?;
                }
            }
            Origin::Folder(source) => state.save(source)?,
            Origin::Catalog => {}
            // Its last `on_error` must stay in the table.
            Origin::Missing => return Ok(()),
        }
        write_if_changed(&state.0.replies(), &self.replies().0, PUBLIC)
    }

    /// The relay knows neither the user nor the call, so only pauses and exceptions for everyone count here. It never
    /// asks, since it cannot tell who runs the hook, or whether anyone is there to answer.
    fn replies(&self) -> ReplyTable {
        let paused = self.paused_for("");
        let nowhere = Home::default();
        let context =
            hookward_policies::Context { paused: &paused, ..self.context(&nowhere, Capability::DenyOnly) };
        let response_to = |obstacle: Obstacle| {
            let finding = self.policy.unjudged(&Event::new(EventType::ToolCall), &obstacle, &context);
            if finding.outcome == Outcome::Blocked { Verdict::Deny } else { Verdict::Pass }
        };
        let usual = response_to(Obstacle::external(""));
        let usual_message = self.with_help(
            "Blocked by Hookward: it could not check this call, and the policy allows no unchecked call.",
        );
        let for_own_text = response_to(Obstacle::own_text(""));
        let own_text_message = self.with_help(&format!(
            "Blocked by Hookward: this call is too large or too slow to be judged in time. {SPLIT_OR_SIMPLIFY} \
             (rule {UNJUDGED})."
        ));
        let mut table = ReplyTable::default();
        let for_other_inputs =
            Response { stdout: usual_message.clone(), verdict: usual.to_string(), ..Response::default() };
        table.add("", crate::inputs::ingest::OP, &for_other_inputs);
        for vendor in VENDORS {
            for event in vendor.events {
                let ready = |verdict, message| {
                    let verdict = if event.can_block() { verdict } else { Verdict::Pass };
                    crate::hook::response(vendor.reply(event.name, verdict, message), verdict)
                };
                table.add(vendor.id, event.name, &ready(usual, &usual_message));
                if event.meaning == Meaning::Call {
                    table.add_for_own_text(vendor.id, event.name, &ready(for_own_text, &own_text_message));
                }
            }
        }
        table
    }

    pub fn context<'a>(&'a self, home: &'a Home, capability: Capability) -> hookward_policies::Context<'a> {
        hookward_policies::Context {
            os: Os::HOST,
            home: &home.path,
            real_home: &home.other_name,
            now: time::now(),
            capability,
            paused: &[],
        }
    }

    /// The rules that the console has turned down to monitoring for this user.
    pub fn paused_for(&self, user: &str) -> Vec<String> {
        crate::lock(&self.pauses).rules_for(self.policy.serial(), user, time::now())
    }

    pub fn redactor(&self, person: &Person) -> Redactor {
        let settings = self.policy.settings();
        Redactor { content: settings.content, commands: settings.commands, key: person.key.clone() }
    }

    /// The time before which nothing is kept.
    pub fn kept_since(&self) -> i64 {
        time::now() - i64::from(self.policy.settings().retention_days) * time::DAY
    }

    /// `message`, followed by whom the policy says to ask.
    pub fn with_help(&self, message: &str) -> String {
        format!("{message} {}", self.policy.settings().help).trim_end().to_owned()
    }
}
