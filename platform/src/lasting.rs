//! The path by which a program can still be found after an upgrade.
//!
//! Homebrew, Nix, Scoop, Snap and the like keep each version in a folder of its own, which goes away with that
//! version, and move a link to the newest. The system names a running program by the folder, not by the link.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{files, users};

/// The names of links that stand beside the versions' folders.
const SIBLING_LINKS: [&str; 2] = ["current", "latest"];
const PROFILES_IN_HOMES: [&str; 4] =
    [".nix-profile/bin", ".local/state/nix/profile/bin", ".guix-profile/bin", ".local/bin"];
const SHARED_PROFILES: [&str; 5] = [
    "/run/current-system/sw/bin",
    "/run/current-system/profile/bin",
    "/nix/var/nix/profiles/default/bin",
    "/usr/local/bin",
    "/usr/bin",
];

/// A folder that has `programs` of `folder` under names that outlast their version; `folder` itself if it has no
/// version in its name, or if no link to it is found.
pub fn folder(folder: &Path, programs: &[String]) -> PathBuf {
    let real = fs::canonicalize(folder.join(programs.first().map_or("", String::as_str))).ok();
    let Some(real) = real.as_deref().and_then(Path::parent).map(without_verbatim_prefix) else {
        return folder.to_owned();
    };
    let leads_here =
        |candidate: &PathBuf| programs.iter().all(|name| is_link_to(&candidate.join(name), &real.join(name)));
    let candidates = derived_links(&real).into_iter().chain(usual_folders());
    candidates
        .filter(|candidate| outlasts(candidate, &real))
        .find(leads_here)
        .unwrap_or_else(|| folder.to_owned())
}

/// Shells on Windows do not take the `\\?\` that resolving a path puts before it.
fn without_verbatim_prefix(path: &Path) -> PathBuf {
    path.to_str().and_then(|text| text.strip_prefix(r"\\?\")).map_or_else(|| path.to_owned(), PathBuf::from)
}

/// The places where package managers link to a version's folder, going by that folder's own path.
fn derived_links(real: &Path) -> Vec<PathBuf> {
    let mut links = Vec::new();
    for version in real.ancestors().filter(|folder| folder.file_name().is_some_and(has_digit)) {
        let (Some(package), Ok(inside)) = (version.parent(), real.strip_prefix(version)) else { continue };
        // Homebrew has PREFIX/Cellar/NAME/VERSION, and links it as PREFIX/opt/NAME and into PREFIX/bin.
        if let (Some(name), Some(prefix)) = (package.file_name(), package.ancestors().nth(2)) {
            links.push(prefix.join("opt").join(name).join(inside));
            links.push(prefix.join("bin"));
        }
        links.extend(SIBLING_LINKS.map(|link| package.join(link).join(inside)));
    }
    links
}

/// Fixed places come first, so that a service and a shell, whose `PATH` differs, agree where they can.
fn usual_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(home) = env::home_dir() {
        folders.extend(PROFILES_IN_HOMES.map(|profile| home.join(profile)));
        folders
            .extend(home.file_name().map(|user| Path::new("/etc/profiles/per-user").join(user).join("bin")));
    }
    folders.extend(SHARED_PROFILES.map(PathBuf::from));
    let started_as = env::args_os().next().map(PathBuf::from).filter(|path| path.components().count() > 1);
    let started_as = started_as.and_then(|path| std::path::absolute(path).ok());
    folders.extend(started_as.as_deref().and_then(Path::parent).map(Path::to_owned));
    folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    folders.retain(|folder| folder.is_absolute());
    folders
}

fn has_digit(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().iter().any(u8::is_ascii_digit)
}

/// Whether `real` may name a version where `candidate` names none. What they share says nothing of either.
fn outlasts(candidate: &Path, real: &Path) -> bool {
    let shared = candidate.iter().zip(real).take_while(|(one, other)| one == other).count();
    let is_version = |name: &std::ffi::OsStr| {
        let is_dotted_number = |three: &[u8]| matches!(three, [b'0'..=b'9', b'.', b'0'..=b'9']);
        name.as_encoded_bytes().windows(3).any(is_dotted_number)
    };
    // A profile in Nix's store lasts no longer than the package does.
    let is_in_store =
        candidate.iter().take(shared + 2).skip(shared.saturating_sub(1)).any(|name| name == "store");
    real.iter().skip(shared).any(has_digit) && !candidate.iter().skip(shared).any(is_version) && !is_in_store
}

/// An administrator's lines must not go through a link that a user could point elsewhere.
fn is_link_to(link: &Path, program: &Path) -> bool {
    let is_guarded = |path: &Path| matches!(files::replaceable_by_users(path), Ok(None));
    let target = fs::canonicalize(link).ok();
    target.is_some()
        && target == fs::canonicalize(program).ok()
        && (!users::is_admin() || is_guarded(link) || !is_guarded(program))
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_without_a_version_takes_the_place_of_one_with() {
        for (candidate, real, expected) in [
            ("/opt/homebrew/bin", "/opt/homebrew/Cellar/hookward/0.2.0/bin", true),
            ("/home/user1/.nix-profile/bin", "/nix/store/8c1f-hookward-0.2.0/bin", true),
            ("/snap/hookward/current/bin", "/snap/hookward/17/bin", true),
            ("/nix/store/77ab-user-environment/bin", "/nix/store/8c1f-hookward-0.2.0/bin", false),
            ("/opt/hookward/0.2/bin", "/opt/hookward/0.2.0/bin", false),
            ("/usr/local/bin", "/Library/Hookward/bin", false),
            ("/home/user1/bin", "/home/user1/build", false),
        ] {
            assert_eq!(outlasts(Path::new(candidate), Path::new(real)), expected, "{candidate} for {real}");
        }
    }
}
