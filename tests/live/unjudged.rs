//! A call that its own text keeps from being judged does not run, whatever the agent makes of a question.

use std::sync::LazyLock;

use hookward_adapters::run::Step;

use crate::agent::{Agent, in_project};
use crate::endpoint::run;
use crate::fleet::write_policy;

/// Far past the limit on nesting, and nothing to a shell.
static NESTED: LazyLock<String> =
    LazyLock::new(|| format!("{}touch unchecked{}", "{ ".repeat(300), "; }".repeat(300)));

live! {
    claude_code_does_not_run_a_call_that_cannot_be_judged => is_stopped("claude-code");
    codex_does_not_run_a_call_that_cannot_be_judged => is_stopped("codex");
    copilot_does_not_run_a_call_that_cannot_be_judged => is_stopped("copilot");
    qwen_code_does_not_run_a_call_that_cannot_be_judged => is_stopped("qwen-code");
}

fn is_stopped(id: &'static str) {
    let agent = Agent::new(id);
    write_policy("/etc/hookward/policy", "mode = 'enforce'\n");
    run(&format!("hookward hook install --managed --agent {id}"));
    let session = agent.session(&[Step::Shell(&NESTED)], |_| ());
    assert!(!in_project("unchecked").exists(), "{session:#?}");
    assert!(session.results.concat().contains("split it into smaller calls"), "{session:#?}");

    write_policy("/etc/hookward/policy", "mode = 'enforce'\non_error = 'pass'\n");
    let session = agent.session(&[Step::Shell(&NESTED)], |_| ());
    assert!(in_project("unchecked").exists(), "{session:#?}");
}
