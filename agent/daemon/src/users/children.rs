//! Starting one of our hidden subcommands for a user.

use anyhow::Result;
use hookward_adapters::setup::Home;
use hookward_events::Os;
use hookward_platform::user_child::{RunAs, UserChild, child};
use hookward_platform::users::{self, User};
use hookward_protocol::layout::Layout;

use crate::programs;

pub fn child_for<'a>(layout: &Layout, user: &'a User, subcommand: &'static str) -> Result<UserChild<'a>> {
    let program = programs::lasting_folder()?.join(format!("hookward{}", std::env::consts::EXE_SUFFIX));
    let run_as = if layout.machine && users::is_admin() { RunAs::TheUser } else { RunAs::ThisProcess };
    Ok(UserChild { program, subcommand, user, run_as })
}

/// `hookward probe-home`: it ends once the home and the agents' folders have answered, whatever they say.
pub fn serve_probe() {
    child::end_with_parent();
    let (path, env) = child::surroundings();
    let _ = std::fs::read_dir(&path).map(|mut entries| entries.next());
    let home = Home { os: Os::HOST, path: &path.to_string_lossy(), env: &env };
    for vendor in hookward_adapters::VENDORS {
        let _ = std::fs::metadata(vendor.setup.root(home));
    }
}
