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
