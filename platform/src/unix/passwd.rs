//! Accounts without the C library. A static program cannot load the modules that reach a directory, so it reads
//! the local accounts itself and asks the system's own `getent` for the rest.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::users::User;
use crate::{files, process};

const DIRECTORY_DEADLINE: Duration = Duration::from_secs(10);

pub struct Passwd<'a> {
    pub file: &'a str,
    /// The first of these that exists is run.
    pub getent: &'a [&'a str],
}

impl Passwd<'_> {
    pub const SYSTEM: Self = Self { file: "/etc/passwd", getent: &["/usr/bin/getent", "/bin/getent"] };

    pub fn local(&self) -> Vec<User> {
        files::read_text(self.file).unwrap_or_default().lines().filter_map(parse).collect()
    }

    /// `key` is a name or an id.
    pub fn find(&self, key: &str, is_wanted: impl Fn(&User) -> bool) -> Option<User> {
        self.local().into_iter().find(&is_wanted).or_else(|| {
            let mut command = Command::new(self.getent.iter().find(|path| Path::new(path).exists())?);
            command.env_clear().args(["passwd", key]);
            let output = process::run(command, None, Vec::new(), DIRECTORY_DEADLINE).ok()?;
            String::from_utf8_lossy(&output.stdout).lines().filter_map(parse).find(&is_wanted)
        })
    }
}

pub fn parse(line: &str) -> Option<User> {
    let [name, _, id, group, _, home, ..] = Vec::from_iter(line.split(':'))[..] else { return None };
    let user =
        User { name: name.into(), id: id.parse().ok()?, group: group.parse().ok()?, home: home.into() };
    // These start a comment, or a reference to a directory. An empty name stands for no proven user.
    name.starts_with(|first| !"#+-".contains(first)).then_some(user)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_account_that_the_file_lacks_comes_from_getent() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("passwd");
        std::fs::write(&file, "#old:x:7:7::/old:\n\n+::::::\nlocal:x:7:8:A, B:/home/local:/bin/sh\n")
            .unwrap();
        let passwd = Passwd { file: file.to_str().unwrap(), ..Passwd::SYSTEM };
        let local = User { name: "local".into(), id: 7, group: 8, home: "/home/local".into() };
        assert_eq!(passwd.find("7", |user| user.id == 7), Some(local));
        assert_eq!(passwd.find("no such", |user| user.name == "no such"), None);
        if cfg!(target_os = "linux") {
            assert_eq!(passwd.find("0", |user| user.id == 0), Some(crate::users::by_id(0)));
        }
        assert_eq!(Passwd { getent: &[], ..passwd }.find("0", |user| user.id == 0), None);
    }
}
