//! Test files beside rules, and rules in numbat's form.

use hookward_policies::testing;

use crate::source;

/// What each case came to: nothing, or its failure.
fn results(keys: &str, tests: &str) -> Result<Vec<String>, String> {
    let mut source = source("", &[("t.r", keys)]);
    source.files.insert("rules/t.r_tests.yaml".into(), format!("rule_id: t.r\n{tests}"));
    let report = testing::run(&source).map_err(|problems| problems.to_string())?;
    Ok(report
        .cases
        .iter()
        .map(|case| case.failure.as_ref().map(ToString::to_string).unwrap_or_default())
        .collect())
}

#[test]
fn a_rule_and_its_tests_in_numbats_form_run_unchanged() {
    let keys = r#"
description: An archive is written outside the project.
enabled: yes
enforce: true
tags: [archive, attack.t1560]
expr: |-
  (event.event_type == "command.exec" || (event.source_type == "otel" && event["event_type"] == "command.result")) &&
  shell_commands.exists(run,
    run.name in ["tar", "gtar"] && !run.wrappers.exists(launcher, launcher.name == "timeout") &&
    lists.range(run.argv.size() - 1).exists(at,
      run.argv[at].matches("^-?c\\w*f$") && !run.arguments[at + 1].expands &&
      [canonical_path(run.argv[at + 1])].exists(target, target.matches("^/(tmp|" + "srv)/"))
    )
  )"#;
    let tests = "cases:
  - name: plain
    expect: match
    expect_enforcement: true
    events:
      - {schema_version: 0.5.0, event_id: one, evidence: {artifact_type: t}, event_type: command.exec, command: tar czf /a/../tmp/x .}
  - name: exported
    expect: match
    events:
      - {event_type: command.result, source_type: otel, exit_code: 0, command: sudo tar -cf /srv/x .}
  - name: result
    expect: no_match
    events:
      - {event_type: command.result, command: tar czf /tmp/x .}
  - name: compound
    expect: match
    expect_enforcement: false
    events:
      - {event_type: command.exec, command: cd a && tar czf /tmp/x .}";
    let results = results(keys, tests).unwrap();
    assert_eq!(results[..3], ["", "", ""]);
    assert!(results[3].contains("compound command"), "{}", results[3]);
}

#[test]
fn a_failing_case_is_named_with_its_line() {
    let results =
        results("expr: event.command == 'yes'", "match:\n  - yes\n  - no\nno_match:\n  - {command: yes}")
            .unwrap();
    assert_eq!(results[0], "");
    assert!(results[1].starts_with("rules/t.r_tests.yaml:4:5: t.r should match `no`"), "{}", results[1]);
    assert!(results[2].contains("should not match"));
}

#[test]
fn a_rule_that_fails_does_not_pass_for_one_that_does_not_match() {
    assert!(results("expr: event.tags[0] == 'a'", "no_match: [ls]").unwrap()[0].contains("out of range"));
}

#[test]
fn a_cases_events_are_one_session_unless_they_come_from_hooks_without_one() {
    let keys = "sequence: {within: 1m, steps: [{expr: hookward.denied}, {expr: 'true'}]}";
    let tests = "cases:
  - {expect: match, events: [{command: a, verdict: deny}, b]}
  - {expect: no_match, events: [a, b]}
  - {expect: no_match, events: [{command: a, verdict: deny, source_type: hook}, {command: b, source_type: hook}]}";
    assert_eq!(results(keys, tests).unwrap(), ["", "", ""]);
}

#[test]
fn a_malformed_test_file_is_an_error() {
    for (tests, words) in [
        ("", "no cases"),
        ("match: [{event_type: file.read, filepath: a}]", "Did you mean `file_path`?"),
        ("match: [{file_path: a}]", "no `event_type`"),
        ("match: [{command: a, exit_code: zero}]", "`exit_code`"),
        ("match:\n  - curl -H Accept: x", "Put the command in quotes"),
        ("cases: [{expect: match}]", "either `events` or `command`"),
    ] {
        let error = results("expr: 'true'", tests).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}
