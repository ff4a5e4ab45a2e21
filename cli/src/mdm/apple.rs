//! Configuration profiles and scripts for Macs.

use anyhow::Result;
use hookward_daemon::settings::sources::Values;
use hookward_protocol::settings::{DOMAIN, Kind, SETTINGS};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::file::{File, packaged};

pub fn files(values: &Values) -> Result<Vec<File>> {
    let settings = json!({
        "PayloadType": "com.apple.ManagedClient.preferences",
        "PayloadContent": {DOMAIN: {"Forced": [{"mcx_preference_settings": values}]}},
    });
    // The LaunchDaemon's label is the domain.
    let background = json!({
        "PayloadType": "com.apple.servicemanagement",
        "Rules": [{"RuleType": "Label", "RuleValue": DOMAIN, "Comment": "Hookward"}],
    });
    Ok(vec![
        File::secret("hookward-settings.mobileconfig", profile("settings", settings)?),
        File::new("hookward-background.mobileconfig", profile("background", background)?),
        File::new("audit.sh", packaged!("mdm/audit.sh")),
        File::new("remediate.sh", packaged!("mdm/remediate.sh")),
        File::new("uninstall.sh", packaged!("macos/uninstall")),
    ])
}

fn profile(name: &str, payload: Value) -> Result<String> {
    let identified = |mut payload: Value, identifier: String| {
        payload["PayloadUUID"] = uuid(&identifier).into();
        payload["PayloadIdentifier"] = identifier.into();
        payload["PayloadDisplayName"] = format!("Hookward {name}").into();
        payload["PayloadVersion"] = 1.into();
        payload
    };
    let profile = json!({
        "PayloadType": "Configuration",
        "PayloadScope": "System",
        "PayloadContent": [identified(payload, format!("{DOMAIN}.{name}.payload"))],
    });
    let mut xml = Vec::new();
    plist::to_writer_xml(&mut xml, &identified(profile, format!("{DOMAIN}.{name}")))?;
    Ok(String::from_utf8(xml)? + "\n")
}

/// The same at each export, so that a new file updates the profile that is installed.
fn uuid(identifier: &str) -> String {
    let mut digits = hex::encode_upper(Sha256::digest(identifier)).into_bytes().into_iter().map(char::from);
    let fill = |mark| if mark == 'x' { digits.next().unwrap_or('0') } else { mark };
    "xxxxxxxx-xxxx-8xxx-8xxx-xxxxxxxxxxxx".chars().map(fill).collect()
}

/// Makes the settings a form under Jamf Pro's "Application & Custom Settings".
pub fn jamf_schema() -> File {
    let mut properties = Values::new();
    for (order, setting) in SETTINGS.iter().enumerate() {
        let mut property = match setting.kind {
            Kind::Text => json!({"type": "string"}),
            Kind::List => json!({"type": "array", "items": {"type": "string", "title": "Value"}}),
            Kind::Number => json!({"type": "integer", "minimum": 0}),
            Kind::Switch => json!({"type": "boolean"}),
        };
        property["title"] = setting.title.into();
        property["description"] = setting.help.into();
        property["property_order"] = order.into();
        properties.insert(setting.key.into(), property);
    }
    let schema = json!({
        "title": format!("Hookward ({DOMAIN})"),
        "description": "Whom the device trusts, and who it is. Behaviour is in the signed policy.",
        "properties": properties,
    });
    File::json("jamf-schema.json", &schema)
}

/// A script for each fact that is worth a column in the inventory. `format` is `printf`'s.
pub fn attributes(format: &str) -> Vec<File> {
    let script = |field: &str| {
        let text = packaged!("mdm/attribute.sh").replace("@FIELD@", field).replace("@FORMAT@%s", format);
        File::new(format!("{}.sh", field.replace('_', "-")), text)
    };
    ["version", "health", "agents", "last_event"].map(script).into()
}
