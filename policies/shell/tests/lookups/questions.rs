//! What is asked of the machine, and in how many rounds.

use hookward_shell::{Answer, Machine, Needs, Place, Question, analyze};

use super::{event, lists, machine};
use crate::{LINUX, check};

/// The questions of each round.
fn rounds(line: &str, needs: Needs) -> Vec<Vec<Question>> {
    let described = machine(&[
        (".git/HEAD", "ref: refs/heads/main"),
        (".git/config", "[remote \"origin\"]\nurl = h:r"),
        ("package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("Makefile", "all:\n\tcargo build"),
        ("x.sh", "ls"),
        ("src/a.rs", ""),
    ]);
    let event = event("Bash", line);
    let answer = described.answerer(&event, &LINUX);
    let mut rounds = Vec::new();
    Machine::new(needs).consult(
        |machine| analyze(&event, &Place { machine: Some(machine), ..LINUX }),
        |questions| {
            rounds.push(questions.to_vec());
            answer(questions)
        },
    );
    rounds
}

#[test]
fn ordinary_calls_take_no_round_or_one() {
    check(
        &[
            ("ls -la src; git status; git diff; cargo build 2>&1 | tail; echo $HOME $TOKEN", "0"),
            ("cat src/a.rs ../b src/*.rs > out", "1"),
            ("rg x; grep -r x src", "1"),
            ("./x.sh; npm test; make", "1"),
            ("git commit -m x && git push", "1"),
            ("cd src && git push", "2"),
        ],
        |line| rounds(line, Needs { packages: false, repository: false, ..Needs::ALL }).len().to_string(),
    );
}

#[test]
fn nothing_is_asked_that_no_rule_needs() {
    let line = "cat a* $X; grep -r x .; ./x.sh; make; git push; git up; rm -r $Y/; cd $(git rev-parse --show-toplevel)";
    assert_eq!(rounds(line, Needs::default()), [[]; 0]);
    let asked = rounds(line, Needs { searched_files: true, ..Needs::default() }).concat();
    assert_eq!(asked, [Question::Resolve("/srv/app".into()), Question::Walk("/srv/app".into())]);
}

#[test]
fn a_failed_look_up_leaves_what_the_text_gives() {
    for line in ["cat a", "./x.sh; cat a", "make < a", "git push origin main < a"] {
        let event = event("Bash", line);
        let analysis = Machine::new(Needs::ALL).consult(
            |machine| analyze(&event, &Place { machine: Some(machine), ..LINUX }),
            |questions| vec![Answer::Failed; questions.len()],
        );
        assert_eq!((lists(&analysis, "reads"), analysis.problem), ("a ?".into(), None), "{line}");
    }
}
