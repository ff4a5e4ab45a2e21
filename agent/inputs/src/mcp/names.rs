//! The names of packages and images in their registries. An alias, a file or a repository is none.

use hookward_events::inventory::DIGEST_PIN;

use super::identity::Subject;

const ARCHIVES: [&str; 5] = [".tgz", ".tar", ".gz", ".zip", ".whl"];

/// It starts with a letter or digit, and has no other character than those and `marks`.
fn is_word(text: &str, marks: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || marks.contains(letter))
        && !ARCHIVES.iter().any(|ending| text.to_ascii_lowercase().ends_with(ending))
}

fn package(name: String, version: &str) -> Option<Subject> {
    let is_version = version.is_empty() || is_word(version.trim_start_matches(['^', '~']), ".-+");
    is_version.then(|| Subject::Package { name, version: version.to_owned() })
}

pub(super) fn npm(word: &str) -> Option<Subject> {
    let end = word.get(1..)?.find('@').map_or(word.len(), |at| at + 1);
    let (name, version) = word.split_at(end);
    let is_name = match name.strip_prefix('@') {
        Some(scoped) => {
            scoped.split_once('/').is_some_and(|(scope, own)| is_word(scope, "._-") && is_word(own, "._-"))
        }
        None => is_word(name, "._-"),
    };
    package(format!("npm:{name}"), version.strip_prefix('@').unwrap_or_default()).filter(|_| is_name)
}

pub(super) fn pypi(word: &str) -> Option<Subject> {
    let (name, version) = word.split_once("==").or(word.split_once('@')).unwrap_or((word, ""));
    let name = match name.split_once('[') {
        Some((name, extras)) => is_word(extras.strip_suffix(']')?, ",_-").then_some(name)?,
        None => name,
    };
    if !is_word(name, "._-") || name.ends_with(".py") {
        return None;
    }
    // PyPI takes any run of these marks for one hyphen.
    let parts: Vec<&str> = name.split(['.', '_', '-']).filter(|part| !part.is_empty()).collect();
    package(format!("pypi:{}", parts.join("-").to_ascii_lowercase()), version)
}

pub(super) fn image(word: &str) -> Option<Subject> {
    let (tagged, digits) = word.split_once(DIGEST_PIN).unwrap_or((word, ""));
    let (name, tag) =
        tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((tagged, "latest"));
    let name = name.strip_prefix("docker.io/").unwrap_or(name);
    let name = name.strip_prefix("library/").unwrap_or(name);
    let (registry, path) = name.split_once('/').unwrap_or(("docker.io", name));
    let has_port_or_none = registry.split_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok());
    let is_name =
        is_word(registry, "._-:") && has_port_or_none && path.split('/').all(|part| is_word(part, "._-"));
    if !is_name || !is_word(tag, "._-") || hex::decode(digits).is_err() {
        return None;
    }
    let name = format!("docker:{name}");
    // Given a digest, Docker pays no heed to the tag.
    Some(match digits {
        "" => Subject::Image { name, tag: tag.to_owned(), digest: String::new() },
        _ => Subject::Image { name, tag: String::new(), digest: format!("sha256:{digits}") },
    })
}
