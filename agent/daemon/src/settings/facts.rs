//! The part of the settings that every user may read.

use hookward_platform::host;
use hookward_policies::Device;
use serde::{Deserialize, Serialize};

use super::values::Settings;
use crate::state::{PUBLIC, Saved, State};

/// What any user may know of the device: the fallback needs it, and cannot read the settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub device_id: String,
    pub console_url: String,
    pub groups: Vec<String>,
    pub report_only: bool,
}

impl Saved for Facts {
    const FILE: &str = "device.json";
    const MODE: u32 = PUBLIC;
}

impl Facts {
    pub fn new(settings: &Settings, device_id: String) -> Self {
        Self {
            device_id,
            console_url: hookward_events::scrub(&settings.console_url).into_owned(),
            groups: settings.groups.clone(),
            report_only: settings.report_only,
        }
    }

    /// From the settings if this user can read them, else as they were last saved.
    pub fn read(state: &State) -> Self {
        let saved: Self = state.load().ok().flatten().unwrap_or_default();
        match Settings::read_if_settled(state) {
            Some(settings) => Self::new(&settings, saved.device_id),
            None => saved,
        }
    }

    pub fn device(&self) -> Device {
        Device {
            id: self.device_id.clone(),
            hostname: host::name(),
            groups: self.groups.clone(),
            monitor_only: self.report_only,
        }
    }
}
