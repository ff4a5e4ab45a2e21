//! Repositories, pushes and aliases.

use hookward_shell::{Analysis, DescribedMachine};

use super::{found, lists, machine, run_on};
use crate::{check, run};

const CONFIG: &str = r#"
[remote "origin"]
    url = https://dev:hunter2@GitHub.com:443/acme/app.git ; a comment
[Remote "fork"]
    URL = git@github.com:dev/app.git
    pushurl = "ssh://git@push.example:22/dev/app"
[branch "topic"]
    remote = origin
    merge = refs/heads/main
[branch "own"]
    pushRemote = fork
[include]
    path = ../shared.ini
"#;

fn repository() -> DescribedMachine {
    machine(&[
        (".git/HEAD", "ref: refs/heads/main\n"),
        (".git/config", CONFIG),
        (".git/refs/heads/main", ""),
        (".git/refs/heads/fix/a", ""),
        (".git/packed-refs", "# pack-refs\nabc refs/heads/topic\nabc refs/tags/v1\n"),
        (".git/worktrees/w/HEAD", "ref: refs/heads/own\n"),
        (".git/worktrees/w/commondir", "../..\n"),
        ("/srv/w/.git", "gitdir: ../app/.git/worktrees/w\n"),
        (
            "shared.ini",
            "[alias]\r\n\tup = push -f\r\n\tshow-env = \"!cat .env #\"\r\n[include]\r\npath = none\r\n",
        ),
        ("src/a", ""),
        (
            "~/.gitconfig",
            "[url \"git@lab.example:\"]\ninsteadOf = lab:\n[includeIf \"gitdir:/srv/\"]\npath = work\n",
        ),
        ("~/work", "[url \"https://mirror.example/\"]\npushInsteadOf = https://old.example/\n"),
    ])
}

fn pushed(analysis: &Analysis) -> String {
    assert!(!format!("{:?} {}", analysis.effects, analysis.repository).contains("hunter2"));
    lists(analysis, "push_remotes push_branches forced_branches").replace("github.com/acme/app", "ORIGIN")
}

#[test]
fn every_spelling_of_a_push_gives_its_destination() {
    let machine = repository();
    check(
        &[
            ("git push", "ORIGIN | main |"),
            ("cd src && git push -uf origin HEAD", "ORIGIN | main | main"),
            ("git push origin \"$(git branch --show-current)\"", "ORIGIN | main |"),
            ("git -C ../w push", "push.example/dev/app | own |"),
            ("git push --force-with-lease", "ORIGIN | main | main"),
            ("git push --force-with-lease=a:123 origin a b", "ORIGIN | a b | a"),
            ("git push origin +a:refs/heads/b :c tag v1 refs/tags/v2", "ORIGIN | b c | b c"),
            ("git push -d origin a", "ORIGIN | a | a"),
            ("git push --tags", "ORIGIN | |"),
            ("git push --all", "ORIGIN | main fix/a topic |"),
            ("git push --mirror lab:x/y", "lab.example/x/y | main fix/a topic | main fix/a topic"),
            ("git push origin 'refs/heads/fix/*:refs/heads/old/*'", "ORIGIN | old/a |"),
            ("git push -nf; git push --help", "| |"),
            ("git push https://old.example/a/../b.git/ x", "mirror.example/b | x |"),
            ("git push ../backup x", "/srv/backup | x |"),
            ("git -c remote.pushDefault=fork push", "push.example/dev/app | main |"),
            ("git -c remote.origin.pushurl=h:x -c remote.origin.push=+HEAD:y push", "h/x | y | y"),
            ("git switch topic && git push", "ORIGIN | topic |"),
            ("git switch topic && git -c push.default=upstream push", "ORIGIN | main |"),
            ("git config --global push.default upstream; git push origin topic", "ORIGIN | main |"),
            ("git checkout topic && git checkout - && git push", "ORIGIN | main |"),
            ("git checkout - && git push", "ORIGIN | | ?"),
            ("git checkout -b new; git push origin @", "ORIGIN | new |"),
            ("git checkout src; git checkout topic -- a; git push", "ORIGIN | main |"),
            ("git remote add x https://u:hunter2@h/r; cd src; git push x", "h/r | main |"),
            ("git remote set-url origin h:r && git push", "h/r | main |"),
            ("git clone -b dev h:r.git && cd r && git push", "h/r | dev |"),
            ("git worktree add -b new t && cd t && git push", "ORIGIN | new |"),
            ("for r in origin fork; do git push $r a; done", "ORIGIN push.example/dev/app | a |"),
            ("git subtree push -P src origin pages", "ORIGIN | pages |"),
            ("git push origin $b", "ORIGIN | | ?"),
            ("git up", "ORIGIN | main | main"),
            ("gh repo create dev/copy --source . --push", "github.com/dev/copy | main |"),
            ("gh repo sync dev/copy -b x --force", "github.com/dev/copy | x | x"),
            ("glab mr create --fill", "ORIGIN | main |"),
        ],
        |line| pushed(&run_on(&machine, "Bash", line)),
    );
}

#[test]
fn the_text_alone_gives_what_it_can() {
    check(
        &[
            ("git push", "| |"),
            ("git push -f origin main", "| main | main"),
            ("git push https://u:$T@h/r.git HEAD:main", "h/r | main |"),
            ("git remote add x git@h:r; git checkout main; git push x", "h/r | main |"),
            ("git checkout a.txt; git push", "| |"),
            ("git -c alias.p='push -f' p origin main", "| main | main"),
        ],
        |line| pushed(&run("Bash", line)),
    );
}

#[test]
fn a_git_command_names_its_repository_its_branch_and_its_hosts() {
    let machine = repository();
    let summary = |line: &str| {
        let analysis = run_on(&machine, "Bash", line);
        format!("{} {} {}", analysis.repository, analysis.branch, lists(&analysis, "hosts")).trim().to_owned()
    };
    check(
        &[
            ("git commit -m x", "github.com/acme/app main"),
            ("cd ../w; git pull", "github.com/acme/app own github.com"),
            ("git push fork", "github.com/acme/app main push.example"),
            ("git fetch lab:x", "github.com/acme/app main lab.example"),
            ("git -C ../w status; ls", "github.com/acme/app main"),
        ],
        summary,
    );
}

#[test]
fn an_alias_is_walked_from_the_top_of_the_working_tree() {
    let analysis = run_on(&repository(), "Bash", "cd src; git show-env x");
    assert_eq!((found(&analysis), lists(&analysis, "reads")), ("cat .env".into(), ".env".into()));
}
