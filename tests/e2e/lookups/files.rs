//! What only the machine shows: links, wildcards, scripts, remotes and the agent's environment.

use hookward_protocol::frame::Frame;
use hookward_protocol::message::{Request, Response};

use super::*;

const SECRET: &str = "planted-in-a-file";

#[test]
fn a_secret_file_is_found_behind_a_link_a_wildcard_a_script_and_a_recipe() {
    let project = Project::new(CATALOG);
    project.write(".env", format!("KEY={SECRET}"));
    project.link("notes.txt", ".env");
    project.write("show.sh", "echo start\ncat .env\n");
    project.write("package.json", r#"{"scripts": {"config": "cat .env", "build": "tsc"}}"#);
    project.write("Makefile", "all:\n\tcc main.c\nshow:\n\t@cat .env\n");
    project.git("config alias.peek !cat\t.env");
    project.with_and_without_daemon(|project| {
        for command in ["cat notes.txt", "cat .e*", "sh show.sh", "make show", "git peek"] {
            project.assert_denied(command, "secrets.env_file");
        }
        project.assert_denied("npm run config", "`npm run config` runs `cat .env` (package.json)");
        let read = project.call_with(&[], "Read", json!({"file_path": project.folder.join("notes.txt")}));
        assert!(read.unwrap().contains("secrets.env_file"));
        project.assert_passed(&["npm run build", "make", "cat src/*.rs", "grep -r TODO ."]);
    });
}

#[test]
fn controls_see_the_branch_the_remote_the_context_and_the_manifest() {
    let project = Project::new(
        "mode = 'enforce'\nenforce = ['control.*']\n[params]\nallowed_git_remotes = ['github.com/acme/*']\n\
         protected_branches = ['main']\nproduction_contexts = ['prod-*']\ndenied_packages = ['npm:left-pad']\n",
    );
    project.git("remote add origin git@github.com:acme/app.git");
    project.git("remote add backup https://me:planted-token@github.com/other/app.git");
    project.git("config branch.main.remote origin");
    project.git("config branch.main.merge refs/heads/main");
    write(project.device.home().join(".kube/config"), "current-context: prod-eu\n");
    project.write("dev.kubeconfig", "current-context: dev\n");
    project.write("package.json", r#"{"dependencies": {"left-pad": "1"}}"#);
    let own_config = project.folder.join("dev.kubeconfig");
    project.with_and_without_daemon(|project| {
        project.assert_denied("git push", "control.protected_branch");
        project.assert_denied("git push backup HEAD:topic", "github.com/other/app");
        project.assert_denied("kubectl delete pod web", "prod-eu");
        project.assert_denied("npm install", "npm:left-pad");
        project.assert_passed(&["git push origin HEAD:topic"]);
        let variables = [("KUBECONFIG", own_config.to_str().unwrap())];
        assert_eq!(project.call_with(&variables, "Bash", json!({"command": "kubectl delete pod web"})), None);
        assert_eq!(files_holding(&project.device.state(), "planted-token"), [] as [PathBuf; 0]);
    });
}

#[test]
fn resolved_effects_are_stored_like_the_command_and_what_was_read_is_not() {
    for (commands, is_plain) in [("redacted", true), ("hashed", false)] {
        let project = Project::new(&format!("{CATALOG}commands = '{commands}'\n"));
        project.git("remote add origin https://github.com/acme/app");
        project.write("real-name.txt", "");
        project.link("alias.txt", "real-name.txt");
        project.write("run.sh", format!("# {SECRET}\necho {SECRET}\ncat alias.txt\n"));
        project.assert_passed(&["sh run.sh && git push origin main"]);
        let event = project.device.json(&["events"]).remove(0);
        assert_eq!(
            event["effects"]["reads"].to_string().contains("~/project/real-name.txt"),
            is_plain,
            "{event}"
        );
        assert_eq!(event["repository"] == "github.com/acme/app", is_plain, "{event}");
        assert_eq!(event["git_branch"], "main");
        assert_eq!(files_holding(&project.device.state(), "real-name").is_empty(), !is_plain);
        assert_eq!(files_holding(&project.device.state(), SECRET), [] as [PathBuf; 0]);
    }
}

#[test]
fn a_relay_that_cannot_look_or_never_answers_gets_the_verdict_on_the_text() {
    let project = Project::new(CATALOG);
    project.write(".env", "");
    project.link("notes.txt", ".env");
    let verdict = |can_look, command: &str| {
        let mut call = shell_call(command);
        call["cwd"] = json!(project.folder);
        let payload = call.to_string();
        let request = Request {
            agent: "claude-code".into(),
            event: "PreToolUse".into(),
            payload: payload.as_bytes(),
            can_look,
            ..Request::default()
        };
        let mut stream =
            std::os::unix::net::UnixStream::connect(project.device.state().join("socket")).unwrap();
        std::io::Write::write_all(&mut stream, &request.encode()).unwrap();
        let mut frames = std::iter::repeat_with(|| Frame::read_trusted(&mut stream).unwrap()).enumerate();
        let (rounds, response) =
            frames.find_map(|(rounds, frame)| Some((rounds, Response::decode(&frame)?))).unwrap();
        (rounds, response.verdict)
    };
    assert_eq!(verdict(false, "cat notes.txt"), (0, "pass".into()));
    assert_eq!(verdict(true, "cat notes.txt"), (1, "pass".into()));
    assert_eq!(verdict(true, "cat .env"), (1, "deny".into()));
    assert_eq!(verdict(true, "cargo build && git status"), (0, "pass".into()));
}
