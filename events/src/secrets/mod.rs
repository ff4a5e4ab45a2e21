//! Finds secrets in text by their form, and by the names beside them.
//!
//! For a command line this is the backstop: `hookward_shell` parses the line and hands over one word at a time, so
//! that no pattern can run from one word into the next.

mod names;
mod pairs;
mod patterns;
mod urls;
mod values;

use std::borrow::Cow;
use std::ops::Range;

pub use names::{Naming, names_a_property, naming};
pub use values::{in_value, is_placeholder, looks_generated, looks_random};

use crate::DIGEST_PREFIX;

pub const MASK: &str = "[redacted]";
/// Begins `[body:SIZE:DIGEST]`, which stands for data that a command writes to a file or feeds to a program.
pub const BODY_PREFIX: &str = "[body:";
/// Text that has not settled by then is masked whole.
const MOST_PASSES: usize = 8;

/// What kind of text is searched, which decides how much a name in it proves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextKind {
    /// A name or a path. Only known forms of tokens and URLs count.
    Name,
    /// What a program searches for. Beside a telling name, only a value that looks random counts.
    Search,
    /// Prose or code.
    Text,
    /// One word of a command. As a whole it may be `NAME=value` or a header.
    Word,
}

/// Where the secrets in `text` are. The ranges may overlap, and are in no order.
pub fn find(text: &str, kind: TextKind) -> Vec<Range<usize>> {
    /// No name with a value, and no token, is shorter.
    const SHORTEST: usize = 6;
    if text.len() < SHORTEST {
        return Vec::new();
    }
    let mut found = patterns::find(text, kind);
    found.extend(urls::passwords(text));
    if kind != TextKind::Name {
        found.extend(pairs::find(text, kind));
    }
    found.retain(|secret| !is_placeholder(secret));
    let offset = |secret: &str| secret.as_ptr().addr() - text.as_ptr().addr();
    found.into_iter().map(|secret| offset(secret)..offset(secret) + secret.len()).collect()
}

/// `text`, which is prose or code, with every secret that we recognise replaced by `[redacted]`.
pub fn scrub(text: &str) -> Cow<'_, str> {
    scrub_as(text, TextKind::Text)
}

pub fn scrub_as(text: &str, kind: TextKind) -> Cow<'_, str> {
    // A mask can take away the delimiter at which another pattern stopped.
    let mut clean = Cow::Borrowed(text);
    for _ in 0..MOST_PASSES {
        let secrets = find(&clean, kind);
        if secrets.is_empty() {
            return clean;
        }
        let next = masked(&clean, secrets);
        if next == clean {
            return clean;
        }
        clean = Cow::Owned(next);
    }
    Cow::Borrowed(MASK)
}

fn masked(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let mut clean = String::new();
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            clean.push_str(&text[done..secret.start]);
            clean.push_str(MASK);
        }
        done = done.max(secret.end);
    }
    clean.push_str(&text[done..]);
    clean
}

/// The length of the `[body:SIZE:DIGEST]` at the start of `text`, if one is there.
pub fn body_length(text: &str) -> Option<usize> {
    let after_size = text.strip_prefix(BODY_PREFIX)?.trim_start_matches(|c: char| c.is_ascii_digit());
    let digest = after_size.strip_prefix(':')?.strip_prefix(DIGEST_PREFIX)?;
    let (hex, rest) = digest.split_at_checked(32)?;
    let rest = rest.strip_prefix(']')?;
    hex.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(text.len() - rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked_and_their_surroundings_kept() {
        let github = format!("ghp_{}", "a1".repeat(18));
        let aws = format!("AKIA{}", "Q7".repeat(8));
        for (form, secret) in [
            ("git clone https://{}@example.invalid/r", github.as_str()),
            ("echo {} > k", aws.as_str()),
            ("export DB_PASSWORD={}; run", "hunter2"),
            ("AWS_SECRET_ACCESS_KEY='{}' aws s3 ls", "abc def/+"),
            ("aws configure set aws_secret_access_key {}", "wJalr/K7x9Qp2"),
            ("STRIPE_KEY=\"{}\" node .", "zäh 9"),
            (r#"curl -d '{"api_key": "{}"}' x"#, "k-123"),
            (r#"curl -d "{\"password\":\"{}\"}" x"#, "k-123"),
            ("curl -H 'Authorization: Bearer {}' x", "opaque"),
            ("curl -H 'X-Api-Key: {}' x", "opaque"),
            ("curl -H 'Cookie: {}' x", "sid=1; b=2"),
            ("curl -su admin:{} x", "hunter2"),
            ("psql postgres://app:{}@db/x", "p@ss"),
            ("psql postgres://app:{}@db/x", "ab/cd"),
            ("https://example.invalid/?a=1&access_token={}&b=2", "abc"),
            ("https://example.invalid/blob?sig={}", "abc%3D"),
            ("tool --client-secret {} go", "s3cret"),
            ("mysql -u root -p{} db", "hunter2"),
            ("docker login -u me -p {} r", "hunter2"),
            ("create user a identified by '{}'", "hunter2"),
            ("my password is {} ok", "hunter2"),
            ("<password>{}</password>", "hunter"),
            ("- name: DB_PASSWORD\n  value: {}\n", "hunter"),
            ("machine h login me password {}", "hunter"),
            ("db:\n  password: {}\n", "hunter"),
            ("-----BEGIN OPENSSH PRIVATE KEY-----{}-----END OPENSSH PRIVATE KEY-----", "\nb3Bl\n"),
            ("-----BEGIN RSA PRIVATE KEY-----{}", "\ncut short"),
        ] {
            let masked = form.replace("{}", MASK);
            assert_eq!(scrub(&form.replace("{}", secret)), masked);
            assert_eq!(scrub(&masked), masked, "a second pass changes nothing");
        }
    }

    #[test]
    fn ordinary_text_is_kept() {
        for text in [
            "git commit --author=me -m 'token parser'",
            "curl -H \"Authorization: Bearer $TOKEN\" https://example.invalid/@me",
            "docker login --password-stdin -u me",
            "export API_TOKEN=$OTHER; mkdir -p keys",
            "gh auth login --with-token < file",
            "ssh git@example.invalid; cat ~/.ssh/id_rsa",
            "/home/dev/task-runner-with-a-long-name/src/auth.rs",
            "grep 'token=' app.log | tail; git push --force 'origin' main",
            "cargo test auth::login",
            "grep -r aws_secret_access_key ~",
            "token = read_token(path); connect(password=password, key=args.key)",
            "fix auth: refresh the token: it expires",
            "http://localhost:4873/@scope/name",
            "the password is wrong",
        ] {
            assert_eq!(scrub(text), text);
        }
    }
}
