//! Whether a value can be a secret, and whether it looks like one by itself.

use super::{MASK, Naming, body_length, naming};

/// Values that say how a secret is handled, or stand in for one.
const NO_SECRETS: &[&str] = &[
    "auto",
    "disabled",
    "enabled",
    "false",
    "include",
    "inherit",
    "nil",
    "no",
    "none",
    "null",
    "off",
    "omit",
    "on",
    "optional",
    "read",
    "required",
    "same-origin",
    "true",
    "undefined",
    "write",
    "yes",
];
const TOP_FOLDERS: &[&str] = &[
    "/Users/", "/app/", "/dev/", "/etc/", "/home/", "/mnt/", "/opt/", "/root/", "/run/", "/srv/", "/tmp/",
    "/usr/", "/var/",
];

/// The part of `value` that is a secret, if `name` says that there is one. An `Authorization` keeps its scheme.
pub fn in_value<'v>(name: &str, value: &'v str) -> Option<&'v str> {
    let naming = naming(name);
    if naming == Naming::Ordinary {
        return None;
    }
    let secret = without_scheme(name, value);
    let is_number = secret.len() < 4 && secret.bytes().all(|byte| byte.is_ascii_digit());
    let is_excluded = is_placeholder(secret)
        || is_number
        || is_path(secret)
        || NO_SECRETS.iter().any(|word| word.eq_ignore_ascii_case(secret));
    (!is_excluded && (naming == Naming::Secret || looks_random(secret))).then_some(secret)
}

pub(super) fn without_scheme<'v>(name: &str, value: &'v str) -> &'v str {
    let Some((scheme, rest)) = value.split_once(' ') else { return value };
    let is_header = name.to_ascii_lowercase().ends_with("authorization");
    let is_scheme =
        is_header && scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') && !looks_random(scheme)
            || ["Bearer", "Basic"].contains(&scheme);
    if is_scheme { rest.trim_start() } else { value }
}

/// Whether `value` only refers to a secret or stands in its place: `$TOKEN`, `<your key>`, `[redacted]`.
pub fn is_placeholder(value: &str) -> bool {
    let is_variable = |name: &str| {
        let is_one_case = !name.contains(char::is_uppercase) || !name.contains(char::is_lowercase);
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_:.".contains(c));
        is_plain && (is_one_case || !name.contains(|c: char| c.is_ascii_digit()))
    };
    let is_enclosed = |open, close| value.starts_with(open) && value.ends_with(close);
    !value.contains(char::is_alphanumeric)
        || value.starts_with(MASK)
        || MASK.starts_with(value.trim_end_matches('…'))
        || body_length(value).is_some()
        || ["${", "$(", "{{", "#{", "op://"].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(is_variable)
        || is_enclosed('<', '>')
        || is_enclosed('%', '%')
        || is_enclosed('{', '}') && !value.contains([':', '-'])
        || matches!(value, "%s" | "%v" | "%q")
}

fn is_path(value: &str) -> bool {
    let has_root = ["~/", "./", "../", "~\\", ".\\", "file://", "fileb://"]
        .iter()
        .chain(TOP_FOLDERS)
        .any(|root| value.starts_with(root));
    let is_on_a_drive =
        matches!(value.as_bytes(), [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic());
    has_root || is_on_a_drive || is_file_name(value)
}

fn is_file_name(value: &str) -> bool {
    const EXTENSIONS: &[&str] = &[
        "asc", "conf", "crt", "cs", "env", "go", "gpg", "html", "java", "jks", "js", "json", "key", "log",
        "md", "p12", "p8", "pem", "pfx", "ps1", "pub", "py", "rb", "rs", "sh", "toml", "ts", "tsx", "txt",
        "xml", "yaml", "yml",
    ];
    !value.contains(' ')
        && value.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
}

/// Whether `value` is a long run of both letter cases and digits, as a generated key is and a hash or a UUID is not.
pub fn looks_generated(value: &str) -> bool {
    const SHORTEST_RUN: usize = 16;
    let is_generated = |run: &str| {
        let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
        let changes = run.as_bytes().windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1])).count();
        let has_all = [char::is_ascii_digit, char::is_ascii_lowercase, char::is_ascii_uppercase]
            .iter()
            .all(|is_of_kind| run.chars().any(|c| is_of_kind(&c)));
        // Names in camel case change their kind of character less often.
        run.len() >= SHORTEST_RUN && has_all && changes * 5 >= run.len() * 2
    };
    let is_one_token = value.chars().all(|c| c.is_ascii_alphanumeric() || "+/=_-.".contains(c));
    is_one_token && !is_path(value) && value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_generated)
}

/// Whether `value` looks made up by a generator, or chosen as a password, and not like a name or a word.
pub fn looks_random(value: &str) -> bool {
    const SHORTEST: usize = 7;
    if value.len() < SHORTEST
        || value.contains(char::is_whitespace)
        || value.contains("://")
        || is_path(value)
    {
        return false;
    }
    let is_random_piece = |piece: &str| {
        let bytes = piece.as_bytes();
        let has_digits = bytes.iter().any(u8::is_ascii_digit);
        let has_letters = bytes.iter().any(u8::is_ascii_alphabetic);
        // Words in camel case are longer than the runs that chance gives.
        let capitals =
            bytes.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        piece.len() >= 6 && has_digits && has_letters
            || piece.len() >= 8 && capitals.count() * 6 >= piece.len().max(12)
    };
    let has_symbols = value.contains(['!', '#', '%', '^']) && !value.contains(['(', '[', '{', '\\']);
    has_symbols || value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random_piece)
}
