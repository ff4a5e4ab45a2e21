//! Runs the `NAME_tests.yaml` files of a policy folder.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hookward_events::{Confidence, Event, Os, SourceType, Verdict, text};
use hookward_shell::{DescribedMachine, Machine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_saphyr::Spanned;

use crate::expr::Trace;
use crate::policy::Active;
use crate::problem::{File, Problem, Problems, nearest, suggest};
use crate::{
    Context, Mode, Policy, RULE_FAILED, Rule, Ruleset, Sessions, Settings, Source, UNJUDGED, params, written,
};

/// Lists of `[params]`, by name.
type Lists = BTreeMap<String, Vec<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    rule_id: Spanned<String>,
    cases: Option<Vec<Spanned<CaseKeys>>>,
    #[serde(rename = "match")]
    matching: Option<Vec<Spanned<Value>>>,
    no_match: Option<Vec<Spanned<Value>>>,
    machine: Option<DescribedMachine>,
    params: Option<Spanned<Lists>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseKeys {
    name: Option<String>,
    expect: Spanned<String>,
    expect_enforcement: Option<bool>,
    events: Option<Vec<Spanned<Value>>>,
    command: Option<String>,
    tool: Option<String>,
    os: Option<Spanned<String>>,
    machine: Option<DescribedMachine>,
    params: Option<Spanned<Lists>>,
}

hookward_events::named_enum! {
    pub enum Expect {
        Match = "match",
        NoMatch = "no_match",
    }
}

struct Case<'a> {
    name: String,
    /// Makes a problem that points at the case.
    place: Box<dyn Fn(String) -> Problem + 'a>,
    expect: Expect,
    enforcement: Option<bool>,
    events: Vec<Event>,
    os: Os,
    machine: Option<DescribedMachine>,
    params: Lists,
}

#[derive(Debug, Serialize)]
pub struct CaseResult {
    pub rule_id: String,
    pub name: String,
    /// `None` if it passed.
    pub failure: Option<Problem>,
    /// For a failure, how the rule saw the case's last event.
    pub traces: Vec<Trace>,
}

#[derive(Debug, Default)]
pub struct Report {
    pub cases: Vec<CaseResult>,
    /// The ids of the folder's own rules that have no test file.
    pub untested: Vec<String>,
}

impl Report {
    pub fn failures(&self) -> impl Iterator<Item = &Problem> {
        self.cases.iter().filter_map(|case| case.failure.as_ref())
    }
}

/// Fails if the folder does not load or a test file is malformed. A failing case is part of the report.
pub fn run(source: &Source) -> Result<Report, Problems> {
    let ruleset = Ruleset::load(source)?;
    let mut cases = Vec::new();
    let mut problems = Problems::default();
    for file in source.yaml_files(true) {
        cases.extend(problems.note(run_file(&ruleset, &file)).into_iter().flatten());
    }
    let tested: BTreeSet<_> = cases.iter().map(|case| &case.rule_id).collect();
    let untested =
        ruleset.rules().filter(|rule| !rule.in_catalog && rule.enabled && !tested.contains(&rule.id));
    let untested = untested.map(|rule| rule.id.clone()).collect();
    problems.or(Report { cases, untested })
}

fn run_file(ruleset: &Ruleset, file: &File) -> Result<Vec<CaseResult>, Problems> {
    // Otherwise the commands `yes` and `no` would be read as booleans.
    let keys: Keys = file.yaml(serde_saphyr::options! { strict_booleans: true })?;
    let id = keys.rule_id.value.trim();
    let Some(rule) = ruleset.rules.iter().find(|rule| rule.id == id) else {
        let near = nearest(id, ruleset.rules().map(|rule| rule.id.as_str()));
        let problem = file.at(&keys.rule_id, format!("there is no rule `{id}`"));
        return Err(problem
            .help(near.map(|near| format!("Did you mean `{near}`?")).unwrap_or_default())
            .into());
    };
    let params = with_params(file, &ruleset.config.base.params, keys.params.as_ref())?;
    let reader =
        CaseReader { file, known_keys: written::known_keys(), machine: keys.machine.as_ref(), params };
    let mut problems = Problems::default();
    let full = keys.cases.iter().flatten().map(|case| reader.full(case));
    let matching = keys.matching.iter().flatten().map(|item| reader.short(item, Expect::Match));
    let others = keys.no_match.iter().flatten().map(|item| reader.short(item, Expect::NoMatch));
    let cases: Vec<_> = full.chain(matching).chain(others).filter_map(|case| problems.note(case)).collect();
    if cases.is_empty() && problems.0.is_empty() {
        return Err(file
            .at(&keys.rule_id, "the file has no cases")
            .help("Add `cases`, `match` or `no_match`.")
            .into());
    }
    problems.or(cases.into_iter().map(|case| case.run(rule, ruleset.config.base.verdict(rule))).collect())
}

/// The `outer` lists, and in their place those that a test file or a case gives.
fn with_params(file: &File, outer: &Lists, given: Option<&Spanned<Lists>>) -> Result<Lists, Problems> {
    let mut lists = outer.clone();
    let Some(given) = given else { return Ok(lists) };
    for (name, items) in &given.value {
        let items: Result<_, _> = items.iter().map(|item| params::normalize(name, item)).collect();
        lists.insert(name.clone(), items.map_err(|why| file.at(given, why))?);
    }
    Ok(lists)
}

/// The file's machine with what a case adds to it.
fn with_machine(
    outer: Option<&DescribedMachine>,
    own: Option<&DescribedMachine>,
) -> Option<DescribedMachine> {
    let (Some(outer), Some(own)) = (outer, own) else { return own.or(outer).cloned() };
    let mut machine = outer.clone();
    let DescribedMachine { files, folders, links, variables, unsaved } = own.clone();
    machine.files.extend(files);
    machine.folders.extend(folders);
    machine.links.extend(links);
    machine.variables.extend(variables);
    machine.unsaved.extend(unsaved);
    Some(machine)
}

struct CaseReader<'a> {
    file: &'a File<'a>,
    known_keys: Vec<String>,
    /// What the file gives for all its cases.
    machine: Option<&'a DescribedMachine>,
    params: Lists,
}

impl<'a> CaseReader<'a> {
    fn full(&self, case: &'a Spanned<CaseKeys>) -> Result<Case<'a>, Problems> {
        let file = self.file;
        let keys = &case.value;
        let events = match (keys.events.as_deref().unwrap_or_default(), &keys.command) {
            ([], Some(command)) => {
                vec![self.event(case, json!({"command": command, "tool_name": keys.tool}), 0)?]
            }
            (events @ [_, ..], None) => (events.iter().enumerate())
                .map(|(index, event)| self.event(event, event.value.clone(), index))
                .collect::<Result<_, _>>()?,
            _ => return Err(file.at(case, "a case needs either `events` or `command`").into()),
        };
        let expect = file.choice(&keys.expect, Expect::ALL)?;
        let os = keys.os.as_ref().map(|os| file.choice(os, Os::ALL)).transpose()?;
        if expect == Expect::NoMatch && keys.expect_enforcement.is_some() {
            return Err(file.at(case, "`expect_enforcement` goes only with `expect: match`").into());
        }
        Ok(Case {
            name: keys.name.clone().unwrap_or_else(|| name_of(&events)),
            place: Box::new(move |message| file.at(case, message)),
            expect,
            enforcement: keys.expect_enforcement,
            events,
            os: os.unwrap_or(Os::Linux),
            machine: with_machine(self.machine, keys.machine.as_ref()),
            params: with_params(file, &self.params, keys.params.as_ref())?,
        })
    }

    fn short(&self, item: &'a Spanned<Value>, expect: Expect) -> Result<Case<'a>, Problems> {
        let file = self.file;
        let events = vec![self.event(item, item.value.clone(), 0)?];
        let place = Box::new(move |message| file.at(item, message));
        Ok(Case {
            name: name_of(&events),
            place,
            expect,
            enforcement: None,
            events,
            os: Os::Linux,
            machine: self.machine.cloned(),
            params: self.params.clone(),
        })
    }

    /// A text stands for a command, and so does a map with `command` and no `event_type`.
    fn event<T>(&self, place: &Spanned<T>, json: Value, index: usize) -> Result<Event, Problems> {
        let mut json = if json.is_string() { json!({"command": json}) } else { json };
        if let Value::Object(fields) = &mut json {
            if let Some(key) = fields.keys().find(|key| !self.known_keys.contains(key)) {
                let help = match key.contains(' ') {
                    true => "YAML reads `: ` as a key and a value. Put the command in quotes.".to_owned(),
                    false => suggest(key, self.known_keys.iter().map(String::as_str)),
                };
                return Err(self.file.at(place, format!("unknown event field `{key}`")).help(help).into());
            }
            if fields.contains_key("command") {
                fields.entry("event_type").or_insert("command.exec".into());
            }
        }
        let mut event = written::event(json).map_err(|why| self.file.at(place, why))?;
        // These defaults are numbat's. A transcript is one session, whether or not it names it.
        if event.source_type == SourceType::Unknown {
            event.source_type = SourceType::Artifact;
        }
        if event.confidence == Confidence::Unknown {
            event.confidence = Confidence::High;
        }
        let session = if event.source_type == SourceType::Artifact { "test" } else { "" };
        let id = format!("event-{}", index + 1);
        for (field, default) in
            [(&mut event.source_agent, "unknown"), (&mut event.session_id, session), (&mut event.id, &id)]
        {
            if field.is_empty() {
                default.clone_into(field);
            }
        }
        Ok(event)
    }
}

fn name_of(events: &[Event]) -> String {
    events.last().map(|event| text::first_chars(event.subject(), 80).to_owned()).unwrap_or_default()
}

impl Case<'_> {
    fn run(mut self, rule: &Arc<Rule>, verdict: Verdict) -> CaseResult {
        let rule_id = rule.id.as_str();
        let context = Context::sample(self.os);
        let settings =
            Settings { mode: Mode::Enforce, params: std::mem::take(&mut self.params), ..Settings::default() };
        let unset = rule.usage.required_params().find(|name| !settings.params.contains_key(*name)).cloned();
        let policy = Policy::of(
            settings,
            vec![Active { rule: rule.clone(), verdict, exceptions: Vec::new() }],
            Vec::new(),
        );
        if self.machine.is_some() {
            for event in self.events.iter_mut().filter(|event| event.cwd.is_empty()) {
                event.cwd = format!("{}/project", context.home);
                event.project_path.clone_from(&event.cwd);
            }
        }
        let mut sessions = Sessions::default();
        let judge = |event| {
            let judgement = match &self.machine {
                Some(described) => {
                    let answers = described.answerer(event, &context.place());
                    policy.judge_on_machine(event, None, &context, &mut Machine::new(policy.needs()), answers)
                }
                None => policy.judge(event, &context),
            };
            sessions.advance(&policy, event, judgement, &context)
        };
        let judgements: Vec<_> = self.events.iter().map(judge).collect();
        let found = |id: &str| {
            judgements.iter().flat_map(|each| &each.findings).find(|finding| finding.rule_id == id)
        };
        // Whether a line that is not judged in full is stopped says nothing of this rule.
        let blocks = judgements.iter().any(|judgement| {
            let mut own = judgement.findings.iter().filter(|finding| finding.rule_id == rule_id);
            own.any(|finding| finding.verdict != Verdict::Pass)
        });
        let name = &self.name;
        let failed = |what: &str| (self.place)(format!("{rule_id} {what} `{name}`"));
        let failure = match (self.expect, found(rule_id).is_some(), found(RULE_FAILED), found(UNJUDGED)) {
            _ if let Some(name) = unset => Some(
                failed("cannot be tried on").help(format!("Set `{name}` under `params:` in this file, or in policy.toml.")),
            ),
            (_, _, Some(failure), _) => Some(failed("fails on").help(&failure.message)),
            (Expect::Match, false, _, unjudged) => {
                Some(failed("should match").help(unjudged.map_or("", |finding| &finding.message)))
            }
            (Expect::NoMatch, true, ..) => Some(failed("should not match")),
            _ if self.enforcement == Some(true) && !blocks => {
                Some(failed("should block").help("It matches, but is not enforced, or the line only previews."))
            }
            _ if self.enforcement == Some(false) && blocks => Some(failed("should not block").help(
                "In numbat, `expect_enforcement: false` may mean only that this is a compound command, or one that is \
                 not static. Hookward blocks those too: if that is the case here, make it true.",
            )),
            _ => None,
        };
        let mut traces = Vec::new();
        if failure.is_some()
            && let Some(event) = self.events.last()
        {
            let asked = [rule_id.to_owned()];
            let explanation = match &self.machine {
                Some(described) => {
                    let answers = described.answerer(event, &context.place());
                    policy.explain_on_machine(
                        event,
                        &context,
                        &asked,
                        &mut Machine::new(policy.needs()),
                        answers,
                    )
                }
                None => policy.explain(event, &context, &asked),
            };
            traces.extend(explanation.rules.into_iter().flat_map(|rule| rule.traces));
        }
        CaseResult { rule_id: rule_id.to_owned(), name: self.name, failure, traces }
    }
}
