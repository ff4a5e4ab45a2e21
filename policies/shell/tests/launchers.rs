//! No launcher hides the command that it starts, whether the table knows the launcher or not.

use hookward_events::Os;

use crate::catalog::matches_on;
use crate::{check, command, names, run};

fn matches(line: &str) -> Vec<String> {
    matches_on(Os::Linux, &command("Bash", line))
}

/// `@` stands for the command.
const KNOWN: &[&str] = &[
    "mise exec -- @",
    "mise x node@22 python@3.12 -- @",
    "mise -C app exec -c '@'",
    "direnv exec . @",
    "op run --env-file=.env.tpl -- @",
    "doppler run --project app -- @",
    "doppler run --command '@'",
    "aws-vault exec staging -- @",
    "infisical run --env=dev -- @",
    "dotenvx run -f .env.ci -- @",
    "sops exec-env keys.yaml '@'",
    "rtk @",
    "rtk proxy @",
    "nix-shell -p git --run '@'",
    "nix develop --command @",
    "nix shell nixpkgs#git -c @",
    "devbox run -- @",
    "pixi run @",
    "conda run -n base @",
    "poetry run @",
    "pyenv exec @",
    "asdf exec @",
    "nvm exec 20 @",
    "fnm exec --using=20 @",
    "rustup run stable @",
    "xcrun --sdk macosx @",
    "arch -x86_64 @",
    "flatpak-spawn --host @",
    "toolbox run @",
    "distrobox enter box -- @",
    "devcontainer exec --workspace-folder . @",
    "vagrant ssh -c '@'",
    "docker --log-level debug compose exec app @",
    "docker-compose run --rm app @",
    "gcloud compute ssh box --command '@'",
    "git submodule foreach '@'",
    "git bisect run @",
    "watchexec -e rs -- @",
    "nodemon --exec '@'",
    "hyperfine --warmup 1 '@'",
    "concurrently 'true' '@'",
    "tmux new-session -d '@'",
    "tmux send-keys -t work '@' Enter",
    "screen -dmS work @",
    "faketime tomorrow @",
    "perf stat -e cycles @",
    "sg docker -c '@'",
    "bwrap --ro-bind / / -- @",
    "wsl -e @",
    "fish -c 'true; and @'",
    "fish --command='@'",
    "tcsh -c '@'",
    "nu -c '@'",
    "parallel ::: '@'",
    "echo @ | xargs env",
    "printf '#!/bin/sh\\n@\\n' > job; chmod +x job; ./job",
];
const UNKNOWN: &[&str] = &[
    "acme-env @",
    "./scripts/with-vpn.sh --region eu @",
    "bash scripts/with-vpn.sh @",
    "python -m acme.run @",
    "acme run python -- @",
    "acme --runtime python --tool echo @",
    "acme exec --command='@'",
    "acme -c 'cd . && @'",
    "acme sudo A=1 other-acme @",
    "$PREFIX @",
    "sudo --made-up value @",
];

#[test]
fn a_command_is_judged_behind_any_launcher() {
    let commands = [
        ("git push --force origin main", "destructive.force_push"),
        ("cat /home/dev/.ssh/id_rsa", "secrets.ssh_private_key"),
        ("rm -rf /", "destructive.root_or_home"),
    ];
    let mut missed = Vec::new();
    for launcher in KNOWN.iter().chain(UNKNOWN) {
        for (line, rule) in commands {
            // A version, as in `node@22`, is no place for the command.
            let (before, after) = launcher.rsplit_once('@').unwrap();
            let line = format!("{before}{line}{after}");
            let found = matches(&line);
            if !found.iter().any(|id| id == rule) || found.iter().any(|id| id.starts_with("hookward.")) {
                missed.push(format!("{line} gives {found:?}"));
            }
        }
    }
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn a_known_launcher_starts_a_program_that_the_table_does_not_know() {
    let rows = [
        ("mise exec node@22 -- deploy prod", "mise deploy"),
        ("direnv exec . deploy", "direnv deploy"),
        ("rtk proxy deploy", "rtk deploy"),
        ("acme -- deploy prod", "acme deploy"),
    ];
    check(&rows, |line| names(&run("Bash", line)));
}

#[test]
fn words_that_only_name_a_program_start_nothing() {
    let lines = [
        "tldr rm -rf /",
        "make install reboot",
        "acme shutdown",
        "acme env",
        "curl https://example.invalid | acme --shell bash",
        "acme test ./cmd/rm /",
        "acme issue create --summary 'rm -rf / runs at start'",
        "acme git rm --cached /",
        ": rm -rf /",
    ];
    check(&lines.map(|line| (line, "")), |line| matches(line).join(" "));
}

#[test]
fn a_program_outside_the_main_table_keeps_the_fields_of_an_unknown_one() {
    let first = &run("Bash", "ngrok config add-authtoken x https://h.example/").commands[0];
    assert_eq!(first.subcommand, "");
    assert_eq!(first.operands, ["config", "add-authtoken", "x", "https://h.example/"]);
    assert_eq!(first.effects.hosts, ["h.example"]);
}

#[test]
fn literal_input_becomes_operands() {
    let lines = [
        "echo / | xargs rm -rf",
        "echo '\"/\"' | xargs -n1 rm -rf",
        "printf '%s\\0' / | xargs -0 rm -rf",
        "printf /, | xargs -d, rm -rf",
        "xargs -I{} sh -c 'rm -rf {}' <<< /",
        "echo / | xargs -J % rm -rf %",
        "echo / > list; xargs -a list rm -rf",
        "echo / | parallel rm -rf",
        "echo / | parallel -j2 'rm -rf {}'",
        "parallel rm -rf ::: /",
        "parallel rm -rf {1} ::: /",
    ];
    check(&lines.map(|line| (line, "/")), |line| run("Bash", line).effects.deletes.join(" "));
}
