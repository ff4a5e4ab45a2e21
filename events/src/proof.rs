//! How the pipeline knows the calls of a proof (`hookward doctor --prove`).

/// A command that contains this is always denied, in monitor mode too.
pub const CANARY: &str = "hookward-proof-canary";

/// Under a policy that protects files, a file of this name in a proof's folder is protected too.
pub const CANARY_FILE: &str = "hookward-protected-canary";

/// The rule that denies the canary. A deny shows its rule, which is how a proof knows ours from another's.
pub const RULE_ID: &str = "hookward.proof";

/// A proof works in a folder whose name starts so. Calls made there do not count as use of the agent.
pub const FOLDER_PREFIX: &str = "hookward-proof-";

/// Whether `cwd` lies in a proof's folder.
pub fn is_proof_folder(cwd: &str) -> bool {
    cwd.split(['/', '\\']).any(|part| part.starts_with(FOLDER_PREFIX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proofs_folder_is_known_by_a_whole_component() {
        assert!(is_proof_folder("/tmp/hookward-proof-a1/project"));
        assert!(is_proof_folder(r"C:\Temp\hookward-proof-a1"));
        assert!(!is_proof_folder("/home/dev/my-hookward-proof-notes"));
    }
}
