//! The installer against machines that are folders.

mod contract;
mod coverage;
mod discovery;
mod editing;
mod fleet;
mod lines;
mod locks;
mod manual;
mod moved;
mod unreadable;
mod vscode;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use hookward_adapters::Vendor;
use hookward_events::{AgentChoices, Coverage, CoverageState, Os};
use hookward_platform::files;
use hookward_platform::users::User;
use serde_json::Value;

use crate::document::Format;
use crate::host::{Host, Person};
use crate::ledger::Memory;
use crate::pass::{Action, Job};
use crate::{ChangeKind, Report, Site, change, survey};

struct Machine {
    folder: tempfile::TempDir,
    host: Host,
    people: Vec<Person>,
}

fn vendor(id: &str) -> &'static Vendor {
    hookward_adapters::vendor(id).unwrap()
}

impl Machine {
    /// With one user, `dev`.
    fn new(os: Os, managed: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let host = Host::of(&Site { managed, ..Site::default() }).staged(folder.path().into(), os);
        let mut machine =
            Self { host: Host { state: folder.path().join("state"), ..host }, folder, people: Vec::new() };
        machine.add_user("dev");
        machine
    }

    fn managed() -> Self {
        Self::new(Os::Linux, true)
    }

    fn user() -> Self {
        Self::new(Os::Linux, false)
    }

    fn add_user(&mut self, name: &str) {
        let homes = match self.host.os {
            Os::Linux => "/home",
            Os::Macos => "/Users",
            Os::Windows => "C:/Users",
        };
        let home = format!("{homes}/{name}");
        self.make_folder(&home);
        self.people.push(Person {
            user: User { name: name.into(), id: 1000, group: 1000, home: home.into() },
            env: Vec::new(),
        });
    }

    /// `~` is the home of `dev`.
    fn path(&self, path: &str) -> PathBuf {
        let home =
            self.people.first().map(|person| person.user.home.display().to_string()).unwrap_or_default();
        self.host.disk(&Memory::default()).real(&path.replacen('~', &home, 1))
    }

    fn make_folder(&self, path: &str) {
        files::create_dirs(self.path(path), 0o755).unwrap();
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(path);
        files::create_dirs(path.parent().unwrap(), 0o755).unwrap();
        files::write_atomic(path, bytes, 0o644).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn value(&self, path: &str) -> Value {
        Format::of(path).parse(&self.read(path)).unwrap()
    }

    /// Changes a file as another program would.
    fn edit(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let mut value = self.value(path);
        change(&mut value);
        self.write(path, Format::of(path).rewrite(&self.read(path), &value).unwrap());
    }

    fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.path(path)).unwrap().permissions().mode() & 0o777
    }

    fn choose(&mut self, agent: &str, choose: impl FnOnce(&mut AgentChoices)) {
        choose(self.host.choices.entry(agent.into()).or_default());
    }

    fn request(&self, agent: &str, action: Action) -> Report {
        change::on_request(&self.host, &self.people, &[Job::new(vendor(agent), action)])
    }

    fn install(&self, agent: &str) -> Vec<ChangeKind> {
        kinds(self.request(agent, Action::Insist))
    }

    fn uninstall(&self, agent: &str) -> Vec<ChangeKind> {
        kinds(self.request(agent, Action::Unhook))
    }

    fn converge(&self) -> Report {
        change::converge(&self.host, &self.people)
    }

    fn rows(&self, named: &[String]) -> Vec<Coverage> {
        survey::rows(&self.host, survey::everyone(&self.host, &self.people, named, None))
    }

    fn status(&self, agent: &str) -> Coverage {
        self.rows(&[agent.into()]).into_iter().find(|row| row.agent == agent).unwrap()
    }

    #[track_caller]
    fn assert_state(&self, agent: &str, state: CoverageState, words: &str) {
        let row = self.status(agent);
        assert!(
            row.state == state && row.reason.contains(words),
            "{agent}: wanted {state} for {words:?}, got {row:#?}"
        );
        assert_eq!(row.remedy.is_empty(), !state.is_alarm(), "{row:#?}");
    }

    /// Every folder, and every file with its text. A managed uninstall leaves its suspension in our state.
    fn snapshot(&self) -> BTreeMap<PathBuf, Option<String>> {
        let mut found = BTreeMap::new();
        let mut folders = vec![self.folder.path().to_owned()];
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let text = fs::read(&path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
                found.insert(path.strip_prefix(self.folder.path()).unwrap().to_owned(), text);
                folders.extend(path.is_dir().then_some(path));
            }
        }
        found.retain(|path, _| !(self.host.managed && path.starts_with("state")));
        found
    }
}

#[track_caller]
fn kinds(report: Report) -> Vec<ChangeKind> {
    assert_eq!(report.errors, [""; 0]);
    report.changes.iter().map(|change| change.kind).collect()
}
