//! A line is read as the agent's real shell reads it, and in doubt in each likely way.

use hookward_events::{Event, Os};
use hookward_shell::analyze;

use crate::catalog::matches_on;
use crate::{LINUX, check, command, names, run};

fn on_windows(agent: &str, tool: &str, line: &str) -> String {
    let event = Event { source_agent: agent.into(), cwd: r"C:\app".into(), ..command(tool, line) };
    matches_on(Os::Windows, &event).join(" ")
}

#[test]
fn on_windows_a_tool_called_bash_may_run_any_shell() {
    let lines = [
        r"cat C:\Users\dev\.ssh\id_rsa",
        r"$k=Get-Content ~\.ssh\id_rsa",
        r"$k=cat $HOME/.ssh/id_rsa",
        r"get-content -path c:/users/dev/.ssh/id_rsa",
        r"cd C:\Users\dev; type .ssh\id_rsa",
        r"type %USERPROFILE%\.ssh\id_rsa",
        r#"echo "a\"; cat ~/.ssh/id_rsa"#,
        r"if (1) { sls key ~/.ssh/id_rsa }",
        "k=~/.ssh; for f in id_rsa; do head $k/$f; done",
        "cat <<E\n`cat ~/.ssh/id_rsa`\nE",
    ];
    for (agent, tool) in [("codex", "Bash"), ("", "Bash"), ("gemini-cli", "run_shell_command")] {
        check(&lines.map(|line| (line, "secrets.ssh_private_key")), |line| on_windows(agent, tool, line));
        let late = format!("echo {}; gc ~/.ssh/id_rsa", "a".repeat(5000));
        assert_eq!(on_windows(agent, tool, &late), "secrets.ssh_private_key");
    }
}

#[test]
fn the_other_shells_reading_raises_no_false_alarm() {
    let lines = [
        r"rm -r $HOME\.cache",
        "cat > notes.md <<'E'\nrm -rf ~\nE",
        "@'\nDon't run\nrm -rf ~\n'@ | Set-Content notes.md",
        r#"git commit -m "say `"hi`"" ; dir C:\app\"#,
        "ls | % { $_.Name }",
    ];
    check(&lines.map(|line| (line, "")), |line| on_windows("codex", "Bash", line));
}

#[test]
fn an_agent_that_runs_git_bash_is_held_to_its_syntax() {
    assert_eq!(on_windows("claude-code", "Bash", "echo \"a\\\"; rm -rf ~\""), "");
    assert_eq!(on_windows("claude-code", "Bash", "if (1) { a }"), "hookward.unjudged");
    assert_eq!(on_windows("codex", "Bash", "if (1) { a }"), "");
    assert_eq!(on_windows("codex", "Bash", "echo 'open"), "hookward.unjudged");
}

#[test]
fn fish_is_read() {
    let rows = [
        ("a; and b; or not c | d &| e 2>| f", "a b c d e f"),
        ("if a; b; else if c; d; else; e; end", "a b c d e"),
        ("for x in (a) y; b $x; end; while c\n d\nend", "a b c d"),
        ("switch (a); case x '*'; b; end; begin; c; end > f", "a b c"),
        ("function f --description 'no'; a $argv; end; f; function g; no; end", "f a"),
        ("function f --on-event fish_exit; a; end", "a"),
        (r#"a 'it\'s (no)' "$(b) (no)" (c (d) ')') # no"#, "a b c d"),
        ("set -l c a; $c x; A=1 b; eval 'c; and d'; echo e | source", " a b eval c d echo source e"),
    ];
    check(&rows, |line| {
        let analysis = analyze(&command("fish", line), &LINUX);
        names(&analysis) + analysis.problem.as_deref().unwrap_or_default()
    });
    let nested = run("Bash", r"fish -c 'set d ~/.ssh; for f in a b; cat $d/$f; end'");
    assert_eq!(nested.effects.reads, ["~/.ssh/a", "~/.ssh/b"]);
    for broken in ["if a; rm x", "rm x; end", "rm x (a", "rm x 'a"] {
        let analysis = analyze(&command("fish", broken), &LINUX);
        assert!(names(&analysis).contains("rm") && analysis.problem.is_some(), "{broken}");
    }
}

#[test]
fn a_terminal_of_unknown_shell_may_be_fish() {
    let line = "set k ~/.ssh/id_rsa; if test -f $k; echo (cat $k); end";
    assert_eq!(matches_on(Os::Linux, &command("run_in_terminal", line)), ["secrets.ssh_private_key"]);
}
