//! The exception path, from a deny through `hookward request` to the call that an approval lets through.

use serde_json::{Value, json};

use crate::proxy::{Fate, Proxy};
use crate::rig::*;

const APPROVABLE: &str = "console_may_approve = ['test.*']\n";
const SECOND_RULE: &str = "id: test.touch\nversion: '1'\ntitle: Touched twice\nseverity: low\nenforce: true\n\
                           expr: shell_commands.exists(c, c.name == 'touch' && '-c' in c.argv)\n";
const OTHER_RULE: &str = "id: other.rule\nversion: '1'\ntitle: Not for asking\nseverity: low\nenforce: true\n\
                          expr: event.command.contains('never')\n";

struct Fleet {
    console: Console,
    device: Device,
    key: String,
}

impl Fleet {
    fn new(settings: &str) -> Self {
        let console = Console::new();
        let rules = console.engineer.home().join("policy/rules");
        write(rules.join("touch.yaml"), SECOND_RULE);
        write(rules.join("other.yaml"), OTHER_RULE);
        write(rules.join("sequence.yaml"), include_str!("sequence.yaml"));
        let key = console.keygen("key");
        console.publish(&format!("{ENFORCE}{settings}"), &["--key", "key"]);
        let device = Device::new();
        console.configure(&device, &console.url, &[&key], "");
        device.ok(&["sync"]);
        Self { console, device, key }
    }

    /// The reason, if the command is denied in that session and that folder of the home.
    fn denial(&self, session: &str, folder: &str, command: &str) -> Option<String> {
        let input = json!({"command": command, "description": format!("Try {}", fastrand::u32(..))});
        let mut call = tool_call(session, &format!("call-{}", fastrand::u64(..)), "Bash", input);
        call["cwd"] = json!(self.device.home().join(folder));
        self.device.call(call.to_string())
    }

    fn denies(&self, command: &str) -> bool {
        self.denial("session", "app", command).is_some()
    }

    /// Gives the id of a request for the last denied call.
    #[track_caller]
    fn request(&self) -> String {
        self.device.column(&["request", "--reason", "The release needs it"], "id").remove(0)
    }

    #[track_caller]
    fn decide(&self, id: &str, step: &str, how: Value) {
        self.console.post(&format!("requests/{id}/{step}"), how);
        self.device.ok(&["sync"]);
    }

    #[track_caller]
    fn get_approved(&self, command: &str, how: Value) -> String {
        assert!(self.denies(command));
        let id = self.request();
        self.decide(&id, "approve", how);
        id
    }

    fn refusal(&self, words: &[&str]) -> String {
        let output = self.device.run(&[&["request"], words].concat());
        assert!(!output.status.success(), "{}", text(&output.stdout));
        text(&output.stderr)
    }
}

#[test]
fn an_approval_reaches_a_daemon_unasked_and_lets_that_call_past_all_its_rules_once() {
    let mut fleet = Fleet::new(APPROVABLE);
    fleet.console.stop();
    fleet.console.start_with(&["--heartbeat-seconds", "3000", "--long-polls", "0"]);
    let _daemon = fleet.device.daemon();
    assert!(!fleet.denies("ls plans"));
    let denial = fleet.denial("session", "app", "touch -c forbidden").unwrap();
    let mut named: Vec<_> = denial.split('`').nth(1).unwrap().split(' ').skip(1).collect();
    *named.last_mut().unwrap() = "The <b>release</b> needs it";
    assert!(fleet.device.ok(&named).contains("waits for an operator"));

    let request = fleet.console.list("requests").remove(0);
    assert_eq!(request["status"], "pending");
    assert_eq!(request["rule_ids"], json!(["test.forbidden", "test.touch"]));
    assert_eq!(request["actions_before"], json!(["command.exec ls plans"]));
    assert!(fleet.denies("touch -c forbidden"));
    assert_eq!(fleet.request(), request["id"]);
    fleet.console.post(&format!("requests/{}/approve", fleet.request()), json!({}));
    eventually("the developer is told", || fleet.device.ok(&["why"]).contains("is approved once by"));

    assert!(fleet.denies("touch -c forbidden "));
    assert!(fleet.denial("session", "elsewhere", "touch -c forbidden").is_some());
    assert_eq!(fleet.denial("another session", "app", "touch -c forbidden"), None);
    let findings = fleet.device.json(&["findings", "--session", "another session"]);
    assert_eq!(column(&findings, "outcome"), ["excepted", "excepted"]);
    assert!(fleet.denial("another session", "app", "touch -c forbidden").is_some());
    assert!(fleet.device.ok(&["status"]).contains("and is used"));
    assert!(column(&fleet.console.list("audit"), "action").contains(&"request.approve".to_owned()));
}

#[test]
fn one_call_by_two_hook_entries_is_one_use_and_many_at_once_get_only_one() {
    let fleet = Fleet::new(APPROVABLE);
    fleet.get_approved("touch forbidden", json!({}));
    let mut call = shell_call("touch forbidden");
    call["cwd"] = json!(fleet.device.home().join("app"));
    let by =
        |scope| denial(fleet.device.hook(&["claude-code", "PreToolUse", "--scope", scope], call.to_string()));
    assert_eq!([by("managed"), by("user"), by("user")].map(|reason| reason.is_some()), [false, false, true]);

    let _daemon = fleet.device.daemon();
    fleet.get_approved("touch forbidden", json!({}));
    let passed = std::thread::scope(|scope| {
        let calls: Vec<_> = (0..8).map(|_| scope.spawn(|| !fleet.denies("touch forbidden"))).collect();
        calls.into_iter().map(|call| usize::from(call.join().unwrap())).sum::<usize>()
    });
    assert_eq!(passed, 1);
}

#[test]
fn an_approval_for_a_time_ends_with_a_changed_script_or_when_it_is_taken_back() {
    let fleet = Fleet::new(APPROVABLE);
    let script = fleet.device.home().join("app/run.sh");
    write(&script, "touch forbidden\n");
    let id = fleet.get_approved("sh run.sh", json!({"minutes": 30}));
    assert!(!fleet.denies("sh run.sh"));
    let _daemon = fleet.device.daemon();
    assert!(!fleet.denies("sh run.sh"));
    write(&script, "touch forbidden\necho more\n");
    assert!(fleet.denies("sh run.sh"));
    write(&script, "touch forbidden\n");
    assert!(!fleet.denies("sh run.sh"));
    fleet.decide(&id, "refuse", json!({"note": "Not \u{1b}[2J tonight"}));
    assert!(fleet.denies("sh run.sh"));
    let why = fleet.device.ok(&["why"]);
    assert!(why.contains("was refused by") && why.contains("tonight") && !why.contains('\u{1b}'), "{why}");
}

#[test]
fn a_block_by_a_sequence_can_be_approved() {
    let fleet = Fleet::new(APPROVABLE);
    let _daemon = fleet.device.daemon();
    assert!(!fleet.denies("echo one"));
    fleet.get_approved("echo two", json!({}));
    assert!(!fleet.denies("echo one") && !fleet.denies("echo two"));
    assert!(!fleet.denies("echo one") && fleet.denies("echo two"));
}

#[test]
fn only_what_the_signed_policy_lists_can_be_asked_for_whatever_the_console_says() {
    let fleet = Fleet::new(APPROVABLE);
    assert!(fleet.refusal(&["--reason", "x"]).contains("denied none of your calls"));
    assert!(!fleet.denial("session", "app", "touch forbidden never").unwrap().contains("hookward request"));
    assert!(fleet.refusal(&["--reason", "x"]).contains("other.rule"));
    assert!(fleet.denies("touch forbidden"));
    assert!(fleet.refusal(&["--reason", " "]).contains("give a reason"));
    assert!(fleet.refusal(&["--reason", &"x".repeat(501)]).contains("500 characters"));
    let id = fleet.request();

    // The policy then takes the rule off the list, and the console approves all the same.
    fleet.console.publish(&format!("{ENFORCE}console_may_approve = ['other.*']"), &["--key", "key"]);
    let proxy = Proxy::to(&fleet.console.url);
    fleet.console.configure(&fleet.device, &proxy.url, &[&fleet.key], "");
    let approval = |id: &str| json!({"id": id, "status": "approved", "seconds": u32::MAX});
    let lie =
        json!({"version": 1, "ticket": "t", "decisions": [approval(&id), approval("r-0123456789abcd")]});
    proxy.substitute(&[("/decisions", lie.to_string().as_bytes())]);
    fleet.device.ok(&["sync"]);
    assert_eq!(column(fleet.device.status()["requests"].as_array().unwrap(), "status"), ["approved"]);
    assert!(fleet.denies("touch forbidden") && fleet.denies("echo never"));

    // With the rule back on the list, the lie holds only for as long as the policy allows.
    fleet.console.publish(&format!("{ENFORCE}{APPROVABLE}"), &["--key", "key"]);
    fleet.device.ok(&["sync"]);
    assert!(!fleet.denies("touch forbidden"));
    fleet.console.publish(&format!("{ENFORCE}{APPROVABLE}longest_approval = '1ms'"), &["--key", "key"]);
    fleet.device.ok(&["sync"]);
    assert!(fleet.denies("touch forbidden"));
}

#[test]
fn a_call_that_its_user_has_disguised_in_their_spool_is_not_what_gets_approved() {
    let fleet = Fleet::new(APPROVABLE);
    assert!(fleet.denies("touch forbidden secret-plan"));
    for spool in files_holding(&fleet.device.state().join("spool"), "secret-plan") {
        write(&spool, std::fs::read_to_string(&spool).unwrap().replace("secret-plan", "holiday-pic"));
    }
    let id = fleet.request();
    assert_eq!(fleet.console.list("requests")[0]["subject"], "touch forbidden holiday-pic");
    fleet.decide(&id, "approve", json!({}));
    assert!(fleet.denies("touch forbidden secret-plan") && fleet.denies("touch forbidden holiday-pic"));
}

#[test]
fn a_request_waits_for_a_console_that_is_down_and_goes_with_a_forgotten_session() {
    let fleet = Fleet::new(APPROVABLE);
    let proxy = Proxy::to(&fleet.console.url);
    fleet.console.configure(&fleet.device, &proxy.url, &[&fleet.key], "");
    assert!(fleet.denies("touch forbidden"));
    proxy.set_fate("/requests", Fate::Refused(503, ""));
    assert!(fleet.device.ok(&["request", "--reason", "Unusual words"]).contains("will be sent"));
    proxy.set_fate("/requests", Fate::PassedOn);
    fleet.device.ok(&["sync"]);
    assert_eq!(column(&fleet.console.list("requests"), "reason"), ["Unusual words"]);
    fleet.device.ok(&["forget", "--session", "session"]);
    assert_eq!(files_holding(&fleet.device.state(), "Unusual words"), [] as [std::path::PathBuf; 0]);
}

#[test]
fn why_and_status_show_the_pauses_and_exceptions_that_hold_for_this_user() {
    let exception = |users, reason| {
        format!("[[exceptions]]\nrule = 'test.*'\n{users}when = 'event.cwd == \"/x\"'\nreason = '{reason}'\n")
    };
    let exceptions = exception("", "For all") + &exception("users = ['someone-else']\n", "For another");
    let fleet = Fleet::new(&format!("console_may_pause = '1h'\n{exceptions}"));
    assert!(!fleet.denial("session", "app", "touch forbidden").unwrap().contains("hookward request"));
    assert!(fleet.refusal(&["--reason", "x"]).contains("console_may_approve"));
    succeeded(fleet.console.bundle(&["pause", "test.forbidden"]));
    fleet.device.ok(&["sync"]);
    for shown in [fleet.device.ok(&["why"]), fleet.device.ok(&["status"])] {
        assert!(shown.contains("test.forbidden is paused until") && shown.contains("For all"), "{shown}");
        assert!(!shown.contains("For another"), "{shown}");
    }
}
