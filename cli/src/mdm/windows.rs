//! The MSI's command line, the administrative template and Intune's scripts.

use hookward_daemon::settings::sources::Values;
use hookward_protocol::settings::{Kind, REGISTRY_KEY, SETTINGS, Setting};
use serde_json::Value;

use super::check;
use super::file::{File, packaged};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const ROOT_ATTRIBUTES: &str = r#"xmlns="http://schemas.microsoft.com/GroupPolicy/2006/07/PolicyDefinitions" revision="1.0" schemaVersion="1.0""#;

pub fn files(values: &Values) -> Vec<File> {
    // The MSI keeps a setting that it is not given, and a pilot's `report_only` must not outlast the pilot.
    let mut given = values.clone();
    let report_only = given.entry("report_only").or_insert(false.into()).to_string();
    let detect_app =
        packaged!("mdm/detect-app.ps1").replace("@VERSION@", VERSION).replace("@REPORT_ONLY@", &report_only);
    vec![
        File::secret("install-command.txt", command_line(&given)),
        File::new("Hookward.admx", admx()),
        File::new("en-US/Hookward.adml", adml()),
        File::new("detect-app.ps1", detect_app),
        File::new("detect.ps1", packaged!("mdm/detect.ps1")),
        File::new("remediate.ps1", packaged!("mdm/remediate.ps1")),
        File::new("compliance.ps1", packaged!("mdm/compliance.ps1")),
        check::compliance_rules(values),
    ]
}

fn command_line(values: &Values) -> String {
    let property = |(key, value): (&String, &Value)| {
        let text = match value {
            Value::String(text) => text.clone(),
            Value::Array(items) => Vec::from_iter(items.iter().filter_map(Value::as_str)).join(","),
            other => other.to_string(),
        };
        format!(" {}=\"{}\"", key.to_uppercase(), text.replace('"', "\"\""))
    };
    let properties: String = values.iter().map(property).collect();
    format!("msiexec /i hookward-{VERSION}-windows-x86_64.msi /qn /norestart{properties}\r\n")
}

/// It uses no other template's names, so Intune imports it alone.
fn admx() -> String {
    let policy = |Setting { key, kind, .. }: &Setting| {
        let element = |name| {
            let presentation = format!(r#"presentation="$(presentation.{key})""#);
            (
                presentation,
                format!(r#"<elements><{name} id="{key}" valueName="{key}" required="true"/></elements>"#),
            )
        };
        let (attribute, body) = match kind {
            // A serial does not fit a `decimal`.
            Kind::Text | Kind::Number => element("text"),
            Kind::List => element("multiText"),
            Kind::Switch => (
                format!(r#"valueName="{key}""#),
                r#"<enabledValue><decimal value="1"/></enabledValue><disabledValue><decimal value="0"/></disabledValue>"#.into(),
            ),
        };
        format!(
            r#"    <policy name="{key}" class="Machine" key="{REGISTRY_KEY}" {attribute}
            displayName="$(string.{key})" explainText="$(string.{key}_help)">
      <parentCategory ref="Hookward"/>
      <supportedOn ref="Any"/>
      {body}
    </policy>
"#
        )
    };
    let policies: String = SETTINGS.iter().map(policy).collect();
    format!(
        r#"<?xml version="1.0" encoding="utf-8"?>
<policyDefinitions {ROOT_ATTRIBUTES}>
  <policyNamespaces><target prefix="hookward" namespace="Hookward.Policies"/></policyNamespaces>
  <resources minRequiredRevision="1.0"/>
  <supportedOn><definitions><definition name="Any" displayName="$(string.Any)"/></definitions></supportedOn>
  <categories><category name="Hookward" displayName="$(string.Hookward)"/></categories>
  <policies>
{policies}  </policies>
</policyDefinitions>
"#
    )
}

fn adml() -> String {
    let mut strings = String::new();
    let mut presentations = String::new();
    for Setting { key, kind, title, help, .. } in SETTINGS {
        let [title, help] = [title, help].map(|text| text.replace('&', "&amp;").replace('<', "&lt;"));
        strings += &format!(
            "      <string id=\"{key}\">{title}</string>\n      <string id=\"{key}_help\">{help}</string>\n"
        );
        let control = match kind {
            Kind::Text | Kind::Number => {
                format!(r#"<textBox refId="{key}"><label>{title}</label></textBox>"#)
            }
            Kind::List => format!(r#"<multiTextBox refId="{key}">{title}</multiTextBox>"#),
            Kind::Switch => continue,
        };
        presentations += &format!("      <presentation id=\"{key}\">{control}</presentation>\n");
    }
    format!(
        r#"<?xml version="1.0" encoding="utf-8"?>
<policyDefinitionResources {ROOT_ATTRIBUTES}>
  <displayName>Hookward</displayName>
  <description>Hookward's device settings</description>
  <resources>
    <stringTable>
      <string id="Hookward">Hookward</string>
      <string id="Any">Any version of Hookward</string>
{strings}    </stringTable>
    <presentationTable>
{presentations}    </presentationTable>
  </resources>
</policyDefinitionResources>
"#
    )
}
