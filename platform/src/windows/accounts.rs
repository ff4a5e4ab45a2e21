//! Users: their tokens, names and profiles. Local, Active Directory and Entra ID accounts are all alike here.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use windows_registry::LOCAL_MACHINE;
use windows_sys::Win32::Security::{
    CheckTokenMembership, GetTokenInformation, LookupAccountNameW, LookupAccountSidW, TOKEN_DUPLICATE,
    TOKEN_IMPERSONATE, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Environment::ExpandEnvironmentStringsW;
use windows_sys::Win32::System::RemoteDesktop::{WTSEnumerateSessionsW, WTSFreeMemory, WTSQueryUserToken};
use windows_sys::Win32::System::SystemInformation::ComputerNameNetBIOS;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::id::{ADMINISTRATORS, Id};
use super::{check, machine, narrow, own, wide};
use crate::users::User;

const PROFILES: &str = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList";
const NAME_UNITS: u32 = 512;

pub(super) fn own_token() -> io::Result<OwnedHandle> {
    let mut token = null_mut();
    // SAFETY: the call writes a new handle to `token`.
    unsafe {
        check(OpenProcessToken(
            GetCurrentProcess(),
            TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_IMPERSONATE,
            &mut token,
        ))?;
        own(token)
    }
}

pub(super) fn user_of(token: &OwnedHandle) -> io::Result<Id> {
    let mut buffer = [0_usize; 32];
    let mut size = 0;
    let room = size_of_val(&buffer) as u32;
    // SAFETY: the buffer is aligned for a `TOKEN_USER`, and outlives the identifier that the call puts after it.
    unsafe {
        check(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            buffer.as_mut_ptr().cast(),
            room,
            &mut size,
        ))?;
        Id::copy((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid)
    }
}

/// Whether a client's token, or with `None` our own, is elevated.
pub(super) fn administers(token: Option<&OwnedHandle>) -> bool {
    let token = token.map_or(null_mut(), AsRawHandle::as_raw_handle);
    let mut is_member = 0;
    // SAFETY: the handle is open or null, and the call only writes `is_member`.
    unsafe { CheckTokenMembership(token, ADMINISTRATORS.as_raw(), &mut is_member) != 0 && is_member != 0 }
}

pub fn current_id() -> Id {
    // A process that may not read its own token gets an id that is nobody's.
    static ID: LazyLock<Id> =
        LazyLock::new(|| own_token().and_then(|token| user_of(&token)).unwrap_or_default());
    *ID
}

pub fn is_admin() -> bool {
    administers(None)
}

pub fn account(id: Id) -> Option<User> {
    let home = profile(id);
    // Away from its domain, a machine may know a profile and not its account's name.
    let name = name_of(id).or_else(|| home.is_some().then(|| id.to_string()))?;
    Some(User { name, id, group: id, home: home.unwrap_or_default() })
}

/// With its domain, unless the account is this machine's: two people must never share a name.
fn name_of(id: Id) -> Option<String> {
    let mut name = [0; NAME_UNITS as usize];
    let mut domain = [0; NAME_UNITS as usize];
    let mut name_room = NAME_UNITS;
    let mut domain_room = NAME_UNITS;
    let mut kind = 0;
    // SAFETY: each buffer has the room that is stated for it.
    let found = unsafe {
        LookupAccountSidW(
            null(),
            id.as_raw(),
            name.as_mut_ptr(),
            &mut name_room,
            domain.as_mut_ptr(),
            &mut domain_room,
            &mut kind,
        )
    };
    check(found).ok()?;
    let name = narrow(&name).into_string().ok()?;
    let domain = narrow(&domain).into_string().ok()?;
    let is_local =
        domain.is_empty() || domain.eq_ignore_ascii_case(&machine::computer_name(ComputerNameNetBIOS));
    Some(if is_local { name } else { format!(r"{domain}\{name}") })
}

pub fn id_of(name: &str) -> Option<Id> {
    let mut id = Id::default();
    let mut domain = [0; NAME_UNITS as usize];
    let mut id_room = size_of::<Id>() as u32;
    let mut domain_room = NAME_UNITS;
    let mut kind = 0;
    // SAFETY: each buffer has the room that is stated for it.
    let found = unsafe {
        LookupAccountNameW(
            null(),
            wide(name).as_ptr(),
            (&raw mut id).cast(),
            &mut id_room,
            domain.as_mut_ptr(),
            &mut domain_room,
            &mut kind,
        )
    };
    if found == 0 { name.parse().ok() } else { Some(id) }
}

pub(super) fn profile(id: Id) -> Option<PathBuf> {
    let path = LOCAL_MACHINE.open(format!(r"{PROFILES}\{id}")).ok()?.get_string("ProfileImagePath").ok()?;
    let mut expanded = [0; 1024];
    // SAFETY: the buffer has the room that is stated.
    let needed = unsafe { ExpandEnvironmentStringsW(wide(path).as_ptr(), expanded.as_mut_ptr(), 1024) };
    (1..=1024).contains(&needed).then(|| narrow(&expanded).into())
}

/// The token of each session's user, connected or not. Only the service may have these.
pub(super) fn logged_on() -> Vec<(Id, OwnedHandle)> {
    let mut list = null_mut();
    let mut count = 0;
    // SAFETY: the call gives an array of `count` sessions, which is read before it is freed.
    let sessions: Vec<u32> = unsafe {
        if WTSEnumerateSessionsW(null_mut(), 0, 1, &mut list, &mut count) == 0 || list.is_null() {
            return Vec::new();
        }
        let sessions =
            std::slice::from_raw_parts(list, count as usize).iter().map(|one| one.SessionId).collect();
        WTSFreeMemory(list.cast());
        sessions
    };
    let token_of = |session| {
        let mut token = null_mut();
        // SAFETY: the call writes a new handle to `token`.
        let token =
            unsafe { check(WTSQueryUserToken(session, &mut token)).and_then(|()| own(token)) }.ok()?;
        Some((user_of(&token).ok()?, token))
    };
    sessions.into_iter().filter_map(token_of).collect()
}

/// A home is reached only with its user's token, so a profile counts from when they log on.
pub fn people() -> Vec<User> {
    let mut ids: Vec<Id> = logged_on().into_iter().map(|(id, _)| id).chain([current_id()]).collect();
    ids.sort_unstable();
    ids.dedup();
    ids.into_iter().filter(Id::is_person).filter_map(account).filter(|user| user.home.is_absolute()).collect()
}

pub fn logged_off() -> Vec<User> {
    let present: Vec<Id> = people().iter().map(|user| user.id).collect();
    let profiles = LOCAL_MACHINE.open(PROFILES).and_then(|key| Ok(Vec::from_iter(key.keys()?)));
    let ids = profiles.unwrap_or_default().into_iter().filter_map(|name| name.parse::<Id>().ok());
    let absent = ids.filter(|id| id.is_person() && !present.contains(id));
    absent.filter_map(account).filter(|user| user.home.is_absolute()).collect()
}

pub fn own_groups() -> Vec<Id> {
    Vec::new()
}

/// The system names a profile by its real path.
pub fn other_name_of_home(_: &std::path::Path) -> Option<std::path::PathBuf> {
    None
}
