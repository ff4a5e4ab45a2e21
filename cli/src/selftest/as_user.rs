//! The checks that a child of the daemon makes as an ordinary user.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use hookward_daemon::client::Client;
use hookward_daemon::programs;
use hookward_daemon::queries::Query;
use hookward_daemon::selftest::UserTest;
use hookward_daemon::state::State;
use hookward_platform::random;
use hookward_platform::user_child::child;
use hookward_platform::users::{self, User};

use super::check::Check;
use super::hook_lines;

/// Those that hold the device's credential, or other users' records.
const PRIVATE_FILES: [&str; 4] = ["identity.json", "settings.json", "store.db", "requests.json"];

/// `hookward selftest-as-user`.
pub fn serve_child() -> Result<()> {
    let UserTest { user, hook_files } = child::question()?;
    let mut checks = vec![
        Check::of("child", rights(&user)),
        Check::of("identity", identity(&user)),
        Check::of("state", state_is_closed(&State::of_machine())),
    ];
    checks.extend(hook_lines::check_all(&hook_files, &user));
    child::answer(&checks)
}

fn rights(user: &User) -> Result<String> {
    let own = users::current().id;
    ensure!(own == user.id, "it runs as {own}");
    ensure!(!users::is_admin(), "it has an administrator's rights");
    let groups = users::own_groups();
    ensure!(groups.iter().all(|group| *group == user.group), "it has the groups {groups:?}");
    ensure!(std::env::home_dir().as_ref() == Some(&user.home), "it has another home");
    Ok("it has that user's id, group and home, and no more".into())
}

fn identity(user: &User) -> Result<String> {
    hook_lines::check_call(Command::new(programs::path("hookward-hook")?), user)?;
    // Only an administrator may have the whole store checked.
    match Client::find().ask::<serde_json::Value>(Query::Verify) {
        Err(refusal) if refusal.to_string().contains("only an administrator") => {
            Ok("the daemon knows the caller by name, and takes them for no administrator".into())
        }
        Err(error) => Err(error),
        Ok(_) => bail!("the daemon takes the caller for an administrator"),
    }
}

/// Nothing is written: a file is only opened, and one that could be made is removed at once.
fn state_is_closed(state: &State) -> Result<String> {
    let hook = programs::path("hookward-hook")?;
    let folders = [&state.layout.state, &state.layout.config, &state.policy_folder(), &state.path("keys")];
    let mut folders = Vec::from_iter(folders.into_iter().cloned());
    folders.extend(hook.parent().map(Path::to_owned));
    folders.retain(|folder| folder.exists());
    if let Some(open) = folders.iter().find(|folder| takes_a_new_file(folder)) {
        bail!("they can add a file to {}", open.display());
    }

    // A program folder such as /usr/bin holds others' files too.
    let in_folder =
        |folder: &PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files =
        Vec::from_iter([&state.layout.state, &state.layout.config].into_iter().flat_map(in_folder));
    files.extend([hook, programs::path("hookward")?]);
    files.retain(|path| path.is_file());
    if let Some(open) = files.iter().find(|path| File::options().append(true).open(path).is_ok()) {
        bail!("they can write to {}", open.display());
    }
    if let Some(open) =
        PRIVATE_FILES.iter().map(|name| state.path(name)).find(|path| File::open(path).is_ok())
    {
        bail!("they can read {}", open.display());
    }
    Ok(format!(
        "they can change none of {} folders and {} files, and read no private one",
        folders.len(),
        files.len()
    ))
}

fn takes_a_new_file(folder: &Path) -> bool {
    let path = folder.join(format!(".hookward-selftest-{}", random::hex(8)));
    let was_made = File::create_new(&path).is_ok();
    let _ = fs::remove_file(path);
    was_made
}
