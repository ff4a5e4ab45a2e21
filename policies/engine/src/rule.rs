//! One rule file, read and checked.

use hookward_events::{Severity, Verdict};
use serde::Deserialize;
use serde_saphyr::Spanned;
use sha2::{Digest, Sha256};

use crate::expr::{Condition, Options, Phrase, Texts, Usage};
use crate::problem::{File, Problem, Problems, suggest};
use crate::ruleset::Language;

const MAX_MESSAGE_BYTES: usize = 512;

pub struct Rule {
    pub id: String,
    pub version: String,
    pub title: String,
    pub severity: Severity,
    pub description: String,
    pub tags: Vec<String>,
    pub deny_message: String,
    /// The device groups that it applies to. None means every device.
    pub groups: Vec<String>,
    pub in_catalog: bool,
    pub file: String,
    pub(crate) enabled: bool,
    /// What its own keys ask for.
    pub(crate) verdict: Verdict,
    pub(crate) body: Body,
    /// A sentence about the call, which follows `deny_message`.
    pub(crate) detail: Option<Phrase>,
    pub(crate) usage: Usage,
    /// Changes whenever what the rule matches does.
    pub(crate) fingerprint: String,
}

pub(crate) enum Body {
    Single(Condition),
    Sequence(Sequence),
}

pub(crate) struct Sequence {
    pub steps: Vec<Condition>,
    /// For two steps that must have a value in common, such as a path: the values of each.
    pub about: Option<Box<[Texts; 2]>>,
    pub within_millis: Option<i64>,
    pub within_events: Option<u64>,
    pub max_matches: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    id: Spanned<String>,
    version: Spanned<String>,
    title: Spanned<String>,
    severity: Spanned<String>,
    description: Option<String>,
    tags: Option<Vec<String>>,
    enabled: Option<bool>,
    expr: Option<Spanned<String>>,
    sequence: Option<Spanned<SequenceKeys>>,
    enforce: Option<bool>,
    deny_message: Option<Spanned<String>>,
    detail: Option<Spanned<String>>,
    action: Option<Spanned<String>>,
    groups: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SequenceKeys {
    steps: Spanned<Vec<StepKeys>>,
    within: Option<Spanned<String>>,
    within_events: Option<Spanned<i64>>,
    max_matches: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StepKeys {
    expr: Spanned<String>,
    about: Option<Spanned<String>>,
}

pub(crate) struct RuleReader<'a> {
    pub file: &'a File<'a>,
    pub thorough: bool,
    pub warnings: &'a mut Vec<Problem>,
}

impl Rule {
    pub fn is_sequence(&self) -> bool {
        matches!(self.body, Body::Sequence(_))
    }

    /// Its one condition, or its steps.
    pub(crate) fn conditions(&self) -> &[Condition] {
        self.body.conditions()
    }

    /// What a finding says, before anything about the call is added.
    pub(crate) fn message(&self) -> &str {
        if self.deny_message.is_empty() { &self.title } else { &self.deny_message }
    }
}

impl Body {
    fn conditions(&self) -> &[Condition] {
        match self {
            Self::Single(condition) => std::slice::from_ref(condition),
            Self::Sequence(sequence) => &sequence.steps,
        }
    }
}

impl RuleReader<'_> {
    /// `first_file` says where an id was seen before, if it was.
    pub fn read(&mut self, first_file: impl FnOnce(&str) -> Option<String>) -> Result<Rule, Problems> {
        let file = self.file;
        // A bundle's catalog is in JSON, which is read many times faster than other YAML but gives no positions.
        let quick = (!self.thorough).then(|| serde_json::from_str(file.text).ok()).flatten();
        let keys: Keys = quick.map_or_else(|| file.yaml(serde_saphyr::Options::default()), Ok)?;
        let mut problems = Problems(self.check_texts(&keys));
        if let Some(first) = first_file(&keys.id.value) {
            let problem =
                file.at(&keys.id, format!("duplicate id `{}`, which {first} has too", keys.id.value));
            problems.0.push(problem.help("Give each rule an id of its own."));
        }
        let severity = problems.note(keys.severity.value.trim().parse().map_err(|_| {
            let help = suggest(&keys.severity.value, Severity::ALL.iter().map(|severity| severity.as_str()));
            file.at(&keys.severity, format!("unknown severity `{}`", keys.severity.value)).help(help).into()
        }));
        let mut action = Verdict::Deny;
        let mut usage = Usage::default();
        if let Some(written) = &keys.action {
            let chosen = file.choice(written, &[Verdict::Deny, Verdict::Ask]);
            action = problems.note(chosen.map_err(Problems::from)).unwrap_or(action);
            if written.value != action.as_str() {
                usage.language = Language::V0_2;
            }
        }
        let mut digest = Sha256::new();
        let body =
            problems.note(match (keys.expr.filter(|expr| !expr.value.trim().is_empty()), keys.sequence) {
                (Some(expr), None) => self.condition(&expr, false, &mut digest).map(Body::Single),
                (None, Some(sequence)) => self.sequence(&sequence, &mut digest).map(Body::Sequence),
                (Some(expr), Some(_)) => {
                    Err(file.at(&expr, "a rule has `expr` or `sequence`, not both").into())
                }
                (None, None) => Err(file.at(&keys.id, "the rule has neither `expr` nor `sequence`").into()),
            });
        let detail = keys.detail.and_then(|detail| problems.note(self.detail(&detail, body.as_ref())));
        let (Some(severity), Some(body), true) = (severity, body, problems.0.is_empty()) else {
            return Err(problems);
        };
        for condition in body.conditions() {
            usage.add(&condition.usage);
        }
        if let Body::Sequence(Sequence { about: Some(about), .. }) = &body {
            for texts in about.iter() {
                usage.add(texts.usage());
            }
            usage.language = Language::V0_2;
        }
        if let Some(detail) = &detail {
            usage.add(detail.usage());
            usage.language = Language::V0_2;
        }
        Ok(Rule {
            fingerprint: digest.finalize().iter().take(6).map(|byte| format!("{byte:02x}")).collect(),
            id: keys.id.value,
            version: keys.version.value,
            title: keys.title.value.trim().to_owned(),
            severity,
            description: keys.description.unwrap_or_default().trim().to_owned(),
            tags: keys.tags.unwrap_or_default(),
            deny_message: keys
                .deny_message
                .map(|message| message.value.trim().to_owned())
                .unwrap_or_default(),
            groups: keys.groups.unwrap_or_default(),
            in_catalog: false,
            file: file.name.clone(),
            enabled: keys.enabled.unwrap_or(true),
            verdict: if keys.enforce == Some(true) { action } else { Verdict::Pass },
            detail,
            usage,
            body,
        })
    }

    fn check_texts(&self, keys: &Keys) -> Vec<Problem> {
        let file = self.file;
        let mut problems = Vec::new();
        if !keys.id.value.split('.').all(is_id_segment) {
            let help =
                "Use lower-case letters, digits, `_` and `-` between dots, as in acme.kubeconfig_read.";
            problems.push(file.at(&keys.id, format!("invalid id `{}`", keys.id.value)).help(help));
        }
        if keys.id.value.starts_with("hookward.") {
            problems.push(
                file.at(&keys.id, "ids that start with `hookward.` are those of Hookward's own findings"),
            );
        }
        for (key, text) in [("version", &keys.version), ("title", &keys.title)] {
            problems.extend(text.value.trim().is_empty().then(|| file.at(text, format!("`{key}` is empty"))));
        }
        if let Some(message) = &keys.deny_message {
            let text = message.value.trim();
            if text.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')) {
                let problem = file.at(message, "`deny_message` must be one line, without control characters");
                problems.push(problem.help("To wrap it in the file, write `deny_message: >`."));
            }
            if text.len() > MAX_MESSAGE_BYTES {
                let why =
                    format!("`deny_message` has {} bytes, and the most is {MAX_MESSAGE_BYTES}", text.len());
                problems.push(file.at(message, why));
            }
        }
        problems
    }

    fn condition(
        &mut self,
        expr: &Spanned<String>,
        is_step: bool,
        digest: &mut Sha256,
    ) -> Result<Condition, Problems> {
        self.file.refuse_tag(expr)?;
        digest.update(&expr.value);
        digest.update([0]);
        let compiled = Condition::compile(&expr.value, Options { thorough: self.thorough, is_step });
        let (condition, warnings) = compiled.map_err(|remark| self.file.within(expr, remark))?;
        self.warnings.extend(warnings.into_iter().map(|remark| self.file.within(expr, remark)));
        Ok(condition)
    }

    fn detail(&mut self, detail: &Spanned<String>, body: Option<&Body>) -> Result<Phrase, Problems> {
        if matches!(body, Some(Body::Sequence(_))) {
            return Err(self.file.at(detail, "`detail` goes only with `expr`").into());
        }
        let compiled = Phrase::compile(&detail.value, Options { thorough: self.thorough, is_step: false });
        let (phrase, warnings) = compiled.map_err(|remark| self.file.within(detail, remark))?;
        self.warnings.extend(warnings.into_iter().map(|remark| self.file.within(detail, remark)));
        Ok(phrase)
    }

    fn about(
        &mut self,
        steps: &Spanned<Vec<StepKeys>>,
        digest: &mut Sha256,
    ) -> Result<Option<Box<[Texts; 2]>>, Problems> {
        let file = self.file;
        let options = Options { thorough: self.thorough, is_step: false };
        let mut compile = |about: &Spanned<String>| -> Result<Texts, Problem> {
            digest.update(&about.value);
            digest.update([0]);
            let (texts, warnings) =
                Texts::compile(&about.value, options).map_err(|remark| file.within(about, remark))?;
            self.warnings.extend(warnings.into_iter().map(|remark| file.within(about, remark)));
            Ok(texts)
        };
        match &steps.value[..] {
            [StepKeys { about: Some(first), .. }, StepKeys { about: Some(second), .. }] => {
                Ok(Some(Box::new([compile(first)?, compile(second)?])))
            }
            all if all.iter().all(|step| step.about.is_none()) => Ok(None),
            _ => Err(file.at(steps, "`about` goes on both steps of a sequence of two").into()),
        }
    }

    fn sequence(
        &mut self,
        sequence: &Spanned<SequenceKeys>,
        digest: &mut Sha256,
    ) -> Result<Sequence, Problems> {
        let file = self.file;
        let keys = &sequence.value;
        let mut problems = Problems::default();
        let count = keys.steps.value.len() as u64;
        if !(2..=8).contains(&count) {
            problems
                .0
                .push(file.at(&keys.steps, format!("a sequence has 2 to 8 steps, and this one has {count}")));
        }
        // As in numbat, 0 is the same as leaving the key out.
        let mut number = |key: &str, given: &Option<Spanned<i64>>, least: u64, most: u64| {
            let given = given.as_ref().filter(|given| given.value != 0)?;
            let valid = u64::try_from(given.value).ok().filter(|value| (least..=most).contains(value));
            problems.0.extend(
                valid.is_none().then(|| file.at(given, format!("`{key}` must be from {least} to {most}"))),
            );
            valid.or(Some(least))
        };
        let within_events = number("within_events", &keys.within_events, count, 4096);
        let max_matches = number("max_matches", &keys.max_matches, 1, 16).unwrap_or(1);
        let within = keys.within.as_ref().filter(|within| !within.value.is_empty());
        let within_millis = within.and_then(|within| {
            let millis = crate::duration_millis(&within.value).filter(|millis| *millis > 0);
            let problem = || {
                file.at(within, "`within` is not a length of time").help("Write it like 90s, 30m or 1h30m.")
            };
            problems.note(millis.ok_or_else(|| problem().into()))
        });
        if within.is_none() && within_events.is_none() {
            problems.0.push(file.at(sequence, "a sequence needs `within`, `within_events` or both"));
        }
        digest.update(format!("{within_millis:?} {within_events:?}"));
        let steps = keys
            .steps
            .value
            .iter()
            .filter_map(|step| problems.note(self.condition(&step.expr, true, digest)));
        let steps = steps.collect();
        let about = problems.note(self.about(&keys.steps, digest)).flatten();
        problems.or(Sequence { steps, about, within_millis, within_events, max_matches })
    }
}

fn is_id_segment(segment: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    segment.starts_with(is_plain)
        && segment.ends_with(is_plain)
        && segment.chars().all(|c| is_plain(c) || matches!(c, '_' | '-'))
}
