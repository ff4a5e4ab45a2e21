//! Where Codex lives, and where its hook goes.

use super::locks;
use crate::setup::prelude::*;

pub(super) const REQUIREMENTS: &str = "{managed}/requirements.toml";
const DEFAULTS: &str = "{managed}/config.toml";
const MANAGED_CONFIG: &str = "{managed}/managed_config.toml";
const USER_HOOKS: &str = "{root}/hooks.json";
const USER: &str = "{root}/config.toml";
const PINNED_ON: Setting = Setting::flag(REQUIREMENTS, "/features/hooks", true);

pub(super) static SETUP: Setup = Setup {
    programs: &["codex"],
    in_terminal: &["codex"],
    packages: &["@openai/codex"],
    root: Root::at("~/.codex").moved_by(&[("CODEX_HOME", "")]),
    managed_folder: PerOs::unix("/etc/codex", "C:/ProgramData/OpenAI/Codex"),
    managed: Placement::of(&[
        // A fault in `hooks.json` costs the hooks; one in `requirements.toml` stops Codex.
        Part::hooks("{managed}/hooks.json", entry),
        // `--disable hooks` would otherwise switch the managed hook off.
        Part::pin(REQUIREMENTS, "/features/hooks", "true"),
        Part::pin(REQUIREMENTS, "/allow_managed_hooks_only", "true").when(|view| view.choices.managed_only),
        Part::computed_pin(REQUIREMENTS, "/permissions/filesystem/deny_read", fixed_paths)
            .when(|view| view.is_sandboxed()),
        Part::locks(REQUIREMENTS, locks::IN_REQUIREMENTS),
        // On Windows, Codex looks for this file in the user's own folder.
        Part::new(
            MANAGED_CONFIG,
            Holds::Locks { rows: locks::IN_MANAGED_CONFIG, systems: &[Os::Linux, Os::Macos] },
        ),
        Part::exporter(DEFAULTS),
        Part::exporter_in_homes(USER),
    ])
    .with_gaps(&[REWRITE_GAP, TYPED_INPUT, STARTUP_FILE]),
    user: Placement::of(&[Part::hooks(USER_HOOKS, entry), Part::exporter(USER)]).with_gaps(&[
        gap("`--disable hooks` skips the hook"),
        TYPED_INPUT,
        STARTUP_FILE,
    ]),
    exporter: Some(&Exporter {
        at: "/otel",
        settings: |receiver| {
            vec![(
                "/otel/exporter",
                json!({"otlp-http": {"endpoint": format!("{receiver}/v1/logs"), "protocol": "binary"}}),
            )]
        },
        machine_files: &[DEFAULTS, MANAGED_CONFIG],
        user_file: USER,
    }),
    offers: &["managed_only", "sandbox"],
    sandboxes_on: &[Os::Linux, Os::Macos, Os::Windows],
    syntax: Syntax::STRICT,
    vital_files: &[REQUIREMENTS, DEFAULTS, MANAGED_CONFIG, USER],
    checks_types: true,
    switches: &[
        Switch::stops_all(Setting::flag(REQUIREMENTS, "/features/hooks", false)),
        Switch::stops_all(Setting::flag(MANAGED_CONFIG, "/features/hooks", false)).unless(PINNED_ON),
        Switch::stops_all(Setting::flag(USER, "/features/hooks", false)).unless(PINNED_ON),
        Switch::stops_all(Setting::flag(DEFAULTS, "/features/hooks", false)).unless(PINNED_ON),
        Switch::stops_user_hooks(Setting::flag(REQUIREMENTS, "/allow_managed_hooks_only", true)),
    ],
    inspect: |view| by_profile(view).or_else(|| untrusted(view)),
    posture: &[
        (Setting::word(USER, "/approval_policy", "never"), SKIPS_APPROVALS),
        (Setting::word(USER, "/sandbox_mode", "danger-full-access"), SKIPS_SANDBOX),
    ],
    ..Setup::BASE
};

const TYPED_INPUT: Gap = gap("lines typed into a shell that is already running are not hooked");
const STARTUP_FILE: Gap = gap("a file named by `BASH_ENV` runs before the hook and can skip it");

fn entry(call: &HookInvocation) -> Value {
    // Codex warns of a longer timeout at a session's end.
    let timeout = if call.event.name == "SessionEnd" { 3 } else { TIMEOUT_SECONDS };
    // On Windows it runs the line in the session's shell, and in `cmd` when it has none.
    group_of(call.line(Shell::Any), timeout)
}

/// A configuration profile's requirements outrank those of the file, key by key.
fn by_profile(view: &View) -> Option<Fault> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    const PROFILE: &str = "/Library/Managed Preferences/com.openai.codex.plist";
    let encoded: String =
        view.document(PROFILE)["requirements_toml_base64"].as_str()?.split_whitespace().collect();
    let requirements = view.files.parse("requirements.toml", &BASE64_STANDARD.decode(encoded).ok()?);
    if requirements["features"]["hooks"] == false {
        return Some(Fault::switched_off("`features.hooks` is false", PROFILE));
    }
    let suppressed = view.scope != Scope::Managed && requirements["allow_managed_hooks_only"] == true;
    suppressed.then(|| Fault::managed_only("`allow_managed_hooks_only` is true", PROFILE))
}

/// Codex skips a user's hook until they trust it, and records that trust by position and digest.
fn untrusted(view: &View) -> Option<Fault> {
    if view.scope == Scope::Managed {
        return None;
    }
    let path = view.settings.map_or_else(|| view.path(USER_HOOKS), str::to_owned);
    let hooks = view.files.document(&path);
    let config = view.document(USER);
    let states = config["hooks"]["state"].as_object();
    let trusted = |event: &str| {
        let groups = hooks["hooks"][event].as_array().into_iter().flatten().enumerate();
        let mut handlers = groups.flat_map(|(group, entry)| {
            entry["hooks"]
                .as_array()
                .into_iter()
                .flatten()
                .enumerate()
                .map(move |(at, handler)| (group, at, handler))
        });
        let (group, at, handler) = handlers.find(|(.., handler)| view.owner().owns(handler))?;
        let event = snake_case(event);
        // The key starts with the file's path, perhaps with its links resolved; the digest settles it.
        let position = format!("hooks.json:{event}:{group}:{at}");
        let digest = digest(&event, handler);
        let mut records = states?.iter().filter(|(key, _)| key.ends_with(&position));
        records.find(|(_, state)| state["trusted_hash"] == digest.as_str() && state["enabled"] != false)
    };
    let mut blocking = view.events().into_iter().filter(|event| event.can_block());
    blocking.any(|event| trusted(event.name).is_none()).then(|| {
        Fault::new(
            format!("Codex skips untrusted hooks in {path}, and this user has not trusted ours."),
            "Start Codex, enter /hooks and trust Hookward's entries, or use `hookward hook install --managed`.",
        )
    })
}

/// SHA-256 of the hook as compact JSON with sorted keys.
fn digest(event: &str, handler: &Value) -> String {
    use sha2::{Digest, Sha256};
    let handler = json!({"async": false, "command": handler["command"], "timeout": handler["timeout"], "type": "command"});
    format!(
        "sha256:{}",
        hex::encode(Sha256::digest(json!({"event_name": event, "hooks": [handler]}).to_string()))
    )
}
