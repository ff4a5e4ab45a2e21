//! Sequence rules, with their state written out and read back between events, as a store would.

use hookward_events::{Event, EventType, Verdict, time};
use hookward_policies::{Judgement, Policy, SequenceState, Sessions};

use crate::{command, context, ids, policy};

/// A sequence whose steps match the commands that hold these words.
fn steps(window: &str, words: &[&str]) -> String {
    let steps: String =
        words.iter().map(|word| format!("    - expr: event.command.contains('{word}')\n")).collect();
    format!("enforce: true\nsequence:\n  {window}\n  steps:\n{steps}")
}

struct Session {
    policy: Policy,
    state: String,
    events: u32,
}

impl Session {
    fn new(keys: &str) -> Self {
        Self { policy: policy("mode = 'enforce'", &[("t.chain", keys)]), state: "{}".into(), events: 0 }
    }

    fn see(&mut self, mut event: Event) -> Judgement {
        self.events += 1;
        event.id = format!("e{}", self.events);
        event.session_id = "s".into();
        let mut state: SequenceState = serde_json::from_str(&self.state).unwrap();
        let mut judgement = self.policy.judge(&event, &context());
        self.policy.advance(&mut state, &event, &mut judgement, &context());
        self.state = serde_json::to_string(&state).unwrap();
        judgement
    }

    /// `D` for each command that is denied, and `.` for the others.
    fn run(&mut self, lines: &str) -> String {
        lines
            .split(' ')
            .map(|line| if self.see(command(line)).response == Verdict::Deny { 'D' } else { '.' })
            .collect()
    }

    fn act(&mut self, line: &str, action: &str) -> Judgement {
        self.see(Event { action_id: action.into(), ..command(line) })
    }
}

#[test]
fn steps_match_in_order_and_the_finding_cites_each() {
    let mut session = Session::new(&steps("within: 1h", &["a", "b", "c"]));
    assert_eq!(session.run("c b a c x b"), "......");
    assert_eq!(session.see(command("c")).findings[0].event_ids, ["e3", "e6", "e7"]);
}

#[test]
fn one_action_fills_one_step() {
    let mut session = Session::new(&steps("within: 1h", &["a", "a", "a"]));
    assert_eq!(session.run("a a a"), "..D");
    let mut session = Session::new(&steps("within: 1h", &["a", "a"]));
    session.act("a", "one");
    let result = Event { event_type: EventType::CommandResult, action_id: "one".into(), ..command("a") };
    assert!(session.see(result).findings.is_empty());
}

#[test]
fn the_window_of_events_slides_and_counts_both_ends() {
    assert_eq!(Session::new(&steps("within_events: 3", &["a", "b"])).run("a x b b a a x b"), "..D....D");
    assert_eq!(Session::new(&steps("within_events: 4", &["a", "a", "a"])).run("a x x a a a"), ".....D");
}

#[test]
fn the_window_of_time_runs_from_the_first_step() {
    for (seconds, expected) in
        [(1800, Verdict::Deny), (1801, Verdict::Pass), (-1, Verdict::Deny), (-60, Verdict::Pass)]
    {
        let mut session = Session::new(&steps("within: 30m", &["a", "b"]));
        let at = |line, seconds| Event {
            timestamp: time::format(time::DAY + seconds * time::SECOND),
            ..command(line)
        };
        session.see(at("a", 0));
        assert_eq!(session.see(at("b", seconds)).response, expected, "{seconds}");
    }
}

#[test]
fn max_matches_caps_findings_and_never_denies() {
    let mut session = Session::new(&steps("within: 1h\n  max_matches: 2", &["a", "b"]));
    session.run("a");
    for findings in [1, 1, 0, 0] {
        let judgement = session.see(command("b"));
        assert_eq!((judgement.findings.len(), judgement.response), (findings, Verdict::Deny));
        assert_eq!(judgement.summary().to_string(), r#"{"rules":["t.chain"],"verdict":"deny"}"#);
        assert_eq!(judgement.reason.unwrap().rule_id, "t.chain");
    }
}

#[test]
fn a_second_sighting_gets_the_same_verdict_and_is_no_new_step() {
    let mut session = Session::new(&steps("within: 1h", &["a", "a", "b"]));
    for (line, action) in
        [("b", "early"), ("a", "first"), ("a", "first"), ("b", "soon"), ("a", "second"), ("b", "early")]
    {
        assert_eq!(session.act(line, action).response, Verdict::Pass, "{action}");
    }
    let [once, again] = [(); 2].map(|()| session.act("b", "last"));
    assert_eq!((once.response, again.response), (Verdict::Deny, Verdict::Deny));
    assert_eq!(once.findings, again.findings);
}

#[test]
fn a_step_sees_whether_hookward_blocked_the_action() {
    let bypass =
        "sequence:\n  within: 1h\n  steps:\n    - expr: hookward.denied\n    - expr: event.command == 'z'";
    let chain = steps("within: 1h", &["a", "b"]);
    let rules = [
        ("t.bypass", bypass),
        ("t.chain", &chain),
        ("t.single", "expr: event.command == 'x'\nenforce: true"),
    ];
    for (mode, before, expected) in
        [("enforce", "x", 1), ("enforce", "a b", 1), ("enforce", "a", 0), ("monitor", "x", 0)]
    {
        let mut session =
            Session { policy: policy(&format!("mode = '{mode}'"), &rules), ..Session::new(bypass) };
        session.run(before);
        assert_eq!(ids(&session.see(command("z"))).len(), expected, "{mode} {before}");
    }
}

#[test]
fn steps_never_join_across_users_agents_sessions_or_projects_or_without_a_session() {
    let policy = Session::new(&steps("within: 1h", &["a", "b"])).policy;
    let first = Event { session_id: "s".into(), ..command("a") };
    let second = || Event { command: "b".into(), ..first.clone() };
    for (first, second, expected) in [
        (&first, second(), Verdict::Deny),
        (&first, Event { user: "other".into(), ..second() }, Verdict::Pass),
        (&first, Event { source_agent: "other".into(), ..second() }, Verdict::Pass),
        (&first, Event { session_id: "other".into(), ..second() }, Verdict::Pass),
        (&first, Event { project_path: "/other".into(), ..second() }, Verdict::Pass),
        (&command("a"), command("b"), Verdict::Pass),
    ] {
        let mut sessions = Sessions::default();
        sessions.judge(&policy, first, &context());
        assert_eq!(sessions.judge(&policy, &second, &context()).verdict, expected);
    }
}

#[test]
fn state_outlives_a_new_policy_unless_the_rule_changed() {
    for (keys, expected) in [(steps("within: 1h", &["a", "b"]), "D"), (steps("within: 1h", &["x", "b"]), ".")]
    {
        let mut session = Session::new(&steps("within: 1h", &["a", "b"]));
        session.run("a");
        session.policy = Session::new(&keys).policy;
        assert_eq!(session.run("b"), expected);
    }
}

#[test]
fn state_is_bounded_and_holds_no_text() {
    let mut session = Session::new(&steps("within: 1h", &["secret", "secret"]));
    session.run(&["secret"; 600].join(" "));
    assert!(session.state.len() < 10_000 && !session.state.contains("secret"), "{}", session.state);
}
