//! The machine that a command acts on, this one or a staged one, and the person whose home it looks at.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::bail;
use hookward_adapters::Vendor;
use hookward_adapters::setup::locks::Locks;
use hookward_adapters::setup::{HOOK_PROGRAM, Home, PerOs, View};
use hookward_events::{AgentChoices, Os, Scope};
use hookward_platform::files;
pub use hookward_platform::files::slashed;
use hookward_platform::users::{self, User};
use serde::{Deserialize, Serialize};

use crate::disk::Disk;
use crate::ledger::Memory;
use crate::site::{Site, Variable};

/// Where packages put the programs and the machine's state. Staged files name these.
const PACKAGED_PROGRAMS: PerOs =
    PerOs { linux: "/usr/bin", macos: "/Library/Hookward/bin", windows: "C:/Program Files/Hookward" };
const PACKAGED_STATE: PerOs = PerOs {
    linux: "/var/lib/hookward",
    macos: "/Library/Hookward/state",
    windows: "C:/ProgramData/Hookward/state",
};
pub static NO_LOCKS: Locks = Locks::NONE;
const HOMES: PerOs = PerOs { linux: "/home", macos: "/Users", windows: "C:/Users" };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Host {
    pub os: Os,
    /// The folder that stands for `/` and `C:\`.
    pub root: Option<PathBuf>,
    pub managed: bool,
    /// The path of `hookward-hook`, as hook lines name it.
    pub program: String,
    /// Our state folder on this machine, so under `root` if there is one.
    pub state: PathBuf,
    pub choices: BTreeMap<String, AgentChoices>,
    /// See [`Site::unreadable`].
    #[serde(default)]
    pub unreadable: Vec<String>,
    /// See [`Site::locks`]. They come of every user's settings, so no user's child is told them.
    #[serde(skip)]
    pub locks: BTreeMap<String, Locks>,
    pub report_only: bool,
    pub dry_run: bool,
    /// Files that are not repaired for now.
    pub leave_alone: Vec<PathBuf>,
    /// The folders of `PATH`.
    pub search_path: Vec<String>,
    /// See [`Site::moved`]. A user's child is told only their own.
    #[serde(skip)]
    pub moved: BTreeMap<String, Vec<Variable>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Person {
    pub user: User,
    /// Their variables, where we know them.
    pub env: Vec<(String, String)>,
}

/// Where a user's own installs are remembered, unless their site says otherwise.
pub fn own_state(user: &User) -> PathBuf {
    user.home.join(".hookward")
}

fn program_in(folder: &str, os: Os) -> String {
    format!("{}/{HOOK_PROGRAM}{}", folder.trim_end_matches('/'), if os == Os::Windows { ".exe" } else { "" })
}

impl Host {
    pub fn of(site: &Site) -> Self {
        let path = std::env::var_os("PATH").unwrap_or_default();
        Self {
            os: Os::HOST,
            root: None,
            managed: site.managed,
            program: program_in(&slashed(&site.programs), Os::HOST),
            state: site.state.clone(),
            choices: site.choices.clone(),
            unreadable: site.unreadable.clone(),
            locks: site.locks.clone(),
            report_only: site.report_only,
            dry_run: false,
            leave_alone: Vec::new(),
            moved: site.moved.clone(),
            search_path: std::env::split_paths(&path)
                .filter(|folder| folder.is_absolute())
                .map(|folder| slashed(&folder))
                .collect(),
        }
    }

    /// A machine of system `os`, with Hookward's package on it, whose files are under `root`.
    pub fn staged(self, root: PathBuf, os: Os) -> Self {
        let program = program_in(PACKAGED_PROGRAMS.on(os), os);
        let moved = BTreeMap::new();
        let mut host = Self {
            os,
            moved,
            root: Some(root),
            program,
            report_only: false,
            search_path: Vec::new(),
            ..self
        };
        let own = slashed(own_state(&host.caller().user));
        host.state =
            host.disk(&Memory::default()).real(if host.managed { PACKAGED_STATE.on(os) } else { &own });
        host
    }

    pub fn disk(&self, memory: &Memory) -> Disk {
        Disk::new(self.root.clone(), memory)
    }

    pub fn choices(&self, vendor: &Vendor) -> AgentChoices {
        self.choices.get(vendor.id).copied().unwrap_or_default()
    }

    /// Whoever runs this program, with the home and the variables that their agents would see.
    pub fn caller(&self) -> Person {
        let mut user = users::current();
        if self.os != Os::HOST {
            user.home = format!("{}/{}", HOMES.on(self.os), user.name).into();
            return Person { user, env: Vec::new() };
        }
        user.home = std::env::home_dir().filter(|home| home.is_absolute()).unwrap_or(user.home);
        let mut names: Vec<&str> =
            hookward_adapters::VENDORS.iter().flat_map(|vendor| vendor.setup.variables()).collect();
        names.sort_unstable();
        names.dedup();
        let env = names.into_iter().filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)));
        Person { user, env: env.collect() }
    }

    /// The people whose homes a command covers.
    pub fn people(&self) -> Vec<Person> {
        match (self.managed, &self.root) {
            (true, Some(_)) => Vec::new(),
            (true, None) if users::is_admin() => {
                users::people().into_iter().map(|user| Person { user, env: Vec::new() }).collect()
            }
            _ => vec![self.caller()],
        }
    }

    /// One agent at managed scope, with no version and no claims. A caller sets what it knows.
    pub fn view<'a>(&'a self, vendor: &'static Vendor, disk: &'a Disk, home: Home<'a>) -> View<'a> {
        let choices = self.choices(vendor);
        let scope = Scope::Managed;
        let program = &self.program;
        View {
            vendor,
            scope,
            home,
            user: "",
            files: disk,
            choices,
            unreadable: &self.unreadable,
            locks: self.locks.get(vendor.id).unwrap_or(&NO_LOCKS),
            program,
            version: "",
            claimed: &[],
            settings: None,
        }
    }

    /// The view from no home at all.
    pub fn no_home(&self) -> Home<'static> {
        Home { os: self.os, path: "/nonexistent", env: &[] }
    }

    /// Every user's agent runs this program, so whoever can replace it can act as any of them.
    pub fn check_program(&self) -> anyhow::Result<()> {
        let hook = Path::new(&self.program);
        let remedy = format!(
            "Install Hookward's package, or copy both programs to {} as an administrator, and run it from there",
            PACKAGED_PROGRAMS.on(self.os)
        );
        for program in [hook, &self.main_program()] {
            match files::replaceable_by_users(program) {
                Err(error) => {
                    bail!("cannot use {} for the whole machine: {error}. {remedy}", program.display())
                }
                Ok(Some(part)) => bail!(
                    "refusing to use {} for the whole machine: an ordinary user could replace it, through {}. {remedy}",
                    program.display(),
                    part.display()
                ),
                Ok(None) => {}
            }
        }
        match closed_to_users(hook, 0o001, None) {
            Some(part) => bail!(
                "ordinary users cannot run {}, because of the mode of {}. {remedy}",
                hook.display(),
                part.display()
            ),
            None => Ok(()),
        }
    }

    /// `hookward`, beside the hook.
    pub fn main_program(&self) -> PathBuf {
        Path::new(&self.program).with_file_name(format!("hookward{}", std::env::consts::EXE_SUFFIX))
    }
}

/// The file or folder, below `root`, whose mode keeps everyone else from having `bits` on `path`.
pub fn closed_to_users(path: &Path, bits: u32, root: Option<&Path>) -> Option<PathBuf> {
    let parts = path.ancestors().take_while(|part| Some(*part) != root);
    let is_closed = |part: &&Path| {
        let needed = if *part == path { bits } else { 0o001 };
        part.metadata()
            .ok()
            .as_ref()
            .and_then(files::rights)
            .is_some_and(|rights| rights.mode & needed != needed)
    };
    parts.filter(is_closed).last().map(Path::to_owned)
}
