//! The policy on the disk: the last verified bundle, else the local folder, else the catalog, monitoring.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use hookward_pipeline::pauses::Pauses;
use hookward_pipeline::{Origin, PolicyInForce, ready_replies};
use hookward_policies::bundle::{self, VerifiedBundle};
use hookward_policies::{Device, Policy, Source};

use crate::settings::Facts;
use crate::state::{PUBLIC, Saved, State, read_if_present, write_if_changed};

/// The bundle is kept twice, so that one damaged file does not end enforcement on a device that is offline.
const BUNDLE_FILES: [&str; 2] = ["bundle.json", "bundle.copy.json"];

pub fn bundle_files(state: &State) -> [PathBuf; 2] {
    BUNDLE_FILES.map(|name| state.path(name))
}

/// What hooks need of the state folder when no daemon answers.
pub fn fallback_files(state: &State) -> impl Iterator<Item = PathBuf> {
    bundle_files(state).into_iter().chain([state.layout.replies()])
}

/// The last local folder that compiled, for when it is broken or an ordinary user cannot read it.
impl Saved for Source {
    const FILE: &str = "local-policy.json";
    const MODE: u32 = PUBLIC;
}

impl Saved for Pauses {
    const FILE: &str = "pauses.json";
    const MODE: u32 = PUBLIC;
}

/// For commands that only read: what the hook would apply now.
pub fn current(state: &State) -> Result<PolicyInForce> {
    load(state, &Facts::read(state).device())
}

/// Fails if there is a policy and no form of it can be loaded: the catalog is no stand-in for it.
pub fn load(state: &State, device: &Device) -> Result<PolicyInForce> {
    state.check_owner()?;
    let mut damage = None;
    for path in bundle_files(state) {
        let open = || match read_if_present(&path)? {
            Some(bytes) => from_bundle(bundle::reopen(&bytes)?, device).map(Some),
            None => Ok(None),
        };
        match open().with_context(|| format!("the saved bundle {} is damaged", path.display())) {
            Ok(Some(in_force)) => {
                in_force.replace_pauses(state.load_or_default());
                return Ok(in_force);
            }
            Ok(None) => {}
            Err(error) => damage = Some(error),
        }
    }
    damage.map_or_else(|| from_folder(state, device), Err)
}

pub fn from_bundle(bundle: VerifiedBundle, device: &Device) -> Result<PolicyInForce> {
    Ok(PolicyInForce::new(Policy::from_bundle(&bundle, device)?, Origin::Bundle(bundle)))
}

fn from_folder(state: &State, device: &Device) -> Result<PolicyInForce> {
    let compile = |source: Source| -> Result<PolicyInForce> {
        Ok(PolicyInForce::new(Policy::from_source(&source, device)?, Origin::Folder(source)))
    };
    // A container has only what its host has saved of the folder.
    if state.layout.container
        && let Some(source) = state.load()?
    {
        return compile(source);
    }
    let folder = state.policy_folder();
    if folder.try_exists().is_ok_and(|exists| !exists) {
        return Ok(PolicyInForce::new(Policy::from_source(&Source::default(), device)?, Origin::Catalog));
    }
    Source::read(&folder).map_err(Into::into).and_then(compile).or_else(|error| {
        let fault = format!("the policy folder {} cannot be used: {error:#}", folder.display());
        let last_good = state.load()?.ok_or_else(|| anyhow!(fault.clone()))?;
        let mut in_force = compile(last_good)?;
        in_force.fault = Some(format!("{fault}. Its last good form stays in force"));
        Ok(in_force)
    })
}

/// No rules, and the settings that keep least.
pub fn missing() -> Result<PolicyInForce> {
    let source = Source::of([("policy.toml", "builtin_rules = false")]);
    Ok(PolicyInForce::new(Policy::from_source(&source, &Device::default())?, Origin::Missing))
}

/// Leaves what the fallback and the relay need to go on with this policy when no daemon answers.
pub fn save(in_force: &PolicyInForce, state: &State) -> Result<()> {
    match &in_force.origin {
        Origin::Bundle(bundle) => {
            for path in bundle_files(state) {
                write_if_changed(&path, bundle.bytes(), PUBLIC)?;
            }
        }
        Origin::Folder(source) => state.save(source)?,
        Origin::Catalog => {}
        // Its last `on_error` must stay in the table.
        Origin::Missing => return Ok(()),
    }
    write_if_changed(&state.layout.replies(), &ready_replies::table(in_force).0, PUBLIC)
}

/// While a self-update can still be taken back, a policy that the old programs could not load is not saved: they would
/// come back to it and enforce nothing. It is in force in the daemon alone until the probation is over.
pub fn may_save(in_force: &PolicyInForce, state: &State) -> bool {
    let Some(old_version) = state.version_that_may_return() else { return true };
    match &in_force.origin {
        Origin::Bundle(bundle) => bundle.contents().suits(&old_version.to_string(), 0, None).is_ok(),
        // A folder does not say which version it needs.
        Origin::Folder(_) => false,
        Origin::Catalog | Origin::Missing => true,
    }
}
