//! The row for a Windows user's WSL distributions.

use hookward_events::{Coverage, CoverageState, text};

/// No hook of the Windows side reaches into WSL, and whether Hookward runs there cannot be seen from outside.
pub fn linux_guests(user: &str, mut distributions: Vec<String>) -> Option<Coverage> {
    // These hold a container engine, and nobody works in them.
    distributions.retain(|name| {
        !["docker-desktop", "rancher-desktop", "podman-"].iter().any(|engine| name.starts_with(engine))
    });
    distributions.sort();
    let names = text::printable(text::cut(&distributions.join(", "), 300)).to_string();
    (!names.is_empty()).then(|| Coverage {
        agent: "wsl".into(),
        user: user.into(),
        state: CoverageState::Unsupported,
        reason: format!(
            "Each WSL distribution is a Linux machine of its own, which this device does not cover: {names}."
        ),
        remedy: "Install Hookward's Linux package in each, which then reports as a device of its own.".into(),
        ..Coverage::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wsl_distributions_are_named_unless_they_only_hold_a_container_engine() {
        let row = |names: &[&str]| linux_guests("dev", names.iter().map(|&name| name.into()).collect());
        assert_eq!(row(&["docker-desktop-data"]), None);
        assert!(row(&["Ubuntu", "docker-desktop", "Debian"]).unwrap().reason.ends_with(": Debian, Ubuntu."));
    }
}
