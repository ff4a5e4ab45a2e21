//! The files that every kit holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use hookward_installer::Site;
use hookward_pipeline::pauses::Pauses;
use hookward_platform::files;
use hookward_protocol::layout::{KIT, Layout};

use crate::policy::{self, PolicyService};
use crate::repair;
use crate::settings::Facts;
use crate::state::{PUBLIC, State};

const FLATPAK_SCRIPT: &str = include_str!("../../../../../packaging/devcontainer/enter-flatpak");

#[derive(Default)]
pub struct Contents {
    /// By their paths in the kit.
    pub files: BTreeMap<PathBuf, KitFile>,
    /// The folders of machine policy. Each is there even if the policy leaves it empty, since containers mount it.
    pub policy_folders: BTreeSet<PathBuf>,
}

pub struct KitFile {
    pub bytes: Vec<u8>,
    pub mode: u32,
}

impl Contents {
    /// The installer and the policy write them as they would on a machine, in a scratch folder.
    pub fn now(state: &State, policy: &PolicyService) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let in_force = policy.in_force();
        let facts = policy.facts();
        let site =
            Site { programs: PathBuf::from(KIT).join("bin"), ..repair::site(state, &in_force, &facts)? };
        let stage = |site: &Site, name: &str| {
            let root = scratch.path().join(name);
            let errors = hookward_installer::stage_for_container(site, root.clone()).errors;
            ensure!(errors.is_empty(), "{}", errors.join(" "));
            Ok(root)
        };

        let usual = stage(&Site { programs: site.programs.clone(), ..Site::default() }, "usual")?;
        let mut contents = Self::default();
        for folder in fs::read_dir(usual.join("etc"))? {
            contents.policy_folders.insert(folder?.file_name().into());
        }

        let root = if facts.report_only { scratch.path().join("none") } else { stage(&site, "wanted")? };
        let for_fallback = State { layout: Layout::kit(&root) };
        files::create_dirs(&for_fallback.layout.state, 0o755)?;
        policy::files::save(&in_force, &for_fallback)?;
        for_fallback.save(&Facts { console_url: String::new(), ..facts })?;
        for_fallback.save(&state.load_or_default::<Pauses>())?;

        let written =
            ["etc", "state"].into_iter().flat_map(|folder| walkdir::WalkDir::new(root.join(folder)));
        for file in written.flatten().filter(|entry| entry.file_type().is_file()) {
            let path = file.path().strip_prefix(&root)?.to_owned();
            contents.files.insert(path, KitFile { bytes: fs::read(file.path())?, mode: PUBLIC });
        }
        contents.files.insert("enter-flatpak".into(), KitFile { bytes: FLATPAK_SCRIPT.into(), mode: 0o755 });
        Ok(contents)
    }
}
