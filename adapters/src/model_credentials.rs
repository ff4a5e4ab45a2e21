//! The files that an agent may need in order to reach its own model.

use crate::Vendor;

/// The word by which settings and variables name a cloud's model service, and that cloud's folder in a home.
const CLOUDS: [(&str, &str); 3] =
    [("bedrock", "/.aws/"), ("vertex", "/.config/gcloud/"), ("foundry", "/.azure/")];

/// The agents that load a `.env`, and the variables in it that would be their key.
const KEYS_IN_ENV_FILE: [(&str, &[&str]); 3] = [
    ("aider", &["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"]),
    ("gemini-cli", &["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT"]),
    ("qwen-code", &["OPENAI_API_KEY", "DASHSCOPE_API_KEY"]),
];

/// The model service, in lower case, that this file holds credentials for.
pub fn model_service_of(path: &str) -> Option<&'static str> {
    CLOUDS.iter().find(|(_, folder)| path.contains(folder)).map(|(service, _)| *service)
}

/// Whether a variable such as `CLAUDE_CODE_USE_BEDROCK=1` selects that service.
pub fn selects_service(variable: &str, service: &str) -> bool {
    let variable = variable.to_ascii_lowercase();
    let (name, value) = variable.split_once('=').unwrap_or_default();
    name.contains(service) && !["", "0", "false"].contains(&value)
}

impl Vendor {
    /// Whether a file of this name, in the agent's own folder, may say where its model is.
    pub fn may_select_model_in(&self, file_name: &str) -> bool {
        let starts = ["settings", "managed-settings", "config", "auth", ".env", self.id];
        starts.iter().any(|start| file_name.starts_with(start))
    }

    pub fn finds_its_key_in(&self, env_file: &str) -> bool {
        let mut keys = KEYS_IN_ENV_FILE.iter().filter(|(id, _)| *id == self.id).flat_map(|(_, keys)| *keys);
        keys.any(|key| env_file.lines().any(|line| !line.trim_start().starts_with('#') && line.contains(key)))
    }
}
