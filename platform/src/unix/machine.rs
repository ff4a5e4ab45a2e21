//! What the machine says of itself, and the parts of Windows that have no counterpart here.

use std::io;
use std::path::Path;
use std::sync::LazyLock;

use super::{MACOS, mac, printed_by};
use crate::files;
use crate::registry::Value;
use crate::users::User;

pub fn hostname() -> String {
    let lasting = MACOS.then(mac::lasting_hostname).flatten();
    lasting.unwrap_or_else(|| nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned())
}

pub fn hardware_serial() -> Option<String> {
    if MACOS {
        return platform_expert("IOPlatformSerialNumber");
    }
    // ARM boards without SMBIOS have the second.
    ["/sys/class/dmi/id/product_serial", "/sys/firmware/devicetree/base/serial-number"]
        .into_iter()
        .find_map(first_line)
}

pub fn machine_id() -> Option<String> {
    if MACOS { platform_expert("IOPlatformUUID") } else { first_line("/etc/machine-id") }
}

fn first_line(path: &str) -> Option<String> {
    Some(files::read_text(path).ok()?.split(['\n', '\0']).next()?.to_owned())
}

fn platform_expert(property: &str) -> Option<String> {
    static LISTING: LazyLock<String> =
        LazyLock::new(|| printed_by("/usr/sbin/ioreg", &["-rd1", "-c", "IOPlatformExpertDevice"]));
    quoted_property(&LISTING, property)
}

pub fn quoted_property(listing: &str, property: &str) -> Option<String> {
    Some(listing.split_once(&format!("\"{property}\" = \""))?.1.split_once('"')?.0.to_owned())
}

pub fn wsl_distributions(_: &User) -> Option<Vec<String>> {
    None
}

pub fn registry_values(_: &str) -> io::Result<Vec<(String, Value)>> {
    Ok(Vec::new())
}

pub fn close_registry_key(_: &str) -> io::Result<()> {
    Ok(())
}

/// Packages put the programs, or a link to them, in a folder that is on the path already.
pub fn set_on_path(_: &Path, _: bool) -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_property_is_read_from_the_listing_of_ioreg() {
        let listing = "+-o J314sAP  <class IOPlatformExpertDevice>\n    {\n      \"serial-number\" = <5858>\n      \
            \"IOPlatformSerialNumber\" = \"XX00EXAMPLE\"\n      \"IOPlatformUUID\" = \"0A-1B\"\n    }\n";
        let read = |property| quoted_property(listing, property);
        assert_eq!(read("IOPlatformSerialNumber").as_deref(), Some("XX00EXAMPLE"));
        assert_eq!((read("IOPlatformUUID").as_deref(), read("serial-number")), (Some("0A-1B"), None));
    }
}
