//! The files and settings that look-ups, masking and the inventory read.

use hookward_adapters::setup::Home;
use hookward_events::{HuntQuery, Os};
use hookward_masking::{KnownValues, Source, values};
use hookward_policies::HuntMatcher;
use hookward_shell::{DescribedMachine, Place};

use super::{command, headed, text};

/// Each file that a look-up parses, a call that has it read, and a seed.
const LOOKED_UP: [(&str, &str, &str); 12] = [
    (
        "Makefile",
        "make all",
        "X := a $(Y)\nifdef X\nall: b\n\t@cat $(X:a=b) $<\nendif\nb:\n\tls $(wildcard *)\n",
    ),
    ("justfile", "just all", "x := 'a'\nall y='b': one\n  cat {{x}} {{y}}\none:\n  #!/bin/sh\n  ls\n"),
    ("Taskfile.yml", "task all", "vars: {X: a}\ntasks:\n  all: {deps: [b], cmds: ['cat {{.X}}']}\n  b: ls\n"),
    (
        "package.json",
        "npm run all -ws; npm install",
        r#"{"scripts":{"all":"ls"},"workspaces":["a/*"],"dependencies":{"a":"1"}}"#,
    ),
    (
        ".git/config",
        "git push; git up",
        "[remote \"origin\"]\nurl = git@h:a/b\npush = +a:b\n[alias]\nup = !ls\n[include]\npath = config\n",
    ),
    (".gitignore", "grep -r a .", "/a\n!b/**/c[0-9]?\n"),
    (
        "~/.kube/config",
        "kubectl delete pod a",
        "current-context: a\ncontexts: [{name: a, context: {cluster: b}}]\n",
    ),
    ("~/.aws/config", "aws s3 rm s3://a", "[default]\nregion = a\n"),
    (".env", "npx prisma migrate reset", "export DATABASE_URL='postgres://a@b/c' # d\n"),
    ("requirements.txt", "pip install -r requirements.txt", "a[b]>=1 ; c\n-r requirements.txt\n"),
    ("Gemfile", "bundle install", "gem 'a', '~> 1'\n"),
    ("go.mod", "go mod download", "module a\nrequire (\n b/c v1.0.0\n)\n"),
];

pub fn looked_up_seeds() -> Vec<Vec<u8>> {
    LOOKED_UP.iter().map(|(name, _, seed)| format!("{name}\n{seed}").into()).collect()
}

/// A line with a file's name, then its text. What a file holds is never why a call goes unjudged.
pub fn looked_up_file(input: &[u8]) {
    let (name, contents) = headed(input);
    let Some((_, line, _)) = LOOKED_UP.iter().find(|(own, ..)| *own == name) else { return };
    let files = [
        (".git/HEAD".into(), "ref: refs/heads/main\n".into()),
        ("a/b".into(), String::new()),
        (name, text(contents)),
    ];
    let machine = DescribedMachine { files: files.into(), ..DescribedMachine::default() };
    let place = Place { os: Os::Linux, home: "/home/dev", real_home: "", machine: None };
    assert_eq!(machine.analyze(&command("Bash", line), &place).problem, None);
}

pub fn protected_seeds() -> Vec<Vec<u8>> {
    let files = [".env\nDB_PASSWORD='heron-Lantern-58'\n", "a.json\n{\"token\": \"wJ4lrXk9tnFEMq7K2\"}"];
    files.map(Into::into).into()
}

/// A line with a protected file's name, then its text, which is also a tool's output.
pub fn protected_file(input: &[u8]) {
    let (name, contents) = headed(input);
    let contents = text(contents);
    let known = KnownValues::new(Source::ProtectedFile, &values::of_file(&name, &contents));
    let secrets = hookward_masking::find(&contents, &[&known]);
    let has_secrets = !secrets.is_empty();
    assert_eq!(hookward_masking::masked(&contents, secrets) != contents, has_secrets);
}

pub fn launcher_seeds() -> Vec<Vec<u8>> {
    let lines = [
        "npx -y @a/b@1.2 --key c",
        "uvx --from a==1 b",
        "docker run -e A --rm a/b:1@sha256:00",
        "npx mcp-remote https://a/b",
    ];
    lines.map(|line| line.replace(' ', "\n").into()).into()
}

/// An MCP server's words, one a line.
pub fn launcher(input: &[u8]) {
    let words = Vec::from_iter(text(input).lines().map(str::to_owned));
    // The program is looked for on the disk, where it must not lead the fuzzer.
    if words.first().is_some_and(|program| !program.contains('/')) {
        let home = Home { os: Os::Linux, path: "/nonexistent", env: &[] };
        hookward_inputs::mcp::target(&words);
        hookward_inputs::inventory::identify_command(&words, "/nonexistent", home);
    }
}

pub fn hunt_seeds() -> Vec<Vec<u8>> {
    [r#"{"path": "~/.aws/*", "host": "*.a", "text": "b", "expr": "event.command.size() > 1"}"#.into()].into()
}

/// A hunt as a console may send it.
pub fn hunt(input: &[u8]) {
    if let Ok(query) = serde_json::from_slice::<HuntQuery>(input) {
        assert!(HuntMatcher::new(&query).err().is_none_or(|why| !why.is_empty()));
    }
}
