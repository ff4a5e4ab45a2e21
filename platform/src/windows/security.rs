//! Owners and access lists, of files, pipes and registry keys.

use std::ffi::OsStr;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1, SE_FILE_OBJECT,
    SE_OBJECT_TYPE, SetNamedSecurityInfoW,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACE_HEADER, ACL, DACL_SECURITY_INFORMATION, GetAce, GetSecurityDescriptorControl,
    GetSecurityDescriptorDacl, GetSecurityDescriptorOwner, INHERIT_ONLY_ACE, OWNER_SECURITY_INFORMATION,
    PROTECTED_DACL_SECURITY_INFORMATION, PSECURITY_DESCRIPTOR, SE_DACL_PROTECTED, SECURITY_ATTRIBUTES,
    UNPROTECTED_DACL_SECURITY_INFORMATION,
};

use super::id::{ADMIN, ADMINISTRATORS, Id, TRUSTED_INSTALLER};
use super::{accounts, check, check_code, wide};

/// The entries that give the service and elevated administrators everything, and pass that on.
pub const ADMINS_HAVE_ALL: &str = "(A;OICI;GA;;;SY)(A;OICI;GA;;;BA)";
/// The kinds of entry that allow, without and with a condition. Both start alike.
const ALLOWING: [u8; 2] = [0, 9];

/// What an elevated administrator makes may be their own and not their group's, so they trust themselves too.
pub fn is_trusted(id: Id) -> bool {
    [ADMIN, ADMINISTRATORS, TRUSTED_INSTALLER].contains(&id)
        || (id == accounts::current_id() && accounts::is_admin())
}

/// A security descriptor that the system has allocated.
pub struct Descriptor(PSECURITY_DESCRIPTOR);

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: both calls that make one say to free it this way.
        unsafe { LocalFree(self.0) };
    }
}

impl Descriptor {
    /// From the Security Descriptor Definition Language.
    pub fn parse(sddl: &str) -> io::Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the call only writes `raw`.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                wide(sddl).as_ptr(),
                SDDL_REVISION_1,
                &mut raw,
                null_mut(),
            )
        })?;
        Ok(Self(raw))
    }

    /// That of an open file or pipe.
    pub fn of(object: &impl AsRawHandle) -> io::Result<Self> {
        let mut raw = null_mut();
        let wanted = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
        // SAFETY: the handle is open, and the call only writes `raw`.
        check_code(unsafe {
            GetSecurityInfo(
                object.as_raw_handle(),
                SE_FILE_OBJECT,
                wanted,
                null_mut(),
                null_mut(),
                null_mut(),
                null_mut(),
                &mut raw,
            )
        })?;
        Ok(Self(raw))
    }

    /// For a call that creates something with it. It points into `self`.
    pub fn attributes(&self) -> SECURITY_ATTRIBUTES {
        let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
        SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: self.0, bInheritHandle: 0 }
    }

    pub fn owner(&self) -> io::Result<Id> {
        let mut owner = null_mut();
        let mut defaulted = 0;
        // SAFETY: the call gives a pointer into the descriptor, or null, which is checked.
        unsafe {
            check(GetSecurityDescriptorOwner(self.0, &mut owner, &mut defaulted))?;
            if owner.is_null() { Err(io::Error::other("it has no owner")) } else { Id::copy(owner) }
        }
    }

    /// Whether its access list takes nothing from the parent's.
    pub fn is_protected(&self) -> bool {
        let mut control = 0;
        let mut revision = 0;
        // SAFETY: the call only writes those two.
        unsafe { GetSecurityDescriptorControl(self.0, &mut control, &mut revision) };
        control & SE_DACL_PROTECTED != 0
    }

    /// Null where there is none, which lets everyone do everything.
    fn list(&self) -> *mut ACL {
        let mut present = 0;
        let mut list = null_mut();
        let mut defaulted = 0;
        // SAFETY: the call only writes those three.
        unsafe { GetSecurityDescriptorDacl(self.0, &mut present, &mut list, &mut defaulted) };
        list
    }

    /// Whether an ordinary user is allowed any of these rights. Entries that deny are not counted on.
    pub fn gives_users(&self, rights: u32) -> bool {
        let list = self.list();
        // SAFETY: the list and its entries lie in the descriptor, and an entry is read as the kind that it states.
        unsafe {
            let gives = |index: u16| {
                let mut entry = null_mut();
                if GetAce(list, index.into(), &mut entry) == 0 {
                    return true;
                }
                let header = *entry.cast::<ACE_HEADER>();
                let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
                ALLOWING.contains(&header.AceType)
                    && u32::from(header.AceFlags) & INHERIT_ONLY_ACE == 0
                    && (*entry).Mask & rights != 0
                    && !Id::copy((&raw mut (*entry).SidStart).cast()).is_ok_and(is_trusted)
            };
            list.is_null() || (0..(*list).AceCount).any(gives)
        }
    }

    /// Gives its access list to the named object, and its owner too where we may.
    pub fn apply(&self, name: impl AsRef<OsStr>, kind: SE_OBJECT_TYPE) -> io::Result<()> {
        let name = wide(name);
        let set = |what, owner, list| {
            // SAFETY: the call only reads what it is given.
            check_code(unsafe {
                SetNamedSecurityInfoW(name.as_ptr(), kind, what, owner, null_mut(), list, null_mut())
            })
        };
        let inheritance = if self.is_protected() {
            PROTECTED_DACL_SECURITY_INFORMATION
        } else {
            UNPROTECTED_DACL_SECURITY_INFORMATION
        };
        if let Ok(owner) = self.owner() {
            let _ = set(OWNER_SECURITY_INFORMATION, owner.as_raw(), null_mut());
        }
        set(DACL_SECURITY_INFORMATION | inheritance, null_mut(), self.list())
    }
}
