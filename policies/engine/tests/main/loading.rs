//! Reading a policy folder, and what its errors say.

use std::fs;

use hookward_policies::{Device, Policy, Problem, Ruleset, Source};
use serde_json::Value;

use crate::{command, context, ids, repository, rule, source};

fn first_problem(source: &Source) -> Problem {
    Ruleset::load(source).err().expect("it loads").0.remove(0)
}

fn assert_told(problem: &Problem, place: (usize, usize), words: &str) {
    assert!(problem.to_string().contains(words), "{words}: {problem}");
    assert_eq!((problem.line, problem.column), place, "{problem}");
}

#[test]
fn a_mistake_in_a_rule_is_placed_and_a_remedy_offered() {
    for (keys, place, words) in [
        ("expr: event.comand == 'a'", (5, 13), "Did you mean `command`?"),
        (
            "expr: |\n  event.url == 'éé' &&\n  shell_commands.exists(c, c.argvv == [])",
            (7, 30),
            "Did you mean `argv`?",
        ),
        (
            "expr: >-\n  event.url == 'a' &&\n\n  event.url.startWith('a')",
            (8, 13),
            "Did you mean `startsWith`?",
        ),
        (r#"expr: "event.url == \"url\" && efects.complete""#, (5, 32), "Did you mean `effects`?"),
        ("expr: event.command", (5, 12), "expected a boolean"),
        ("expr: event.url.matches('(a')", (5, 25), "bad regular expression: unclosed group"),
        ("expr: event.url.glob('{a')", (5, 22), "never closed"),
        (r"expr: event.url.matches('\.env')", (5, 25), "write a backslash twice"),
        ("expr: event.url = 'a'", (5, 17), "Compare with `==`"),
        ("expr: event.url == 1", (5, 17), "cannot compare"),
        ("expr: event.tags.contains('a')", (5, 18), "write `\"a\" in event.tags`"),
        ("expr: event[event.url] == ''", (5, 12), "only a literal"),
        ("expr: event.tool_result == ''", (5, 13), "Hookward does not record"),
        ("expr: hookward.denied", (5, 7), "only a step of a sequence"),
        ("expr: !effects.complete", (5, 24), "Write `expr: |`"),
        ("expr: ! effects.complete", (5, 7), "Write `expr: |`"),
        ("expr: 'true'\nenfroce: true", (6, 1), "Did you mean `enforce`?"),
        ("expr: 'true'\naction: block", (6, 9), "deny, ask"),
        ("expr: 'true'\ndeny_message: \"a\\nb\"", (6, 15), "one line"),
        ("decision: {model: m}", (5, 1), "`decision` rules call a model"),
        ("expr: 'true'\ntags: a", (6, 7), "expected a list"),
        ("expr: 'true'\nenforce: maybe", (6, 10), "true or false"),
        ("expr: event.url\u{a0}== 'a'", (5, 17), "Column 16 has a no-break"),
        ("expr: event.url == 'éé' and true", (5, 25), "Join conditions with `&&`"),
        ("description: d", (1, 5), "neither `expr` nor `sequence`"),
        ("sequence:\n  steps: [{expr: 'true'}, {expr: 'true'}]", (6, 3), "needs `within`"),
        (
            "sequence:\n  within_events: 1\n  steps: [{expr: 'true'}, {expr: 'true'}]",
            (6, 18),
            "from 2 to 4096",
        ),
        (
            "sequence:\n  within: 1m\n  steps:\n    - expr: 'true'\n    - expr: event.ur == ''",
            (9, 19),
            "`url`",
        ),
    ] {
        let problem = first_problem(&source("", &[("t.r", keys)]));
        assert_eq!(problem.file, "rules/t.r.yaml");
        assert_told(&problem, place, words);
    }
}

#[test]
fn a_mistake_in_the_settings_is_placed_and_a_remedy_offered() {
    for (settings, place, words) in [
        ("mode = 'block'", (2, 8), r#""monitor" or "enforce""#),
        ("mode = enforce", (2, 8), "quoted"),
        ("mode = “enforce”", (2, 8), "curly quotes"),
        ("retention_days = '30 days'", (2, 18), "a whole number"),
        ("on_eror = 'deny'", (2, 1), "Did you mean `on_error`?"),
        ("enforce = ['acme.r', 'acne.*']", (2, 22), "Did you mean `acme.*`?"),
        ("[groups.a]\ndisable = ['nothing']", (3, 12), "matches no rule"),
        ("console_may_pause = '2 days'", (2, 21), "12h"),
        ("[exceptions]\nrule = 'acme.r'", (2, 1), "[[exceptions]]"),
        ("[[exceptions]]\nreason = 'r'", (2, 1), "no `rule`"),
        ("[[exceptions]]\nrule = 'acme.r'\nusers = []", (4, 9), "at least one name"),
        ("[[exceptions]]\nrule = 'acme.r'\nexpires = '01/02/2027'", (4, 11), "2027-03-01"),
        ("[[exceptions]]\nrule = 'acme.r'\nwhen = 'event.usr == \"\"'", (4, 15), "Did you mean `user`?"),
        ("[agents.a]\nmode = 'enforce'", (3, 1), "belongs to the table above"),
    ] {
        assert_told(&first_problem(&source(settings, &[("acme.r", "expr: 'true'")])), place, words);
    }
}

#[test]
fn a_duplicate_or_malformed_id_is_refused() {
    let text = rule("t.r", "expr: 'true'");
    assert_told(
        &first_problem(&Source::of([("rules/a.yaml", &*text), ("rules/b.yml", &text)])),
        (1, 5),
        "rules/a.yaml",
    );
    for id in ["Acme.r", "a..b", "a.b-", "hookward.unjudged"] {
        assert_told(&first_problem(&source("", &[(id, "expr: 'true'")])), (1, 5), "id");
    }
}

#[test]
fn a_comparison_that_can_never_hold_loads_with_a_warning() {
    let ruleset = Ruleset::load(&source("", &[("t.r", "expr: event.event_type == 'file.reed'")])).unwrap();
    assert_told(&ruleset.warnings[0], (5, 28), "Did you mean `file.read`?");
}

#[test]
fn a_constant_that_cel_calls_an_error_loads_with_a_warning() {
    for (expr, words) in
        [("duration('2 hours') > duration('1h')", "1h30m"), ("'a' in {'a': 1, 'a': 2}", "same key")]
    {
        let ruleset = Ruleset::load(&source("", &[("t.r", &format!("expr: |\n  {expr}"))])).unwrap();
        assert!(ruleset.warnings[0].message.contains(words), "{}", ruleset.warnings[0]);
    }
}

#[test]
fn quoted_values_and_other_letter_case_load_and_need_this_release() {
    let quoted = source("retention_days = ' 7'\n[groups.g]\nprove = 'True'", &[]);
    let policy =
        Policy::from_source(&quoted, &Device { groups: vec!["g".into()], ..Device::default() }).unwrap();
    assert_eq!((policy.settings().retention_days, policy.settings().prove), (7, true));

    let mut capitals = source("", &[("t.r", "expr: effects.reads.glob('~/a')\nenforce: True\naction: Ask")]);
    let tests = "rule_id: t.r\ncases:\n  - os: Windows\n    expect: Match\n    events:\n      \
                 - {event_type: File.Read, source_type: Hook, actor: Assistant, file_path: 'C:/Users/dev/a'}";
    capitals.files.insert("rules/t.r_tests.yaml".into(), tests.into());
    let rules = Policy::from_source(&capitals, &Device::default()).unwrap().rules();
    assert_eq!(rules[0].verdict, hookward_events::Verdict::Ask);
    for source in [quoted, capitals] {
        assert_eq!(hookward_policies::bundle::Contents::new(&source, 1).unwrap().min_agent_version, "0.2.0");
    }
}

#[test]
fn agents_and_their_keys_are_checked_against_what_is_offered() {
    let offered = [("some-agent", vec!["hooks"])].into();
    let checked = |settings| {
        let source = source(settings, &[]);
        Ruleset::load(&source)
            .unwrap()
            .check_agents(&source, &offered)
            .map_err(|problems| problems.to_string())
    };
    assert_eq!(checked("[agents.some-agent]\nhooks = false\notlp = false"), Ok(()));
    assert!(checked("[groups.g.agents.someagent]").unwrap_err().contains("Did you mean `some-agent`?"));
    assert!(checked("[agents.some-agent]\notlp = true").unwrap_err().contains("It takes: hooks."));
}

#[test]
fn files_as_windows_and_macos_save_them_load_like_clean_ones() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("rules/team")).unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let text =
        |id| format!("\u{feff}{}", rule(id, "expr: |\n  event.command ==\n    'é'").replace('\n', "\r\n"));
    write("policy.toml", b"\xef\xbb\xbfbuiltin_rules = false\r\nmode = \"Enforce\"\r\n");
    write("rules/team/a.YML", text("a").as_bytes());
    write("rules/b.yaml", &text("b").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    write("rules/._b.yaml", b"\0\x05\x16\x07\xff");
    write("rules/README.md", b"notes");
    let policy = Policy::from_source(&Source::read(folder.path()).unwrap(), &Device::default()).unwrap();
    assert_eq!(ids(&policy.judge(&command("é"), &context())), ["a", "b"]);

    for (name, bytes, words) in [
        ("rules/latin.yaml", &b"title: \xe9"[..], "Save it as UTF-8"),
        ("stray.yaml", rule("c", "").as_bytes(), "Rules go under rules/"),
        ("rules/c.yaml.txt", b"", "Remove `.txt`"),
    ] {
        write(name, bytes);
        assert!(Source::read(folder.path()).unwrap_err().to_string().contains(words), "{name}");
        fs::remove_file(folder.path().join(name)).unwrap();
    }
}

/// The loader lists its keys when it meets one that is like none of them.
#[test]
fn the_schemas_have_the_keys_that_the_loader_takes() {
    let test_file = |text: &str| {
        let mut source = source("", &[("t.r", "expr: 'true'")]);
        source.files.insert("rules/t_tests.yaml".into(), text.into());
        hookward_policies::testing::run(&source).unwrap_err().0.remove(0)
    };
    let in_rule = |keys| first_problem(&source("", &[("t.r", keys)]));
    let in_settings = |settings| first_problem(&source(settings, &[]));
    for (file, pointer, problem) in [
        ("rule", "", in_rule("qqqq: 1")),
        ("rule", "/properties/sequence", in_rule("sequence: {qqqq: 1}")),
        ("policy", "", in_settings("qqqq = 1")),
        ("policy", "/properties/groups/additionalProperties", in_settings("groups.a.qqqq = 1")),
        ("policy", "/properties/agents/additionalProperties", in_settings("agents.a.qqqq = 1")),
        ("policy", "/properties/exceptions/items", in_settings("exceptions = [{qqqq = 1}]")),
        ("test", "", test_file("qqqq: 1")),
        ("test", "/properties/cases/items", test_file("cases: [{qqqq: 1}]")),
        ("test", "/definitions/machine", test_file("machine: {qqqq: 1}")),
        ("test", "/definitions/event", test_file("rule_id: t.r\nmatch: [{qqqq: 1}]")),
    ] {
        let schema: Value =
            serde_json::from_slice(&fs::read(repository(&format!("docs/schemas/{file}.json"))).unwrap())
                .unwrap();
        let properties = schema.pointer(pointer).unwrap()["properties"].as_object().unwrap();
        let mut described: Vec<_> = properties.keys().map(String::as_str).collect();
        let mut taken: Vec<_> =
            problem.help.trim_start_matches("Valid here: ").trim_end_matches('.').split(", ").collect();
        described.sort_unstable();
        taken.sort_unstable();
        assert_eq!(described, taken, "{file}{pointer}");
    }
}
