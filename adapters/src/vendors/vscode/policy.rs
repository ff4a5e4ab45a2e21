//! The two kinds of machine policy that VS Code obeys, and which of them can enable our plugin.
//!
//! Its device policy is a file on Linux, and elsewhere a profile or the registry, which only an MDM writes.
//! Copilot's managed settings are a file on every system, and overrule the device policy key by key.

use crate::setup::prelude::*;
use crate::vendors::copilot::setup as copilot;

/// How policy names our plugin: `NAME@MARKETPLACE`.
pub(super) const PLUGIN_ID: &str = "hookward@hookward";
/// The first release that tells a plugin which policy enables from any other.
pub(super) const OLDEST: &str = "1.132.0";

pub(super) const DEVICE_FILE: &str = "/etc/vscode/policy.json";
const DEVICE_PROFILE: &str = "com.microsoft.VSCode.plist";
const DEVICE_REGISTRY: &str = r"SOFTWARE\Policies\Microsoft\VSCode";

/// A value in policy, and where it was found.
pub(super) struct PolicyValue {
    pub value: Value,
    pub place: String,
}

impl PolicyValue {
    /// Profiles and the registry hold objects as JSON text, and VS Code takes that in a file too.
    fn new(value: &Value, place: &str) -> Option<Self> {
        let parsed = value.as_str().and_then(|text| serde_json::from_str(text).ok());
        let value = parsed.unwrap_or_else(|| value.clone());
        (!value.is_null()).then(|| Self { value, place: place.to_owned() })
    }

    fn in_file(view: &View, file: &str, key: &str) -> Option<Self> {
        Self::new(&view.document(file)[key], file)
    }

    fn in_registry(view: &View, registry: &str, key: &str) -> Option<Self> {
        Self::new(&view.files.registry(registry, key)?.into(), &format!(r"HKLM\{registry}"))
    }

    /// The registry has numbers for booleans.
    pub fn is(&self, flag: bool) -> bool {
        self.value == flag || self.value == u8::from(flag)
    }

    /// For a list of plugins.
    pub fn enables_ours(&self) -> bool {
        self.value[PLUGIN_ID] == true
    }

    fn names_others(&self) -> bool {
        self.value.as_object().is_some_and(|plugins| plugins.keys().any(|id| id != PLUGIN_ID))
    }
}

/// One of VS Code's device policies.
pub(super) fn device(view: &View, name: &str) -> Option<PolicyValue> {
    let files = [
        DEVICE_FILE.to_owned(),
        format!("/Library/Managed Preferences/{}/{DEVICE_PROFILE}", view.user),
        format!("/Library/Managed Preferences/{DEVICE_PROFILE}"),
    ];
    let in_file = files.iter().find_map(|file| PolicyValue::in_file(view, file, name));
    in_file.or_else(|| PolicyValue::in_registry(view, DEVICE_REGISTRY, name))
}

/// One of Copilot's managed settings as an MDM delivers it, which overrules the file.
fn from_mdm(view: &View, key: &str) -> Option<PolicyValue> {
    PolicyValue::in_file(view, copilot::PROFILE, key)
        .or_else(|| PolicyValue::in_registry(view, copilot::REGISTRY, key))
}

fn from_shared_file(view: &View, key: &str) -> Option<PolicyValue> {
    PolicyValue::in_file(view, copilot::SETTINGS.on(view.home.os), key)
}

/// A control that both kinds of policy have, with the name under which it was found.
fn control(view: &View, key: &'static str, name: &'static str) -> Option<(&'static str, PolicyValue)> {
    let shared = from_mdm(view, key).or_else(|| from_shared_file(view, key));
    shared.map(|found| (key, found)).or_else(|| Some((name, device(view, name)?)))
}

/// The control that stops every hook but those of plugins that policy enables, if it is on.
pub(super) fn managed_only(view: &View) -> Option<(&'static str, PolicyValue)> {
    control(view, "allowManagedHooksOnly", "ChatAllowManagedHooksOnly").filter(|(_, found)| found.is(true))
}

/// The control that stops every hook outside a plugin, if it is on.
pub(super) fn plugins_only(view: &View) -> Option<(&'static str, PolicyValue)> {
    control(view, "strictPluginOnlyCustomization", "ChatStrictPluginOnlyCustomization")
        .filter(|(_, found)| found.is(true))
}

/// The one list of plugins that VS Code goes by. It merges none.
pub(super) fn plugins(view: &View) -> Option<(&'static str, PolicyValue)> {
    control(view, "enabledPlugins", "ChatEnabledPlugins")
}

/// How our plugin gets into the list that VS Code goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PluginRoute {
    /// An administrator has put it there.
    Enabled,
    DeviceFile,
    /// Copilot's managed settings. While that file has any key VS Code turns its Claude and Codex agents off,
    /// and Copilot CLI warns of a plugin in it that no marketplace has.
    SharedFile,
    /// The list is one that we cannot write, and one of ours would either lose to it or displace it.
    Closed,
}

pub(super) fn route(view: &View) -> PluginRoute {
    // The machine's files are the same for everyone, so no user's own profile has a say.
    let view = &View { user: "", ..*view };
    let by_others =
        |list: PolicyValue| if list.enables_ours() { PluginRoute::Enabled } else { PluginRoute::Closed };
    if let Some(list) = from_mdm(view, "enabledPlugins") {
        return by_others(list);
    }
    // On Linux we never start that list, so even an empty one is someone else's.
    let is_theirs = |list: PolicyValue| list.names_others() || view.home.os == Os::Linux;
    if from_shared_file(view, "enabledPlugins").is_some_and(is_theirs) {
        return PluginRoute::SharedFile;
    }
    let is_editable = !view.document(DEVICE_FILE)["ChatEnabledPlugins"].is_string();
    if view.home.os == Os::Linux && is_editable {
        return PluginRoute::DeviceFile;
    }
    device(view, "ChatEnabledPlugins").map_or(PluginRoute::SharedFile, by_others)
}

/// Whether the plugin is used in place of the user-scope hook.
pub(super) fn uses_plugin(view: &View) -> bool {
    let view = &View { user: "", ..*view };
    match route(view) {
        PluginRoute::Enabled | PluginRoute::DeviceFile => true,
        PluginRoute::SharedFile => {
            view.choices.create_managed_file || managed_only(view).is_some() || plugins_only(view).is_some()
        }
        PluginRoute::Closed => plugins_only(view).is_some(),
    }
}

/// Whether our hook can go on running once `allowManagedHooksOnly` is set.
pub fn survives_managed_only(view: &View) -> bool {
    route(view) != PluginRoute::Closed
}
