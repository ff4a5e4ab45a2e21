//! `hookward container`: what a container needs in order to be judged by this machine's daemon.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use hookward_daemon::client::Client;
use hookward_daemon::containers::KitFolders;
use hookward_daemon::programs;
use hookward_daemon::queries::Query;
use hookward_installer::Format;
use hookward_platform::{files, users};
use hookward_protocol::layout::KIT;
use serde_json::{Value, json};

use crate::output::say;

/// The one folder of the kit that a container writes to.
const SPOOL: &str = "state/spool";
/// The feature's folder, beside `devcontainer.json`.
const FEATURE: &str = "./hookward";
const FEATURE_FILES: [(&str, &str, u32); 2] = [
    (
        "devcontainer-feature.json",
        include_str!("../../packaging/devcontainer/devcontainer-feature.json"),
        0o644,
    ),
    ("install.sh", include_str!("../../packaging/devcontainer/install.sh"), 0o755),
];

#[derive(clap::Subcommand)]
pub enum ContainerCommand {
    /// Print the flags for `docker run` or `podman run`
    Docker,
    /// Print what devcontainer.json needs
    Devcontainer {
        /// Add it to this file, and write the feature beside it [default: .devcontainer/devcontainer.json]
        #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = ".devcontainer/devcontainer.json")]
        add: Option<PathBuf>,
    },
    /// Print the command that starts a Flatpak editor
    Flatpak {
        /// Its id, such as com.visualstudio.code
        app: String,
        /// Its program, which `flatpak info --show-metadata APP` gives as `command`
        command: String,
    },
}

impl ContainerCommand {
    pub fn run(self) -> Result<()> {
        let client = Client::find();
        let folders: KitFolders = client.ask(Query::ContainerKit)?;
        let kit = folders.kit.to_string_lossy();
        match self {
            Self::Docker => print_words(&docker_flags(&kit, &folders.policy_folders)?),
            Self::Flatpak { app, command } => print_words(&[
                "flatpak".into(),
                "run".into(),
                format!("--filesystem={kit}:ro"),
                format!("--filesystem={kit}/{SPOOL}"),
                format!("--command={kit}/enter-flatpak"),
                app,
                command,
            ]),
            Self::Devcontainer { add: Some(file) } => {
                add_to(&file, &for_any_user(&kit))
                    .with_context(|| format!("cannot change {}", file.display()))?;
                say!("Added the kit and its feature to {}. Rebuild the container.", file.display());
                Ok(())
            }
            Self::Devcontainer { add: None } => {
                say!("{:#}", json!({"features": {FEATURE: {}}, "mounts": kit_mounts(&for_any_user(&kit))}));
                eprintln!(
                    "With --add, this goes into devcontainer.json, and the feature is written beside it."
                );
                Ok(())
            }
        }
    }
}

fn print_words(words: &[String]) -> Result<()> {
    // Words that need no quotes get none, so that `$(hookward container docker)` works.
    let is_plain = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "/._-=,:@".contains(c));
    let quoted = |word: &String| {
        if is_plain(word) { Ok(word.clone()) } else { shlex::try_quote(word).map(Into::into) }
    };
    say!("{}", words.iter().map(quoted).collect::<Result<Vec<String>, _>>()?.join(" "));
    Ok(())
}

fn read_only(source: &str, target: &str) -> String {
    format!("type=bind,source={source},target={target},readonly")
}

fn kit_mounts(kit: &str) -> [String; 2] {
    [read_only(kit, KIT), format!("type=bind,source={kit}/{SPOOL},target={KIT}/{SPOOL}")]
}

fn docker_flags(kit: &str, policy_folders: &[String]) -> Result<Vec<String>> {
    let mut mounts = kit_mounts(kit).to_vec();
    for folder in policy_folders {
        mounts.push(read_only(&format!("{kit}/etc/{folder}"), &format!("/etc/{folder}")));
    }
    // Settings that are shared with this machine name the programs as they are here.
    let here = programs::lasting_folder()?;
    for program in ["hookward", "hookward-hook"] {
        mounts.push(read_only(&format!("{kit}/bin/{program}"), &here.join(program).to_string_lossy()));
    }
    Ok(mounts.into_iter().map(|mount| format!("--mount={mount}")).collect())
}

/// `devcontainer.json` is shared with colleagues, each of whom has a kit of their own.
fn for_any_user(kit: &str) -> String {
    let kit = kit.replace(&format!("/{}/kit", users::current().name), "/${localEnv:USER}/kit");
    let home = std::env::home_dir().unwrap_or_default();
    match Path::new(&kit).strip_prefix(&home) {
        Ok(below) if home.parent().is_some() => format!("${{localEnv:HOME}}/{}", below.display()),
        _ => kit,
    }
}

/// The rest of the file keeps its bytes, comments included.
fn add_to(file: &Path, kit: &str) -> Result<()> {
    let folder = file.parent().unwrap_or(Path::new(""));
    if !std::path::absolute(file)?.ancestors().any(|parent| parent.ends_with(".devcontainer")) {
        bail!("a feature must lie in a .devcontainer folder, so move the file into one");
    }
    let text = String::from_utf8(files::read_bounded(file, 1 << 20)?).context("it is not UTF-8")?;
    let mut new = Format::Json.parse(&text)?;
    let settings = new.as_object_mut().context("it holds no object")?;
    let features = settings.entry("features").or_insert(json!({}));
    features.as_object_mut().context("its `features` is no object")?.entry(FEATURE).or_insert(json!({}));
    let mounts = settings.entry("mounts").or_insert(json!([]));
    let mounts = mounts.as_array_mut().context("its `mounts` is no list")?;
    for mount in kit_mounts(kit).map(Value::from) {
        if !mounts.contains(&mount) {
            mounts.push(mount);
        }
    }
    let text = Format::Json.rewrite(&text, &new)?;

    files::create_dirs(folder.join(FEATURE), 0o755)?;
    for (name, text, mode) in FEATURE_FILES {
        files::write_atomic(folder.join(FEATURE).join(name), text, mode)?;
    }
    Ok(files::write_atomic(std::fs::canonicalize(file)?, text, 0o644)?)
}
