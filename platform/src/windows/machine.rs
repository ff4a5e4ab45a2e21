//! What the machine says of itself: its names, its firmware and its registry.

use std::io::{self, ErrorKind};
use std::path::Path;

use windows_registry::{Key, LOCAL_MACHINE, Type, USERS};
use windows_sys::Win32::Security::Authorization::SE_REGISTRY_KEY;
use windows_sys::Win32::System::SystemInformation::{
    COMPUTER_NAME_FORMAT, ComputerNameDnsHostname, GetComputerNameExW, GetSystemFirmwareTable, RSMB,
};

use super::narrow;
use super::security::Descriptor;
use crate::registry::{self, Value};
use crate::users::User;

const VARIABLES: &str = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment";
const DISTRIBUTIONS: &str = r"Software\Microsoft\Windows\CurrentVersion\Lxss";

pub(super) fn computer_name(format: COMPUTER_NAME_FORMAT) -> String {
    let mut name = [0; 256];
    let mut room = 256;
    // SAFETY: the buffer has the room that is stated. It stays empty if the call fails.
    unsafe { GetComputerNameExW(format, name.as_mut_ptr(), &mut room) };
    narrow(&name).to_string_lossy().into_owned()
}

pub fn hostname() -> String {
    computer_name(ComputerNameDnsHostname)
}

/// The HTTP library reads Windows' list itself.
pub fn proxy_exceptions() -> Vec<String> {
    Vec::new()
}

pub fn hardware_serial() -> Option<String> {
    // SAFETY: the first call only gives the size, and the buffer of the second has it.
    let table = unsafe {
        let mut table = vec![0; GetSystemFirmwareTable(RSMB, 0, std::ptr::null_mut(), 0) as usize];
        GetSystemFirmwareTable(RSMB, 0, table.as_mut_ptr(), table.len() as u32);
        table
    };
    // Windows puts eight bytes of its own first.
    crate::host::smbios_serial(table.get(8..)?)
}

pub fn machine_id() -> Option<String> {
    registry::text(r"SOFTWARE\Microsoft\Cryptography", "MachineGuid")
}

pub fn wsl_distributions(user: &User) -> Option<Vec<String>> {
    let all = USERS.open(format!(r"{}\{DISTRIBUTIONS}", user.id)).ok()?;
    // The key is the user's to fill.
    let keys = all.keys().ok()?.take(64);
    Some(keys.filter_map(|one| all.open(one).ok()?.get_string("DistributionName").ok()).collect())
}

pub fn registry_values(key: &str) -> io::Result<Vec<(String, Value)>> {
    let key = match LOCAL_MACHINE.open(key).map_err(io::Error::from) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        key => key?,
    };
    let mut values: Vec<_> = key.values()?.map(|(name, value)| (name, plain(value))).collect();
    for name in key.keys()? {
        let items = key.open(&name).ok().and_then(|list| items(&list));
        values.push((name, items.map_or(Value::Other, Value::Texts)));
    }
    Ok(values)
}

fn plain(value: windows_registry::Value) -> Value {
    let plain = match value.ty() {
        Type::String | Type::ExpandString => value.try_into().map(Value::Text),
        Type::MultiString => value.try_into().map(Value::Texts),
        Type::U32 | Type::U64 => value.try_into().map(Value::Number),
        _ => Ok(Value::Other),
    };
    plain.unwrap_or(Value::Other)
}

/// A list's values are named 1, 2, …, 10, or each by its own text.
fn items(list: &Key) -> Option<Vec<String>> {
    let mut items: Vec<_> = list.values().ok()?.collect();
    items.sort_by_key(|(name, _)| (name.len(), name.clone()));
    items.into_iter().map(|(_, value)| value.try_into().ok()).collect()
}

pub fn close_registry_key(key: &str) -> io::Result<()> {
    LOCAL_MACHINE.create(key)?;
    Descriptor::parse("D:P(A;CI;KA;;;SY)(A;CI;KA;;;BA)")?.apply(format!(r"MACHINE\{key}"), SE_REGISTRY_KEY)
}

/// Every other entry keeps its text, with its `%variables%` unexpanded.
pub fn set_on_path(folder: &Path, wanted: bool) -> io::Result<()> {
    let key = LOCAL_MACHINE.options().read().write().open(VARIABLES)?;
    let folder = folder.to_string_lossy();
    let path = key.get_string("Path")?;
    let is_ours = |entry: &&str| entry.trim_end_matches('\\').eq_ignore_ascii_case(&folder);
    if path.split(';').any(|entry| is_ours(&entry)) != wanted {
        let entries = path.split(';').filter(|entry| !is_ours(entry)).chain(wanted.then_some(&*folder));
        key.set_expand_string("Path", Vec::from_iter(entries).join(";"))?;
    }
    Ok(())
}
