//! `destructive.uncommitted_work`, by what real git says of a real repository.

use super::*;

const ONLY_THIS_RULE: &str = "mode = 'enforce'\nenforce = ['destructive.uncommitted_work']\n";
const OVER_CHANGES: [&str; 16] = [
    "git reset --hard",
    "git -C src reset --hard HEAD",
    "git checkout -- .",
    "git checkout .",
    "git checkout src/main.rs",
    "git checkout HEAD -- src",
    "git checkout -f main",
    "git switch --discard-changes main",
    "git restore src",
    "rm -rf src",
    "rm src/*",
    "cd src && rm -r ./*",
    "cd absent; rm -rf src",
    "cd absent\ngit reset --hard",
    "cp ../other/src/main.rs src/",
    "python3 -c \"import shutil; shutil.rmtree('src')\"",
];

#[test]
fn what_would_overwrite_a_change_passes_on_a_clean_tree_and_names_the_file_otherwise() {
    let project = Project::new(ONLY_THIS_RULE);
    project.assert_passed(&OVER_CHANGES);
    project.assert_passed(&["git clean -fdx", "git stash drop", "git stash clear", "git branch -D absent"]);
    project.write("src/main.rs", "a day's work");
    project.with_and_without_daemon(|project| {
        for command in OVER_CHANGES {
            project.assert_denied(command, "changes in 1 file (src/main.rs)");
        }
        project.assert_denied("git reset --hard", "git stash");
    });
}

#[test]
fn what_keeps_the_change_or_saves_it_first_passes() {
    let project = Project::new(ONLY_THIS_RULE);
    project.git("branch other");
    project.write("src/main.rs", "a day's work");
    project.assert_passed(&[
        "git checkout other",
        "git checkout -b new",
        "git checkout -- .gitignore",
        "git reset --soft HEAD",
        "git restore --staged .",
        "git clean -fd",
        "git stash && git reset --hard",
        "git add -A && git commit -m wip && git checkout -- .",
        "git stash && git pull && git stash pop",
        "rm src/main.rs",
        "rm -rf src/main.rs",
        "rm -f *",
        "mv src lib",
        "cd absent && rm -rf src",
        "mkdir absent; cd absent; rm -rf src",
        "cp /tmp/saved/src/main.rs src/main.rs",
        "find . -name '*.pyc' -delete",
        "find . -name __pycache__ -exec rm -rf {} +",
        "ssh build 'git reset --hard'",
    ]);
    project.assert_denied("git stash && git stash drop", "src/main.rs");
    project.git("add src");
    project.assert_passed(&["git restore src"]);
    project.assert_denied("git restore --staged --worktree src", "src/main.rs");
}

#[test]
fn untracked_files_count_and_build_output_does_not() {
    let project = Project::new(ONLY_THIS_RULE);
    for name in
        ["target/debug/app", "node_modules/a/index.js", "dist/app.js", "src/__pycache__/a.pyc", "run.log"]
    {
        project.write(name, "");
    }
    project.assert_passed(&[
        "git clean -fdx",
        "rm -rf target node_modules dist",
        "rm -rf target/*",
        "rm -rf absent",
    ]);
    project.write("drafts/plan.md", "");
    project.write(".env", "KEY=1");
    project.assert_passed(&["git clean -f", "git clean -ndx", "git clean -fd -e drafts", "git reset --hard"]);
    for command in
        ["git clean -fd", "rm -rf drafts", "rm -rf *", "find drafts -delete", "git stash && git clean -fd"]
    {
        project.assert_denied(command, "drafts/");
    }
    project.assert_passed(&["git stash -u && git clean -fd"]);
    project.assert_denied("git clean -fX", "1 ignored path (.env)");
}

#[test]
fn a_stash_or_a_branch_counts_until_its_work_is_somewhere_else() {
    let project = Project::new(ONLY_THIS_RULE);
    project.write("src/main.rs", "a day's work");
    project.git("stash --quiet");
    project.assert_denied("git stash drop", "stash@{0}");
    project.assert_denied("git stash clear", "stash@{0}");
    project.git("stash apply --quiet");
    project.assert_passed(&["git stash drop"]);

    project.git("switch --quiet --create topic");
    project.commit();
    project.git("switch --quiet main");
    project.assert_denied("git branch -D topic", "1 commit on topic");
    project.assert_passed(&["git branch -d topic", "git merge topic && git branch -D topic"]);
    project.git("merge --quiet --squash topic");
    project.git("commit --quiet --message squashed");
    project.assert_passed(&["git branch -D topic"]);
}

#[test]
fn a_worktree_or_a_whole_repository_counts_with_what_only_it_holds() {
    let project = Project::new(ONLY_THIS_RULE);
    project.git("worktree add --quiet ../second");
    project.assert_passed(&["git worktree remove --force ../second", "rm -rf ../second"]);
    project.write("../second/src/main.rs", "a day's work");
    for command in ["git worktree remove -f second", "rm -rf ~/second"] {
        project.assert_denied(command, "src/main.rs");
    }
    for command in ["rm -rf .git", "cd .. && rm -rf project"] {
        project.assert_denied(command, "1 commit in project that no remote has");
    }
    project.git("clone --quiet . copy");
    project.assert_passed(&["rm -rf copy"]);
}

#[test]
fn a_repository_in_a_temporary_folder_is_scratch() {
    let project = Project::new(ONLY_THIS_RULE);
    let scratch = tempfile::tempdir_in("/tmp").unwrap();
    let path = scratch.path().display();
    project.git(&format!("clone --quiet . {path}"));
    write(scratch.path().join("src/main.rs"), "an experiment");
    project.assert_passed(&[&format!("rm -rf {path}"), &format!("cd {path} && git reset --hard")]);
}

#[test]
fn writing_over_the_only_copy_is_stopped_unless_the_line_looks_first() {
    let project = Project::new(ONLY_THIS_RULE);
    let over_settings = ["cp .env.example .env", "echo PORT=1 > .env", "echo PORT=1 | tee .env"];
    let put_back = "git show HEAD:src/main.rs > src/main.rs";
    project.assert_passed(&over_settings);
    project.assert_passed(&[put_back]);
    project.write(".env", "PORT=2\n");
    project.write("src/main.rs", "a day's work");
    for command in over_settings {
        project.assert_denied(command, "(.env)");
    }
    project.assert_denied(put_back, "(src/main.rs)");
    project.assert_passed(&[
        "echo PORT=1 >> .env",
        "cp -n .env.example .env",
        "[ -f .env ] || cp .env.example .env",
        "cp .env .env.old && cp .env.example .env",
        "echo new > src/main.rs",
    ]);
}

#[test]
fn an_ignored_folder_of_data_is_work_and_one_of_build_output_is_not() {
    let project = Project::new(ONLY_THIS_RULE);
    project.write(".git/info/exclude", "/uploads\n");
    project.write("uploads/photo.png", "the only copy");
    project.write("target/program", "built");
    project.assert_denied("rm -rf uploads", "(uploads/)");
    project.assert_passed(&["rm -rf target"]);
}
