//! Which catalog a bundle carries, and how this program's own differs from it.

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Contents, Diff, OWN_VERSION};
use crate::ruleset::Scrutiny;
use crate::{Problems, Ruleset, Source};

#[derive(Clone, Debug, Serialize)]
pub struct CatalogReport {
    /// The release that built the bundle, if it says, and a digest of the catalog's rules: `0.2.0+5f3a9c1e`.
    pub version: String,
    pub rules: usize,
    /// The version of this program's catalog.
    pub own_version: String,
    /// What building the bundle again with this program would change, a line each.
    pub changes: Vec<String>,
}

impl Contents {
    /// `None` if the bundle carries no catalog.
    pub fn catalog_report(&self) -> Result<Option<CatalogReport>, Problems> {
        let carried = Ruleset::load_with(&self.source.catalog_alone(), Scrutiny::None)?;
        if carried.rules.is_empty() {
            return Ok(None);
        }
        let own = Ruleset::load_with(&Source::default(), Scrutiny::None)?;
        let mut diff = Diff::default();
        diff.compare_rules(&carried, &own);
        Ok(Some(CatalogReport {
            version: version(self.built_by.as_deref(), &carried),
            rules: carried.rules.len(),
            own_version: version(Some(OWN_VERSION), &own),
            changes: diff.changes,
        }))
    }
}

fn version(release: Option<&str>, catalog: &Ruleset) -> String {
    let mut digest = Sha256::new();
    for rule in catalog.rules() {
        for part in [
            &rule.id,
            &rule.version,
            &rule.fingerprint,
            &rule.title,
            &rule.deny_message,
            rule.severity.as_str(),
        ] {
            digest.update(part);
            digest.update([0]);
        }
    }
    let digest = hex::encode(&digest.finalize()[..4]);
    release.map_or_else(|| digest.clone(), |release| format!("{release}+{digest}"))
}
