//! A server's command line, and whether it goes through the proxy.

/// The words that go before a server's own to put the proxy in front of it.
pub(super) fn proxy_words(program: &str, agent: &str, name: &str) -> Vec<String> {
    let agent = format!("--agent={agent}");
    let name = format!("--name={name}");
    [program, "mcp", "proxy", &agent, &name, "--"].map(str::to_owned).into()
}

/// How many of `words` are the proxy's.
pub(crate) fn proxy_length(words: &[String]) -> usize {
    match words {
        [program, mcp, proxy, ..] if stem(program) == "hookward" && mcp == "mcp" && proxy == "proxy" => {
            words.iter().position(|word| word == "--").map(|last| last + 1).filter(|own| *own < words.len())
        }
        _ => None,
    }
    .unwrap_or(0)
}

/// `python` for `C:\Python\Python3.12.exe`.
pub(super) fn stem(program: &str) -> String {
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    name.split('.').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit()).to_owned()
}

/// Some clients take a whole command line where others take a program.
pub(super) fn is_whole_line(program: &str) -> bool {
    program.trim().contains(char::is_whitespace) && !std::path::Path::new(program).exists()
}
