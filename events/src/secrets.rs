//! Finds credentials in text. Each pattern has cheap clues, and is compiled only when one is seen,
//! so that an ordinary call costs no regular expression at all.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

pub const MASK: &str = "[redacted]";
/// Text that has not settled by then is masked whole.
const MOST_PASSES: usize = 8;

/// The secret is the pattern's first group that took part in the match.
struct Pattern {
    /// In lower case.
    clues: &'static [&'static str],
    source: &'static str,
}

/// A value as a shell, JSON or a URL would delimit it. A reference to a variable is no secret.
macro_rules! value {
    () => {
        r#"(?:\\"([^"\\$][^"\\]*)|"([^"$][^"]*)|'([^']+)|([^\s"'\\$&;|<>(){}=][^\s"'&;|<>)]*))"#
    };
}

macro_rules! secret_word {
    () => {
        "(?:secret|token|passw(?:or)?d|passphrase|pass|pwd|credentials?|auth|\
         (?:api|access|account|private|secret|signing|encryption|license|master)[_-]?key)"
    };
}

const SECRET_WORDS: &[&str] = &["secret", "token", "pass", "pwd", "credential", "auth", "key"];

const PATTERNS: &[Pattern] = &[
    Pattern {
        clues: &["private key"],
        source: r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END |\z)",
    },
    Pattern {
        clues: &["akia", "asia", "aiza", "ya29.", "eyj", "sg.", "age-secret"],
        source: r"\b((?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|SG\.[\w-]{16,}\.[\w-]{16,}|AGE-SECRET-KEY-\w+)",
    },
    Pattern {
        clues: &[
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "xapp-",
            "sk-",
            "k_live_",
            "k_test_",
            "whsec_",
            "npm_",
            "pypi-",
            "hf_",
            "hvs.",
            "dop_v1_",
            "dckr_pat_",
            "shpat_",
            "xai-",
            "gsk_",
            "hwt_",
            "hwd_",
        ],
        source: r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|sk-|[sr]k_(?:live|test)_|whsec_|hvs\.|dop_v1_|dckr_pat_|shpat_|xai-|gsk_|hw[td]_|pypi-Ag)[\w-]{16,}|(?:npm|hf)_[A-Za-z0-9]{30,})",
    },
    Pattern { clues: &["@"], source: r"://(?:[^\s/:@]*:([^\s/$][^\s/]*)|([\w-]{20,}))@" },
    Pattern {
        clues: &["hooks.slack.com", "/api/webhooks/"],
        source: r"(?:hooks\.slack\.com/[a-z]+|/api/webhooks)/([\w/-]+)",
    },
    Pattern {
        clues: &["authorization", "cookie", "bearer"],
        source: r#"(?i)authorization["']?\s*[:=]\s*["']?(?:[a-z-]+ +\$|(?:[a-z-]+ +)?([^\s"'$]+))|cookie: *([^\n"']+)|\bbearer +([\w.~+/=-]{16,})"#,
    },
    Pattern {
        clues: SECRET_WORDS,
        source: concat!(
            "(?i)(?:",
            secret_word!(),
            r#"(?:[_-][\w-]*)?|_key)\\?["']?[ \t]*[:=][ \t]*"#,
            value!()
        ),
    },
    Pattern {
        clues: SECRET_WORDS,
        source: concat!(
            r"(?i)(?:--[\w-]*",
            secret_word!(),
            r"(?:-string|-value)?|\b\w*secret_access_key|_authToken|\bsession_token)[ \t]+(?:-|",
            value!(),
            ")"
        ),
    },
    Pattern {
        clues: &["password", "passphrase", "identified by", "securestring"],
        source: concat!(
            r#"(?i)(?:pass(?:word|phrase) is|identified by|ConvertTo-SecureString(?: -String)?) +"#,
            value!(),
            r"|\bpassword +'([^']+)"
        ),
    },
    Pattern {
        clues: &["sig=", "signature=", "key=", "code="],
        source: r#"(?i)[?&](?:sig|[\w-]*signature|key|code)=([^\s&"'$]+)"#,
    },
    Pattern {
        clues: &["curl"],
        source: r#"\bcurl\b[^\n|;&]*?\s(?:-[a-zA-Z]*u|--(?:proxy-)?user)[ =]?["']?[^\s:"']*:([^\s"'$][^\s"']*)"#,
    },
    Pattern {
        clues: &["mysql", "mariadb", "sshpass", "login", "redis-cli", "mongo"],
        source: concat!(
            r"(?:\b(?:mysql|mariadb)[\w-]*\b[^\n|;&]*?\s-p|\bsshpass +-p *|\b(?:login|mongo\w*)\b[^\n|;&]*?\s-p +|\bredis-cli\b[^\n|;&]*?\s-a +)",
            value!()
        ),
    },
];

static COMPILED: [OnceLock<Option<Regex>>; PATTERNS.len()] = [const { OnceLock::new() }; PATTERNS.len()];

fn compiled(index: usize) -> Option<&'static Regex> {
    COMPILED[index]
        .get_or_init(|| RegexBuilder::new(PATTERNS[index].source).unicode(false).build().ok())
        .as_ref()
}

/// `text` with every credential that we recognise replaced by `[redacted]`.
pub fn scrub(text: &str) -> Cow<'_, str> {
    // A mask can take away the delimiter at which another pattern stopped.
    let mut clean = Cow::Borrowed(text);
    for _ in 0..MOST_PASSES {
        match mask(&clean) {
            Cow::Owned(masked) if masked != clean => clean = Cow::Owned(masked),
            _ => return clean,
        }
    }
    Cow::Owned(MASK.into())
}

fn mask(text: &str) -> Cow<'_, str> {
    let (lower, mut has_byte) = (text.to_ascii_lowercase(), [false; 256]);
    lower.bytes().for_each(|byte| has_byte[usize::from(byte)] = true);
    // Most fields are short, and lack a letter of nearly every clue.
    let is_seen = |clue: &&str| clue.bytes().all(|byte| has_byte[usize::from(byte)]) && lower.contains(clue);
    let mut spans: Vec<_> = (0..PATTERNS.len())
        .filter(|&index| PATTERNS[index].clues.iter().any(is_seen))
        .filter_map(compiled)
        .flat_map(|pattern| pattern.captures_iter(text.as_bytes()))
        .filter_map(|groups| groups.iter().skip(1).flatten().next().map(|secret| secret.range()))
        .collect();
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    spans.sort_by_key(|span| span.start);
    let (mut clean, mut done) = (String::new(), 0);
    for span in spans {
        if span.start >= done {
            clean.push_str(&text[done..text.floor_char_boundary(span.start).max(done)]);
            clean.push_str(MASK);
        }
        done = done.max(text.ceil_char_boundary(span.end));
    }
    clean.push_str(&text[done..]);
    Cow::Owned(clean)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        for (index, pattern) in PATTERNS.iter().enumerate() {
            assert!(compiled(index).is_some(), "{}", pattern.source);
        }
    }

    #[test]
    fn credentials_are_masked_and_their_surroundings_kept() {
        let github = format!("ghp_{}", "a1".repeat(18));
        let aws = format!("AKIA{}", "Q7".repeat(8));
        for (form, secret) in [
            ("git clone https://{}@example.invalid/r", github.as_str()),
            ("echo {} > k", aws.as_str()),
            ("export DB_PASSWORD={}; run", "hunter2"),
            ("AWS_SECRET_ACCESS_KEY='{}' aws s3 ls", "abc def/+"),
            ("aws configure set aws_secret_access_key {}", "wJalr/K7"),
            ("STRIPE_KEY=\"{}\" node .", "zäh 9"),
            (r#"curl -d '{"api_key": "{}"}' x"#, "k-123"),
            (r#"curl -d "{\"password\":\"{}\"}" x"#, "k-123"),
            ("curl -H 'Authorization: Bearer {}' x", "opaque"),
            ("curl -H 'X-Api-Key: {}' x", "opaque"),
            ("curl -H 'Cookie: {}' x", "sid=1; b=2"),
            ("curl -su admin:{} x", "hunter2"),
            ("psql postgres://app:{}@db/x", "p@ss"),
            ("https://example.invalid/?a=1&access_token={}&b=2", "abc"),
            ("https://example.invalid/blob?sig={}", "abc%3D"),
            ("tool --client-secret {} go", "s3"),
            ("mysql -u root -p{} db", "hunter2"),
            ("docker login -u me -p {} r", "hunter2"),
            ("create user a identified by '{}'", "hunter2"),
            ("my password is {} ok", "hunter2"),
            ("-----BEGIN OPENSSH PRIVATE KEY-----{}-----END OPENSSH PRIVATE KEY-----", "\nb3Bl\n"),
            ("-----BEGIN RSA PRIVATE KEY-----{}", "\ncut short"),
        ] {
            let masked = form.replace("{}", MASK);
            assert_eq!(scrub(&form.replace("{}", secret)), masked);
            assert_eq!(scrub(&masked), masked, "a second pass changes nothing");
        }
    }

    #[test]
    fn a_value_that_another_mask_joins_up_is_masked_at_once() {
        assert_eq!(scrub("secret://a:b&c@d; ls"), "secret:[redacted]; ls");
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
        ] {
            assert_eq!(scrub(text), text);
        }
    }
}
