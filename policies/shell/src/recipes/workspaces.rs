//! The packages of a monorepo that `--workspace`, `--filter` and the like pick.

use serde_json::Value;

use super::RecipeSources;
use super::package::PackageJson;
use crate::wildcards::Matching;
use crate::{Dialect, FileKind, paths};

const MOST_PACKAGES: usize = 64;
const PNPM_FILE: &str = "pnpm-workspace.yaml";

pub(super) fn pnpm_root(nearest: &PackageJson, sources: &RecipeSources) -> Option<PackageJson> {
    let settings = sources.nearest(nearest.file.folder(), &[PNPM_FILE])?;
    PackageJson::parse(sources.first_in(settings.folder(), &["package.json"])?, sources)
}

pub(super) fn members(
    nearest: &PackageJson,
    program: &str,
    selectors: &[&str],
    sources: &RecipeSources,
) -> Option<Vec<PackageJson>> {
    let (root, patterns) = if program == "pnpm" {
        let file = sources.nearest(nearest.file.folder(), &[PNPM_FILE])?;
        (file.folder().to_owned(), super::task::parse_yaml(&file.text, sources)?.get("packages")?.clone())
    } else {
        let Some(listed) = nearest.json.get("workspaces") else {
            sources.mark_incomplete();
            return None;
        };
        (nearest.file.folder().to_owned(), listed.get("packages").unwrap_or(listed).clone())
    };
    let mut folders = Vec::new();
    let patterns = patterns.as_array()?.iter().filter_map(Value::as_str);
    for pattern in patterns.filter(|pattern| !pattern.starts_with('!')).take(MOST_PACKAGES) {
        let pattern = sources.absolute(pattern, &root);
        if pattern.contains('*') {
            let matches = sources.resolver.matches(&pattern, Matching::of_shell(Dialect::Posix));
            folders
                .extend(matches.into_iter().filter(|one| one.kind == FileKind::Folder).map(|one| one.path));
        } else {
            folders.push(pattern);
        }
    }
    if folders.len() > MOST_PACKAGES {
        folders.truncate(MOST_PACKAGES);
        sources.mark_incomplete();
    }
    let is_selected = |manifest: &PackageJson| {
        let name = manifest.json["name"].as_str().unwrap_or_default();
        let folder = manifest.file.folder();
        selectors.iter().take(MOST_PACKAGES).any(|selector| {
            // pnpm's dots add the packages that depend on one another, which are not followed.
            let selector =
                selector.trim_start_matches("...").trim_end_matches("...").trim_matches(['{', '}', '^']);
            let path = sources.absolute(selector, &root);
            selector.starts_with(['!', '['])
                || Matching::PLAIN.name(selector, name)
                || selector == paths::base_name(name)
                || paths::ancestors(folder).any(|folder| Matching::PLAIN.path(&path, folder))
        })
    };
    let files = folders.iter().filter_map(|folder| sources.first_in(folder, &["package.json"]));
    Some(files.filter_map(|file| PackageJson::parse(file, sources)).filter(is_selected).collect())
}
