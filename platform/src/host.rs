//! What this machine is called. These are hints for people and for joining with an MDM's roster, never keys.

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
    fn the_serial_is_the_systems_and_a_cut_table_has_none() {
        let table =
            b"\0\x05\0\0\x01firmware\0\0\x20\x04\x01\0\0\0\x01\x08\x02\0\x01\x02\0\x03maker\0model\0SN-1\0\0";
        assert_eq!(smbios_serial(table).as_deref(), Some("SN-1"));
        assert!((0..table.len()).all(|length| smbios_serial(&table[..length]).is_none()));
    }
}
