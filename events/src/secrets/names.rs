//! Whether the name of a variable, flag, key or header says that its value is a secret.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    Ordinary,
    /// The name is also in ordinary use, so its value must look random too.
    Ambiguous,
    Secret,
}

/// A word that ends in one of these names a secret: `PGPASSWORD`, `authToken`.
const SECRET_ENDINGS: &[&str] = &[
    "accesskey",
    "apikey",
    "authkey",
    "authorization",
    "cookie",
    "keypass",
    "masterauth",
    "masterkey",
    "mnemonic",
    "passcode",
    "passphrase",
    "passwd",
    "password",
    "pgpass",
    "privatekey",
    "requirepass",
    "secret",
    "secretkey",
    "sshpass",
    "storepass",
    "token",
];
/// These do after another word, as in `DB_PW`. Alone they are ambiguous.
const SHORT_WORDS: &[&str] = &["pass", "pat", "psk", "pw", "pwd", "pword"];
const AMBIGUOUS_WORDS: &[&str] = &[
    "auth",
    "bearer",
    "cred",
    "credential",
    "credentials",
    "creds",
    "jwt",
    "keys",
    "passwords",
    "licence",
    "license",
    "login",
    "oauth",
    "otp",
    "pepper",
    "pin",
    "salt",
    "sas",
    "secrets",
    "sessionid",
    "sig",
    "signature",
    "sk",
];
/// What makes a `key` a secret.
const KINDS_OF_SECRET_KEY: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "auth",
    "client",
    "consumer",
    "deploy",
    "enc",
    "encryption",
    "functions",
    "hmac",
    "licence",
    "license",
    "master",
    "private",
    "role",
    "secret",
    "service",
    "shared",
    "signing",
    "storage",
    "subscription",
];
/// What makes a `key`, a `token` or a `pass` something else.
const ORDINARY_KINDS: &[&str] = &[
    "all",
    "bos",
    "cache",
    "cancellation",
    "config",
    "continuation",
    "design",
    "end",
    "eos",
    "first",
    "foreign",
    "gpg",
    "group",
    "host",
    "hot",
    "idempotency",
    "issue",
    "last",
    "lookup",
    "map",
    "next",
    "object",
    "pad",
    "page",
    "partition",
    "prev",
    "project",
    "proxy",
    "pub",
    "public",
    "publishable",
    "range",
    "reg",
    "registry",
    "render",
    "row",
    "s3",
    "second",
    "sort",
    "start",
    "stop",
    "tag",
    "test",
    "tests",
    "total",
    "unk",
];
/// A name that begins with one of these is a switch or a number: `--no-password`, `max_token`.
const SWITCHES: &[&str] = &[
    "allow", "ask", "disable", "enable", "generate", "has", "hide", "is", "max", "min", "needs", "no", "num",
    "print", "prompt", "require", "requires", "show", "skip", "use", "with", "without",
];
/// These may follow a secret's name and leave it one: `TOKEN_B64`.
const FORMS: &[&str] = &[
    "b64",
    "base",
    "base64",
    "confirmation",
    "data",
    "dev",
    "hex",
    "plain",
    "prod",
    "raw",
    "staging",
    "str",
    "string",
    "value",
];
/// A name that ends in one of these says something about a secret: `TOKEN_FILE`.
const PROPERTIES: &[&str] = &[
    "alg",
    "algorithm",
    "arn",
    "cmd",
    "command",
    "count",
    "dir",
    "domain",
    "email",
    "endpoint",
    "env",
    "expires",
    "expiry",
    "field",
    "file",
    "format",
    "hash",
    "header",
    "helper",
    "host",
    "id",
    "ids",
    "len",
    "length",
    "limit",
    "method",
    "mode",
    "name",
    "names",
    "path",
    "pattern",
    "policy",
    "prefix",
    "provider",
    "ref",
    "regex",
    "scheme",
    "scope",
    "scopes",
    "server",
    "sha",
    "size",
    "sock",
    "source",
    "stdin",
    "store",
    "timeout",
    "ttl",
    "type",
    "uri",
    "url",
    "user",
    "username",
    "var",
    "version",
];
/// One of these is in every telling name, so most names need no closer look.
const CLUES: &[&str] = &[
    "auth",
    "bearer",
    "cookie",
    "cred",
    "jwt",
    "key",
    "licen",
    "login",
    "mnemonic",
    "otp",
    "pass",
    "pat",
    "pepper",
    "pin",
    "psk",
    "pw",
    "salt",
    "sas",
    "secret",
    "sessionid",
    "sig",
    "_sk",
    "token",
];
const LONGEST_NAME: usize = 128;

pub fn naming(name: &str) -> Naming {
    if name.len() > LONGEST_NAME {
        return Naming::Ordinary;
    }
    let lower = name.to_ascii_lowercase();
    if !CLUES.iter().any(|clue| lower.contains(clue)) || matches!(name, "PWD" | "OLDPWD") {
        return Naming::Ordinary;
    }
    let mut words = words(name, &lower);
    while words.len() > 1 && words.last().is_some_and(|last| FORMS.contains(last) || last.is_empty()) {
        words.pop();
    }
    let Some((&last, before)) = words.split_last() else { return Naming::Ordinary };
    if before.first().is_some_and(|first| SWITCHES.contains(first)) || PROPERTIES.contains(&last) {
        return Naming::Ordinary;
    }
    let is_constant = !name.contains(char::is_lowercase);
    let kind = before.last().copied();
    let is_ordinary_kind = kind.is_some_and(|kind| ORDINARY_KINDS.contains(&kind));
    match (last, kind) {
        // `--secret` more often names one that is stored elsewhere.
        ("secret", None) if name.starts_with('-') => Naming::Ambiguous,
        ("key", Some(kind)) if KINDS_OF_SECRET_KEY.contains(&kind) => Naming::Secret,
        ("token" | "pass", Some("group" | "project" | "proxy" | "registry" | "test")) => Naming::Ambiguous,
        ("key" | "token" | "pass", _) if is_ordinary_kind => Naming::Ordinary,
        ("key" | "auth", Some(_)) if is_constant => Naming::Secret,
        ("key", _) => Naming::Ambiguous,
        _ if names_a_secret(last) => Naming::Secret,
        (_, Some(_)) if SHORT_WORDS.contains(&last) => Naming::Secret,
        _ if SHORT_WORDS.contains(&last) || AMBIGUOUS_WORDS.contains(&last) => Naming::Ambiguous,
        ("bypass" | "compass", _) => Naming::Ordinary,
        _ if is_constant && (last.ends_with("pass") || last.ends_with("pw")) => Naming::Secret,
        _ if last.ends_with("pass") || is_constant && last.ends_with("key") => Naming::Ambiguous,
        // `API_KEY_OPENAI`.
        _ if before.iter().any(|word| names_a_secret(word) || is_constant && *word == "key") => {
            Naming::Ambiguous
        }
        _ => Naming::Ordinary,
    }
}

/// Whether `name` is that of an id, a hash, a path or the like, whose value may look generated and is no secret.
pub fn names_a_property(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    words(name, &lower).iter().any(|word| PROPERTIES.contains(word) || word.starts_with("pub"))
}

fn names_a_secret(word: &str) -> bool {
    SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// The words of `API_KEY2`, `x-api-key` or `apiKey`, taken from `lower` and less the digits that number a name.
fn words<'n>(name: &str, lower: &'n str) -> Vec<&'n str> {
    let bytes = name.as_bytes();
    let mut words = Vec::new();
    let mut start = 0;
    for at in 0..=bytes.len() {
        let is_separator = bytes.get(at).is_none_or(|byte| !byte.is_ascii_alphanumeric());
        let begins_word = !is_separator
            && at > start
            && bytes[at].is_ascii_uppercase()
            && bytes[at - 1].is_ascii_lowercase();
        if is_separator || begins_word {
            words.extend(lower.get(start..at).filter(|word| !word.is_empty()));
            start = at + usize::from(is_separator);
        }
    }
    if let Some(last) = words.last_mut()
        && !FORMS.contains(last)
    {
        *last = last.trim_end_matches(|c: char| c.is_ascii_digit());
    }
    words
}
