//! The entries that approve MCP servers, skills, plugins and agents, as identities spell them.

use hookward_events::inventory::DIGEST_PIN;

use super::{has_drive, path};

const SHA256_DIGITS: usize = 64;

pub(super) fn server(entry: &str) -> Result<String, String> {
    check_digest(entry)?;
    if let Some((scheme, rest)) = entry.split_once("://") {
        return url(entry, &scheme.to_lowercase(), rest);
    }
    if entry.starts_with(['/', '~']) || has_drive(entry) {
        return path(entry);
    }
    match kind_and_name(entry) {
        Some((kind, name)) if kind == "npm" || kind == "builtin" => Ok(format!("{kind}:{name}")),
        Some((kind, name)) if kind == "pypi" => Ok(match name.split_once("==").or(name.split_once('@')) {
            Some((name, version)) => {
                format!("{}@{}", hookward_shell::package_id(&kind, name.trim()), version.trim())
            }
            None => hookward_shell::package_id(&kind, name),
        }),
        Some((kind, image)) if kind == "docker" => {
            let image = image.strip_prefix("docker.io/").unwrap_or(image);
            Ok(format!("docker:{}", image.strip_prefix("library/").unwrap_or(image)))
        }
        _ => Err(format!(
            "`{entry}` must be npm:NAME, pypi:NAME, docker:IMAGE, a URL or a program's full path. The name that a \
             user gives a server counts for nothing. `hookward inventory` shows the entry for each"
        )),
    }
}

fn url(entry: &str, scheme: &str, rest: &str) -> Result<String, String> {
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    if rest.contains(['?', '#']) || host.contains('@') {
        return Err(
            "a server's URL is compared without its login, query and fragment. Leave them out".to_owned()
        );
    }
    let usual_port = match scheme {
        "https" | "wss" => ":443",
        "http" | "ws" => ":80",
        _ => return Err(format!("`{entry}` must start with https:// or http://")),
    };
    if host.is_empty() || host.contains("**") {
        return Err(format!("`{entry}` needs a host, in which one `*` stands for any text"));
    }
    let host = host.strip_suffix(usual_port).unwrap_or(host).to_lowercase();
    let path = if path.trim_matches(['/', '*']).is_empty() { "" } else { path.trim_end_matches('/') };
    Ok(format!("{scheme}://{host}{path}"))
}

pub(super) fn server_pattern(entry: &str) -> String {
    match entry.split_once("://") {
        Some((scheme, rest)) => {
            // A wildcard in the host must not reach into the path, which anyone's server may spell as it likes.
            let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            format!("{scheme}://{}{}", host.replace('[', "\\[").replace(']', "\\]"), path.replace('*', "**"))
        }
        None if entry.starts_with(['/', '~']) || has_drive(entry) => entry.to_owned(),
        // These are names and not paths, although `@acme/wiki` has a slash.
        None => entry.replace('*', "**"),
    }
}

pub(super) fn extension(entry: &str) -> Result<String, String> {
    check_digest(entry)?;
    match kind_and_name(entry) {
        Some((kind, name)) if kind == "skill" || kind == "plugin" => Ok(format!("{kind}:{name}")),
        _ => Err(format!("`{entry}` must be skill:NAME or plugin:NAME@MARKET")),
    }
}

pub(super) fn agent(entry: &str) -> Result<String, String> {
    let (id, oldest) = entry.split_once(">=").map_or((entry, None), |(id, oldest)| (id, Some(oldest.trim())));
    let id = id.trim().to_lowercase();
    let numbers: Option<Vec<u64>> = oldest.unwrap_or("0").split('.').map(|part| part.parse().ok()).collect();
    let Some(mut numbers) = numbers.filter(|_| !id.is_empty() && !id.contains(['<', '>', '=', '@', ' ']))
    else {
        return Err(format!(
            "`{entry}` must be an agent's id, alone or with its oldest version, as in `ID>=2.1`"
        ));
    };
    // Otherwise version 2.1 would count as older than 2.1.0.
    while numbers.pop_if(|last| *last == 0).is_some() {}
    let oldest: Vec<String> = numbers.iter().map(u64::to_string).collect();
    Ok(if oldest.is_empty() { id } else { format!("{id}>={}", oldest.join(".")) })
}

fn kind_and_name(entry: &str) -> Option<(String, &str)> {
    let (kind, name) = entry.split_once(':')?;
    let name = name.trim();
    (!name.is_empty()).then(|| (kind.trim().to_lowercase(), name))
}

fn check_digest(entry: &str) -> Result<(), String> {
    match entry.split_once(DIGEST_PIN) {
        Some((_, digits)) if digits.len() != SHA256_DIGITS || hex::decode(digits).is_err() => {
            Err(format!("the digest in `{entry}` must have all its {SHA256_DIGITS} hexadecimal digits"))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_that_could_never_match_or_would_match_anything_is_refused() {
        for entry in
            ["github", "*", "**", "npm:", "https://a.example/?key=1", "https://**", "/bin/a@sha256:ab"]
        {
            assert!(server(entry).is_err(), "{entry}");
        }
        assert!(extension("tidy").is_err());
        for entry in ["one>2", "one>=two", "one==2", ">=2", "one>="] {
            assert!(agent(entry).is_err(), "{entry}");
        }
    }

    #[test]
    fn spellings_of_one_server_are_one_entry() {
        assert_eq!(server("HTTPS://Mcp.Example.com:443/*").unwrap(), "https://mcp.example.com");
        assert_eq!(server("PyPI: Acme_Tools == 1.0").unwrap(), "pypi:acme-tools@1.0");
        assert_eq!(server(r"C:\Tools\server.exe").unwrap(), "C:/Tools/server.exe");
    }
}
