//! Where Claude Code lives, and where its hook goes.

use crate::setup::prelude::*;

const DROP_IN: &str = "{managed}/managed-settings.d/50-hookward.json";
const POLICY: &str = "{managed}/managed-settings.json";
const DROP_INS: &str = "{managed}/managed-settings.d/*.json";
const USER: &str = "{root}/settings.json";
/// The first release that starts a hook with `args` directly.
const DIRECT_START: &str = "2.1.139";

pub(super) static SETUP: Setup = Setup {
    programs: &["claude"],
    in_terminal: &["claude"],
    packages: &["@anthropic-ai/claude-code"],
    root: Root::at("~/.claude").moved_by(&[("CLAUDE_CONFIG_DIR", "")]),
    managed_folder: PerOs {
        linux: "/etc/claude-code",
        macos: "/Library/Application Support/ClaudeCode",
        windows: "C:/Program Files/ClaudeCode",
    },
    managed: Placement::of(&[
        Part::hooks(DROP_IN, entry),
        Part::pin(DROP_IN, "/allowManagedHooksOnly", "true").when(|view| view.choices.managed_only),
        Part::computed_pin(DROP_IN, "/permissions/deny", read_rules).when(|view| view.denies_reads()),
        Part::pin(DROP_IN, "/sandbox/enabled", "true").when(|view| view.is_sandboxed()),
        Part::pin(DROP_IN, "/sandbox/allowUnsandboxedCommands", "false").when(|view| view.is_sandboxed()),
        Part::computed_pin(DROP_IN, "/sandbox/filesystem/denyRead", fixed_paths)
            .when(|view| view.is_sandboxed()),
        // A user's own `allowRead` would otherwise open the paths again.
        Part::pin(DROP_IN, "/sandbox/filesystem/allowManagedReadPathsOnly", "true")
            .when(|view| view.is_sandboxed()),
        Part::locks(DROP_IN, super::locks::LOCKS),
        Part::exporter(DROP_IN),
        Part::exporter_in_homes(USER),
    ])
    .since(DIRECT_START)
    .with_gaps(&[REWRITE_GAP, gap("a file named with @ in a prompt reaches the model without a tool call")]),
    user: Placement::of(&[Part::hooks(USER, entry), Part::exporter(USER)])
        .with_gaps(&[gap("`--bare`, `--safe-mode` and a project's `disableAllHooks` skip the hook")]),
    exporter: Some(&Exporter {
        at: "/env",
        settings: |receiver| {
            vec![
                ("/env/CLAUDE_CODE_ENABLE_TELEMETRY", json!("1")),
                ("/env/OTEL_LOGS_EXPORTER", json!("otlp")),
                ("/env/OTEL_EXPORTER_OTLP_LOGS_PROTOCOL", json!("http/protobuf")),
                ("/env/OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", json!(format!("{receiver}/v1/logs"))),
                // Without it, records hold no command or path.
                ("/env/OTEL_LOG_TOOL_DETAILS", json!("1")),
            ]
        },
        machine_files: &[POLICY, DROP_INS],
        user_file: USER,
    }),
    offers: &["managed_only", "sandbox"],
    denies_reads_on: &[Os::Macos, Os::Windows],
    sandboxes_on: &[Os::Linux, Os::Macos],
    syntax: Syntax { byte_order_mark: true, ..Syntax::STRICT },
    vital_files: &[POLICY, DROP_INS],
    checks_types: true,
    switches: &[
        Switch::stops_all(Setting::flag(POLICY, "/disableAllHooks", true)),
        Switch::stops_all(Setting::flag(DROP_INS, "/disableAllHooks", true)),
        Switch::stops_user_hooks(Setting::flag(POLICY, "/allowManagedHooksOnly", true)),
        Switch::stops_user_hooks(Setting::flag(DROP_INS, "/allowManagedHooksOnly", true)),
        Switch::stops_user_hooks(Setting::flag(USER, "/disableAllHooks", true)),
    ],
    inspect: |view| shadowed(view).or_else(|| replaced_by_helper(view)),
    posture: &[
        (Setting::word(USER, "/permissions/defaultMode", "bypassPermissions"), SKIPS_APPROVALS),
        (Setting::word(POLICY, "/permissions/defaultMode", "bypassPermissions"), SKIPS_APPROVALS),
        (Setting::flag(USER, "/sandbox/enabled", false), SKIPS_SANDBOX),
    ],
    ..Setup::BASE
};

/// `CLAUDE_CODE_SHELL_PREFIX` can wrap and skip a hook that goes through a shell, but not one with `args`.
fn entry(call: &HookInvocation) -> Value {
    if is_older(call.version, DIRECT_START) {
        return posix_group(call);
    }
    let program = call.native_program();
    let arguments = call.arguments();
    json!({"hooks": [{"type": "command", "command": program, "args": arguments, "timeout": TIMEOUT_SECONDS}]})
}

/// Tiers do not merge: the highest that has any policy is used, and the files are dropped without a word.
fn shadowed(view: &View) -> Option<Fault> {
    let (source, policy) = higher_tier(view)?;
    let on = |key: &str| policy[key] == true;
    if on("disableAllHooks") || (view.scope != Scope::Managed && on("allowManagedHooksOnly")) {
        return Some(Fault::new(
            format!("The hook is suppressed by `disableAllHooks` or `allowManagedHooksOnly` in {source}."),
            "Remove that setting there, or add Hookward's hooks to that policy.",
        ));
    }
    let carries_ours = policy["hooks"].to_string().contains(HOOK_PROGRAM);
    let shadows =
        view.scope == Scope::Managed && policy["managedSourcesBehavior"] != "merge" && !carries_ours;
    shadows.then(|| {
        Fault::new(
            format!("The managed files are shadowed by a higher tier, {source}."),
            format!(
                "Set `\"managedSourcesBehavior\": \"merge\"` there, or add to that policy the `hooks` of {}.",
                view.path(DROP_IN)
            ),
        )
    })
}

/// A policy helper's output takes the place of every managed file, even where tiers are set to merge.
fn replaced_by_helper(view: &View) -> Option<Fault> {
    if view.scope != Scope::Managed {
        return None;
    }
    let files = [POLICY, DROP_INS].into_iter().flat_map(|template| view.paths(template));
    let files = files.map(|path| (path.clone(), Value::clone(&view.files.document(&path))));
    higher_tier(view).into_iter().chain(files).find_map(|(source, policy)| {
        let per_system = &policy["policyHelpers"];
        let helpers = [
            ("policyHelpers", &per_system[view.home.os.as_str()]),
            ("policyHelpers", &per_system["default"]),
            ("policyHelper", &policy["policyHelper"]),
        ];
        let (key, helper) = helpers.into_iter().find(|(_, helper)| !helper.is_null())?;
        (!passes_our_hooks_on(view, helper)).then(|| {
            Fault::new(
                format!("The managed files are replaced by the output of `{key}` in {source}."),
                format!(
                    "Have that helper add the `hooks` of {} to its output. Hookward does not run it, and looks for that file's name or the hook's line in its text.",
                    view.path(DROP_IN)
                ),
            )
        })
    })
}

fn passes_our_hooks_on(view: &View, helper: &Value) -> bool {
    let program =
        helper["path"].as_str().or(helper.as_str()).map(|path| view.files.text(&path.replace('\\', "/")));
    let texts = [helper.to_string(), program.unwrap_or_default()];
    texts.iter().any(|text| {
        [HOOK_PROGRAM, "50-hookward.json", "managed-settings.d"].iter().any(|mark| text.contains(mark))
    })
}

/// Whether any machine policy other than our own file has this key.
pub(super) fn others_set(view: &View, key: &str) -> bool {
    let ours = view.path(DROP_IN);
    let mut files = [POLICY, DROP_INS].into_iter().flat_map(|template| view.paths(template));
    files.any(|path| path != ours && !view.files.document(&path)[key].is_null())
        || higher_tier(view).is_some_and(|(_, policy)| !policy[key].is_null())
}

fn higher_tier(view: &View) -> Option<(String, Value)> {
    const PROFILE: &str = "com.anthropic.claudecode.plist";
    const KEY: &str = r"SOFTWARE\Policies\ClaudeCode";
    let file =
        |what: &str, path: String| (format!("{what} ({path})"), Value::clone(&view.files.document(&path)));
    let mut tiers = vec![file("the server-managed settings", view.path("{root}/remote-settings.json"))];
    match view.home.os {
        Os::Macos => {
            tiers.extend([format!("{}/{PROFILE}", view.user), PROFILE.to_owned()].map(|name| {
                file("the configuration profile", format!("/Library/Managed Preferences/{name}"))
            }))
        }
        Os::Windows => tiers.extend(view.files.registry(KEY, "Settings").map(|settings| {
            (
                format!(r"the registry policy (HKLM\{KEY})"),
                serde_json::from_str(&settings).unwrap_or_default(),
            )
        })),
        Os::Linux => {}
    }
    let is_policy = |key: &String| !key.starts_with(['$', '_']) && !key.starts_with("Payload");
    tiers
        .into_iter()
        .find(|(_, policy)| policy.as_object().is_some_and(|policy| policy.keys().any(is_policy)))
}
