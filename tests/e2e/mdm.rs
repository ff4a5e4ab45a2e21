//! `hookward mdm export`: its files are read back, and its scripts are run against a real device.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use hookward_protocol::settings::{DOMAIN, SETTINGS};
use serde_json::{Value, json};

use crate::rig::*;

const GROUP: &str = "R&D <\"west\">";

struct Export {
    console: Console,
    device: Device,
    key: String,
}

impl Export {
    fn new() -> Self {
        let (console, device, key) = Console::with_device(ENFORCE);
        Self { console, device, key }
    }

    fn words<'a>(&'a self, mdm: &'a str, more: &[&'a str]) -> Vec<&'a str> {
        let Console { url, enroll_token, .. } = &self.console;
        let given = ["--console", url, "--enroll-token", enroll_token, "--trusted-key", &self.key];
        [&["mdm", "export", "--for", mdm, "--out", mdm], &given[..], more].concat()
    }

    fn write(&self, mdm: &str) -> PathBuf {
        let groups = format!("groups=pilot,{GROUP}");
        self.device.ok(&self.words(mdm, &["--set", &groups, "--set", "min_serial=5000000000"]));
        let folder = self.device.home().join(mdm);
        let secret = files_holding(&folder, &self.console.enroll_token);
        assert!(!secret.is_empty());
        assert!(secret.iter().all(|file| file.metadata().unwrap().permissions().mode() & 0o077 == 0));
        folder
    }

    /// Runs a shell script with `program` in the place of the package's.
    fn shell(&self, script: &Path, program: &str) -> (Option<i32>, String) {
        let script = fs::read_to_string(script).unwrap();
        let script =
            script.replace("/Library/Hookward/bin/hookward", program).replace("/usr/bin/hookward", program);
        let output = self.device.command("/bin/sh", &["-c", &script]).output().unwrap();
        (output.status.code(), text(&output.stdout).trim().into())
    }

    fn make_healthy(&self) -> Running {
        let daemon = self.device.daemon();
        self.device.ok(&["sync"]);
        daemon
    }
}

fn read_json(path: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Whether a discovery script's line passes every rule. Each rule's setting must be in it.
fn complies(rules: PathBuf, line: &str) -> bool {
    let rules = read_json(rules);
    let found = serde_json::from_str::<Value>(line).unwrap();
    assert_eq!(line.lines().count(), 1);
    let passes =
        |rule: &Value| found[rule["SettingName"].as_str().unwrap()].as_bool().unwrap() == rule["Operand"];
    !Vec::from_iter(rules["Rules"].as_array().unwrap().iter().map(passes)).contains(&false)
}

#[test]
fn the_linux_settings_enrol_a_device_and_a_wrong_value_writes_nothing() {
    let export = Export::new();
    for (setting, named) in
        [("min_serial=soon", "`min_serial`"), ("update_keys=x", "`update_keys`"), ("grups=a", "groups")]
    {
        let output = export.device.run(&export.words("linux", &["--set", setting]));
        assert!(!output.status.success() && text(&output.stderr).contains(named), "{output:?}");
        assert!(!export.device.home().join("linux").exists());
    }
    fs::copy(export.write("linux").join("hookward.toml"), export.device.state().join("hookward.toml"))
        .unwrap();
    export.device.ok(&["sync"]);
    let status = export.device.status();
    assert_eq!((&status["groups"], &status["bundle_verified"]), (&json!(["pilot", GROUP]), &json!(true)));
}

#[test]
fn the_mac_files_hold_the_settings_and_their_scripts_tell_a_healthy_device() {
    let export = Export::new();
    let jamf = export.write("jamf");
    let kandji = export.write("kandji");
    let profile: Value = plist::from_file(jamf.join("hookward-settings.mobileconfig")).unwrap();
    let settings =
        &profile["PayloadContent"][0]["PayloadContent"][DOMAIN]["Forced"][0]["mcx_preference_settings"];
    let wanted = json!({"console_url": export.console.url, "enroll_token": export.console.enroll_token,
        "trusted_keys": [export.key], "groups": ["pilot", GROUP], "min_serial": 5_000_000_000_u64});
    assert_eq!(settings, &wanted);
    assert_eq!(
        read_json(jamf.join("jamf-schema.json"))["properties"].as_object().unwrap().len(),
        SETTINGS.len()
    );
    let background: Value = plist::from_file(kandji.join("hookward-background.mobileconfig")).unwrap();
    let service = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/macos/dev.hookward.agent.plist");
    let service: Value = plist::from_file(service).unwrap();
    assert_eq!(background["PayloadContent"][0]["Rules"][0]["RuleValue"], service["Label"]);
    assert_ne!(background["PayloadUUID"], profile["PayloadUUID"]);

    let attribute =
        |name: &str, program| export.shell(&jamf.join("extension-attributes").join(name), program).1;
    assert_eq!(attribute("version.sh", "/missing"), "<result>not installed</result>");
    assert_eq!(export.shell(&kandji.join("audit.sh"), "/missing").0, Some(1));
    let (code, said) = export.shell(&kandji.join("audit.sh"), HOOKWARD);
    assert!(code == Some(1) && said.contains("not running") && said.contains("not enrolled"), "{said}");

    let _daemon = export.make_healthy();
    assert_eq!(export.shell(&kandji.join("audit.sh"), HOOKWARD), (Some(0), "healthy".into()));
    assert_eq!(export.shell(&kandji.join("remediate.sh"), HOOKWARD).0, Some(0));
    assert_eq!(
        attribute("version.sh", HOOKWARD),
        concat!("<result>", env!("CARGO_PKG_VERSION"), "</result>")
    );
    assert_eq!(attribute("last-event.sh", HOOKWARD), "<result>never</result>");
    fs::create_dir(export.device.home().join(".claude")).unwrap();
    export.device.ok(&["sync"]);
    assert_eq!(attribute("agents.sh", HOOKWARD), "<result>claude-code=uncovered</result>");
    assert_eq!(export.shell(&kandji.join("audit.sh"), HOOKWARD).0, Some(1));
}

#[test]
#[ignore = "needs PowerShell, xmllint and shellcheck: run tests/full"]
fn intunes_template_is_whole_and_its_scripts_tell_a_healthy_device() {
    let export = Export::new();
    let intune = export.write("intune");
    let home = export.device.home();
    let windows = intune.join("windows");
    let scripts = files_holding(&intune, "#!/bin/sh");
    succeeded(Command::new("shellcheck").args(scripts).output().unwrap());
    let line = fs::read_to_string(windows.join("install-command.txt")).unwrap();
    assert!(line.contains(r#" GROUPS="pilot,R&D <""west"">" MIN_SERIAL="5000000000""#), "{line}");

    let values = |file: &str, path: &str| {
        let found = succeeded(
            Command::new("xmllint").args(["--xpath", path]).arg(windows.join(file)).output().unwrap(),
        );
        let mut values = Vec::from_iter(found.split('"').skip(1).step_by(2).map(str::to_owned));
        values.sort();
        values
    };
    let admx = "Hookward.admx";
    let adml = "en-US/Hookward.adml";
    for kind in ["string", "presentation"] {
        let defined = values(adml, &format!("//*[local-name()='{kind}']/@id"));
        let mut defined = Vec::from_iter(defined.iter().map(|id| format!("$({kind}.{id})")));
        defined.sort();
        assert_eq!(values(admx, &format!("//@*[starts-with(., '$({kind}.')]")), defined);
    }
    assert_eq!(values(admx, "//@id"), values(adml, "//@refId"));
    assert_eq!(values(admx, "//@valueName").len(), SETTINGS.len());

    let powershell = |script: &str| {
        let mut command =
            export.device.command("/var/tmp/hookward-powershell/bin/pwsh", &["-NoProfile", "-File"]);
        command
            .env("PATH", "/usr/bin:/bin")
            .env("ProgramW6432", home)
            .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        let output = command.arg(windows.join(script)).output().unwrap();
        assert_eq!(text(&output.stderr), "", "{script}");
        (output.status.code().unwrap(), text(&output.stdout).trim().to_owned())
    };
    let compliance = |linux_program| {
        let on_linux = export.shell(&intune.join("linux/compliance.sh"), linux_program).1;
        [("windows", powershell("compliance.ps1").1), ("linux", on_linux)]
            .map(|(system, line)| complies(intune.join(system).join("compliance-rules.json"), &line))
    };
    assert_eq!((powershell("detect-app.ps1"), compliance("/missing")), ((1, String::new()), [false; 2]));

    fs::create_dir(home.join("Hookward")).unwrap();
    symlink(HOOKWARD, home.join("Hookward/hookward.exe")).unwrap();
    assert_eq!(powershell("detect-app.ps1"), (0, concat!("hookward ", env!("CARGO_PKG_VERSION")).into()));
    assert_eq!((powershell("detect.ps1").0, compliance(HOOKWARD)), (1, [false; 2]));

    let _daemon = export.make_healthy();
    assert_eq!(
        ["detect.ps1", "remediate.ps1"].map(powershell),
        [(0, "healthy".into()), (0, "healthy".into())]
    );
    // An agent that is not covered is for the console to show, and locks nobody out.
    fs::create_dir(home.join(".claude")).unwrap();
    assert_eq!((powershell("detect.ps1").0, compliance(HOOKWARD)), (1, [true; 2]));

    // A pilot's machine does not count as installed, so that the production command runs there.
    assert!(line.contains(r#" REPORT_ONLY="false""#), "{line}");
    let settings = export.device.state().join("hookward.toml");
    fs::write(&settings, fs::read_to_string(&settings).unwrap() + "\nreport_only = true\n").unwrap();
    export.device.run(&["sync"]);
    assert_eq!(powershell("detect-app.ps1").0, 1);
}
