//! What this machine is called. These are hints for people and for joining with an MDM's roster, never keys.

use std::net::Ipv4Addr;

use crate::system;
use crate::users::User;

pub fn name() -> String {
    system::hostname()
}

/// Empty where the firmware gives none, or this user may not read it.
pub fn hardware_serial() -> String {
    system::hardware_serial().unwrap_or_default().trim().to_owned()
}

pub fn machine_id() -> String {
    system::machine_id().unwrap_or_default().trim().to_owned()
}

/// Whether the system's list of exceptions says to reach `host` without its proxy. Only macOS has to be asked.
pub fn bypasses_proxy(host: &str) -> bool {
    system::proxy_exceptions().iter().any(|exception| is_excepted(host, exception))
}

/// An exception is a name, a name with a star at either end, or a network such as `169.254/16`.
fn is_excepted(host: &str, exception: &str) -> bool {
    let host = host.to_ascii_lowercase();
    let exception = exception.trim().to_ascii_lowercase();
    if let Some((network, bits)) = exception.split_once('/') {
        let padded = Vec::from_iter(network.split('.').chain(["0"; 3]).take(4)).join(".");
        let (Ok(network), Ok(host), Ok(bits @ 1..=32)) =
            (padded.parse::<Ipv4Addr>(), host.parse::<Ipv4Addr>(), bits.parse::<u32>())
        else {
            return false;
        };
        return (network.to_bits() ^ host.to_bits()) >> (32 - bits) == 0;
    }
    if let Some(start) = exception.strip_suffix('*') {
        return host.starts_with(start);
    }
    let domain = exception.trim_start_matches(['*', '.']);
    host == domain || host.ends_with(&format!(".{domain}"))
}

/// The Linux machines that a logged-on user has under Windows, by name.
pub fn wsl_distributions(user: &User) -> Vec<String> {
    system::wsl_distributions(user).unwrap_or_default()
}

/// The serial number in an SMBIOS table. Each structure has a kind, a length, fields, and then texts that its
/// fields name by number. That of kind 1 describes the system.
pub fn smbios_serial(mut table: &[u8]) -> Option<String> {
    loop {
        let (fields, rest) = table.split_at_checked(usize::from(*table.get(1)?))?;
        let (texts, rest) = rest.split_at_checked(rest.windows(2).position(|pair| pair == [0, 0])? + 2)?;
        if let [1, _, _, _, _, _, _, serial, ..] = *fields {
            let text = texts.split(|&byte| byte == 0).nth(usize::from(serial).checked_sub(1)?)?;
            return Some(String::from_utf8_lossy(text).into_owned());
        }
        table = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_exception_is_a_domain_a_pattern_or_a_network() {
        for (host, exception, is_in) in [
            ("hookward.corp.example", "*.Corp.example", true),
            ("hookward.corp.example", "corp.example", true),
            ("notcorp.example", "corp.example", false),
            ("10.2.3.4", "10/8", true),
            ("11.2.3.4", "10/8", false),
            ("192.168.1.9", "192.168.*", true),
        ] {
            assert_eq!(is_excepted(host, exception), is_in, "{host} {exception}");
        }
    }

    #[test]
    fn the_serial_is_the_systems_and_a_cut_table_has_none() {
        let table =
            b"\0\x05\0\0\x01firmware\0\0\x20\x04\x01\0\0\0\x01\x08\x02\0\x01\x02\0\x03maker\0model\0SN-1\0\0";
        assert_eq!(smbios_serial(table).as_deref(), Some("SN-1"));
        assert!((0..table.len()).all(|length| smbios_serial(&table[..length]).is_none()));
    }
}
