//! Comparing agents' versions, which follow no one standard.

/// Whether `version` comes before `other`, by their numbers. Text that is no version comes before nothing.
pub fn is_older(version: &str, other: &str) -> bool {
    let version = version_numbers(version);
    !version.is_empty() && version < version_numbers(other)
}

pub fn version_numbers(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        assert!(is_older("2.1.9", "2.1.139"));
        assert!(!is_older("2.10.0-beta.1", "2.9.0"));
        assert!(!is_older("", "1.0.0"));
        assert!(!is_older("1.0.0", ""));
    }
}
