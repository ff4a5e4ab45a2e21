//! Broken, huge and deeply nested input: judged as far as it goes, reported, and never a crash.

use crate::{names, run};

const DIALECTS: [&str; 3] = ["Bash", "PowerShell", "cmd"];

fn lists_rm(tool: &str, line: &str) -> (bool, Option<String>) {
    let analysis = run(tool, line);
    (analysis.commands.iter().any(|command| command.name == "rm"), analysis.problem)
}

#[test]
fn a_syntax_error_is_reported_and_hides_nothing() {
    let broken = [
        "rm x; echo \"open",
        "a\nrm x && fi\nb",
        "if a; then rm x",
        "echo $(rm x; fi)",
        "a ) ; rm x",
        "a\nb\nrm x | 'c",
        "[[ a; rm x",
        "a[ b; rm x",
        "a[; rm x; ]",
        "if a <<E; then\nit's\nE\nrm x",
        "if sh <<E; then\nrm x\nE\n",
        "a=(b; '\nrm x\n'",
        "a=(b(c)) \"\nrm x\n\"",
        "a $(2>&1 ! rm x)",
        "a $(2>&1 time ! rm x)",
        "a $(<&- coproc rm x)",
        "a $(2>&1 if rm x; 2>&1 then b; 2>&1 fi)",
        "a $(2>&1 for i in b; 2>&1 do rm x; 2>&1 done)",
    ];
    for line in broken {
        let (listed, problem) = lists_rm("Bash", line);
        assert!(listed && problem.is_some_and(|why| why.contains("posix syntax")), "{line}");
    }
    for (tool, line) in [("PowerShell", "rm x; 'open"), ("PowerShell", "if (a) { rm x"), ("cmd", "(rm x")] {
        let (listed, problem) = lists_rm(tool, line);
        assert!(listed && problem.is_some(), "{line}");
    }
}

#[test]
fn a_syntax_error_names_its_line() {
    let problem = run("Bash", "a \\\n b <<E # c\ntext\nE\nd 'e\nf'\nfi").problem.unwrap();
    assert!(problem.ends_with("(line 7)"), "{problem}");
}

#[test]
fn a_continued_line_beside_wide_characters_hides_nothing() {
    for word in ["$(a)\\\né`a`", "é$(a)\\\né`a`", "\"é\\\n€€`a`\"`a`"] {
        let analysis = run("Bash", &format!("rm é; echo {word}"));
        assert_eq!((names(&analysis).as_str(), &analysis.problem), ("rm echo a a", &None), "{word}");
        assert_eq!(analysis.effects.deletes, ["/srv/app/é"]);
    }
}

#[test]
fn a_script_that_is_finished_at_run_time_is_incomplete_but_no_problem() {
    for line in [r#"eval "rm '$(quote x)""#, r#"python3 -c "os.system(\"rm '\" + x)""#] {
        assert_eq!(lists_rm("Bash", line), (true, None), "{line}");
        assert!(!run("Bash", line).effects.complete);
    }
}

#[test]
fn four_megabytes_are_analysed_in_full() {
    let data = "a line of (text) that isn't a command\n".repeat(120_000);
    assert!(data.len() > 4 << 20);
    let analysis = run("Bash", &format!("cat > f <<'EOF'\n{data}EOF\nrm x"));
    assert_eq!((names(&analysis).as_str(), analysis.problem), ("cat rm", None));
}

#[test]
fn past_the_size_limit_both_ends_are_analysed() {
    let (listed, problem) = lists_rm("Bash", &format!("#{}\nrm x", " ".repeat(9 << 20)));
    assert!(listed);
    assert_eq!(problem.as_deref(), Some("the command is longer than 8 MiB"));
}

#[test]
fn long_chains_stay_whole() {
    for operator in ["&&", "||", "|", ";"] {
        let line = format!("curl u {}{operator} sh", format!("{operator} cat ").repeat(2500));
        let analysis = run("Bash", &line);
        assert_eq!((analysis.commands.len(), &analysis.problem), (2502, &None), "{operator}");
        assert_eq!(analysis.commands[2501].runs.is_empty(), operator != "|");
    }
}

#[test]
fn nesting_is_followed_to_the_limit_and_reported_past_it() {
    let shapes = [
        ("Bash", "a $(", ")"),
        ("Bash", "( ", " )"),
        ("Bash", "{ ", "; }"),
        ("Bash", "sudo ", ""),
        ("Bash", "eval ", ""),
        ("Bash", "if a; then ", "; fi"),
        ("Bash", "cat <(", ")"),
        ("PowerShell", "a (", ")"),
        ("PowerShell", "\"$(", ")\""),
        ("PowerShell", "& { ", " }"),
        ("cmd", "(", ")"),
    ];
    for (tool, open, close) in shapes {
        let nested = |depth| format!("{}rm x{}", open.repeat(depth), close.repeat(depth));
        for depth in [1, 6, 7, 8, 9, 45] {
            assert_eq!(lists_rm(tool, &nested(depth)), (true, None), "{depth} of {open}");
        }
        assert!(run(tool, &nested(1500)).problem.is_some(), "{open}");
    }
}

#[test]
fn expansions_that_never_close_are_reported_and_hide_nothing() {
    for open in ["${a", "${'}'", "${\\}", "${$(}", "${<(}", "\"$(${a"] {
        let (listed, problem) = lists_rm("Bash", &format!("rm x\necho $({}", open.repeat(60)));
        assert!(
            listed && problem.is_some_and(|why| why.contains("is missing") || why.contains("nested")),
            "{open}"
        );
    }
    let closed = r#"echo "$(a ${b:-"${c:-$(d ')' ${e//\'/'}'})}"})"; "#.repeat(60);
    assert_eq!(lists_rm("Bash", &(closed + "rm x")), (true, None));
}

#[test]
fn subshells_that_look_like_arithmetic_are_not_tried_without_end() {
    let nested = |depth| format!("{}rm x{}", "((a $( ".repeat(depth), ")) )".repeat(depth));
    assert_eq!(lists_rm("Bash", &nested(2)), (true, None));
    let (listed, problem) = lists_rm("Bash", &format!("rm x; {}", nested(45)));
    assert!(listed && problem.is_some());
}

#[test]
fn rows_of_keywords_do_not_overflow_the_stack() {
    for head in ["time ", "time -p\n", "! ", "coproc ", "f() ", "function f\n", "repeat 1 time ", "() do "] {
        let (listed, problem) = lists_rm("Bash", &format!("rm x; {}a", head.repeat(20_000)));
        let is_a_limit = |why: &str| why.contains("nested") || why.contains("too much text");
        let is_invalid = |why: &str| head == "() do " && why.contains("syntax");
        assert!(listed && problem.is_none_or(|why| is_a_limit(&why) || is_invalid(&why)), "{head}");
    }
    let (listed, problem) = lists_rm("Bash", &format!("rm x; {}", ("f() ".repeat(8) + "{ ").repeat(200)));
    assert!(listed && problem.is_some());
    for function in ["f() { a; }\n", "f() (a)\n", "function f ((a))\n", "time a\n"] {
        assert_eq!(lists_rm("Bash", &(function.repeat(40) + "rm x")), (true, None), "{function}");
    }
}

#[test]
fn long_loops_and_many_appends_are_no_problem() {
    let loops = "for i in {1..60}; do for j in {1..60}; do x=$(a $i | b $j); done; done; ".to_owned();
    for line in [loops, "echo a line of some length >> notes\n".repeat(3000)] {
        assert_eq!(lists_rm("Bash", &(line + "rm x")), (true, None));
    }
}

#[test]
fn runaway_expansion_is_cut_off_and_reported() {
    let calls: String = (0..40).map(|n| format!("f{n}() {{ f{m} $1$1; f{m} $1; }}; ", m = n + 1)).collect();
    for bomb in [
        "a=xx; ".to_owned() + &"a=$a$a; ".repeat(60),
        "echo ".to_owned() + &"{a,b}".repeat(60),
        calls + "f0 x",
    ] {
        let (listed, problem) = lists_rm("Bash", &format!("rm x; {bomb}"));
        assert!(listed && problem.is_some(), "{bomb}");
    }
}

#[test]
fn random_input_never_fails_the_analysis_itself() {
    let pieces = [
        "a", "rm", " ", " ", "\n", ";", "|", "&", "(", ")", "{", "}", "[", "]", "'", "\"", "`", "\\", "$",
        "$(", "${", "$((", "<", ">", "<<E\n", "E\n", "#", "=", ",", "%", "^", "@", "é", "~", "-", ".", "::",
        "sudo ", "sh -c ", "for ", "if ", "xargs ", "cd ", "\0",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let line: String = (0..random.usize(1..24)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for tool in DIALECTS {
            let problem = run(tool, &line).problem.unwrap_or_default();
            assert!(
                problem.is_empty() || problem.contains("syntax") || problem.contains("nested"),
                "{tool} {line:?}: {problem}"
            );
        }
    }
}
