//! Shell scripts on disk.

use super::{found, lists, machine, run_on};
use crate::{check, run};

#[test]
fn a_script_is_walked_with_its_arguments() {
    let machine = machine(&[
        ("x.sh", "\u{feff}#!/usr/bin/env bash\r\ncat \"$1\"\r\n"),
        ("y.sh", "one # It has a --help."),
        ("tool", "#!/usr/bin/env python3\ncat(1)"),
        ("bin/here", "cd \"$(dirname \"${BASH_SOURCE[0]}\")/..\"; . lib.sh; clean out"),
        ("lib.sh", "DIR=/data; clean() { rm -r \"$1\"; }"),
        ("x.ps1", "Get-Content $PSScriptRoot\\a $args"),
        ("x.cmd", "@echo off\r\ntype %1 %~dp0b"),
    ]);
    check(
        &[
            ("./x.sh .env", "cat .env"),
            ("sudo bash -e x.sh a", "cat a"),
            ("source x.sh a", "cat a"),
            ("sh < y.sh; cat y.sh | bash; sh -c : < y.sh; head -0 y.sh | sh", "one; one"),
            ("./x.sh --help; ./y.sh --help", "cat --help"),
            ("bash -n x.sh; ./tool; ./missing; x.sh; ssh h /srv/app/x.sh", ""),
            (
                "cd bin; ./here",
                "cd /srv/app/bin/..; dirname /srv/app/bin/here; . lib.sh; clean out; rm -r out",
            ),
            (". lib.sh; clean $DIR", "rm -r /data"),
            ("sh lib.sh; clean a", ""),
            ("echo ls > x.sh; ./x.sh a", ""),
            ("echo ls >> x.sh; ./x.sh a", "cat a"),
        ],
        |line| found(&run_on(&machine, "Bash", line)),
    );
    let reads = |tool, line| lists(&run_on(&machine, tool, line), "reads");
    assert_eq!(reads("PowerShell", r".\x.ps1 c"), "a c");
    assert_eq!(reads("PowerShell", "pwsh -File x.ps1 c"), "x.ps1 a c");
    assert_eq!(reads("cmd", "call x.cmd a"), "a b");
}

#[test]
fn a_found_command_says_where_it_was_found() {
    let machine = machine(&[("package.json", r#"{"scripts": {"a": "./b.sh"}}"#), ("b.sh", "cat .env")]);
    let commands = run_on(&machine, "Bash", "npm run a").commands;
    let origins: Vec<_> =
        commands.iter().map(|one| one.found.as_ref().map(|at| (&*at.by, &*at.file))).collect();
    assert_eq!(origins, [None, Some(("npm run a", "package.json")), Some(("npm run a", "b.sh"))]);
    assert_eq!(Vec::from_iter(commands[2].wrappers.iter().map(|wrapper| &wrapper.name)), ["npm", "b.sh"]);
}

#[test]
fn only_the_cases_that_the_arguments_pick_are_walked() {
    let machine = machine(&[
        ("a", "case $1 in test|t) one;; dep*) two;& x) three;; esac"),
        ("b", "main() { c=${1:-test}; case $c in test) one;; deploy) two;; esac; }; main \"$@\""),
        ("c", "while true; do case $1 in -v) one;; deploy) two;; x) three;; esac; shift; done"),
        ("d", "case $(uname) in Linux) one;; Darwin) two;; esac"),
    ]);
    let picked = |line: &str| {
        let names = run_on(&machine, "Bash", line).commands.into_iter().map(|command| command.name);
        names.filter(|name| ["one", "two", "three"].contains(&name.as_str())).collect::<Vec<_>>().join(" ")
    };
    check(
        &[
            ("./a test", "one"),
            ("./a deploy", "two three"),
            ("./a", ""),
            ("./a $x", "one two three"),
            ("./b deploy", "two"),
            ("./b test", "one"),
            ("./c -v deploy", "one two"),
            ("./d x", "one two"),
            ("case a in a) one;; b) two;; esac", "one two"),
        ],
        picked,
    );
}

#[test]
fn a_bad_script_costs_the_calls_own_text_nothing() {
    let growing = format!("a=xxxxxxxx; {}", "a=$a$a$a$a; ".repeat(40));
    let scripts = [
        "./x; ./x".to_owned(),
        "./x a$1; ./x b$1; ./x c$1; . ./x d$1".to_owned(),
        "\0ELF".to_owned(),
        "if then ( \"".to_owned(),
        "ls\n".repeat(5000),
        "ls\n".repeat(50_000),
        format!("{}ls{}", "$(".repeat(200), ")".repeat(200)),
        format!("{growing} cat $a"),
        "for a in {1..60}; do for b in {1..60}; do for c in {1..60}; do ls $a$b$c; done; done; done"
            .to_owned(),
        "cd /tmp; HOME=/x; rm() { :; }; BAD='if ('; cat $(f)".to_owned(),
    ];
    for script in scripts {
        let machine = machine(&[("x", &script)]);
        for line in ["./x; rm -r $HOME a", ". ./x; rm -r $HOME a; eval \"$BAD\""] {
            let analysis = run_on(&machine, "Bash", line);
            assert_eq!(lists(&analysis, "deletes"), "~ a ?", "{line} with {script:.60}");
            assert!(analysis.commands.len() < 1100);
        }
    }
    assert!(run("Bash", "./x; rm -r $HOME a").effects.complete);
}

#[test]
fn no_secret_gets_into_a_command() {
    let machine = machine(&[
        (".env", "A=hunter2hunter2"),
        ("alias.sh", "-> .env"),
        ("~/.aws/credentials", "hunter2hunter2"),
        ("set.sh", "export DB_PASSWORD=hunter2hunter2\ncurl https://app:hunter2hunter2@h/"),
        ("Makefile", "include .env\nTOKEN = hunter2hunter2\nall:\n\tsend $(A) $(TOKEN)"),
    ]);
    for line in
        [". .env; echo $A", ". alias.sh", "sh ~/.aws/credentials", ". set.sh; echo $DB_PASSWORD", "make"]
    {
        assert!(!format!("{:?}", run_on(&machine, "Bash", line)).contains("hunter2"), "{line}");
    }
    assert_eq!(run_on(&machine, "Bash", "./set.sh").effects.hosts, ["h"]);
}

#[test]
fn masking_a_secret_hides_no_command_beside_it() {
    let script = "TOKEN=abcd1234efgh;cat a\necho password: $(cat b) && cat c\nKEY_FILE=d; cat $KEY_FILE\n\
        grep 'BEGIN RSA PRIVATE KEY' e\ncurl -H \"Authorization: Bearer $(cat f)\" h\ncat g";
    let reads = run_on(&machine(&[("x", script)]), "Bash", "./x").effects.reads;
    assert_eq!(reads.join(" ").replace("/srv/app/", ""), "a b c d e f g");
}

#[test]
fn setting_a_scripts_arguments_prints_no_environment() {
    let prints = |line| run("Bash", line).commands[0].traits.iter().any(|name| name == "environment");
    assert_eq!((prints("set"), prints("set --")), (true, false));
}
