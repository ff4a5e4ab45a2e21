//! What macOS keeps in its own databases. The readers are plain functions, so that they are tested on every system.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Id, MACOS, printed_by};
use crate::files;

const PREFERENCES: &str = "/Library/Preferences/SystemConfiguration/preferences.plist";
const PREFERENCES_BYTES: u64 = 4 << 20;
const ACCOUNTS_LAST: Duration = Duration::from_secs(60);

/// The kernel's host name follows the network that the Mac has joined, unless one was set. This one does not.
pub fn lasting_hostname() -> Option<String> {
    hostname_in(&files::read_bounded(PREFERENCES, PREFERENCES_BYTES).ok()?)
}

fn hostname_in(preferences: &[u8]) -> Option<String> {
    let preferences: serde_json::Value = plist::from_bytes::<Preferences>(preferences).ok()?.system;
    let name = |pointer| preferences.pointer(pointer)?.as_str().filter(|name| !name.is_empty());
    let local_name = || Some(format!("{}.local", name("/Network/HostNames/LocalHostName")?));
    name("/System/HostName").map(str::to_owned).or_else(local_name)
}

/// The file's other parts hold binary data, which JSON has no value for.
#[derive(serde::Deserialize)]
struct Preferences {
    #[serde(rename = "System")]
    system: serde_json::Value,
}

/// The accounts of this Mac alone. The C library's list may take in a whole directory.
pub fn local_ids() -> Vec<Id> {
    static LAST: Mutex<Option<(Instant, Vec<Id>)>> = Mutex::new(None);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    last.take_if(|(when, _)| when.elapsed() > ACCOUNTS_LAST);
    let list = || ids_in(&printed_by("/usr/bin/dscl", &[".", "-list", "/Users", "UniqueID"]));
    last.get_or_insert_with(|| (Instant::now(), list())).1.clone()
}

fn ids_in(listing: &str) -> Vec<Id> {
    listing.lines().filter_map(|line| line.split_whitespace().next_back()?.parse().ok()).collect()
}

/// The hosts that the system's proxy is not used for.
pub fn proxy_exceptions() -> Vec<String> {
    if MACOS { proxy_exceptions_in(&printed_by("/usr/sbin/scutil", &["--proxy"])) } else { Vec::new() }
}

pub fn proxy_exceptions_in(listing: &str) -> Vec<String> {
    let lines = listing.lines().map(str::trim).skip_while(|line| !line.starts_with("ExceptionsList :"));
    let items = lines.skip(1).take_while(|line| *line != "}");
    items.filter_map(|item| Some(item.split_once(" : ")?.1.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_name_that_was_set_goes_before_the_local_one() {
        let name = |system: &str| {
            let text = format!(
                r#"<?xml version="1.0"?><plist version="1.0"><dict><key>Sets</key><data>AA==</data>
                <key>System</key><dict><key>System</key><dict>{system}</dict><key>Network</key><dict><key>HostNames</key>
                <dict><key>LocalHostName</key><string>desk-7</string></dict></dict></dict></dict></plist>"#
            );
            hostname_in(text.as_bytes())
        };
        assert_eq!(name("").as_deref(), Some("desk-7.local"));
        assert_eq!(name("<key>HostName</key><string>m7.example</string>").as_deref(), Some("m7.example"));
    }

    #[test]
    fn accounts_and_proxy_exceptions_are_read_from_their_listings() {
        assert_eq!(ids_in("_www     70\nnobody   -2\ndev      501\n"), [70, 501]);
        let listing = "<dictionary> {\n  ExceptionsList : <array> {\n    0 : *.local\n    1 : 169.254/16\n  }\n  \
                       HTTPSProxy : proxy.example\n}\n";
        assert_eq!(proxy_exceptions_in(listing), ["*.local", "169.254/16"]);
        assert!(proxy_exceptions_in("<dictionary> {\n  HTTPEnable : 0\n}\n").is_empty());
    }
}
