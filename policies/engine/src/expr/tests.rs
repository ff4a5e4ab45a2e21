//! The evaluator against CEL's definition, and against the `cel` crate's own evaluator.

use std::collections::HashMap;
use std::sync::Arc;

use hookward_events::{Event, EventType};
use hookward_shell::{Analysis, Argument, Command};

use super::*;

const OPTIONS: Options = Options { thorough: true, is_step: false };

fn event() -> Event {
    let json = serde_json::json!({
        "command": "añb c", "tags": ["x", "y"], "timestamp": "2026-12-25T08:30:15.250Z",
        "tool_input": {"path": "/etc/passwd", "n": 2, "list": [1.5, null, {"k": "v"}]},
    });
    Event { event_type: EventType::CommandExec, ..serde_json::from_value(json).unwrap() }
}

fn place() -> hookward_shell::Place<'static> {
    crate::Context::sample(hookward_events::Os::Linux).place()
}

fn run_on(source: &str, analysis: &Analysis) -> Result<bool, Fault> {
    let (condition, _) =
        Condition::compile(source, OPTIONS).unwrap_or_else(|error| panic!("{source}: {error:?}"));
    condition.test(&Facts::new(&event(), analysis, place()), false, &mut 5_000_000)
}

fn run(source: &str) -> Result<bool, Fault> {
    run_on(source, &Analysis::default())
}

#[test]
fn the_standard_library_gives_cels_answers() {
    let truths = r#"
        !!true && (1 / 0 == 1 || true) && !(1 / 0 == 1 && false)
        [0, 1].exists(n, 1 / n == 1) && ![0, 1].all(n, 1 / n == 2)
        [1, 2, 3].exists_one(n, n > 2) && ![1, 2].exists_one(n, n > 0)
        [1, 2, 3].map(n, n > 1, n * 2) == [4, 6] && [1, 2].filter(n, n > 1) == [2]
        {"a": 1, "b": 2}.all(key, key.size() == 1) && {"a": [1]}.a[0] == 1 && "a" in {"a": 1}
        [1].exists(event, event == 1) && [1].all(x, [2].all(x, x == 2) && x == 1)
        1 == 1.0 && 1u < 2 && -7 / 2 == -3 && -7 % 2 == -1 && 2.5 * 2.0 == 5.0
        event.command.size() == 5 && size(b"\xff") == 1 && event["command"] == event.command
        event.exit_code == null && event.exit_code != 0 && has(event.exit_code)
        int("-4") == -4 && int(2.9) == 2 && uint(3) == 3u && double("1.5") == 1.5 && string(12) == "12"
        bool("true") && string(bytes("é")) == "é" && type(1) == int && type(dyn("a")) == string
        timestamp(event.timestamp) - duration("30m") < timestamp("2026-12-25T08:01:00Z")
        timestamp(event.timestamp).getHours("+02:00") == 10 && timestamp(event.timestamp).getMonth() == 11
        timestamp(event.timestamp).getDayOfWeek() == 5 && duration("1h30m").getMinutes() == 90
        [3, 1, 2].sort() == [1, 2, 3] && ["bb", "a"].sortBy(s, s.size()) == ["a", "bb"]
        [[1], [2, 1]].flatten().distinct().reverse() == [2, 1] && [[[1]]].flatten(2) == [1]
        lists.range(4).slice(1, 3) == [1, 2] && event.tags.slice(2, 2) == [] && event.tags + ["z"] == ["x", "y", "z"]
        event.command.substring(1, 3) == "ñb" && event.command.indexOf("b") == 2 && " A ".trim().lowerAscii() == "a"
        event.command.split(" ").join("-") == event.command.replace(" ", "-")
        matches(event.command, "^a" + ".b") && event.tags.matches("^y$") && ["^z", "c$"].exists(p, event.command.matches(p))
        event.tags.glob(["q", "{y,z}"]) && event.tool_input.path.glob("/etc/" + event.tags[0].replace("x", "*"))
        has(event.tool_input.path) && !has(event.tool_input.url) && event.tool_input["n"] == 2
        event.tool_input.list[2].k == "v" && event.tool_input.list[1] == null && "path" in event.tool_input
        event.tool_input.contains('"path":"/etc/passwd"') && event.tool_input != ""
        canonical_path("//etc/./x/../sudoers") == "/etc/sudoers" && canonical_path("/proc/1/root/etc") == "/etc"
        canonical_path("~/../~/.ssh") == "~/../~/.ssh" && canonical_path("--file=/../a/") == "--file=/a"
        ["a", "b"][dyn(1.0)] == "b" && {1: "a", 2u: "b", true: "c", "1": "d"}[dyn(2.0)] == "b"
        string(timestamp("9999-12-31T23:00:00.5Z")) == "9999-12-31T23:00:00.5Z" && int(timestamp("1969-12-31T23:59:59.5Z")) == -1
        timestamp("2027-03-01T01:30:00+02:00") == timestamp("2027-02-28T23:30:00Z") && timestamp(0).getFullYear() == 1970
        timestamp(event.timestamp).getHours("05:30") == 14 && timestamp(event.timestamp).getHours("-09:00") == 23
        duration("1.5h") == duration("30m1h") && duration("-.5s") == duration("-500ms") && duration("0") == duration("0ns")
        string(duration("1h1ns")) == "3600.000000001s" && string(duration("-100s")) == "-100s" && string(duration("0")) == "0s"
        canonical_path("/a/$X/..") == "/a/$X/.." && canonical_path("/..") == "/"
    "#;
    for truth in truths.lines().filter(|line| !line.trim().is_empty()) {
        assert_eq!(run(truth), Ok(true), "{truth}");
        assert_eq!(run(&format!("!({truth})")), Ok(false), "{truth}");
    }
}

#[test]
fn what_cel_calls_an_error_fails() {
    let failures = r#"
        event.tags[2] == ""
        event.tags[-1] == ""
        event.tags.slice(1, 3) == []
        lists.range(event.tags.size() - 3) == []
        9223372036854775807 + 1 > 0
        0u - 1u > 0u
        event.exit_code > 0
        event.tool_input.url == ""
        event.tool_input.path
        int("x") == 0
        [1, "a"].sort() == []
        [0, 1].exists_one(n, 1 / n == 1)
        event.command.matches(event.command + "(")
        {"a": 1, "a": 2}.size() > 0
        {7: "a", 7u: "b"}.size() > 0
        {event.tags[0]: 1, "x": 2}.size() > 0
        {2.5: 1}.size() > 0
        {[1]: 1}.size() > 0
        ["a", "b"][dyn(0.5)] == ""
        dyn(5.0) % dyn(2.0) == 1.0
        (-9223372036854775807 - 1) % -1 == 0
        uint(-0.5) == 0u
        uint(timestamp(0)) == 0u
        double("1e999") > 0.0
        duration("2 hours") > duration("0")
        duration("1h 30m") > duration("0")
        duration("PT1H") > duration("0")
        duration("1d") > duration("0")
        duration("5") > duration("0")
        duration(".s") > duration("0")
        duration("") > duration("0")
        duration("3000000h") > duration("0")
        duration("2000000h") + duration("2000000h") > duration("0")
        timestamp("0000-06-01T00:00:00Z") < timestamp(0)
        timestamp("0001-01-01T00:30:00+01:00") < timestamp(0)
        timestamp("9999-12-31T23:00:00Z") + duration("1h") > timestamp(0)
        timestamp("2500-01-01T00:00:00Z") - timestamp(0) > duration("0")
        timestamp("2027-03-01 09:00:00Z") > timestamp(0)
        timestamp("20270301T090000Z") > timestamp(0)
        timestamp("2027-03-01T09:00Z") > timestamp(0)
        timestamp("2027-03-01T09:00:00") > timestamp(0)
        timestamp("2027-02-30T09:00:00Z") > timestamp(0)
        timestamp("2016-12-31T23:59:60Z") > timestamp(0)
    "#;
    for failure in failures.lines().filter(|line| !line.trim().is_empty()) {
        assert!(matches!(run(failure), Err(Fault::Failed(_))), "{failure}");
    }
}

#[test]
fn runaway_time_and_memory_are_cut_off() {
    let doubling = ".map(s, s + s)".repeat(60);
    for runaway in [
        "lists.range(1000).exists(a, lists.range(1000).exists(b, lists.range(1000).exists(c, a + b + c < 0)))",
        "lists.range(9223372036854775807).reverse().size() == 0 || true",
        "lists.range(9223372036854775807).sort().size() == 0",
        "lists.range(300000).map(n, n).size() == 0",
        "-1 in lists.range(9223372036854775807)",
        &format!("[event.command]{doubling}.size() == 0"),
        "lists.range(100000).exists(n, event.url.matches(string(n)))",
    ] {
        assert_eq!(run(runaway), Err(Fault::OverBudget), "{runaway}");
    }
}

#[test]
fn deep_and_long_expressions_are_refused_or_run_on_a_small_stack() {
    let refused = |source: String| Condition::compile(&source, OPTIONS).is_err();
    assert!(refused(format!("{}1 > 0", "1+".repeat(30_000))));
    assert!(refused(format!("{}1 > 0", "1+".repeat(450))));
    assert!(refused(format!("{}true{}", "(1 > 0 && ".repeat(1500), ")".repeat(1500))));
    assert!(refused(format!("event.tool_input{}", ".a".repeat(490))));
    assert!(refused(format!("({}1).exists(x, x)", "1+".repeat(1000))));
    assert!(refused("x".repeat(200_000)));
    assert_eq!(run(&format!("{}1 > 0", "1+".repeat(110))), Ok(true));
    assert_eq!(run(&format!("{}true", "event.url == 'a' || ".repeat(3000))), Ok(true));
}

#[test]
fn a_command_that_cannot_be_parsed_is_not_taken_for_no_command() {
    let unparsed = Analysis { problem: Some("bad".into()), ..Analysis::default() };
    assert_eq!(run_on("!shell_commands.exists(c, c.name == 'git')", &unparsed), Ok(false));
    assert_eq!(run_on("shell_commands.size() > 0 || event.command.contains('b')", &unparsed), Ok(true));
    assert_eq!(run_on("shell_parse_failed && shell_commands.size() == 0", &unparsed), Ok(true));
}

/// Writes random well-typed expressions, in the shapes that plans and caches act on.
struct Writer {
    random: fastrand::Rng,
    depth: usize,
}

impl Writer {
    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.random.usize(..choices.len())].to_owned()
    }

    fn command(&mut self) -> String {
        match self.depth {
            0 => format!("shell_commands[{}]", self.random.usize(..14)),
            depth => format!("c{}", depth - self.random.usize(..depth).min(self.random.usize(..depth))),
        }
    }

    fn text(&mut self) -> String {
        match self.random.u8(..6) {
            0 | 1 => self.pick(&["'a'", "'b'", "'c'", "''"]),
            2 => format!("{}.argv[{}]", self.command(), self.random.u8(..3)),
            _ => format!("{}.name", self.command()),
        }
    }

    fn number(&mut self) -> String {
        match self.random.u8(..8) {
            0 => self.random.i64(0..4).to_string(),
            1 => format!("({} {} {})", self.number(), self.pick(&["+", "-", "*", "/", "%"]), self.number()),
            2 => format!("{}.argv.size()", self.command()),
            _ => format!("{}.{}", self.command(), self.pick(&["pipeline_id", "statement_id"])),
        }
    }

    fn condition(&mut self, size: u8) -> String {
        match self.random.u8(if size == 0 { 0..7 } else { 4..16 }) {
            0 => format!("{} == {}", self.text(), self.text()),
            1 => format!("{} in {}.argv", self.text(), self.command()),
            2 => format!("{} in ['a', 'c']", self.text()),
            3 => format!("{}.statement_id in {}.arguments[0].subcommands", self.command(), self.command()),
            4 | 5 => format!("{} {} {}", self.number(), self.pick(&["==", "==", "<", "!="]), self.number()),
            6 => format!("{}.argv.slice(1, 2).all(w, w.startsWith({}))", self.command(), self.text()),
            7 => format!("!({})", self.condition(size - 1)),
            8 => format!("({} || {})", self.condition(size - 1), self.condition(size - 1)),
            9 => format!("({} ? {} : {})", self.condition(0), self.condition(size - 1), self.condition(0)),
            10..=12 => format!("{} && {}", self.condition(size - 1), self.condition(size - 1)),
            _ => self.repeat(size - 1),
        }
    }

    fn repeat(&mut self, size: u8) -> String {
        if self.depth == 3 {
            return self.condition(0);
        }
        self.depth += 1;
        let body = format!("c{}, {} && {}", { self.depth }, self.condition(0), self.condition(size));
        self.depth -= 1;
        match self.random.u8(..8) {
            0 => format!("shell_commands.all({body})"),
            1 => format!("shell_commands.exists_one({body})"),
            2 => format!("shell_commands.filter({body}).size() % 2 == 1"),
            _ => format!("shell_commands.exists({body})"),
        }
    }

    fn analysis(&mut self) -> Analysis {
        let commands = (1..=12).map(|statement_id| Command {
            name: self.pick(&["a", "b", "c", "d"]),
            argv: (0..self.random.u8(2..4)).map(|_| self.pick(&["a", "b", "c"])).collect(),
            arguments: vec![Argument { subcommands: vec![self.random.i64(0..13), 3], ..Argument::default() }],
            pipeline_id: self.random.i64(0..4),
            statement_id,
            ..Command::default()
        });
        Analysis { commands: commands.collect(), ..Analysis::default() }
    }
}

#[test]
fn random_expressions_agree_with_the_cel_crate() {
    let mut env = cel::Env::stdlib();
    env.add_extension(cel::extensions::lists).unwrap();
    let env = Arc::new(env);
    let mut answers = [0; 3];
    for seed in 0..600 {
        let mut writer = Writer { random: fastrand::Rng::with_seed(seed), depth: 0 };
        let analysis = writer.analysis();
        let source = writer.repeat(2);
        let slim = |command: &Command| {
            let Command { name, argv, pipeline_id, statement_id, arguments, .. } = command;
            let arguments =
                [cel::Value::from(HashMap::from([("subcommands", arguments[0].subcommands.clone())]))];
            cel::Value::from(HashMap::from([
                ("name", cel::Value::from(name.clone())),
                ("argv", argv.clone().into()),
                ("pipeline_id", (*pipeline_id).into()),
                ("statement_id", (*statement_id).into()),
                ("arguments", arguments.to_vec().into()),
            ]))
        };
        let mut context = cel::Context::with_env(env.clone());
        context.add_variable_from_value(
            "shell_commands",
            analysis.commands.iter().map(slim).collect::<Vec<_>>(),
        );
        let theirs = context
            .resolve(&syntax::parse(&source, DEEP).unwrap())
            .ok()
            .map(|value| value == cel::Value::Bool(true));
        let ours = run_on(&source, &analysis).ok();
        assert_eq!(ours, theirs, "seed {seed}: {source}");
        answers[ours.map_or(2, usize::from)] += 1;
    }
    assert!(answers.iter().all(|count| *count > 20), "false, true and failure are all common: {answers:?}");
}

#[test]
fn the_prefilter_finds_commands_by_pattern_and_by_having_items() {
    let mut commands = vec![Command { name: "other".into(), ..Command::default() }; 20];
    commands[3].name = "gitk".into();
    commands[7].flags = vec!["-n".into(), "--force".into(), "--forced".into()];
    commands[15].arguments = vec![Argument::default()];
    let analysis = Analysis { commands, ..Analysis::default() };
    let terms = "c.name.glob('git*') || c.flags.matches('^--force') || c.arguments.exists(a, !a.expands)";
    assert_eq!(run_on(&format!("shell_commands.filter(c, {terms}).size() == 3"), &analysis), Ok(true));
}

#[test]
fn mangled_expressions_never_panic() {
    let mut accepted = 0;
    for seed in 0..300 {
        let mut writer = Writer { random: fastrand::Rng::with_seed(seed), depth: 0 };
        let analysis = writer.analysis();
        let mut source = writer.repeat(1);
        let at = writer.random.usize(..source.len());
        let end = source.len().min(at + writer.random.usize(..3));
        source.replace_range(
            at..end,
            &writer.pick(&["", "é", "(", "'", ".", "[", "1", "\\", "\n", ",", "{", "?", "-", " "]),
        );
        match Condition::compile(&source, OPTIONS) {
            Ok((condition, _)) => {
                let event = event();
                let facts = Facts::new(&event, &analysis, place());
                assert_eq!(
                    condition.trace(&facts, false, u64::MAX).holds,
                    condition.test(&facts, false, &mut 5_000_000).ok()
                );
                accepted += 1;
            }
            Err(remark) => assert!(
                remark.offset <= source.len() && !remark.message.contains("parser failed"),
                "{source}"
            ),
        }
    }
    assert!(accepted > 10, "{accepted}");
}
