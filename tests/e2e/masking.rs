//! Secrets in what tools return, through the built programs, with the daemon and without it.

use std::io::Write;
use std::process::Stdio;

use hookward_adapters::{Meaning, VENDORS};
use hookward_protocol::environment;
use serde_json::{Value, json};

use crate::rig::{
    Device, HOOK, HOOKWARD, denial, feed, files_holding, relay_alone, shell_call, text, tool_call, write,
};

const MASKING: &str = "mode = 'enforce'\nenforce = ['secrets.in_output']\n";
const PROTECTING: &str = "mode = 'enforce'\n[[protect]]\npaths = ['**/.env']\nreaders = ['*']\n";
const TOKEN: &str = concat!("ghp", "_q7Zk2Vw9Lm4Xc8Rt1Bn6Hy3Jd5Fs0GpQ2uEa");
const TOKEN_MASK: &str = "[masked by Hookward: a GitHub token. Policy keeps secrets from the model]";
/// Every hook and server of these tests has it as `DEPLOY_PASSWORD`.
const IN_ENVIRONMENT: &str = "tangerine-Kettle-41";
const IN_FILE: &str = "walrus-Umbrella-97";
const RESULT: [&str; 2] = ["claude-code", "PostToolUse"];

fn with_and_without_daemon(settings: &str, check: impl Fn(&Device)) {
    check(&Device::with_policy(settings));
    let device = Device::with_policy(settings);
    let _daemon = device.daemon();
    check(&device);
}

/// What the program prints for that input.
fn run(device: &Device, program: impl AsRef<std::path::Path>, words: &[&str], input: &str) -> String {
    let mut command = device.command(program, words);
    command.env("DEPLOY_PASSWORD", IN_ENVIRONMENT).stdin(Stdio::piped()).stdout(Stdio::piped());
    let output = feed(command.spawn().unwrap(), input);
    assert!(output.status.success(), "{output:?}");
    text(&output.stdout)
}

fn shell_result(device: &Device, printed: &str) -> String {
    let mut payload = shell_call("make");
    payload["cwd"] = json!(device.home().join("app"));
    payload["tool_use_id"] = json!(format!("call-{}", fastrand::u64(..)));
    payload["tool_response"] = json!({"stdout": printed, "stderr": "", "interrupted": false});
    payload.to_string()
}

/// What the model gets in place of a command's output. `None` if the hook gives no reply at all.
fn replacement(device: &Device, printed: &str) -> Option<String> {
    let reply = run(device, HOOK, &RESULT, &shell_result(device, printed));
    (!reply.is_empty()).then(|| {
        let reply: Value = serde_json::from_str(&reply).unwrap();
        reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"].as_str().unwrap().to_owned()
    })
}

fn findings(device: &Device) -> Vec<String> {
    let line =
        |found: &Value| ["rule_id", "outcome", "message"].map(|key| found[key].as_str().unwrap()).join(" ");
    device.json(&["findings"]).iter().map(line).collect()
}

#[test]
fn tokens_and_the_environments_secrets_are_masked_and_never_kept() {
    with_and_without_daemon(MASKING, |device| {
        assert_eq!(replacement(device, "PORT=3000 é\r\n"), None);
        assert_eq!(replacement(device, &format!("é\r\n{TOKEN}\0\n")), Some(format!("é\r\n{TOKEN_MASK}\0\n")));
        assert_eq!(
            replacement(device, &format!("a {IN_ENVIRONMENT}")).unwrap(),
            "a [masked by Hookward: the value of DEPLOY_PASSWORD in the environment. Policy keeps secrets from the model]"
        );
        let found = findings(device);
        assert_eq!(found.len(), 2, "{found:?}");
        assert!(found.iter().all(|line| line.starts_with("secrets.in_output blocked")), "{found:?}");
        for secret in [TOKEN, IN_ENVIRONMENT] {
            assert!(
                files_holding(device.home(), secret).is_empty()
                    && files_holding(&device.state(), secret).is_empty()
            );
        }
    });
}

#[test]
fn a_protected_files_values_are_masked_as_soon_as_they_are_written() {
    with_and_without_daemon(PROTECTING, |device| {
        let file = device.home().join("app/.env");
        write(&file, "PORT=3000\n");
        assert_eq!(replacement(device, &format!("3000 {IN_FILE}")), None);
        write(&file, format!("\u{feff}DB_PASSWORD={IN_FILE}\r\nPORT=3000\r\n"));
        // The rule only monitors here, so the token stays.
        assert_eq!(
            replacement(device, &format!("3000 {IN_FILE} {TOKEN}")).unwrap(),
            format!(
                "3000 [masked by Hookward: the value of DB_PASSWORD in the protected file .env. Policy keeps secrets \
                 from the model] {TOKEN}"
            )
        );
        let mut found = findings(device);
        found.sort();
        assert_eq!(
            found,
            [
                "hookward.protected_read blocked A tool's output held the value of DB_PASSWORD in the protected file \
                 .env. It was masked before the model saw it.",
                "secrets.in_output monitored A tool's output held a GitHub token. It was not masked, so it was seen by \
                 the model. Rotate it."
            ]
        );
        assert!(files_holding(&device.state(), IN_FILE).is_empty());
    });
}

#[test]
fn the_daemon_remembers_the_values_of_a_file_that_a_call_moves_away() {
    let device = Device::with_policy(PROTECTING);
    let _daemon = device.daemon();
    let file = device.home().join("app/.env");
    write(&file, format!("DB_PASSWORD={IN_FILE}\n"));
    let mut call = shell_call("make");
    call["cwd"] = json!(device.home().join("app"));
    assert_eq!(device.call(call.to_string()), None);
    std::fs::remove_file(file).unwrap();
    assert!(replacement(&device, IN_FILE).is_some_and(|masked| !masked.contains(IN_FILE)));
}

#[test]
fn a_secret_that_is_not_masked_is_reported_as_seen() {
    let monitoring = Device::with_policy("enforce = ['secrets.in_output']\n");
    assert_eq!(replacement(&monitoring, TOKEN), None);
    let unable = Device::with_policy(MASKING);
    assert_eq!(run(&unable, HOOK, &["factory", "PostToolUse"], &shell_result(&unable, TOKEN)), "");
    for (device, outcome) in [(monitoring, "monitored"), (unable, "after_the_fact")] {
        let [found] = &findings(&device)[..] else { panic!("not one finding") };
        assert!(found.contains(outcome) && found.ends_with("seen by the model. Rotate it."), "{found}");
    }
}

#[test]
fn a_mask_cannot_be_written_to_a_file() {
    for settings in [MASKING, PROTECTING] {
        let device = Device::with_policy(settings);
        let _daemon = device.daemon();
        let with_tool = |tool, input| device.call(tool_call("s", "c", tool, input).to_string());
        let line = format!("TOKEN={TOKEN_MASK}");
        let reason = with_tool("Write", json!({"file_path": "/app/a.ini", "content": line})).unwrap();
        assert!(reason.contains("Edit only the other lines"), "{reason}");
        let edit = |old, new| {
            with_tool("Edit", json!({"file_path": "/app/a.ini", "old_string": old, "new_string": new}))
        };
        assert!(edit("TOKEN=", line.as_str()).is_some() && edit(line.as_str(), "TOKEN=").is_none());
        for writing in
            ["echo '{}' > a.ini", "cat > a.ini <<'END'\n{}\nEND", "sed -i '1c{}' a.ini", "node fix.js '{}'"]
        {
            assert!(device.denies(&writing.replace("{}", &line)), "{writing}");
        }
        assert_eq!(
            denial(device.hook(
                &["claude-code", "PreToolUse"],
                shell_call(&format!("grep -rF '{line}' src")).to_string()
            )),
            None
        );
    }
}

#[test]
fn a_result_past_the_limit_is_withheld_even_if_nobody_can_judge_it() {
    let device = Device::with_policy(MASKING);
    let oversize = "x".repeat(16 << 20);
    assert!(replacement(&device, &oversize).unwrap().starts_with("Withheld by Hookward"));
    let alone = relay_alone();
    let without_fallback = |device: &Device, printed| {
        device.ok(&["sync"]);
        run(device, alone.path().join("hookward-hook"), &RESULT, &shell_result(device, printed))
    };
    assert!(without_fallback(&device, &oversize).contains("Withheld by Hookward"));
    assert_eq!(without_fallback(&device, "short"), "");
    assert!(
        without_fallback(&Device::with_policy(&format!("on_error = 'deny'\n{MASKING}")), "short")
            .contains("Withheld")
    );
    assert_eq!(without_fallback(&Device::with_policy("mode = 'enforce'\n"), &oversize), "");
}

#[test]
fn the_mcp_proxy_masks_results_and_errors_and_keeps_every_other_byte() {
    let lines = |token: &str, value: &str| {
        format!(
            "{{ \"id\":1, \"result\":{{\"content\":[{{\"text\":\"a\\n{token}\"}}], \"n\":1e400}}}}\r\n\
             {{\"id\":2,\"error\":{{\"code\":1,\"message\":\"{value}\"}}}}\n\
             {{\"id\":3,\"result\":{{\"content\":[{{\"text\":\"\\u00e9\"}}]}}}}\n"
        )
    };
    with_and_without_daemon(MASKING, |device| {
        let sent = device.home().join("sent");
        write(&sent, lines(TOKEN, IN_ENVIRONMENT));
        let received = run(device, HOOKWARD, &["mcp", "proxy", "--", "/bin/cat", sent.to_str().unwrap()], "");
        let mask = TOKEN_MASK.replace("a GitHub token", "the value of DEPLOY_PASSWORD in the environment");
        assert_eq!(received, lines(TOKEN_MASK, &mask));
        assert_eq!(findings(device).len(), 2);
    });
}

#[test]
fn the_mcp_proxy_answers_for_a_result_that_it_withholds() {
    let device = Device::with_policy(MASKING);
    let _daemon = device.daemon();
    let sent = device.home().join("sent");
    let mut file = std::fs::File::create(&sent).unwrap();
    writeln!(file, r#"{{"result":{{"content":[{{"text":"{}"}}]}},"id":7}}"#, "x".repeat(16 << 20)).unwrap();
    let received = run(&device, HOOKWARD, &["mcp", "proxy", "--", "/bin/cat", sent.to_str().unwrap()], "");
    let received: Value = serde_json::from_str(&received).unwrap();
    assert_eq!(received["id"], 7);
    assert!(received["error"]["message"].as_str().unwrap().starts_with("Withheld by Hookward"));
}

#[test]
fn the_environment_goes_with_every_agents_results() {
    for vendor in VENDORS {
        let results =
            vendor.events.iter().filter(|event| matches!(event.meaning, Meaning::Result | Meaning::Failure));
        let replaceable = vendor.withholding_replies("").into_iter().map(|(event, _)| event);
        for event in results.map(|event| event.name).chain(replaceable) {
            assert!(environment::goes_with(event), "{} {event}", vendor.id);
        }
    }
}
