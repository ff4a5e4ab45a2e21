//! Known forms of tokens, URLs that are themselves keys, and phrases that give a secret away.
//!
//! Each pattern has cheap clues, and is compiled only when one is seen, so that an ordinary call costs no regular
//! expression at all.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{TextKind, in_value, looks_random};

/// The secret is the last group that took part in the match.
struct Pattern {
    /// In lower case.
    clues: &'static [&'static str],
    source: &'static str,
    check: Check,
}

#[derive(Clone, Copy, PartialEq)]
enum Check {
    /// The form is proof enough, in any kind of text.
    Form,
    /// As `Form`, where the prefix also begins ordinary names and the rest must look random.
    RandomForm,
    /// The phrase is proof enough, in prose or code.
    Phrase,
    /// As `Phrase`, where the value must look random.
    RandomPhrase,
    /// The first group is a name, which must be a telling one.
    Named,
    /// As `Named`, where the value must look random too.
    NamedAndRandom,
}

/// A value in quotes, or up to a blank or an operator.
macro_rules! value {
    () => {
        r#"(?:\\"([^"\\\n]+)|"([^"\n]+)|'([^'\n]+)|([^\s"'`\\&;|<>(){}\[\],=-][^\s"'`\\&;|<>(){},]*))"#
    };
}

/// A string in code or in SQL.
macro_rules! string {
    () => {
        r#"(?:\\"([^"\\\n]+)|"([^"\n]+)"|'([^'\n]+)')"#
    };
}

const NAME_CLUES: &[&str] = &["secret", "token", "pass", "pw", "credential", "auth", "key", "_pat"];

const PATTERNS: &[Pattern] = &[
    Pattern {
        clues: &["private key"],
        source: r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----((?:\s|\\n|[A-Za-z0-9+/]{16}).*?)(?:-----END |\z)",
        check: Check::Form,
    },
    Pattern {
        clues: &["akia", "asia", "aiza", "ya29.", "eyj", "sg.", "age-secret"],
        source: r"\b((?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|SG\.[\w-]{16,}\.[\w-]{16,}|AGE-SECRET-KEY-\w+)",
        check: Check::Form,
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
            "glrt-",
            "xox",
            "xapp-",
            "sk-ant-",
            "sk-proj-",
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
            "gsk_",
            "hwt_",
            "hwd_",
            "lin_api_",
            "tskey-",
            "gocspx-",
            "sntrys_",
            "dp.st.",
            "glsa_",
            "atatt",
        ],
        source: r"\b((?:gh[pousr]_|github_pat_|gl(?:pat|rt)-|xox[a-z]-|xapp-|sk-(?:ant|proj)-|[sr]k_(?:live|test)_|whsec_|hvs\.|dop_v1_|dckr_pat_|shpat_|gsk_|hw[td]_|pypi-Ag|lin_api_|tskey-|GOCSPX-|sntrys_|glsa_|ATATT)[\w-]{16,}|dp\.st\.[\w.-]{30,}|(?:npm|hf)_[A-Za-z0-9]{30,})",
        check: Check::Form,
    },
    Pattern {
        clues: &["sk-", "xai-", "sbp_", "nfp_", "pplx-", "dapi", "ntn_", "figd_", "pul-", "r8_"],
        source: r"(?:^|[^\w-])((?:sk-|xai-|sbp_|nfp_|pplx-|dapi|ntn_|figd_|pul-|r8_)[\w-]{20,})",
        check: Check::RandomForm,
    },
    Pattern {
        clues: &["hook"],
        source: r"(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api(?:/v\d+)?/webhooks|\.office(?:365)?\.com/webhook\w*|hooks\.zapier\.com/hooks/catch|hook\.\w+\.make\.com|api\.netlify\.com/build_hooks|/open-apis/bot/v2/hook)/([\w/@.-]+)",
        check: Check::Form,
    },
    Pattern {
        clues: &[
            "hook",
            "/with/key/",
            "hc-ping.com",
            "infura.io",
            "alchemy.com",
            "/integration",
            "telegram.org",
        ],
        source: r"://[^\s/]*(?:/(?:api/)?(?:web)?hooks?|/trigger/[^\s/]+(?:/json)?/with/key|hc-ping\.com|infura\.io/v3|alchemy\.com/v2|pagerduty\.com/integration|vercel\.com/v1/integrations/deploy/\w+)/([\w-]{16,})|api\.telegram\.org/bot([\w:-]+)",
        check: Check::RandomForm,
    },
    Pattern {
        clues: &["sig=", "signature="],
        source: r#"(?i)://[^\s"']*?[?&](?:sig|[\w-]*signature)=([^\s&"'$]+)"#,
        check: Check::Form,
    },
    Pattern {
        clues: &["code=", "appid="],
        source: r#"(?i)[?&](?:code|appid)=([^\s&"'$]+)"#,
        check: Check::RandomForm,
    },
    Pattern { clues: &["@tcp("], source: r#"\w:([^\s"']+)@tcp\("#, check: Check::Form },
    Pattern { clues: &["jdbc:oracle"], source: r#"jdbc:oracle:\w+:\w+/([^\s"'@]+)@"#, check: Check::Form },
    Pattern { clues: &["bearer"], source: r"(?i)\bbearer +([\w.~+/=-]{8,})", check: Check::RandomPhrase },
    Pattern {
        clues: &["password", "identified", "securestring", "secret", "pragma"],
        source: concat!(
            r"(?i)(?:\bidentified (?:with \S+ )?by|\b(?:with|encrypted|login|set|role \S+|user \S+|superuser|createdb)\s+password|\bpassword\(|\bpassword for \S+\s*=|\bpragma (?:re)?key\s*=|\bsecret +(?:key)?|ConvertTo-SecureString(?: -String)?)\s*",
            string!()
        ),
        check: Check::Phrase,
    },
    Pattern {
        clues: &["password"],
        source: concat!(r"\b(?:machine\s+\S+|default|login\s+\S+)\s+password\s+", value!()),
        check: Check::Phrase,
    },
    Pattern {
        clues: &["pass", "token", "key", "secret"],
        source: concat!(
            r"(?i)(?:\b(?:pass(?:word|phrase)|token|key|secret) is|\bidentified by|\bpassword) +",
            value!()
        ),
        check: Check::RandomPhrase,
    },
    // A function that takes a password alone, or after a server and a user.
    Pattern {
        clues: &["password", "pdo(", "_connect(", "getconnection("],
        source: concat!(
            r#"(?i)(?:\b(?:set|check|make|hash)_?password\(|\b(?:PDO|mysqli?_connect|getConnection)\((?:\s*["'][^"']*["']\s*,){2})\s*"#,
            string!()
        ),
        check: Check::Phrase,
    },
    // What `expect` types at a prompt.
    Pattern {
        clues: &["assword"],
        source: r#"\bexpect\b[^\n;]*assword[^\n;]*[\s;]+send\s+(?:--\s+)?\\?"([^"\\]+)"#,
        check: Check::Phrase,
    },
    // Redis's commands.
    Pattern {
        clues: &["requirepass", "masterauth"],
        source: concat!(r"(?i)\bconfig\s+set\s+(?:requirepass|masterauth)\s+", value!()),
        check: Check::Phrase,
    },
    Pattern { clues: &["auth"], source: r"(?m)^AUTH\s+(?:\S+\s+)?(\S+)\s*\z", check: Check::Phrase },
    Pattern { clues: &["auth"], source: r"(?m)^auth\s+(?:\S+\s+)?(\S+)\s*\z", check: Check::RandomPhrase },
    Pattern {
        clues: &["auth", "login", "credential"],
        source: concat!(
            r#"(?i)(?:auth\s*=\s*|basicauth|login|credential)\(\s*(?:\\?"[^"\n]*"|'[^'\n]*'|\w+)\s*,\s*"#,
            string!()
        ),
        check: Check::Phrase,
    },
    Pattern {
        clues: &["curl"],
        source: r#"\bcurl\b(?:[^\n|;&]|\\\n)*?\s(?:-[a-zA-Z]*u|--(?:proxy-)?user)[ =]?["']?[^\s:"']*:([^\s"'$][^\s"']*)"#,
        check: Check::Phrase,
    },
    Pattern {
        clues: &["mysql", "mariadb", "sshpass", "login", "redis-cli", "mongo"],
        source: concat!(
            r#"(?:\b(?:mysql|mariadb)[\w-]*\b[^\n|;&]*?[\s"']-p|\bsshpass +-p *|\b(?:login|mongo\w*) [^\n|;&]*?-p +|\bredis-cli\b[^\n|;&]*?\s-a +)"#,
            r#"(?:'([^'\s,]+)'|"([^"\s,]+)"|([^\s"'`\\&;|<>(),]+))"#
        ),
        check: Check::Phrase,
    },
    Pattern { clues: &["</"], source: r"<([\w:.-]+)>\s*([^<\n]*[^<\s])\s*</", check: Check::Named },
    Pattern {
        clues: &["value"],
        source: concat!(
            r#"(?i)(?:name|key)\\?["']?\s*[:=]\s*\\?["']?([\w.:/-]+)\\?["']?[\s,]*\\?["']?\w*value\\?["']?\s*[:=]\s*"#,
            value!()
        ),
        check: Check::Named,
    },
    Pattern {
        clues: NAME_CLUES,
        source: concat!(r#"(?:^|[\s"'])(--[\w-]+)(?:["'] *,)? +"#, value!()),
        check: Check::NamedAndRandom,
    },
    Pattern {
        clues: NAME_CLUES,
        source: concat!(r#"(?:\b(?:set|setx|setenv)\s+|\(\s*["'])([\w.:/-]+)(?:["']\s*,)?\s*"#, value!()),
        check: Check::NamedAndRandom,
    },
];

static COMPILED: [OnceLock<Option<Regex>>; PATTERNS.len()] = [const { OnceLock::new() }; PATTERNS.len()];

fn compiled(index: usize) -> Option<&'static Regex> {
    COMPILED[index]
        .get_or_init(|| RegexBuilder::new(PATTERNS[index].source).unicode(false).build().ok())
        .as_ref()
}

pub(super) fn find(text: &str, kind: TextKind) -> Vec<&str> {
    let lower = text.to_ascii_lowercase();
    let mut has_byte = [false; 256];
    for byte in lower.bytes() {
        has_byte[usize::from(byte)] = true;
    }
    // Most texts are short, and lack a letter of nearly every clue.
    let is_seen = |clue: &&str| clue.bytes().all(|byte| has_byte[usize::from(byte)]) && lower.contains(clue);
    // Every phrase has a blank, a bracket or a comma in it.
    let may_have_phrases = matches!(kind, TextKind::Text | TextKind::Word)
        && b" \n(<,".iter().any(|&byte| has_byte[usize::from(byte)]);
    let mut found = Vec::new();
    for (index, pattern) in PATTERNS.iter().enumerate() {
        let applies = may_have_phrases || matches!(pattern.check, Check::Form | Check::RandomForm);
        if !applies || !pattern.clues.iter().any(is_seen) {
            continue;
        }
        for groups in compiled(index).into_iter().flat_map(|regex| regex.captures_iter(text.as_bytes())) {
            let mut groups = groups.iter().skip(1).flatten().filter_map(|group| text.get(group.range()));
            let Some(first) = groups.next() else { continue };
            found.extend(checked(pattern.check, first, groups.last().unwrap_or(first)));
        }
    }
    found
}

fn checked<'t>(check: Check, name: &str, value: &'t str) -> Option<&'t str> {
    match check {
        Check::Form | Check::Phrase => Some(value),
        Check::RandomForm | Check::RandomPhrase => looks_random(value).then_some(value),
        Check::Named => in_value(name, value),
        Check::NamedAndRandom => in_value(name, value).filter(|secret| {
            looks_random(secret) || name.starts_with("--") && secret.contains(|c: char| c.is_ascii_digit())
        }),
    }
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
}
