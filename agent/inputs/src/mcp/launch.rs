//! A server's command line: whether it goes through the proxy, and what of it is safe to report.

use hookward_events::{scrub, text};

/// Programs that say little by themselves: the server is the package, script or image that they are given.
const LAUNCHERS: [&str; 17] = [
    "npx", "pnpx", "bunx", "uvx", "pipx", "npm", "pnpm", "yarn", "uv", "node", "bun", "deno", "python", "py",
    "docker", "podman", "cmd",
];
/// Their words that take no value. Any other option is taken to have one, which may be a secret.
const LONE_WORDS: [&str; 20] = [
    "run",
    "exec",
    "dlx",
    "x",
    "tool",
    "/c",
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "-i",
    "-t",
    "-it",
    "--interactive",
    "--rm",
    "--init",
    "-m",
    "-u",
    "-A",
    "--",
];

/// The words that go before a server's own to put the proxy in front of it.
pub(super) fn proxy_words(program: &str, agent: &str, name: &str) -> Vec<String> {
    let (agent, name) = (format!("--agent={agent}"), format!("--name={name}"));
    [program, "mcp", "proxy", &agent, &name, "--"].map(str::to_owned).into()
}

/// How many of `words` are the proxy's.
pub(super) fn proxy_length(words: &[String]) -> usize {
    match words {
        [program, mcp, proxy, ..] if stem(program) == "hookward" && mcp == "mcp" && proxy == "proxy" => {
            words.iter().position(|word| word == "--").map(|last| last + 1).filter(|own| *own < words.len())
        }
        _ => None,
    }
    .unwrap_or(0)
}

/// `python` for `C:\Python\Python3.12.exe`.
fn stem(program: &str) -> String {
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    name.split('.').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit()).to_owned()
}

/// Some clients take a whole command line where others take a program.
pub(super) fn is_whole_line(program: &str) -> bool {
    program.trim().contains(' ') && !std::path::Path::new(program).exists()
}

/// The program, and after a launcher what it launches. No other argument is reported.
pub fn target(words: &[String]) -> String {
    let Some((program, arguments)) = words.split_first() else { return String::new() };
    let head: Vec<&str> =
        if is_whole_line(program) { program.split_whitespace().collect() } else { vec![program] };
    let mut rest = head.into_iter().chain(arguments.iter().map(String::as_str));
    let mut shown: Vec<String> = Vec::new();
    while let Some(word) = rest.next() {
        if word.starts_with('-') && !LONE_WORDS.contains(&word) && !word.contains('=') {
            rest.next();
        } else if word.contains("://") && !word.starts_with('-') {
            shown.push(origin(word));
            break;
        } else if shown.is_empty() && !word.contains('=')
            || !LONE_WORDS.contains(&word) && !word.contains(['=', ' '])
        {
            shown.push(word.to_owned());
            if !LAUNCHERS.contains(&stem(word).as_str()) {
                break;
            }
        }
    }
    text::cut(&scrub(&shown.join(" ")), 300).to_owned()
}

/// Hosted servers put keys in the path too, so only the scheme, host and port are reported.
pub(super) fn origin(address: &str) -> String {
    let origin = url::Url::parse(address).map(|url| url.origin()).ok().filter(url::Origin::is_tuple);
    origin.map(|origin| origin.ascii_serialization()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_names_the_server_and_none_of_its_arguments() {
        for (line, expected) in [
            ("npx|-y|@scope/server@1.2|--key|hunter2", "npx @scope/server@1.2"),
            ("cmd|/c|npx|-y|server|hunter2", "cmd npx server"),
            ("docker|run|-i|--rm|-e|KEY=hunter2|--env=B=hunter2|ghcr.io/a/b|hunter2", "docker ghcr.io/a/b"),
            ("/usr/bin/python3.12|-m|server|hunter2", "/usr/bin/python3.12 server"),
            ("uvx|--index|https://a:hunter2@example.com|server", "uvx server"),
            ("uvx|https://a:hunter2@example.com/hunter2", "uvx https://example.com"),
            ("node|-e|connect('hunter2')", "node"),
            ("/opt/server|hunter2", "/opt/server"),
            ("KEY=hunter2 npx -y server hunter2", "npx server"),
        ] {
            assert_eq!(target(&line.split('|').map(str::to_owned).collect::<Vec<_>>()), expected);
        }
    }
}
