//! How an agent is signed in, as far as its settings say. No file of credentials is opened.

use std::rc::Rc;

use hookward_events::inventory::Account;
use serde_json::Value;

use crate::{Vendor, json};

/// Gives the document at a path template. It is null where there is none.
pub type Settings<'a> = &'a dyn Fn(&str) -> Rc<Value>;

impl Vendor {
    /// The agent and the user are left for the caller to fill in.
    pub fn account(&self, settings: Settings) -> Option<Account> {
        let account = match self.id {
            "claude-code" => claude_code(settings),
            "codex" => codex(settings),
            "copilot" => copilot(settings),
            "gemini-cli" | "qwen-code" => selected_type(settings),
            _ => return None,
        };
        (!account.kind.is_empty()).then_some(account)
    }
}

fn of_kind(kind: &str) -> Account {
    Account { kind: kind.to_owned(), ..Account::default() }
}

/// In the order in which Claude Code prefers them.
fn claude_code(settings: Settings) -> Account {
    let files = ["{managed}/managed-settings.json", "{root}/settings.json"].map(settings);
    let is_set = |path: &str| {
        let mut values = files.iter().filter_map(|file| json::at(file, path));
        values.any(|value| value != "" && value != "0" && value != "false")
    };
    let providers = [
        ("env.CLAUDE_CODE_USE_BEDROCK", "bedrock"),
        ("env.CLAUDE_CODE_USE_VERTEX", "vertex"),
        ("env.CLAUDE_CODE_USE_FOUNDRY", "foundry"),
        ("env.ANTHROPIC_AUTH_TOKEN", "api-key"),
        ("env.ANTHROPIC_API_KEY", "api-key"),
        ("apiKeyHelper", "api-key"),
    ];
    if let Some((_, kind)) = providers.into_iter().find(|(path, _)| is_set(path)) {
        return of_kind(kind);
    }
    let moved = settings("{root}/.claude.json");
    let state = if moved.is_null() { settings("~/.claude.json") } else { moved };
    let kind = match (state["primaryApiKey"].is_string(), state["oauthAccount"].is_object()) {
        (true, _) => "api-key",
        (false, true) => "oauth",
        (false, false) => "",
    };
    Account {
        organisation: json::text(&state, &["oauthAccount.organizationName"]).to_owned(),
        organisation_id: json::text(&state, &["oauthAccount.organizationUuid"]).to_owned(),
        ..of_kind(kind)
    }
}

/// Codex keeps the account itself among its tokens, so only what its settings demand is known.
fn codex(settings: Settings) -> Account {
    let files =
        ["{managed}/managed_config.toml", "{root}/config.toml", "{managed}/config.toml"].map(settings);
    let text = |paths: &[&str]| {
        files.iter().map(|file| json::text(file, paths)).find(|text| !text.is_empty()).unwrap_or_default()
    };
    let workspace = text(&["forced_chatgpt_workspace_id", "forced_chatgpt_workspace_id.0"]);
    match (text(&["model_provider"]), text(&["forced_login_method"])) {
        ("" | "openai", "api") => of_kind("api-key"),
        ("" | "openai", "") if workspace.is_empty() => Account::default(),
        ("" | "openai", _) => Account { organisation_id: workspace.to_owned(), ..of_kind("chatgpt") },
        _ => of_kind("other-provider"),
    }
}

fn copilot(settings: Settings) -> Account {
    let state = settings("{root}/config.json");
    let host = json::text(&state, &["lastLoggedInUser.host", "last_logged_in_user.host"]);
    match host.trim_start_matches("https://").trim_end_matches('/') {
        "" => Account::default(),
        "github.com" => of_kind("github"),
        own_host => Account { organisation: own_host.to_owned(), ..of_kind("github-enterprise") },
    }
}

fn selected_type(settings: Settings) -> Account {
    let files = ["{managed}/settings.json", "{root}/settings.json"].map(settings);
    let kinds =
        files.iter().map(|file| json::text(file, &["security.auth.selectedType", "selectedAuthType"]));
    kinds.map(of_kind).find(|account| !account.kind.is_empty()).unwrap_or_default()
}
