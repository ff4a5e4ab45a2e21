//! Look-ups are made with the user's rights and never with root's, and a dead mount holds up no hook.

use std::fs;
use std::os::unix::fs::symlink;

use super::dead_mount::{DeadMount, Kind};
use super::{EVE, fleet, is_denied, shell};
use crate::endpoint::{run, write};
use crate::tool_call::DEV;

live! {
    root_opens_nothing_for_a_look_up => opening();
    a_dead_mount_holds_up_no_hook_and_loses_no_deny => hanging();
}

/// The files below `folder` that a process has opened since this was made.
struct Opens(nix::sys::inotify::Inotify);

impl Opens {
    fn in_folder(folder: &str) -> Self {
        use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
        let watch = Inotify::init(InitFlags::IN_NONBLOCK).unwrap();
        watch.add_watch(folder, AddWatchFlags::IN_OPEN).unwrap();
        Self(watch)
    }

    fn take(&self) -> usize {
        self.0.read_events().map_or(0, |events| events.len())
    }
}

fn opening() {
    let mut fleet = fleet();
    // Only root and dev can enter it.
    write("/srv/private/run.sh", "touch forbidden\n");
    run("chown -R dev /srv/private");
    run("chmod 700 /srv/private");
    symlink("/srv/private/run.sh", "/home/eve/run.sh").unwrap();
    let opens = Opens::in_folder("/srv/private");
    for _ in 0..2 {
        for command in ["sh /home/eve/run.sh", "sh /srv/private/run.sh", "sh /srv/private/*.sh"] {
            assert!(!is_denied(EVE, "a", command), "{command}");
        }
        assert_eq!(opens.take(), 0);
        assert!(is_denied(DEV, "a", "sh /srv/private/run.sh"));
        assert!(opens.take() > 0);
        fleet.daemon = None;
    }

    // Git refuses a repository that is another user's, so it names the file only if it runs as the owner.
    write(
        &format!("{}/policy.toml", crate::fleet::POLICY_FOLDER),
        "mode = 'enforce'\nenforce = ['destructive.*']\n",
    );
    fleet.publish();
    run("hookward sync");
    shell(DEV, "cd && git init -q work && cd work && touch plan.md");
    assert!(is_denied(DEV, "b", "git -C /home/dev/work clean -f"));
    assert!(shell(DEV, "hookward why").contains("plan.md"));
}

fn hanging() {
    let mut fleet = fleet();
    fs::create_dir_all("/srv/dead").unwrap();
    let _mount = DeadMount::over("/srv/dead", Kind::Folder);
    for _ in 0..2 {
        assert!(!is_denied(DEV, "a", "sh /srv/dead/run.sh"));
        assert!(is_denied(DEV, "b", "sh /srv/dead/run.sh; touch forbidden"));
        fleet.daemon = None;
    }
}
