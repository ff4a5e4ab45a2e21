//! A call that cannot be judged in full is stopped if that is its own doing, and passes if it is not.

use hookward_events::{Event, EventType, Obstacle, Outcome, Verdict};
use hookward_policies::bundle::Contents;
use hookward_policies::{
    Capability, Context, Device, Policy, RULE_FAILED, Ruleset, SPLIT_OR_SIMPLIFY, UNJUDGED,
};

use crate::{command, context, ids, policy, source};

const ENFORCE: &str = "mode = 'enforce'\n";
const UNPARSED: &str = "echo 'open";
/// Its cost grows with the cube of the line.
const CUBIC: &str = "enforce: true\nexpr: |\n  shell_commands.exists(a, shell_commands.exists(b, \
                     shell_commands.exists(c, a.name + b.name + c.name == 'xyz')))";

#[test]
fn a_line_that_does_not_parse_is_asked_about_unless_on_error_is_set() {
    use {Capability::*, Outcome::*, Verdict::*};
    for (settings, capability, expected) in [
        (ENFORCE, AskOrDeny, (Ask, Ask, Asked)),
        (ENFORCE, DenyOnly, (Ask, Deny, Blocked)),
        (ENFORCE, TooLate, (Ask, Pass, AfterTheFact)),
        ("", AskOrDeny, (Ask, Pass, Monitored)),
        ("mode = 'enforce'\non_error = 'pass'", AskOrDeny, (Pass, Pass, Monitored)),
        ("mode = 'enforce'\non_error = 'deny'", AskOrDeny, (Deny, Deny, Blocked)),
    ] {
        let judgement = policy(settings, &[]).judge(&command(UNPARSED), &Context { capability, ..context() });
        let finding = &judgement.findings[0];
        assert_eq!((judgement.verdict, judgement.response, finding.outcome), expected, "{settings}");
        assert_eq!(finding.message.contains(SPLIT_OR_SIMPLIFY), judgement.verdict != Pass);
    }
}

#[test]
fn on_error_is_a_setting_of_each_group() {
    let source = source("[groups.lax]\non_error = 'pass'\n[groups.strict]\non_error = 'deny'", &[]);
    for (group, expected) in [("other", Verdict::Ask), ("lax", Verdict::Pass), ("strict", Verdict::Deny)] {
        let policy =
            Policy::from_source(&source, &Device { groups: vec![group.into()], ..Device::default() });
        assert_eq!(policy.unwrap().judge(&command(UNPARSED), &context()).verdict, expected);
    }
}

#[test]
fn only_an_action_is_stopped_and_only_for_its_own_text() {
    let policy = policy(ENFORCE, &[]);
    let response = |event_type, obstacle| {
        let judgement = policy.judge_as_read(&Event::new(event_type), Some(obstacle), &context());
        assert_eq!(ids(&judgement), [UNJUDGED]);
        judgement.response
    };
    assert_eq!(response(EventType::FileWrite, Obstacle::own_text("large")), Verdict::Ask);
    assert_eq!(response(EventType::FileWrite, Obstacle::external("odd")), Verdict::Pass);
    for event_type in [EventType::PromptUser, EventType::ToolResult, EventType::PermissionRequested] {
        assert_eq!(response(event_type, Obstacle::own_text("large")), Verdict::Pass);
    }
    let both = policy.judge_as_read(&command(UNPARSED), Some(Obstacle::external("odd")), &context());
    assert_eq!((both.response, ids(&both)), (Verdict::Ask, vec![UNJUDGED]));
}

#[test]
fn padding_that_uses_up_a_rules_steps_stops_the_call() {
    let padded = command(&format!("{}x; y; z", "a; ".repeat(400)));
    let judged = |settings: &str, keys| policy(settings, &[("t.r", keys)]).judge(&padded, &context());
    let judgement = judged(ENFORCE, CUBIC);
    assert_eq!((judgement.response, ids(&judgement)), (Verdict::Ask, vec![UNJUDGED, RULE_FAILED]));
    assert_eq!(judged("mode = 'enforce'\non_error = 'pass'", CUBIC).response, Verdict::Pass);
    assert_eq!(judged(ENFORCE, CUBIC.trim_start_matches("enforce: true\n")).response, Verdict::Pass);
}

#[test]
fn a_rule_that_runs_away_by_itself_stops_nobody() {
    let fixed = "lists.range(100000).exists(a, lists.range(100000).exists(b, a + b < 0))";
    let doubling = format!("'[event.command]{}.size() == 0'", ".map(s, s + s)".repeat(60));
    for (expr, line) in [(fixed, "ls".to_owned()), (fixed, "ls; ".repeat(500)), (&doubling, "ls".to_owned())]
    {
        let policy = policy(ENFORCE, &[("t.r", &format!("enforce: true\nexpr: {expr}"))]);
        let judgement = policy.judge(&command(&line), &context());
        assert_eq!((judgement.response, ids(&judgement)), (Verdict::Pass, vec![RULE_FAILED]), "{expr}");
    }
}

#[test]
fn it_is_paused_and_excepted_like_a_rule() {
    let paused = [UNJUDGED.to_owned()];
    let judgement = policy(ENFORCE, &[]).judge(&command(UNPARSED), &Context { paused: &paused, ..context() });
    assert_eq!((judgement.response, judgement.findings[0].outcome), (Verdict::Pass, Outcome::Monitored));

    for (on_error, keys, expected) in [
        ("", "rule = 'hookward.unjudged'", Outcome::Excepted),
        ("", "rule = '*'", Outcome::Excepted),
        ("", "rule = 'hookward.*'\nwhen = 'event.command.startsWith(\"echo\")'", Outcome::Excepted),
        ("", "rule = 'hookward.unjudged'\nusers = ['another']", Outcome::Asked),
        ("", "rule = 'hookward.unjudged'\nexpires = 2020-01-01", Outcome::Asked),
        ("on_error = 'deny'", "rule = 'hookward.unjudged'", Outcome::Excepted),
        ("on_error = 'deny'", "rule = '*'", Outcome::Blocked),
    ] {
        let policy =
            policy(&format!("{ENFORCE}{on_error}\n[[exceptions]]\n{keys}"), &[("t.r", "expr: 'false'")]);
        assert_eq!(policy.judge(&command(UNPARSED), &context()).findings[0].outcome, expected, "{keys}");
    }
    let listed = Ruleset::load(&source("disable = ['hookward.unjudged']", &[])).err().unwrap();
    assert!(listed.to_string().contains("`on_error` sets"), "{listed}");
}

#[test]
fn a_bundle_needs_this_release_only_if_the_last_one_would_refuse_it() {
    let needs = |settings| {
        Contents::new(&source(settings, &[("t.r", "expr: 'false'")]), 1).unwrap().min_agent_version
    };
    assert_eq!(needs("mode = 'enforce'\n[[exceptions]]\nrule = '*'"), "0.1.0");
    assert_eq!(needs("[[exceptions]]\nrule = 'hookward.unjudged'"), "0.2.0");
}
