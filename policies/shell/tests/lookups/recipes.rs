//! Package scripts, and the recipes of make, just and task.

use super::{found, lists, machine, run_on};
use crate::check;

#[test]
fn package_scripts_run_with_their_pre_and_post() {
    let root = r#"{"workspaces": ["apps/*"], "scripts": {"prea": "before", "a": "own", "posta": "after", "test": "unit",
        "start": "serve", "postinstall": "setup", "all": "run-s b:*", "b:1": "one", "b:2": "two", "loop": "npm run loop"}}"#;
    let machine = machine(&[
        ("package.json", root),
        ("pnpm-workspace.yaml", "packages:\n  - apps/*\n"),
        ("apps/web/package.json", r#"{"name": "@acme/web", "scripts": {"a": "cat .env"}}"#),
        ("apps/api/package.json", r#"{"name": "api", "scripts": {"a": "api"}}"#),
        ("broken/package.json", "{"),
        ("src/x", ""),
    ]);
    check(
        &[
            ("npm run a --silent -- -x 'b c'", "before; own -x b c; after"),
            ("npm run a --ignore-scripts", "own"),
            ("pnpm a -x", "before; own -x; after"),
            ("yarn run a", "before; own; after"),
            ("bun run a", "before; own; after"),
            ("cd src && npm t && npm start", "unit; serve"),
            ("npm ci; yarn", "setup; setup"),
            ("npm i left-pad; npm ci --ignore-scripts; npm run; npm a; bun test; npm run none", ""),
            ("npm run all", "run-s b:*; one; two"),
            ("npm run loop", "npm run loop ?"),
            ("npm --prefix apps/api run a; pnpm -C apps/api a; bun --cwd apps/api a", "api; api; api"),
            ("npm run a -w apps/api; yarn workspace api a; pnpm --filter web a", "api; api; cat .env"),
            ("npm -ws run a", "api; cat .env"),
            ("yarn a --dry-run", "before; own --dry-run; after"),
            ("pnpm -r run a", "api; cat .env"),
            ("cd apps/api; pnpm -w test", "unit"),
            ("cd broken; npm test", "?"),
        ],
        |line| found(&run_on(&machine, "Bash", line)),
    );
    assert_eq!(lists(&run_on(&machine, "Bash", "npm -w @acme/web run a"), "reads"), "apps/web/.env");
    let rewritten = r#"echo '{"scripts": {"a": "new"}}' > package.json; npm run a"#;
    assert_eq!(found(&run_on(&machine, "Bash", rewritten)), "new");
}

const MAKEFILE: &str = "\
# A comment: not a rule
OUT ?= build
FILES := a \\
  b
FILES += c
include more.mk
.PHONY: all
all: first | second ; @last $@
first second:
\t$(Q)step $@
clean:
\t-$(RM) -r $(OUT) $(addprefix x/,${FILES})
ifeq ($(OUT),build)
\tusual
else
\tother
endif
define greet
@say $(1)
done
endef
hello: WHO = you
hello:
\t$(call greet,$(WHO)) $$HOME
%.o: %.c
\t$(CC) $< -o $@
again:
\t$(MAKE) -C sub
version:
\ttag $(shell cat .env)
";

#[test]
fn make_runs_its_goals_and_their_prerequisites() {
    let bomb: String = (0..15).map(|n| format!("V{n} = {}\n", format!("$(V{})", n + 1).repeat(20))).collect();
    let machine = machine(&[
        ("Makefile", MAKEFILE),
        ("more.mk", "OTHER = 1\r\n"),
        ("sub/Makefile", ".DEFAULT_GOAL := b\na:\n\tone\nb: b\n\ttwo\n"),
        ("bomb.mk", &format!("{bomb}include bomb.mk\na:\n\t: $(V0)\n")),
    ]);
    check(
        &[
            ("make -j 4", "step first; step second; last all"),
            ("make clean", "rm -f -r build x/a x/b x/c; usual"),
            ("make OUT=dist clean", "rm -f -r dist x/a x/b x/c; other"),
            ("OUT=dist make clean", "rm -f -r dist x/a x/b x/c; other"),
            ("make x.o", "cc x.c -o x.o"),
            ("make again", "make -C sub; two"),
            ("make -f sub/Makefile a", "one"),
            ("make version", "cat .env; tag $(...)"),
            ("make -n clean; make none; cd /; make", ""),
        ],
        |line| found(&run_on(&machine, "Bash", line)),
    );
    assert!(found(&run_on(&machine, "Bash", "make hello")).starts_with("say you"));
    assert!(!run_on(&machine, "Bash", "make -f bomb.mk").effects.complete);
}

#[test]
fn just_runs_recipes_with_their_parameters() {
    let justfile = "\
set dotenv-load
out := 'build' / \"x\"
alias c := clean
import 'more.just'

# The first is the default.
all: (greet 'you') && clean
    @own

greet who='me' *rest:
    say {{who}} {{ rest }}

clean:
    -rm -r {{out}}

[windows]
clean:
    del x

script:
    #!/usr/bin/env bash
    if true; then
      inner
    fi

python:
    #!/usr/bin/env python3
    print(1)
";
    let machine = machine(&[("justfile", justfile), ("more.just", "extra:\n\tmore\n"), ("src/x", "")]);
    check(
        &[
            ("just", "say you; own; rm -r build/x"),
            ("just greet", "say me"),
            ("just greet a b -c", "say a b -c"),
            ("cd src; just out=y c extra", "rm -r y; more"),
            ("just script python", "true; inner"),
            ("just --list; just -n clean", ""),
            ("just other::x", "?"),
        ],
        |line| found(&run_on(&machine, "Bash", line)),
    );
}

#[test]
fn task_runs_its_commands_and_the_tasks_that_they_call() {
    let taskfile = "\
version: '3'
includes: {docs: {taskfile: ./docs, dir: docs}}
vars: {OUT: build}
tasks:
  default:
    deps: [short]
    cmds:
      - task: greet
        vars: {WHO: you}
      - defer: rm -r {{.OUT}}
  short: one {{.CLI_ARGS}}
  greet:
    aliases: [g]
    cmd: say {{.WHO | default \"me\"}}
";
    let machine = machine(&[("Taskfile.yml", taskfile), ("docs/Taskfile.yml", "tasks: {show: [cat a]}")]);
    check(
        &[
            ("task", "one; say you; rm -r build"),
            ("task g short -- -x", "say me; one -x"),
            ("task g WHO=x", "say x"),
            ("task -d docs show", "cat a"),
            ("task --list", ""),
        ],
        |line| found(&run_on(&machine, "Bash", line)),
    );
    assert_eq!(lists(&run_on(&machine, "Bash", "task docs:show"), "reads"), "docs/a");
}

/// A file that is being written may end anywhere.
#[test]
fn a_file_that_is_cut_short_is_no_problem() {
    let justfile =
        "a := \"é\" + `b`\n[no-cd]\nall x='é': (b \"é\") && c\n  é {{ a / 'é' }}\nb +y:\n\t#!/bin/sh\n";
    let config = "[alias \"é\\\"\"]\nx = \"é\\\n\" ; é\n[alias]\nx = !é\n";
    let files = [
        ("Makefile", MAKEFILE, "make all hello"),
        ("justfile", justfile, "just"),
        (".git/config", config, "git x"),
    ];
    for (name, text, line) in files {
        for (end, _) in text.char_indices() {
            // A crash would leave only the call's own command, and mark the call as incomplete.
            let analysis = run_on(
                &machine(&[(name, &text[..end]), ("last.sh", "finish")]),
                "Bash",
                &format!("{line}; ./last.sh"),
            );
            assert!(found(&analysis).contains("finish"), "{}", &text[..end]);
        }
    }
}
