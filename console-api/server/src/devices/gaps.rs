//! Why a whole device is not protected, and what to do about it. An agent's own row carries its reason and remedy.

pub struct Gap {
    pub reason: &'static str,
    pub remedy: &'static str,
}

pub const NOT_REPORTED: Gap = Gap {
    reason: "Enrolled, and has not reported yet.",
    remedy: "Check that the Hookward service runs on the device. `hookward sync` there says why a report fails.",
};
pub const MONITORING: Gap = Gap {
    reason: "The policy only monitors: nothing is blocked.",
    remedy: "Set `mode = \"enforce\"` in policy.toml, for everyone or for this device's group, and push a new bundle.",
};
pub const OFFLINE: Gap = Gap {
    reason: "Has stopped reporting.",
    remedy: "If the machine is on, run `hookward doctor` there. If it is gone, retire it.",
};
pub const REPORT_ONLY: Gap = Gap {
    reason: "Set to report only: no hook is written.",
    remedy: "Remove `report_only` from the device's settings.",
};
pub const NO_BUNDLE: Gap = Gap {
    reason: "No signed bundle is in force.",
    remedy: "Push a bundle, and check that `trusted_keys` in the device's settings has the key that signs it.",
};
pub const UNVERIFIED_BUNDLE: Gap = Gap {
    reason: "No pinned key verifies the bundle in force.",
    remedy: "Push a bundle that is signed with one of the device's `trusted_keys`, or pin the signing key there.",
};
/// Its reason goes on with the state of those rows.
pub const ROWS_LEFT_OUT: Gap = Gap {
    reason: "Rows that the report had no room for are",
    remedy: "Run `hookward status` on the device as an administrator, which lists every row with its remedy.",
};

/// The remedy for one of a device's problems, if it is one of these.
pub fn remedy(problem: &str) -> Option<&'static str> {
    let all = [NOT_REPORTED, MONITORING, OFFLINE, REPORT_ONLY, NO_BUNDLE, UNVERIFIED_BUNDLE, ROWS_LEFT_OUT];
    all.into_iter().find(|gap| problem.starts_with(gap.reason)).map(|gap| gap.remedy)
}
