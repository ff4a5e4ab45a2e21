//! One spelling for each package, whatever version, extras or alias it is asked for with.

/// A package as `effects.packages` has it. A pattern in `name` stays a pattern.
pub fn package_id(registry: &str, name: &str) -> String {
    let name = match registry {
        // PyPI takes any run of `-`, `_` and `.` for one `-`.
        "pypi" => {
            let parts: Vec<_> = name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect();
            parts.join("-").to_lowercase()
        }
        // So does crates.io with a single `_`.
        "cargo" => name.replace('_', "-").to_lowercase(),
        "go" => name.to_owned(),
        _ => name.to_lowercase(),
    };
    format!("{registry}:{name}")
}

/// The package that npm installs for `left-pad@1`, `pad@npm:left-pad` or a tarball's URL in the registry. A folder or
/// a repository names none.
pub(super) fn npm(spec: &str) -> Option<String> {
    let spec = match spec.split_once("://") {
        Some((_, address)) => address.split_once('/')?.1.split_once("/-/")?.0,
        None => spec.split_once("npm:").map_or(spec, |(_, real)| real),
    };
    let version_at = spec.match_indices('@').map(|(at, _)| at).find(|at| *at > 0);
    let name = &spec[..version_at.unwrap_or(spec.len())];
    let bare = match name.strip_prefix('@') {
        Some(scoped) => scoped.split_once('/')?.1,
        None => name,
    };
    (is_plain(bare) && !bare.ends_with(".tgz")).then(|| package_id("npm", name))
}

/// The package of a requirement such as `Foo_Bar[cli]>=1`, or of a wheel's name, or of a URL with `#egg=`.
pub(super) fn pypi(requirement: &str) -> Option<String> {
    let requirement = requirement.split_once("#egg=").map_or(requirement, |(_, name)| name).trim();
    let name = match requirement.ends_with(".whl") && !requirement.contains(" @") {
        true => crate::paths::base_name(requirement).split('-').next()?,
        false => {
            requirement.split(['[', '(', '<', '>', '=', '!', '~', '^', ';', '@', '&', ' ', '\t']).next()?
        }
    };
    (is_plain(name) && !name.ends_with(".tar.gz")).then(|| package_id("pypi", name))
}

pub(super) fn cargo(spec: &str) -> Option<String> {
    before_version("cargo", spec)
}

pub(super) fn gem(spec: &str) -> Option<String> {
    if spec.ends_with(".gem") { None } else { before_version("gem", spec) }
}

/// A formula counts under its own name, whatever tap it is from.
pub(super) fn brew(spec: &str) -> Option<String> {
    before_version("brew", spec.rsplit('/').next()?)
}

/// Only a path that starts with a host is fetched. The others are the project's own, or the standard library's.
pub(super) fn go(spec: &str) -> Option<String> {
    let path = spec.split('@').next()?.trim_end_matches("/...");
    let (host, _) = path.split_once('/')?;
    (is_plain(host) && host.contains('.') && super::is_known(path)).then(|| package_id("go", path))
}

fn before_version(registry: &str, spec: &str) -> Option<String> {
    let name = spec.split(['@', ':']).next()?;
    is_plain(name).then(|| package_id(registry, name))
}

fn is_plain(name: &str) -> bool {
    name.len() <= 214
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
}
