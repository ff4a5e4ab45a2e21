//! `hookward mdm export`. Whatever names a setting is made from [`SETTINGS`]. The scripts are in `packaging/mdm/`.

use std::path::PathBuf;

use anstream::println;
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use hookward_daemon::settings::Settings;
use hookward_daemon::settings::sources::Values;
use hookward_platform::files;
use hookward_protocol::settings::SETTINGS;

use super::file::{File, packaged};
use super::{apple, check, windows};

#[derive(Clone, Copy, ValueEnum)]
enum Mdm {
    Jamf,
    Kandji,
    Intune,
    Linux,
}

#[derive(Args)]
pub struct ExportArgs {
    /// The MDM to write for
    #[arg(long = "for", value_name = "MDM")]
    mdm: Mdm,
    /// The console's address
    #[arg(long, value_name = "URL")]
    console: String,
    /// From `hookward-console token create --role enroll`
    #[arg(long, value_name = "TOKEN", env = "HOOKWARD_ENROLL_TOKEN", hide_env_values = true)]
    enroll_token: String,
    /// A public key from `hookward bundle keygen`; may be repeated
    #[arg(long = "trusted-key", value_name = "KEY", required = true)]
    trusted_keys: Vec<String>,
    /// Any other device setting, such as groups=pilot,engineering; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    others: Vec<(String, String)>,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("it must be KEY=VALUE")?;
    match SETTINGS.iter().find(|setting| setting.key.eq_ignore_ascii_case(key.trim())) {
        Some(setting) => Ok((setting.key.into(), value.into())),
        None => Err(format!(
            "the settings are {}",
            Vec::from_iter(SETTINGS.iter().map(|setting| setting.key)).join(", ")
        )),
    }
}

impl ExportArgs {
    pub fn run(self) -> Result<()> {
        let named = [
            ("console_url", self.console),
            ("enroll_token", self.enroll_token),
            ("trusted_keys", self.trusted_keys.join(",")),
        ];
        let mut texts = Values::new();
        for (key, text) in named.map(|(key, text)| (key.to_owned(), text)).into_iter().chain(self.others) {
            let text = text.trim();
            ensure!(
                !text.is_empty() && !text.contains(char::is_control),
                "`{key}` must be one line of text, and not empty"
            );
            ensure!(
                texts.insert(key.clone(), text.into()).is_none(),
                "`{key}` is given twice. A list takes commas"
            );
        }
        // A device's own reader takes them, so that nothing is written that a device would refuse.
        let typed = serde_json::to_value(Settings::given(texts.clone())?)?;
        let values: Values = texts.keys().map(|key| (key.clone(), typed[key].clone())).collect();
        for File { path, text, secret } in self.mdm.files(&values)? {
            let mode = if secret {
                0o600
            } else if path.ends_with(".sh") {
                0o755
            } else {
                0o644
            };
            let path = self.out.join(path);
            files::create_dirs(path.parent().unwrap_or(&self.out), 0o755)
                .and_then(|_| files::write_atomic(&path, text, mode))
                .with_context(|| format!("cannot write {}", path.display()))?;
            println!("{}{}", path.display(), if secret { "  (holds the enrolment token)" } else { "" });
        }
        Ok(())
    }
}

impl Mdm {
    fn files(self, values: &Values) -> Result<Vec<File>> {
        let under = |folder: &str, files: Vec<File>| {
            Vec::from_iter(
                files.into_iter().map(|file| File { path: format!("{folder}/{}", file.path), ..file }),
            )
        };
        let groups = match self {
            Self::Jamf => vec![
                apple::files(values)?,
                vec![apple::jamf_schema()],
                under("extension-attributes", apple::attributes("<result>%s</result>")),
            ],
            Self::Kandji => vec![apple::files(values)?],
            Self::Intune => vec![
                under("windows", windows::files(values)),
                under("macos", apple::files(values)?),
                under("macos/custom-attributes", apple::attributes("%s")),
                under(
                    "linux",
                    vec![
                        File::new("compliance.sh", packaged!("mdm/compliance.sh")),
                        check::compliance_rules(values),
                    ],
                ),
            ],
            Self::Linux => vec![vec![
                File::secret("hookward.toml", toml_edit::ser::to_string(values)?),
                File::new("playbook.yml", packaged!("mdm/playbook.yml")),
            ]],
        };
        Ok(groups.into_iter().flatten().collect())
    }
}

#[cfg(test)]
mod tests {
    use hookward_protocol::settings::{Kind, Setting};

    use super::*;

    #[test]
    fn the_manual_has_the_table_of_settings() {
        let row = |Setting { key, kind, help, secret, .. }: &Setting| {
            let kind = match kind {
                Kind::Text => "text",
                Kind::List => "list",
                Kind::Number => "number",
                Kind::Switch => "switch",
            };
            format!("| `{key}` | {kind}{} | {help} |\n", if *secret { ", secret" } else { "" })
        };
        let table = format!(
            "| Key | Kind | Meaning |\n|---|---|---|\n{}",
            String::from_iter(SETTINGS.iter().map(row))
        );
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md");
        let page = files::read_text(path).unwrap();
        let (before, rest) = page.split_once("| Key | Kind |").unwrap();
        let wanted = format!("{before}{table}\n{}", rest.split_once("\n\n").unwrap().1);
        if std::env::var_os("HOOKWARD_BLESS").is_some() {
            return std::fs::write(path, wanted).unwrap();
        }
        assert_eq!(page, wanted, "run this test with HOOKWARD_BLESS=1");
    }

    #[test]
    fn the_msi_takes_every_setting_and_hides_the_secrets() {
        let source = packaged!("windows/hookward.wxs");
        let property = |id: &str| {
            let value = source.split_once(&format!("<Property Id=\"{id}\" Value=\"")).unwrap().1;
            Vec::from_iter(value.split_once('"').unwrap().0.split(';'))
        };
        for setting in SETTINGS {
            let name = setting.key.to_uppercase();
            assert!(source.contains(&format!("Name=\"{}\" Value=\"[{name}]\"", setting.key)), "{name}");
            assert!(source.contains(&format!("<ComponentRef Id=\"Setting.{name}\"")), "{name}");
            assert_eq!(property("MsiHiddenProperties").contains(&name.as_str()), setting.secret, "{name}");
        }
    }
}
