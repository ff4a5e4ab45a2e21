//! The device settings, defined once. Their reader, the Jamf schema, the ADMX and the manual page all come from here.

/// The preference domain of a configuration profile.
pub const DOMAIN: &str = "dev.hookward.agent";
/// The key under `HKEY_LOCAL_MACHINE`.
pub const REGISTRY_KEY: &str = r"SOFTWARE\Policies\Hookward";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// Of texts.
    List,
    /// Whole, from 0 to `u64::MAX`.
    Number,
    Switch,
}

#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The same in the file, the profile and the registry.
    pub key: &'static str,
    pub kind: Kind,
    pub title: &'static str,
    pub help: &'static str,
    /// Whether it must stay out of logs and messages.
    pub secret: bool,
}

const fn setting(key: &'static str, kind: Kind, title: &'static str, help: &'static str) -> Setting {
    Setting { key, kind, title, help, secret: false }
}

impl Setting {
    const fn secret(self) -> Self {
        Self { secret: true, ..self }
    }
}

pub const SETTINGS: &[Setting] = &[
    setting(
        "console_url",
        Kind::Text,
        "Console URL",
        "The console that the device reports to, such as https://hookward.example.com. Plain http is allowed only \
         to loopback.",
    ),
    setting(
        "enroll_token",
        Kind::Text,
        "Enrolment token",
        "A token with the role enroll. The device trades it for a credential of its own.",
    )
    .secret(),
    setting(
        "trusted_keys",
        Kind::List,
        "Policy keys",
        "The public keys that may sign policy, as `hookward bundle keygen` prints them. Several allow rotation.",
    ),
    setting(
        "update_keys",
        Kind::List,
        "Update keys",
        "The public keys that may sign releases. With none, the device never updates itself.",
    ),
    setting(
        "groups",
        Kind::List,
        "Groups",
        "The device's groups, by which the signed policy may treat it differently. The console cannot set them.",
    ),
    setting(
        "owner",
        Kind::Text,
        "Owner",
        "Whom the device is given to, as a name or an email address, which the MDM can fill in. With none, the \
         console's roster says.",
    ),
    // It may hold a password.
    setting(
        "proxy",
        Kind::Text,
        "Proxy",
        "The proxy on the way to the console, as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT. With none, \
         the service's own proxy settings apply. `direct` uses no proxy.",
    )
    .secret(),
    setting(
        "ca_file",
        Kind::Text,
        "Private CA file",
        "The full path of a PEM file with certificates to trust besides those in the system's store.",
    ),
    setting(
        "min_serial",
        Kind::Number,
        "Lowest bundle serial",
        "Bundles with a lower serial are refused. Raise it when you replace a key that has leaked.",
    ),
    setting(
        "report_only",
        Kind::Switch,
        "Report only",
        "Write no hook, and report which agents are installed and which hooks would be shadowed.",
    ),
];
