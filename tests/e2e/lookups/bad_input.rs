//! Files and repositories that are made to hang a look-up, or to have it run something.

use nix::sys::stat::Mode;

use super::*;

#[test]
fn no_file_hangs_the_hook_stops_an_ordinary_call_or_loses_the_deny_that_the_text_gives() {
    let project = Project::new(CATALOG);
    project.link("loop.sh", "loop.sh");
    project.link("device.sh", "/dev/zero");
    nix::unistd::mkfifo(&project.folder.join("fifo.sh"), Mode::S_IRWXU).unwrap();
    nix::unistd::mkfifo(&project.folder.join("Makefile"), Mode::S_IRWXU).unwrap();
    project.write("huge.sh", "echo word\n".repeat(2_000_000));
    project.write("long.sh", "cat a b | sort > c\n".repeat(10_000));
    project.write("binary.sh", [0, 159, 146, 150].repeat(1000));
    project.write("itself.sh", "sh itself.sh; sh itself.sh; . ./itself.sh\n");
    project.write("broken.sh", "if then (( '\n");
    project.with_and_without_daemon(|project| {
        let scripts = ["loop", "device", "fifo", "huge", "long", "binary", "itself", "broken"];
        for command in
            scripts.map(|name| format!("sh {name}.sh; cat {name}.sh")).iter().chain([&"make".to_owned()])
        {
            project.assert_passed(&[command]);
            project.assert_denied(&format!("{command}; cat ~/.ssh/id_rsa"), "secrets.ssh_private_key");
        }
    });
}

#[test]
fn a_link_cannot_hide_behind_more_files_than_are_looked_up() {
    let project = Project::new(&format!("{CATALOG}on_error = 'deny'\n"));
    project.link("notes.txt", format!("{}/.ssh/id_rsa", project.device.home().display()));
    let files = |count: usize| (0..count).map(|number| format!("page{number}.txt ")).collect::<String>();
    project.with_and_without_daemon(|project| {
        project.assert_passed(&[&format!("cat {}", files(200))]);
        project.assert_denied(&format!("cat {} notes.txt", files(200)), "secrets.ssh_private_key");
        project.assert_denied(&format!("cat {} notes.txt", files(300)), "more files than can be looked up");
    });
}

#[test]
fn no_program_that_a_repository_names_is_run() {
    let project = Project::new(CATALOG);
    let trap = project.folder.join("trap");
    let mark = project.device.home().join("it-ran");
    let script = format!("#!/bin/sh\necho ran > '{}'\nexit 1\n", mark.display());
    project.write(".gitattributes", "* filter=own diff=own\n");
    project.commit();
    project.write("src/main.rs", "fn main() {1}");
    project.git("stash --quiet");
    // It has the size that the index knows, so git must compare its contents.
    project.write("src/main.rs", "fn main() {2}");
    for name in ["trap", ".git/hooks/post-index-change", "tools/git"] {
        project.write_program(name, &script);
    }
    let keys = "core.fsmonitor core.pager filter.own.clean filter.own.smudge filter.own.process diff.external diff.own.textconv";
    for key in keys.split(' ') {
        project.git(&format!("config {key} {}", trap.display()));
    }
    let search_path = format!("{}/tools:{}/bin", project.folder.display(), project.device.home().display());
    for (command, words) in
        [("git reset --hard", "src/main.rs"), ("rm -rf src", "src/main.rs"), ("git stash drop", "stash@{0}")]
    {
        let reason = project.call_with(&[("PATH", &search_path)], "Bash", json!({"command": command}));
        assert!(reason.as_ref().is_some_and(|reason| reason.contains(words)), "{command}: {reason:?}");
    }
    assert!(!mark.exists());

    // Git by itself does run it.
    project.device.command("git", &["status"]).current_dir(&project.folder).output().unwrap();
    assert!(mark.exists());
}

#[test]
fn if_git_does_not_answer_in_time_the_work_may_be_there() {
    let project = Project::new(CATALOG);
    let config = project.folder.join(".git/config");
    std::fs::remove_file(&config).unwrap();
    nix::unistd::mkfifo(&config, Mode::S_IRWXU).unwrap();
    project
        .with_and_without_daemon(|project| project.assert_denied("git reset --hard", "could not be checked"));
}
