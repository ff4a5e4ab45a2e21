//! The operating system as a value, so that every system's paths and quoting are tested on any of them.

crate::named_enum! {
    pub enum Os {
        Linux = "linux",
        Macos = "macos",
        Windows = "windows",
    }
}

impl Os {
    /// The system that this program was built for.
    pub const HOST: Os = if cfg!(windows) {
        Os::Windows
    } else if cfg!(target_os = "macos") {
        Os::Macos
    } else {
        Os::Linux
    };
}
