//! Keeping a server's secrets out of the little that is reported of it: its name, and its program or host.

use hookward_events::{MASK, scrub};
use serde_json::Value;

/// How the name of an option or a variable ends when its value is a secret.
const SECRET_ENDINGS: [&str; 11] = [
    "token",
    "key",
    "secret",
    "password",
    "passwd",
    "pass",
    "pwd",
    "pat",
    "auth",
    "authorization",
    "credentials",
];
const SHORTEST_SECRET: usize = 6;
const SHORTEST_RANDOM: usize = 16;
/// More than any real server has. The work for each is a search of a name.
const MOST_SECRETS: usize = 256;

pub(super) fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    !name.starts_with("--no-") && SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The values that one server's own settings show to be secrets.
#[derive(Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(settings: &Value, words: &[String], address: &str) -> Self {
        let mut secrets = Self::default();
        secrets.add_named(settings);
        for (option, value) in words.iter().zip(words.iter().skip(1)) {
            if option.starts_with('-') && names_a_secret(option) {
                secrets.add(value);
            }
        }
        for word in words.iter().map(String::as_str).chain([address]) {
            let assignments = word.split(['?', '&', ' ']).filter_map(|part| part.split_once('='));
            for (_, value) in assignments.filter(|(name, _)| names_a_secret(name)) {
                secrets.add(value);
            }
            if let Ok(url) = url::Url::parse(word) {
                secrets.add(url.password().unwrap_or_default());
            }
        }
        secrets
    }

    /// Variables and headers, wherever the client keeps them.
    fn add_named(&mut self, settings: &Value) {
        for (name, value) in settings.as_object().into_iter().flatten() {
            match value.as_str() {
                // The last word leaves out a scheme such as `Bearer`.
                Some(text) if names_a_secret(name) => self.add(text.rsplit(' ').next().unwrap_or_default()),
                _ => self.add_named(value),
            }
        }
    }

    /// A password such as `postgres` is also the server's honest name, and masking it would only give it away.
    fn add(&mut self, value: &str) {
        let is_ordinary_word = value.len() < 12 && value.bytes().all(|byte| byte.is_ascii_lowercase());
        if value.len() >= SHORTEST_SECRET && !is_ordinary_word && self.0.len() < MOST_SECRETS {
            self.0.push(value.to_owned());
        }
    }

    /// `text` without these secrets, those of a known form, or anything that looks drawn at random.
    pub fn mask(&self, text: &str) -> String {
        let mut text = scrub(text).into_owned();
        for secret in &self.0 {
            // Parsing a URL puts its host in lower case.
            text = text.replace(secret, MASK).replace(&secret.to_ascii_lowercase(), MASK);
        }
        mask_random(&text)
    }
}

fn mask_random(text: &str) -> String {
    let is_separator = |letter: char| !letter.is_ascii_alphanumeric() && letter != '-' && letter != '_';
    let mut masked = String::new();
    for piece in text.split_inclusive(is_separator) {
        let run = piece.trim_end_matches(is_separator);
        // These digests say which image or package it is.
        let is_digest = ["@sha256:", "/nix/store/", "/gnu/store/"].iter().any(|lead| masked.ends_with(lead));
        if !is_digest && (looks_random(run) || run.split(['-', '_']).any(looks_random) || has_uuid(run)) {
            masked.push_str(&piece.replacen(run, MASK, 1));
        } else {
            masked.push_str(piece);
        }
    }
    masked
}

/// Names change between letters and digits, or into capitals, once a word. Keys do so every few characters.
fn looks_random(run: &str) -> bool {
    let is_change = |pair: &&[u8]| match **pair {
        [one, next] if one.is_ascii_alphanumeric() && next.is_ascii_alphanumeric() => {
            one.is_ascii_digit() != next.is_ascii_digit()
                || (one.is_ascii_lowercase() && next.is_ascii_uppercase())
        }
        _ => false,
    };
    let changes = run.as_bytes().windows(2).filter(is_change).count();
    run.len() >= SHORTEST_RANDOM && changes >= (run.len() / 4).clamp(5, 8)
}

fn has_uuid(run: &str) -> bool {
    let hex_lengths: Vec<usize> = run
        .split(['-', '_'])
        .map(|part| if part.bytes().all(|byte| byte.is_ascii_hexdigit()) { part.len() } else { 0 })
        .collect();
    hex_lengths.windows(5).any(|lengths| lengths == [8, 4, 4, 4, 12])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_looks_drawn_at_random_is_masked_and_names_are_not() {
        for key in [
            "9f86d081884c7d659a2feaa0c55ad015",
            "Zq8xT2vL9mQ4Rk7pWn3B",
            "12345678-1234-4234-8234-123456789012",
        ] {
            assert_eq!(mask_random(&format!("https://{key}.example.com")), "https://[redacted].example.com");
            assert_eq!(mask_random(&format!("a/team-{key}")), "a/[redacted]");
        }
        for name in [
            "@modelcontextprotocol/server-sequential-thinking@2025.7.1",
            "awslabs.s3-tables-mcp-server",
            "GoogleDriveMcpServer",
            "/opt/x86_64-unknown-linux-gnu/k8s-s3-ec2-tools",
            "mcp/fetch@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        ] {
            assert_eq!(mask_random(name), name);
        }
    }

    #[test]
    fn a_value_that_the_settings_call_a_secret_is_masked_wherever_else_it_stands() {
        let settings = json!({"env": {"DB_PASSWORD": "postgres", "API_KEY": "hunter-1"},
                              "headers": {"Authorization": "Bearer hunter-2"}});
        let words = ["srv", "--token", "hunter-3", "--api-key=hunter-4"].map(str::to_owned);
        let secrets = Secrets::of(&settings, &words, "https://me:hunter-5@example.com/?key=hunter-6");
        for number in 1..=6 {
            assert_eq!(secrets.mask(&format!("postgres hunter-{number}")), "postgres [redacted]");
        }
    }
}
