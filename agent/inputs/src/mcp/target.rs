//! What is reported of a server's command line, address and name. A word is left out unless its place shows that
//! it is no secret.

use hookward_events::text;

use super::launch::{is_whole_line, stem};
use super::launchers::{ArgumentRole, Launcher};
use super::secrets::{Secrets, names_a_secret};

/// The program, and after a launcher what it launches. No other argument is reported.
pub fn target(words: &[String]) -> String {
    of_command(words, &Secrets::of(&serde_json::Value::Null, words, ""))
}

pub(crate) fn of_command(words: &[String], secrets: &Secrets) -> String {
    let words = split_whole_line(words);
    let start = words.iter().position(|word| !is_assignment(word)).unwrap_or(words.len());
    let mut rest = &words[start..];
    let mut shown = Vec::new();
    while let Some((word, arguments)) = rest.split_first() {
        let Some(identity) = identity(word) else { break };
        shown.push(identity);
        rest = Launcher::named(&stem(word)).map_or(&[], |launcher| launched(launcher, arguments));
    }
    text::cut(&secrets.mask(&shown.join(" ")), 300).to_owned()
}

pub(super) fn split_whole_line(words: &[String]) -> Vec<String> {
    let Some((line, arguments)) = words.split_first().filter(|(program, _)| is_whole_line(program)) else {
        return words.to_vec();
    };
    // On Windows a backslash separates folders, and escapes nothing.
    let line = if cfg!(windows) { line.replace('\\', "/") } else { line.clone() };
    // Where a quote is not closed, there is no telling where a value ends.
    shlex::split(&line).map(|head| [&head, arguments].concat()).unwrap_or_default()
}

/// `NAME=value`, and not a package with its version, as in `name==1.0`.
fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, value)| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') && !value.starts_with('=')
    })
}

/// The words from the one that `launcher` runs; none if there is no telling which that is.
fn launched<'a>(launcher: &Launcher, mut words: &'a [String]) -> &'a [String] {
    while let Some((word, rest)) = words.split_first() {
        let after_value = rest.get(1..).unwrap_or_default();
        let is_option = word.starts_with('-');
        let (name, has_value) = word.split_once('=').map_or((word.as_str(), false), |(name, _)| (name, true));
        words = match launcher.role(if is_option { name } else { word }) {
            Some(ArgumentRole::Closing) => return &[],
            _ if is_assignment(word) || (is_option && has_value) => rest,
            Some(ArgumentRole::Lone) => rest,
            Some(ArgumentRole::Valued) => after_value,
            Some(ArgumentRole::Naming) => return rest,
            None if !is_option => return words,
            None if names_a_secret(word) => after_value,
            // An option that we do not know takes no value if another option follows it.
            None if rest.first().is_some_and(|next| is_known_option(launcher, next)) => rest,
            // Otherwise the next word is its value or the server, and the word after that the server or its secret.
            None => return &[],
        };
    }
    &[]
}

fn is_known_option(launcher: &Launcher, word: &str) -> bool {
    let is_long_and_secret = word.starts_with("--") && names_a_secret(word);
    word.starts_with('-') && (launcher.role(word).is_some() || is_long_and_secret)
}

/// What may be told of a program, package, script or image.
fn identity(word: &str) -> Option<String> {
    if let Some((before, _)) = word.split_once("://") {
        // A package may be named before the address that it comes from.
        let scheme_start = before.rfind(['@', ' ', '=']).map_or(0, |separator| separator + 1);
        return Some(origin(&word[scheme_start..])).filter(|origin| !origin.is_empty());
    }
    let is_path = std::path::Path::new(word).is_file();
    let is_in_names = |letter: char| letter.is_alphanumeric() || r"@/\._-+:~^[],${}%".contains(letter);
    let name = word.replace("==", "@").replace(">=", "@");
    // `user:password@host` has a colon before its `@`. So has an image with both a tag and a digest.
    let has_login = name.split_once('@').is_some_and(|(before, after)| {
        before.get(2..).is_some_and(|past_a_drive| past_a_drive.contains(':'))
            && !before.starts_with("npm:")
            && !before.starts_with("jsr:")
            && !after.starts_with("sha256:")
    });
    let is_name = !word.is_empty() && !word.starts_with('-') && name.chars().all(is_in_names) && !has_login;
    (is_path || is_name).then(|| word.to_owned())
}

/// Hosted servers put keys in the path too, so only the scheme, host and port are reported.
pub(super) fn origin(address: &str) -> String {
    let Ok(url) = url::Url::parse(address) else { return String::new() };
    let Some(host) = url.host_str() else { return String::new() };
    // A `/`, `?` or `#` in a password ends the host early, and part of the login is then taken for it.
    let is_cut_short = url[url::Position::BeforePath..].contains('@')
        && (!url.username().is_empty() || !(host.contains('.') || host == "localhost"));
    match url.port() {
        _ if is_cut_short => String::new(),
        Some(port) => format!("{}://{host}:{port}", url.scheme()),
        None => format!("{}://{host}", url.scheme()),
    }
}

/// People give a server its address or its whole command line for a name, when they get `mcp add` wrong.
pub(crate) fn of_name(name: &str, secrets: &Secrets) -> String {
    let mut kept = Vec::new();
    for word in name.split(' ') {
        if word.contains("://") {
            kept.extend(identity(word));
            break;
        }
        let is_option = !kept.is_empty() && word.starts_with('-') && word.len() > 1;
        if is_option
            || word.contains('=')
            || (word.contains(':') && word.contains('@') && identity(word).is_none())
        {
            break;
        }
        kept.push(word.to_owned());
    }
    let kept = if kept.is_empty() { hookward_events::MASK.to_owned() } else { kept.join(" ") };
    text::cut(&secrets.mask(&kept), 200).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> String {
        target(&line.split('|').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn a_target_names_the_server_and_none_of_its_arguments() {
        for (line, expected) in [
            ("npx|-y|@scope/server@1.2|--key|hunter2", "npx @scope/server@1.2"),
            ("npx|--no-install|--token|hunter2|server", "npx server"),
            ("npx|--new|--token|hunter2|server", "npx server"),
            ("npx|--new|-y|server|hunter2", "npx server"),
            ("npx|--new|server|hunter2", "npx"),
            ("npx|--package=a|-c|hunter2", "npx"),
            ("npx|server@git+https://hunter2@example.com/a", "npx git+https://example.com"),
            ("npx|me:hunter2@example.com/a", "npx"),
            ("cmd|/c|npx|-y|server|hunter2", "cmd npx server"),
            ("cmd|/c|npx server hunter2", "cmd"),
            ("env|KEY=hunter2|uvx|server==1.0|hunter2", "env uvx server==1.0"),
            ("docker|run|-i|--rm|-e|KEY=hunter2|--env=B=hunter2|ghcr.io/a/b|hunter2", "docker ghcr.io/a/b"),
            ("docker|run|-d|image|hunter2", "docker"),
            ("/usr/bin/python3.12|-m|server|hunter2", "/usr/bin/python3.12 server"),
            ("python|-c|import a|hunter2", "python"),
            ("uv|--directory|/a|run|server.py|hunter2", "uv server.py"),
            ("uvx|--index|https://a:hunter2@example.com|server", "uvx server"),
            ("uvx|https://a:hunter2@example.com/hunter2", "uvx https://example.com"),
            ("deno|run|--allow-net|jsr:@scope/server|hunter2", "deno jsr:@scope/server"),
            ("node|-e|connect()|hunter2", "node"),
            ("/opt/server|hunter2", "/opt/server"),
            ("KEY=hunter2 npx -y server hunter2", "npx server"),
            ("KEY='a hunter2' npx server", "npx server"),
            ("KEY='a hunter2 npx server", ""),
            ("server\t--key\thunter2", "server"),
        ] {
            assert_eq!(of(line), expected, "{line}");
        }
    }

    /// The secret has no form that a pattern could know, so only its place can keep it out.
    #[test]
    fn no_options_value_and_no_argument_is_reported_behind_any_launcher() {
        let launchers = [
            "npx",
            "pnpm|dlx",
            "bunx",
            "uvx",
            "uv|run",
            "pipx|run",
            "node",
            "python",
            "deno|run",
            "docker|run",
        ];
        let before = ["", "--new|", "-Z|", "--new=1|", "--new|--newer|", "--no-auth|"];
        let forms = [
            "--token|S|server",
            "--new|S|server",
            "-k|S|server",
            "--new=S|server",
            "server|S",
            "server|-k|S",
        ];
        for launcher in launchers {
            for (before, form) in before.iter().flat_map(|before| forms.map(|form| (before, form))) {
                let line = format!("{launcher}|{before}{}", form.replace('S', "hunter"));
                assert!(!of(&line).contains("hunter"), "{line} gives {}", of(&line));
                assert!(!of(&line.replace('|', " ")).contains("hunter"), "{line} as one line");
            }
        }
    }

    #[test]
    fn an_address_keeps_no_part_of_a_login() {
        for (address, expected) in [
            ("https://a:hunter2@example.com:8443/hunter2?key=hunter2#hunter2", "https://example.com:8443"),
            ("https://example.com/@scope/server", "https://example.com"),
            ("https://hunter2/x@example.com", ""),
            ("https://a:1234#5@example.com", ""),
            ("https://a:b@hunter2.x/y@example.com", ""),
            ("hunter2", ""),
        ] {
            assert_eq!(origin(address), expected, "{address}");
        }
    }

    #[test]
    fn a_name_loses_what_was_pasted_into_it() {
        for (name, expected) in [
            ("My files - work", "My files - work"),
            ("https://example.com/hunter2/sse", "https://example.com"),
            ("npx server --key hunter2", "npx server"),
            ("KEY=hunter2", "[redacted]"),
            ("db me:hunter2@host", "db"),
        ] {
            assert_eq!(of_name(name, &Secrets::default()), expected);
        }
    }
}
