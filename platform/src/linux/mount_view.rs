//! The files that another process sees, as far as its table of mounts tells. Reading that touches no file system.

use std::path::{Path, PathBuf};

pub struct MountView(Vec<Mount>);

struct Mount {
    device: String,
    /// The folder of that device that is shown.
    source: PathBuf,
    point: PathBuf,
}

impl MountView {
    /// From the text of `/proc/PID/mountinfo`. Escapes are left in, since paths are only compared.
    pub fn parse(mountinfo: &str) -> Self {
        let mount = |line: &str| {
            let [_, _, device, source, point, ..] = Vec::from_iter(line.split(' '))[..] else { return None };
            Some(Mount { device: device.into(), source: source.into(), point: point.into() })
        };
        Self(mountinfo.lines().filter_map(mount).collect())
    }

    /// Whether `path` is the same file here as in `other`.
    pub fn shares(&self, other: &Self, path: &Path) -> bool {
        self.origin(path).is_some_and(|origin| Some(origin) == other.origin(path))
    }

    /// The folders that are shown, each as its own device names it.
    pub fn sources(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|mount| mount.source.as_path())
    }

    fn origin(&self, path: &Path) -> Option<(&str, PathBuf)> {
        // Of two mounts at one point, this takes the later, which is the one in effect.
        let covering = self.0.iter().filter(|mount| path.starts_with(&mount.point));
        let mount = covering.max_by_key(|mount| mount.point.as_os_str().len())?;
        Some((&mount.device, mount.source.join(path.strip_prefix(&mount.point).ok()?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sandbox_shares_what_it_binds_and_a_container_does_not() {
        let host = MountView::parse("20 1 8:1 / / rw - ext4 /dev/sda1 rw");
        let sandbox =
            MountView::parse("9 1 0:40 / / rw - tmpfs t rw\n10 9 8:1 /usr /usr ro - ext4 /dev/sda1 rw");
        let container =
            MountView::parse("9 1 0:41 / / rw - overlay o rw\n10 9 8:1 /srv/usr /usr rw - ext4 d rw");
        let hook = Path::new("/usr/bin/hookward-hook");
        assert!(sandbox.shares(&host, hook) && !sandbox.shares(&host, Path::new("/etc")));
        assert!(!container.shares(&host, hook) && !MountView::parse("").shares(&MountView::parse(""), hook));
    }
}
