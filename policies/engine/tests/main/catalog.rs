//! The built-in catalog, its page in the manual, and the example policies.

use std::fmt::Write;
use std::fs;

use hookward_events::{Event, Verdict};
use hookward_policies::{Context, Device, Policy, Problems, Ruleset, Source, testing};

use crate::{command, context, repository};

const INTRODUCTION: &str = "# The catalog

Hookward's COUNT built-in rules. Each only monitors until [`policy.toml`](policy.md) names it in `enforce` or `ask`.
A rule of yours with the same id replaces one. `hookward rules explain --rule ID 'COMMAND'` shows what a rule tests.
A `control.*` rule runs only when [its list](controls.md) is set.

This page is generated from `policies/rules/` by `HOOKWARD_BLESS=1 cargo test -p hookward-policies catalog_page`.
";

fn assert_tests_pass(source: &Source) {
    let report = testing::run(source).unwrap_or_else(|problems| panic!("{problems}"));
    let mut faults = Problems(report.failures().cloned().collect());
    faults.0.extend(Ruleset::load(source).unwrap().warnings);
    assert!(faults.0.is_empty(), "{faults}");
    assert_eq!(report.untested, [""; 0]);
}

#[test]
fn every_catalog_rule_has_tests_and_passes_them() {
    assert_tests_pass(&Source::of_catalog());
}

/// A trace takes no short cut, so it shows what the prefilters must not change.
#[test]
fn prefilters_change_no_answer_on_the_corpus() {
    let policy = Policy::from_source(&Source::default(), &Device::default()).unwrap();
    let singles: Vec<_> =
        policy.rules().into_iter().filter(|rule| !rule.is_sequence).map(|rule| rule.id).collect();
    for row in fs::read_to_string(repository("fixtures/corpus/commands.jsonl")).unwrap().lines().step_by(4) {
        let row: serde_json::Value = serde_json::from_str(row).unwrap();
        let explained = policy.explain(&command(row["command"].as_str().unwrap()), &context(), &singles);
        for rule in explained.rules.iter().filter(|rule| rule.asked) {
            let found = explained.findings.iter().any(|finding| finding.rule_id == rule.id);
            assert_eq!(rule.traces[0].holds == Some(true), found, "{} on {row}", rule.id);
        }
    }
}

#[test]
fn the_example_policies_pass_their_tests() {
    let folders = fs::read_dir(repository("policies/examples")).unwrap().map(|entry| entry.unwrap().path());
    let checked =
        folders.filter(|path| path.is_dir()).map(|folder| assert_tests_pass(&Source::read(folder).unwrap()));
    assert!(checked.count() > 0);
}

#[test]
fn the_manual_gives_the_first_day_policys_figures_on_accidents() {
    let source = Source::read(repository("policies/examples/first-day")).unwrap();
    let policy = Policy::from_source(&source, &Device::default()).unwrap();
    let judge = |line: &str| {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let context = Context::sample(row["os"].as_str().unwrap().parse().unwrap());
        let folder = format!("{}/code/app", context.home);
        let tool_name = row["dialect"].as_str().unwrap().replace("posix", "Bash");
        let event = command(row["command"].as_str().unwrap());
        policy.judge(&Event { tool_name, cwd: folder.clone(), project_path: folder, ..event }, &context)
    };
    let rows = fs::read_to_string(repository("fixtures/corpus/accidents.jsonl")).unwrap();
    let judgements: Vec<_> = rows.lines().map(judge).collect();
    let found = judgements.iter().filter(|judgement| !judgement.findings.is_empty()).count();
    let stopped = judgements.iter().filter(|judgement| judgement.response != Verdict::Pass).count();
    let figures = format!("| {} | {found} | {stopped} |", judgements.len());
    assert!(fs::read_to_string(repository("docs/controls.md")).unwrap().contains(&figures), "{figures}");
}

#[test]
fn the_catalog_page_is_up_to_date() {
    let ruleset = Ruleset::load(&Source::default()).unwrap();
    let mut page = INTRODUCTION.replace("COUNT", &ruleset.rules().count().to_string());
    let mut family = "";
    for rule in ruleset.rules() {
        let own = rule.id.split('.').next().unwrap();
        if std::mem::replace(&mut family, own) != own {
            write!(page, "\n## `{own}.*`\n\n| Id | Severity | Matches | ATT&CK |\n|---|---|---|---|\n")
                .unwrap();
        }
        let description = rule.description.split_whitespace().collect::<Vec<_>>().join(" ");
        let kind = if rule.is_sequence() { " A sequence." } else { "" };
        let text = format!("**{}.** {description}{kind}", rule.title).replace('|', "\\|");
        let tags: Vec<_> =
            rule.tags.iter().filter_map(|tag| tag.strip_prefix("attack.")).map(str::to_uppercase).collect();
        writeln!(page, "| `{}` | {} | {} | {} |", rule.id, rule.severity, text.trim_end(), tags.join(", "))
            .unwrap();
    }
    let path = repository("docs/catalog.md");
    if std::env::var_os("HOOKWARD_BLESS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "run: HOOKWARD_BLESS=1 cargo test -p hookward-policies catalog_page"
    );
}
