//! The hosts that a command names within something else: a package, an image, or a proxy's variable.

use super::tool::InvokedTool;
use super::{is_known, names};
use crate::{Command, paths};

const PROXY_VARIABLES: [&str; 3] = ["http_proxy", "https_proxy", "all_proxy"];

pub(super) fn named(tool: &InvokedTool, command: &Command) -> Vec<String> {
    let words = tool.words.iter().map(String::as_str);
    let installs = || ["install", "i", "add", "download"].iter().any(|verb| tool.has(verb));
    let mut addresses: Vec<&str> = match tool.name {
        "npm" | "pnpm" | "yarn" | "bun" | "pip" | "pipx" | "uv" | "poetry" | "cargo" | "gem"
            if installs() =>
        {
            words.filter(|word| word.contains("://") && !word.contains("file://")).collect()
        }
        "go" if matches!(command.subcommand.as_str(), "get" | "install") => {
            words.filter(|word| names::go(word).is_some()).collect()
        }
        "docker" | "podman" | "nerdctl" if matches!(command.subcommand.as_str(), "pull" | "push") => {
            // The first part of an image's name is a registry only if it has a dot.
            words.filter(|word| word.split_once('/').is_some_and(|(first, _)| first.contains('.'))).collect()
        }
        "curl" => {
            // `HOST:PORT:OTHER:PORT` and `HOST:PORT:ADDRESS` send the request elsewhere.
            let arguments = tool.arguments("--connect-to --resolve");
            arguments
                .values(&["--connect-to", "--resolve"])
                .filter_map(|route| route.splitn(3, ':').nth(2))
                .collect()
        }
        _ => Vec::new(),
    };
    let is_proxy = |name: &str| PROXY_VARIABLES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name));
    if command.traits.iter().any(|name| name == "network") {
        let proxies = command.assignments.iter().filter(|assignment| is_proxy(&assignment.name));
        addresses.extend(proxies.map(|assignment| assignment.value.as_str()));
    }
    addresses.into_iter().filter_map(paths::host).filter(|host| is_known(host)).collect()
}
