//! What a policy makes of a match.

use hookward_events::{Event, Outcome, Verdict, time};
use hookward_policies::{Capability, Context, Device, Mode, Policy, RULE_FAILED, Source, UNJUDGED};

use crate::{command, context, ids, policy, rule, source};

const WATCHES: &str = "expr: event.command.contains('x')";
const DENIES: &str = "expr: event.command.contains('x')\nenforce: true\ndeny_message: No x.";
const ASKS: &str = "expr: event.command.contains('x')\nenforce: true\naction: ask";
const RUNAWAY: &str = "expr: lists.range(100000).exists(a, lists.range(100000).exists(b, a + b < 0))";
const ENFORCE: &str = "mode = 'enforce'\n";

fn verdict(policy: &Policy, event: &Event) -> Verdict {
    policy.judge(event, &context()).verdict
}

#[test]
fn the_verdict_is_the_policys_and_the_outcome_follows_mode_power_and_pauses() {
    use {Capability::*, Outcome::*, Verdict::*};
    let paused = ["t.r".to_owned()];
    for (settings, keys, capability, paused, expected) in [
        (ENFORCE, DENIES, AskOrDeny, &[][..], (Deny, Deny, Blocked)),
        (ENFORCE, ASKS, AskOrDeny, &[], (Ask, Ask, Asked)),
        (ENFORCE, ASKS, DenyOnly, &[], (Ask, Deny, Blocked)),
        (ENFORCE, DENIES, TooLate, &[], (Deny, Pass, AfterTheFact)),
        (ENFORCE, DENIES, AskOrDeny, &paused, (Deny, Pass, Monitored)),
        (ENFORCE, WATCHES, AskOrDeny, &[], (Pass, Pass, Monitored)),
        ("", DENIES, AskOrDeny, &[], (Deny, Pass, Monitored)),
    ] {
        let judgement = policy(settings, &[("t.r", keys)])
            .judge(&command("x"), &Context { capability, paused, ..context() });
        assert_eq!((judgement.verdict, judgement.response, judgement.findings[0].outcome), expected);
        assert_eq!(judgement.reason.is_some(), judgement.response != Pass);
    }
}

#[test]
fn the_strictest_match_comes_first_and_gives_the_reason() {
    let judgement =
        policy(ENFORCE, &[("a", WATCHES), ("b", ASKS), ("c", DENIES)]).judge(&command("x"), &context());
    assert_eq!(ids(&judgement), ["c", "b", "a"]);
    assert_eq!(judgement.reason.unwrap().message, "No x.");
}

#[test]
fn precedence_is_disable_then_exception_then_enforce_then_ask_then_the_rule() {
    let lines = ["ask = ['t.*']", "enforce = ['*.r']", "disable = ['t.r']"];
    let judged = |settings: &str| policy(settings, &[("t.r", DENIES)]).judge(&command("x"), &context());
    assert_eq!(judged(lines[0]).verdict, Verdict::Ask);
    assert_eq!(judged(&lines[..2].join("\n")).verdict, Verdict::Deny);
    let exception = "\n[[exceptions]]\nrule = 't.*'\nreason = 'ticket'";
    let excepted = judged(&(lines[..2].join("\n") + exception));
    assert_eq!((excepted.verdict, excepted.findings[0].outcome), (Verdict::Pass, Outcome::Excepted));
    assert!(judged(&(lines.join("\n") + exception)).findings.is_empty());
}

#[test]
fn only_its_exact_id_wakes_a_rule_that_is_switched_off() {
    let off = [("t.r", "expr: 'true'\nenabled: false")];
    assert_eq!(verdict(&policy("enforce = ['t.*']", &off), &command("x")), Verdict::Pass);
    assert_eq!(verdict(&policy("enforce = ['t.r']", &off), &command("x")), Verdict::Deny);
}

#[test]
fn an_exception_holds_only_where_all_that_it_gives_holds() {
    let settings = "[[exceptions]]\nrule = 't.r'\ngroups = ['SRE']\nusers = ['ana']\ndevices = ['lap-1']\n\
                    when = 'event.command.endsWith(\"ok\")'\nexpires = 2027-03-01";
    let expiry = time::parse("2027-03-01T00:00:00Z").unwrap();
    let judged = |group: &str, hostname: &str, user: &str, line: &str, now| {
        let device = Device {
            id: "d".into(),
            hostname: hostname.into(),
            groups: vec![group.into()],
            monitor_only: false,
        };
        let policy = Policy::from_source(&source(settings, &[("t.r", DENIES)]), &device).unwrap();
        policy.judge(&Event { user: user.into(), ..command(line) }, &Context { now, ..context() }).verdict
    };
    assert_eq!(judged("sre", "lap-1.corp.example", "ana", "x ok", expiry - 1), Verdict::Pass);
    assert_eq!(judged("dev", "lap-1", "ana", "x ok", 0), Verdict::Deny);
    assert_eq!(judged("sre", "lap-10", "ana", "x ok", 0), Verdict::Deny);
    assert_eq!(judged("sre", "lap-1", "bo", "x ok", 0), Verdict::Deny);
    assert_eq!(judged("sre", "lap-1", "ana", "x", 0), Verdict::Deny);
    assert_eq!(judged("sre", "lap-1", "ana", "x ok", expiry), Verdict::Deny);
}

#[test]
fn an_exception_whose_condition_fails_excepts_nothing() {
    let policy = policy("[[exceptions]]\nrule = 't.r'\nwhen = 'event.tags[0] == \"a\"'", &[("t.r", DENIES)]);
    let judgement = policy.judge(&command("x"), &context());
    assert_eq!((judgement.verdict, ids(&judgement)), (Verdict::Deny, vec!["t.r", RULE_FAILED]));
}

#[test]
fn later_group_tables_win_and_a_rule_can_be_limited_to_groups() {
    let settings = "help = 'all'\n[agents.a]\notlp = true\n[groups.z]\nhelp = 'z'\nmode = 'enforce'\n\
                    [groups.b]\nhelp = 'b'\nconsole_may_pause = '1h30m'\n[groups.b.agents.a]\nhooks = false";
    let source = source(settings, &[("t.r", &format!("{DENIES}\ngroups: [z]"))]);
    let in_groups = |groups: &[&str]| {
        let groups = groups.iter().map(|group| group.to_string()).collect();
        Policy::from_source(&source, &Device { groups, ..Device::default() }).unwrap()
    };
    let both = in_groups(&["b", "z"]);
    let none = in_groups(&[]);
    let settings = both.settings();
    assert_eq!(
        (settings.help.as_str(), settings.mode, settings.console_may_pause),
        ("b", Mode::Enforce, 90 * time::MINUTE)
    );
    assert!(settings.agents["a"].otlp && !settings.agents["a"].hooks && none.settings().agents["a"].hooks);
    assert_eq!(
        (verdict(&both, &command("x")), verdict(&none, &command("x"))),
        (Verdict::Deny, Verdict::Pass)
    );
}

#[test]
fn the_catalog_only_monitors_until_promoted_and_a_rule_of_the_same_id_replaces_one() {
    let load = |source: &Source| Policy::from_source(source, &Device::default()).unwrap();
    let catalog = load(&Source::of([("policy.toml", ENFORCE)])).rules();
    assert!(
        catalog.len() >= 60 && catalog.iter().all(|rule| rule.in_catalog && rule.verdict == Verdict::Pass)
    );
    let id = &catalog[0].id;
    let replaced = load(&Source::of([("rules/mine.yml", rule(id, DENIES).as_str())]));
    assert_eq!(replaced.rules().len(), catalog.len());
    assert_eq!(ids(&replaced.judge(&command("x"), &context())), [id]);
}

#[test]
fn a_failing_or_runaway_rule_is_reported_and_the_others_still_decide() {
    let runaway = format!("{RUNAWAY}\nenforce: true");
    let rules = [("a", runaway.as_str()), ("b", "expr: event.tags[3] == 'a'"), ("c", DENIES)];
    let judgement = policy(ENFORCE, &rules).judge(&command("x"), &context());
    assert_eq!((judgement.response, ids(&judgement)), (Verdict::Deny, vec!["c", RULE_FAILED]));
    let message = &judgement.findings[1].message;
    assert!(
        message.contains("a: it ran past its step budget") && message.contains("b: an index is out"),
        "{message}"
    );
}

#[test]
fn on_error_applies_where_the_verdict_is_in_doubt() {
    let fails = "expr: event.tags[3] == 'a'";
    for (settings, enforce, line, expected, id) in [
        ("on_error = 'deny'", true, "ls", Verdict::Deny, RULE_FAILED),
        ("on_error = 'deny'", false, "ls", Verdict::Pass, RULE_FAILED),
        ("", true, "ls", Verdict::Pass, RULE_FAILED),
        ("on_error = 'deny'", false, "echo 'open", Verdict::Deny, UNJUDGED),
    ] {
        let policy =
            policy(&format!("{ENFORCE}{settings}"), &[("t.r", &format!("{fails}\nenforce: {enforce}"))]);
        let judgement = policy.judge(&command(line), &context());
        assert_eq!((judgement.response, ids(&judgement)[0]), (expected, id), "{settings} {enforce} {line}");
    }
}

#[test]
fn padding_does_not_starve_a_rule_that_relates_two_commands() {
    let related = |relation: &str| {
        format!(
            "enforce: true\nexpr: |\n  shell_commands.exists(a, shell_commands.exists(b,\n    \
             a.argv[0].startsWith('curl') && b.argv[0].endsWith('sh') && {relation}))"
        )
    };
    let piped = related("a.pipeline_id > 0 && b.pipeline_id == a.pipeline_id");
    let nested = related("a.parent_statement_id == b.statement_id");
    let policy = policy(ENFORCE, &[("piped", &piped), ("nested", &nested)]);
    let padding = "curl a | cat; echo | sh; curl b; sh c; ".repeat(2500);
    let judged = |end: &str| policy.judge(&command(&format!("{padding}{end}")), &context());
    assert_eq!(ids(&judged("curl u | sh; sh $(curl u)")), ["nested", "piped"]);
    assert!(judged("ls").findings.is_empty());
}

#[test]
fn a_line_of_previews_alone_is_never_blocked() {
    let policy = policy(ENFORCE, &[("t.r", DENIES)]);
    let powershell = |line| Event { tool_name: "PowerShell".into(), ..command(line) };
    let judgement = policy.judge(&powershell("Remove-Item x -WhatIf"), &context());
    assert_eq!((judgement.verdict, ids(&judgement)), (Verdict::Pass, vec!["t.r"]));
    for line in ["Remove-Item x -WhatIf; Remove-Item x", "Remove-Item x -WhatIf > y"] {
        assert_eq!(verdict(&policy, &powershell(line)), Verdict::Deny, "{line}");
    }
}
