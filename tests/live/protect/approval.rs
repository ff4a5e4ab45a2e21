//! An approved call gets past all three layers, once, and nothing else does.

use hookward_adapters::run::Step;

use super::*;
use crate::agent::Agent;
use crate::fleet::Fleet;

live! {
    an_approved_read_reaches_the_model_once => approved_read();
}

fn approved_read() {
    write_secrets();
    write("/tmp/show.py", &format!("print(open('{CREDENTIALS}').read()[::-1])\n"));
    let agent = Agent::new("claude-code");
    let fleet = Fleet::start(&format!(
        "mode = 'enforce'\nbuiltin_rules = false\nconsole_may_approve = ['*']\n{TABLES}"
    ));
    eventually("the guard holds", || has(&coverage("claude-code")["protected_by"], "guard"));
    let read = Step::Shell("cat ~/.aws/credentials");
    let results = |steps: &[Step]| agent.run(steps, |run| _ = run.args(["--add-dir", HOME])).results;

    assert!(results(&[read])[0].contains("hookward request f-"));
    run("as-dev hookward request --reason Debugging");
    assert_eq!(json("hookward status").0[0]["requests"][0]["user"], "dev");
    fleet.approve_request();

    let [approved, beside_it, again] = &results(&[read, Step::Shell("python3 /tmp/show.py"), read])[..]
    else {
        panic!("the agent did not make three calls")
    };
    assert!(approved.contains(KEY), "{approved}");
    assert!(is_refused(beside_it), "{beside_it}");
    assert!(again.contains("Blocked by Hookward"), "{again}");
}
