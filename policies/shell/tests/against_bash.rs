//! Bash runs generated scripts, and every command that it starts must be in the analysis.
//!
//! The commands are names that no program has: bash finds nothing on its PATH, and reports the name instead.

use std::io::Write;
use std::process::{Command, Stdio};

use hookward_shell::Analysis;

use crate::run;

// In a form, `M` is a new command's name, `W` a word, `S` a script, `T` a script escaped for backticks, `Q` a script
// in single quotes, and `N` a number of the form's own.
const SCRIPTS: &[&str] = &[
    "M W",
    "M W",
    "M W W",
    "M W; M",
    "S; S",
    "S\nS",
    "S && S",
    "false || S",
    "S | S",
    "S |&\nS",
    "S & S",
    "! S",
    "time S",
    "{ S; }",
    "(S)",
    "( S )",
    "if S; then S; fi",
    "if false; then :; elif true; then S; else :; fi",
    "for i in W; do S; done",
    "for ((iN = 0; iN < 1; iN++)); do S; done",
    "while S; do break; done",
    "case W in b) ;; *) S;; esac",
    "case a in (a) S;& b|c) S;; esac",
    "case a in W) ;; *) S\nesac",
    "fN() { S; }; fN",
    "function fN { S; }; fN W",
    "x=W",
    "x=W M",
    "y=(W W)",
    "y[1]=W",
    "export x=W",
    "[[ W == W ]]",
    "[[ a =~ (b|c) || -n W ]]",
    "((1 << 2, 0$(S)))",
    "M <<< W",
    "3<<< W 4<>/dev/null 5>|/dev/null M",
    "M < <(S)",
    "M 2>&1 >/dev/null W",
    "M \\\n W",
    "{ # it's a comment\nS; }",
    "{ M # a ) and a \"\nS; }",
    "{ M # ` } \\\nS; }",
    "{ M <<'eN'\nit's text\neN\nS; }",
    "{ M <<eN\n1) a \" and a }\neN\nS; }",
    "{ M <<-\"eN\"; S\n\t( ` $(\n\teN\n}",
    "{ M <<eN\nit's W\neN\n}",
    "{ M <<eN <<\\fN\n\"\neN\n)\nfN\nS; }",
    "!(S)",
    "time -p S",
    "([[ W ]])",
    "<( ) M",
    "((S) )",
    "for i in a; { S; }",
    "y[1 << W]=a M",
    "declare y=(W # it's\n[0$(S)]=a)",
    "y=([0\\$(M)\\`M\\`]=a)",
    "2>&1 {fd}<&0 M W",
    "M; <&-M",
    "M $(M <<eN\n'\neN) W",
    "{ M <<eN\na\\\neN\n'\neN\nS; }",
    "M case a in",
    "M esac",
    "eval Q",
    "(trap Q 0)",
];
const WORDS: &[&str] = &[
    "WW",
    "WW",
    "$(S)",
    "$(S)",
    "$(S\n)",
    "\"$(S)\"",
    "\"$(S)\"",
    "\"it's $(S) \\\" )\"",
    "\"\\\n$(S)\"",
    "`T`",
    "\"`T`\"",
    "<(S)",
    "${v:-W}",
    "\"${v:-W}\"",
    "${set:+W}",
    "${set/a/W}",
    "\"${set%W}\"",
    "${y[0$(S)]}",
    "$((1 << 0$(S)))",
    "$[0$(S)]",
    "$\"$(S)\"",
    "{a,W}",
    "$((S) )",
    "${set:0W}",
    "${y[0]:-W}",
    "'$(M)'",
];
const PLAIN_WORDS: &[&str] = &[
    "a", "é", "a#b", "')'", "\")\"", "\\)", "'('", "'}'", "\"}\"", "\\}", "a{", "'\"'", "\"'\"", "\\'",
    "\\\"", "$'\\''", "'\\'", "\"\\\\\"", "a\\\n", "$#", "${#v}", "$$", "'$('", "'${'", "\\`", "' #'",
    "'<<a'", "\"$\"",
];

/// Dropped at random into every other script, so that bash's reading of odd text is tested too.
const STRAYS: &[&str] = &[
    "\\\n", "\\\n", "\n", "\r", " ", ";", "&", "|", "#", "\\", "'", "\"", "`", "$", "(", ")", "{", "}", "[",
    "]", "<", ">", "=", "@", "!", "é", " [[ ", " ]] ", " case ", " esac ", " time ", " coproc ", "<<a ",
    "\na\n",
];

struct Writer {
    random: fastrand::Rng,
    numbers: usize,
}

impl Writer {
    fn number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    fn write(&mut self, forms: &[&str], ends: &[&str], depth: usize) -> String {
        let forms = if self.random.usize(..=depth) == 0 { ends } else { forms };
        let form = forms[self.random.usize(..forms.len())];
        let own = self.number();
        let mut text = String::new();
        let depth = depth.saturating_sub(1);
        for c in form.chars() {
            text += &match c {
                'M' => format!("m{}", self.number()),
                'N' => own.to_string(),
                'W' => self.write(WORDS, PLAIN_WORDS, depth),
                'S' => self.script(depth),
                'T' => self.script(depth).replace('\\', "\\\\").replace('`', "\\`"),
                'Q' => format!("'{}'", self.script(depth).replace('\'', "'\\''")),
                c => c.to_string(),
            };
        }
        text
    }

    fn script(&mut self, depth: usize) -> String {
        self.write(SCRIPTS, &["M"], depth)
    }
}

fn generate(seed: u64) -> String {
    let mut writer = Writer { random: fastrand::Rng::with_seed(seed), numbers: 0 };
    let mut script = writer.script(2 + seed as usize % 5);
    for _ in 0..seed % 2 * writer.random.u64(1..4) {
        let at = script.floor_char_boundary(writer.random.usize(..=script.len()));
        script.insert_str(at, STRAYS[writer.random.usize(..STRAYS.len())]);
    }
    script
}

/// Forms can combine into a script that nobody meant, so it has no rights, files or network, and little of all else.
const CONFINED: &str = "--unshare-net --unshare-pid --unshare-ipc --die-with-parent --clearenv --ro-bind /usr /usr \
    --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev --perms 1777 --size 9000000 --tmpfs /tmp \
    --setenv PATH /usr/bin --setenv LC_ALL C.UTF-8 setpriv --reuid 65534 --regid 65534 --clear-groups \
    prlimit --nproc=100 --as=100000000 bash -c";
const EACH: &str = r#"while IFS= read -rd '' script; do
    timeout -s KILL 5 bash -c "$0" bash "$script" 2>&1 </dev/null | head -c 50000; printf '\0'; done"#;
const ONE: &str = r#"exec 9>&1 >/dev/null; ulimit -t 2; FUNCNEST=8 set=a PATH=/dev/null script=$1; shift
    command_not_found_handle() { printf 'started %q\n' "$1" >&9; }; eval "$script""#;

/// For each script, a line for each command that bash started, and its complaints.
fn bash(scripts: &[String]) -> Vec<String> {
    let mut confined = Command::new("bwrap");
    confined.args(CONFINED.split_whitespace()).args([EACH, ONE]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = confined.spawn().expect("bubblewrap is missing");
    let mut input = child.stdin.take().expect("it is piped");
    let text = scripts.join("\0") + "\0";
    std::thread::spawn(move || input.write_all(text.as_bytes()));
    let output = child.wait_with_output().expect("it was started").stdout;
    String::from_utf8_lossy(&output).split_terminator('\0').map(str::to_owned).collect()
}

#[test]
#[ignore = "needs root, bubblewrap and bash 5"]
fn every_command_that_bash_starts_is_listed() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let first = setting("HOOKWARD_SCRIPT_SEED", 0);
    let count = setting("HOOKWARD_SCRIPTS", 3000);
    let scripts = Vec::from_iter((first..first + count).map(generate));
    let reports = bash(&scripts);
    assert_eq!(reports.len(), scripts.len());
    let is_ours = |name: &&str| name.strip_prefix('m').is_some_and(|number| number.parse::<u32>().is_ok());
    let mut compared = 0;
    let mut reported = 0;
    let mut wrong = Vec::new();
    for ((script, report), seed) in scripts.iter().zip(reports).zip(first..) {
        let Analysis { commands, problem, .. } = run("Bash", script);
        let lines = report.split_terminator('\n');
        let is_valid = lines.clone().all(|line| line.starts_with("started "));
        // A stray can make a program's name depend on a value that only bash knows.
        if commands.iter().any(|command| command.words.first().is_some_and(|name| name.contains('$'))) {
            continue;
        }
        reported += u64::from(is_valid && problem.is_some());
        for name in lines.filter_map(|line| line.strip_prefix("started ")).filter(is_ours) {
            compared += 1;
            if (is_valid && seed % 2 == 0 || problem.is_none())
                && commands.iter().all(|command| command.name != name)
            {
                wrong.push(format!("{name} of {script:?} ({problem:?})"));
            }
        }
    }
    println!(
        "{compared} commands compared; {reported} of {count} scripts ran without complaint but have a problem"
    );
    wrong.sort_by_key(String::len);
    assert!(wrong.is_empty(), "{} are missed:\n{}", wrong.len(), wrong[..wrong.len().min(30)].join("\n"));
    assert!(compared > count, "bash started too few commands");
    assert!(reported * 200 <= count, "more than one script in 200 is refused");
}
