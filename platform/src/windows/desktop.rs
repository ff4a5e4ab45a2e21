//! A desktop for each user's children, in the service's session.
//!
//! A process cannot start unless it may open its window station and desktop. A user's token has no right to the
//! service's, and may have none to make new ones in that session. So the service makes them, for that user alone.

use std::io;
use std::ptr::null;
use std::sync::{Mutex, PoisonError};

use windows_sys::Win32::Foundation::GENERIC_ALL;
use windows_sys::Win32::System::StationsAndDesktops::{
    CloseWindowStation, CreateDesktopW, CreateWindowStationW, GetProcessWindowStation,
    SetProcessWindowStation,
};

use super::security::{ADMINS_HAVE_ALL, Descriptor};
use super::{Id, check, wide};

const DESKTOP: &str = "default";

/// By user, as `STATION\DESKTOP`. They last as long as this process, whose handles are never closed.
static MADE: Mutex<Vec<(Id, String)>> = Mutex::new(Vec::new());

pub fn name_for(user: Id) -> io::Result<String> {
    // A desktop is made in the station of the whole process, so only one thread may switch that at a time.
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, name)) = made.iter().find(|(own, _)| *own == user) {
        return Ok(name.clone());
    }
    // With a name that nobody can guess, no other process can have made it first.
    let station = format!("Hookward-{}", crate::random::hex(8));
    let rights = Descriptor::parse(&format!("D:P(A;;GA;;;SY){ADMINS_HAVE_ALL}(A;;GA;;;{user})"))?;
    create(&station, &rights)?;
    let name = format!(r"{station}\{DESKTOP}");
    made.push((user, name.clone()));
    Ok(name)
}

fn create(station_name: &str, rights: &Descriptor) -> io::Result<()> {
    let attributes = rights.attributes();
    // SAFETY: each pointer is to a local that outlives the calls, and the process gets its own station back.
    unsafe {
        let station = CreateWindowStationW(wide(station_name).as_ptr(), 0, GENERIC_ALL, &attributes);
        check((!station.is_null()).into())?;
        let own_station = GetProcessWindowStation();
        let created = check(SetProcessWindowStation(station)).and_then(|()| {
            let desktop = CreateDesktopW(wide(DESKTOP).as_ptr(), null(), null(), 0, GENERIC_ALL, &attributes);
            check((!desktop.is_null()).into())
        });
        SetProcessWindowStation(own_station);
        if created.is_err() {
            CloseWindowStation(station);
        }
        created
    }
}
