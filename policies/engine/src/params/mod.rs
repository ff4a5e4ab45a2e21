//! `[params]`: the lists that the catalog's controls and a policy's own rules read.

mod loadable;

use std::collections::BTreeMap;

use hookward_events::inventory::{ALLOWED_AGENTS, ALLOWED_EXTENSIONS, ALLOWED_MCP_SERVERS};

use crate::expr::check_glob;

/// What an item of a control's list does to the calls that it matches.
#[derive(Clone, Copy, PartialEq)]
enum Sense {
    Allows,
    Stops,
}

/// What the items name, which decides the spellings that are taken for the same.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Host,
    Remote,
    Branch,
    Context,
    Package,
    Path,
    Server,
    Extension,
    Agent,
}

struct ControlList {
    name: &'static str,
    sense: Sense,
    subject: Subject,
}

const CONTROL_LISTS: &[ControlList] = &[
    ControlList { name: "allowed_hosts", sense: Sense::Allows, subject: Subject::Host },
    ControlList { name: "allowed_git_remotes", sense: Sense::Allows, subject: Subject::Remote },
    ControlList { name: "protected_branches", sense: Sense::Stops, subject: Subject::Branch },
    ControlList { name: "production_contexts", sense: Sense::Stops, subject: Subject::Context },
    ControlList { name: "denied_packages", sense: Sense::Stops, subject: Subject::Package },
    ControlList { name: "writable_paths", sense: Sense::Allows, subject: Subject::Path },
    ControlList { name: ALLOWED_MCP_SERVERS, sense: Sense::Allows, subject: Subject::Server },
    ControlList { name: ALLOWED_EXTENSIONS, sense: Sense::Allows, subject: Subject::Extension },
    ControlList { name: ALLOWED_AGENTS, sense: Sense::Allows, subject: Subject::Agent },
];

const REGISTRIES: [&str; 6] = ["npm", "pypi", "cargo", "go", "gem", "brew"];

fn control_list(name: &str) -> Option<&'static ControlList> {
    CONTROL_LISTS.iter().find(|list| list.name == name)
}

pub(crate) fn control_names() -> impl Iterator<Item = &'static str> {
    CONTROL_LISTS.iter().map(|list| list.name)
}

/// An item as `effects` would spell what it names, or why it could never match.
pub(crate) fn normalize(name: &str, item: &str) -> Result<String, String> {
    let item = item.trim();
    if item.is_empty() {
        return Err("an item is empty".to_owned());
    }
    let normal = match control_list(name).map(|list| list.subject) {
        Some(Subject::Host) => host(item)?,
        Some(Subject::Remote) => remote(item)?,
        Some(Subject::Branch) => item.strip_prefix("refs/heads/").unwrap_or(item).to_owned(),
        Some(Subject::Package) => package(item)?,
        Some(Subject::Path) => path(item)?,
        Some(Subject::Server) => loadable::server(item)?,
        Some(Subject::Extension) => loadable::extension(item)?,
        Some(Subject::Agent) => loadable::agent(item)?,
        Some(Subject::Context) | None => item.to_owned(),
    };
    check_glob(&normal)?;
    Ok(normal)
}

/// The globs that a list's items stand for.
pub(crate) fn patterns(name: &str, items: &[String]) -> Vec<String> {
    let subject = control_list(name).map(|list| list.subject);
    let pattern = |item: &String| match subject {
        // A Go module stands for the packages in it too.
        Some(Subject::Package) if item.starts_with("go:") && !item.ends_with('*') => {
            item.replace('*', "**") + "/**"
        }
        // These are names and not paths, although `cluster/prod` and `@acme/ui` have a slash.
        Some(Subject::Context | Subject::Package | Subject::Extension) => item.replace('*', "**"),
        Some(Subject::Server) => loadable::server_pattern(item),
        // A folder stands for all that is in it.
        Some(Subject::Path) if !item.ends_with("**") => format!("{}/**", item.trim_end_matches('/')),
        _ => item.clone(),
    };
    items.iter().map(pattern).collect()
}

fn without_scheme(address: &str) -> &str {
    address.split_once("://").map_or(address, |(_, rest)| rest)
}

fn host(item: &str) -> Result<String, String> {
    let host = without_scheme(item).trim_end_matches(['/', '.']);
    if host.contains('/') {
        return Err(format!("`{item}` has a path or a network size, and only host names are compared"));
    }
    if host.matches(':').count() == 1 {
        return Err(format!("`{item}` has a port, and only host names are compared"));
    }
    if host.starts_with('.') {
        return Err(format!("`{item}` starts with a dot. For its subdomains, write `*{host}`"));
    }
    Ok(host.to_lowercase())
}

fn remote(item: &str) -> Result<String, String> {
    let address = item.strip_prefix("file://").unwrap_or(item).trim_end_matches('/');
    let is_local = address.starts_with(['/', '~']) || has_drive(address);
    if is_local {
        return path(address);
    }
    let address = address.strip_suffix(".git").unwrap_or(address);
    let separators: &[char] = if address.contains("://") { &['/'] } else { &['/', ':'] };
    let Some((authority, repository)) = without_scheme(address).split_once(separators) else {
        if address.ends_with("**") {
            return Ok(address.to_owned());
        }
        return Err(format!("`{item}` names no repository. For all on that host, write `{item}/**`"));
    };
    let with_port = authority.rsplit('@').next().unwrap_or(authority);
    let host = with_port.split(':').next().unwrap_or(with_port);
    Ok(format!("{host}/{}", repository.trim_start_matches('/')))
}

fn package(item: &str) -> Result<String, String> {
    let (registry, name) = item.split_once(':').unwrap_or_default();
    let registry = registry.trim().to_lowercase();
    let is_pattern = registry.contains(['*', '{']);
    if !is_pattern && !REGISTRIES.contains(&registry.as_str()) {
        return Err(format!("`{item}` must start with its registry: {}:", REGISTRIES.join(":, ")));
    }
    let name = name.trim();
    if name.trim_start_matches('@').contains(['@', '=', '<', '>']) {
        return Err(format!("`{item}` has a version, and only names are compared"));
    }
    Ok(hookward_shell::package_id(&registry, name))
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [_, b':'] | [_, b':', b'/' | b'\\', ..])
}

fn path(item: &str) -> Result<String, String> {
    let is_for_windows = has_drive(item) || item.starts_with("~\\");
    let path = if is_for_windows { item.replace('\\', "/") } else { item.to_owned() };
    if is_for_windows || path.starts_with(['/', '~', '{']) || path.starts_with("**") {
        return Ok(path);
    }
    Err(format!("`{item}` must start with `/`, `~/`, a drive or `**/`"))
}

/// A line for each list whose change may let more through. A list that is no longer set stops its rule from running,
/// which is told of the rule.
pub(crate) fn loosened(
    old: &BTreeMap<String, Vec<String>>,
    new: &BTreeMap<String, Vec<String>>,
) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, was) in old {
        let Some(is) = new.get(name) else { continue };
        let added = only_in(is, was);
        let removed = only_in(was, is);
        match control_list(name).map(|list| list.sense) {
            Some(Sense::Allows) if !added.is_empty() => {
                lines.push(format!("params.{name} will also allow {added}"))
            }
            Some(Sense::Stops) if !removed.is_empty() => {
                lines.push(format!("params.{name} will not cover {removed}"))
            }
            // What a policy's own list does is up to the rules that read it.
            None if !added.is_empty() || !removed.is_empty() => {
                lines.push(format!("the rules that read params.{name} may stop less, by a changed list"));
            }
            _ => {}
        }
    }
    lines
}

/// Whether the change of a list may make the rules that read it match more.
pub(crate) fn is_tightened(name: &str, was: &[String], is: &[String]) -> bool {
    let has_more = !only_in(is, was).is_empty();
    let has_fewer = !only_in(was, is).is_empty();
    match control_list(name).map(|list| list.sense) {
        Some(Sense::Allows) => has_fewer,
        Some(Sense::Stops) => has_more,
        None => has_more || has_fewer,
    }
}

/// A line for each list that is set, unset or changed.
pub(crate) fn changes(
    old: &BTreeMap<String, Vec<String>>,
    new: &BTreeMap<String, Vec<String>>,
) -> Vec<String> {
    let unset = old.keys().filter(|name| !new.contains_key(*name));
    let mut lines: Vec<_> = unset.map(|name| format!("params.{name}: no longer set")).collect();
    for (name, is) in new {
        let Some(was) = old.get(name) else {
            lines.push(format!("params.{name}: set to [{}]", only_in(is, &[])));
            continue;
        };
        for (verb, items) in [("added", only_in(is, was)), ("removed", only_in(was, is))] {
            if !items.is_empty() {
                lines.push(format!("params.{name}: {verb} {items}"));
            }
        }
    }
    lines
}

/// The items of `list` that `other` lacks, quoted and joined.
fn only_in(list: &[String], other: &[String]) -> String {
    let items = list.iter().filter(|item| !other.contains(item));
    items.map(|item| format!("{item:?}")).collect::<Vec<_>>().join(", ")
}
