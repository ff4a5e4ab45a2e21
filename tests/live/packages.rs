//! The Linux packages, made of the built programs, from install to removal.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::agent::Agent;
use crate::endpoint::{json, run, write};
use crate::fleet::Fleet;

live! {
    the_deb_installs_enrols_blocks_upgrades_and_leaves_the_agent_working => deb();
    the_rpm_removes_hooks_only_when_it_is_erased => rpm();
}

const POLICY: &str = "/etc/claude-code";
const ENABLED: &str = "/etc/systemd/system/multi-user.target.wants/hookward.service";

/// Makes two versions in `/tmp/packages`, and a `/usr` that takes them.
fn prepare(kinds: &str) {
    for folder in ["bin", "lib", "share"] {
        let layer = format!("/tmp/layers/{folder}");
        run(&format!("mkdir -p {layer}/upper {layer}/work"));
        run(&format!(
            "mount -t overlay -o lowerdir=/usr/{folder},upperdir={layer}/upper,workdir={layer}/work none /usr/{folder}"
        ));
    }
    let build = fs::canonicalize(concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/build")).unwrap();
    for (version, kinds) in [("1.0.0", kinds), ("1.1.0", kinds.split(' ').next().unwrap())] {
        run(&format!(
            "{} {kinds} --quick --from /usr/local/bin --version {version} --out /tmp/packages",
            build.display()
        ));
    }
    run("env -C /tmp/packages sha256sum --check SHA256SUMS");
    run("rm /usr/local/bin/hookward /usr/local/bin/hookward-hook");
}

fn has_hooks() -> bool {
    Path::new(POLICY).exists()
}

fn device_id() -> Value {
    json("hookward status").0[0]["device_id"].clone()
}

fn deb() {
    prepare("deb console-deb");
    let arch = run("dpkg --print-architecture");
    // This endpoint's database of packages starts empty, without even the C library.
    let install =
        |name: &str| run(&format!("dpkg --force-depends --install /tmp/packages/{name}_{arch}.deb"));
    let agent = Agent::new("claude-code");
    run("rm /usr/local/bin/hookward-console");
    install("hookward-console_1.0.0");
    assert_eq!(run("stat -c %U /var/lib/hookward-console"), "hookward-console");
    install("hookward_1.0.0");
    assert_eq!(json("as-dev hookward status").0[0]["install"], "machine");
    assert!(
        Path::new(ENABLED).exists() && Path::new("/usr/share/man/man1/hookward-mdm-export.1.gz").exists()
    );
    run("bash -n /usr/share/bash-completion/completions/hookward");
    run("hookward rules test --policy /usr/share/hookward/examples/controls");

    // No systemd runs here, so the fleet starts the daemon as the unit would.
    let mut fleet = Fleet::enforcing();
    fleet.await_hook(agent.id);
    agent.is_stopped();
    fleet.assert_state_after_sync(agent.id, "active");
    assert_eq!(run("hookward mdm check"), "healthy");
    let id = device_id();
    let hooks = || run(&format!("find {POLICY} -type f -printf %p,%i,%T@"));
    let before = hooks();

    install("hookward_1.1.0");
    fleet.daemon = None;
    agent.is_stopped();
    fleet.start_daemon();
    fleet.assert_state_after_sync(agent.id, "active");
    assert_eq!((device_id(), hooks(), fleet.blocked(agent.id).len()), (id.clone(), before, 2));

    let servers = "/home/dev/.cursor/mcp.json";
    let unwrapped = r#"{"mcpServers": {"a": {"command": "x"}}}"#;
    write(servers, unwrapped);
    run("chown -R dev /home/dev/.cursor");
    assert_eq!(json("hookward mcp wrap").0.len(), 1);

    run("dpkg --remove hookward");
    assert_eq!(fs::read_to_string(servers).unwrap(), unwrapped);
    assert!(
        !has_hooks() && !Path::new("/usr/bin/hookward-hook").exists() && !Path::new(ENABLED).is_symlink()
    );
    agent.runs_freely(|_| ());
    fleet.daemon = None;

    install("hookward_1.1.0");
    fleet.start_daemon();
    fleet.await_hook(agent.id);
    assert_eq!(device_id(), id);
    run("hookward verify");

    fleet.daemon = None;
    run("dpkg --purge hookward");
    assert!(!has_hooks() && !Path::new("/var/lib/hookward").exists() && !Path::new("/etc/hookward").exists());
}

fn rpm() {
    prepare("rpm");
    let rpm = |words: &str| run(&format!("rpm --dbpath /tmp/rpm --nodeps {words}"));
    let file = |version| format!("/tmp/packages/hookward-{version}-1.{}.rpm", std::env::consts::ARCH);
    rpm(&format!("--install {}", file("1.0.0")));
    run("hookward hook install --managed --agent claude-code");
    rpm(&format!("--upgrade {}", file("1.1.0")));
    assert!(has_hooks() && Path::new(ENABLED).exists());
    rpm("--erase hookward");
    assert!(
        !has_hooks() && !Path::new("/usr/bin/hookward").exists() && Path::new("/var/lib/hookward").exists()
    );
}
