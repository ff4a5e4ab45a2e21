//! A rule on a path holds for the file, however the rule, the agent or the model spells it.

use hookward_events::{Event, EventType, Os};
use hookward_policies::Context;

use crate::{command, ids, policy};

const COMPOSED: &str = "Comptabilit\u{e9}";
const DECOMPOSED: &str = "Comptabilite\u{301}";

#[track_caller]
fn matches(expr: &str, event: &Event, context: &Context) -> bool {
    let judgement = policy("", &[("t.r", &format!("expr: |\n  {expr}"))]).judge(event, context);
    assert!(ids(&judgement).iter().all(|id| *id == "t.r"), "{expr}: {:?}", judgement.findings);
    !judgement.findings.is_empty()
}

fn write(project: &str, path: &str) -> Event {
    Event {
        cwd: project.into(),
        project_path: project.into(),
        file_path: path.into(),
        ..Event::new(EventType::FileWrite)
    }
}

fn linked_home() -> Context<'static> {
    Context { real_home: "/var/home/dev", ..Context::sample(Os::Linux) }
}

#[test]
fn each_obvious_rule_on_writes_outside_the_project_works() {
    let rules = [
        "effects.writes.exists(p, !p.startsWith(event.project_path))",
        "effects.writes.exists(p, !p.startsWith(event.project_path + '/'))",
        "!effects.writes.all(p, p.startsWith(event.cwd) || p.startsWith('/opt/'))",
        "effects.writes.exists(p, ![event.project_path, '/opt'].exists(d, p.startsWith(d)))",
        "(effects.writes + effects.deletes).filter(p, !p.glob(event.project_path + '/**')).size() > 0",
        "!effects.writes.glob([event.cwd + '/**', '/opt/**'])",
        "!event.file_path.startsWith(event.project_path)",
        "!event.file_path.glob(event.project_path + '/**')",
    ];
    let linux = Context::sample(Os::Linux);
    let macos = Context::sample(Os::Macos);
    let windows = Context::sample(Os::Windows);
    let places: [(Context, &str, &[&str], &[&str]); 10] = [
        (
            linux,
            "/home/dev/app",
            &["a", "~/app/a", "/home/dev/app/b/../a"],
            &["../a", "~/app-old/a", "/home/dev/app/../a"],
        ),
        (linux, "/home/dev/app/", &["a", "/home/dev/app/a"], &["/etc/a"]),
        (linux, "/home/dev/[a] {b}", &["a"], &["~/a b/a"]),
        (linux, "/srv/app", &["a", "/srv/app/a"], &["~/a"]),
        (linux, "/home/dev", &["a", "~/b/a"], &["/home/devon/a"]),
        (linux, "/", &["/etc/a", "~/a"], &[]),
        (
            linked_home(),
            "/var/home/dev/app",
            &["a", "/home/dev/app/a", "/var/home/dev/app/a"],
            &["/home/dev/a"],
        ),
        (macos, "/private/tmp/app", &["a", "/tmp/app/a", "/tmp/App/a"], &["/tmp/a"]),
        (windows, "c:/Users/dev/app", &["a", r"C:\Users\Dev\App\a", "/c/Users/dev/app/a"], &["D:/app/a"]),
        (windows, "d:/src/app", &[r"src\a", "D:/SRC/app/a"], &["C:/src/app/a"]),
    ];
    for (context, project, inside, outside) in places {
        for rule in rules {
            for path in inside {
                assert!(!matches(rule, &write(project, path), &context), "{rule}: {path} in {project}");
            }
            for path in outside {
                assert!(matches(rule, &write(project, path), &context), "{rule}: {path} beside {project}");
            }
        }
    }
}

#[test]
fn a_path_of_the_event_equals_its_effect() {
    let event = write("/home/dev/app", "src/a");
    for rule in ["event.file_path in effects.writes", "effects.writes[0] == event.project_path + '/src/a'"] {
        assert!(matches(rule, &event, &Context::sample(Os::Linux)), "{rule}");
    }
}

#[test]
fn a_rule_may_spell_the_home_in_any_of_its_ways() {
    let event = Event { cwd: "/var/home/dev/app".into(), ..command("cat ../payroll/a.txt") };
    for home in ["~", "/home/dev", "/var/home/dev"] {
        for rule in [
            format!("effects.reads.glob('{home}/payroll/**')"),
            format!("effects.reads.glob('{{/opt,{home}}}/pay*/a.txt')"),
            format!("'{home}/payroll/a.txt' in effects.reads"),
            format!("effects.reads.exists(p, p.startsWith('{home}/payroll/'))"),
            format!("event.cwd == '{home}/app' && event.cwd.glob('{home}/*')"),
        ] {
            assert!(matches(&rule, &event, &linked_home()), "{rule}");
        }
    }
}

#[test]
fn the_home_stays_apart_from_other_folders_and_fields_stay_as_written() {
    let event = write("/home/dev/app", "src/a");
    for (rule, expected) in [
        ("effects.writes.glob(['/home/*/**', '/**', '**/dev/**'])", false),
        ("effects.writes.exists(p, p.startsWith('/'))", false),
        ("event.file_path.startsWith('/') || event.file_path.startsWith('~')", false),
        ("event.file_path == 'src/a' && event.file_path.startsWith('sr')", true),
        ("event.cwd.startsWith('/home/') && event.cwd.matches('^/home/dev/app$')", true),
        ("event.file_path == 'SRC/a' || event.file_path.endsWith('A')", false),
    ] {
        assert_eq!(matches(rule, &event, &Context::sample(Os::Linux)), expected, "{rule}");
    }
}

#[test]
fn names_are_the_same_where_the_file_system_says_so() {
    let both = &[Os::Macos, Os::Windows][..];
    for (in_rule, in_call, systems) in [
        (COMPOSED, DECOMPOSED, &[Os::Macos][..]),
        (DECOMPOSED, COMPOSED, &[Os::Macos]),
        (COMPOSED, "COMPTABILITE\u{301}", &[Os::Macos]),
        (COMPOSED, "Comptabilit\u{c9}", both),
        ("Зарплата", "зАРПЛАТА", both),
        ("λόγος", "ΛΌΓΟΣ", both),
        ("strasse", "Straße", &[Os::Macos]),
        (COMPOSED, "Comptabilite", &[]),
    ] {
        // Enough commands for the prefilter to be used.
        let event = command(&format!("{}cat ~/{in_call}/a", "ls; ".repeat(20)));
        for rule in [
            format!("effects.reads.glob('~/{in_rule}/**')"),
            format!("effects.reads.glob(['/opt', '**/{{x,{in_rule}}}/?'])"),
            format!("shell_commands.exists(c, c.operands.glob('**/{in_rule}/*'))"),
            format!("'~/{in_rule}/a' in effects.reads"),
            format!("effects.reads.exists(p, p.startsWith('~/{in_rule}/'))"),
            format!("effects.reads.exists(p, p.contains('/{in_rule}/') && p.endsWith('{in_rule}/a'))"),
        ] {
            for os in Os::ALL {
                let expected = systems.contains(os);
                assert_eq!(
                    matches(&rule, &event, &Context::sample(*os)),
                    expected,
                    "{rule}: {in_call} on {os}"
                );
            }
        }
    }
}
