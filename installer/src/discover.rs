//! Whether an agent is installed, and which version, without running it and without walking any tree.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use hookward_adapters::setup::{Files, Home, Setup, version_numbers};
use hookward_events::Os;
use hookward_platform::files;
use serde_json::Value;

use crate::disk::Disk;
use crate::host::Host;

/// Where installers and package managers put programs. A service's `PATH` has few of them.
const UNIX_FOLDERS: &[&str] =
    &["/usr/local/bin", "/usr/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/snap/bin"];
const WINDOWS_FOLDERS: &[&str] =
    &["C:/Program Files/nodejs", "{apps}/npm", "{local}/Microsoft/WinGet/Links", "~/scoop/shims"];
const HOME_FOLDERS: &[&str] = &[
    "~/.local/bin",
    "~/bin",
    "~/.npm-global/bin",
    "~/.bun/bin",
    "~/.volta/bin",
    "~/.cargo/bin",
    "~/go/bin",
    "~/.nix-profile/bin",
    "~/Library/pnpm",
    "{local}/pnpm",
];
/// Folders with one Node.js in each entry, and the way from an entry to its programs.
const NODE_MANAGERS: &[(&str, &str)] = &[
    ("~/.nvm/versions/node", "bin"),
    ("{local}/fnm/node-versions", "installation/bin"),
    ("{data}/mise/installs/node", "bin"),
    ("~/.asdf/installs/nodejs", "bin"),
];
/// How far above a program its package's manifest may be.
const PACKAGE_DEPTH: usize = 4;
/// How many releases of Node.js are looked into, newest first.
const NODE_RELEASES: usize = 8;

#[derive(Debug, Default)]
pub struct Found {
    pub installed: bool,
    /// It has left something of its own in this home.
    pub used_here: bool,
    pub program: Option<PathBuf>,
    pub version: String,
}

/// Finds agents for one user.
pub struct Finder<'a> {
    disk: &'a Disk,
    os: Os,
    pub folders: Vec<PathBuf>,
}

impl<'a> Finder<'a> {
    pub fn new(host: &Host, disk: &'a Disk, home: Home) -> Self {
        let locate = |template: &&str| Setup::BASE.locate(template, home);
        let system = if host.os == Os::Windows { WINDOWS_FOLDERS } else { UNIX_FOLDERS };
        let nodes = NODE_MANAGERS.iter().flat_map(|(manager, programs)| {
            let manager = locate(manager);
            let mut releases = disk.names(&manager);
            releases.sort_by_cached_key(|release| Reverse(version_numbers(release.trim_start_matches('v'))));
            releases
                .into_iter()
                .take(NODE_RELEASES)
                .map(move |release| format!("{manager}/{release}/{programs}"))
        });
        let listed = host.search_path.iter().cloned().chain(HOME_FOLDERS.iter().map(locate)).chain(nodes);
        let mut folders = Vec::new();
        for folder in listed.chain(system.iter().map(locate)).map(|folder| disk.real(&folder)) {
            if !folders.contains(&folder) && folder.is_dir() {
                folders.push(folder);
            }
        }
        Self { disk, os: host.os, folders }
    }

    pub fn find(&self, setup: &Setup, home: Home) -> Found {
        let paths = |templates: &'static [&str]| {
            templates
                .iter()
                .filter(|template| setup.has_path(template, self.os))
                .map(|template| setup.locate(template, home))
        };
        let used_here = paths(setup.marks).any(|mark| self.disk.holds_more_than_ours(&mark));
        let extensions: &[&str] = if self.os == Os::Windows { &[".exe", ".cmd"] } else { &[""] };
        let names = || {
            setup
                .programs
                .iter()
                .flat_map(|name| extensions.iter().map(move |extension| format!("{name}{extension}")))
        };
        let mut programs = self
            .folders
            .iter()
            .flat_map(|folder| names().map(|name| folder.join(name)))
            .filter(|path| path.is_file());
        let program = programs.find_map(|program| {
            let packaged = package_version(setup, &program);
            (packaged.is_some() || used_here || !setup.common_name).then_some((program, packaged))
        });
        let recorded = paths(setup.version_files).find(|path| self.disk.exists(without_key(path)));
        let installed = used_here || program.is_some() || recorded.is_some();
        let (program, packaged) = program.unzip();
        let version = (packaged.flatten())
            .or_else(|| program.as_deref().and_then(version_in_path))
            .or_else(|| recorded.map(|path| self.recorded_version(&path)));
        Found {
            installed,
            used_here,
            program,
            version: version.filter(|version| is_version(version)).unwrap_or_default(),
        }
    }

    fn recorded_version(&self, path: &str) -> String {
        if let Some((file, key)) = path.rsplit_once(".json#") {
            return self.disk.document(&format!("{file}.json"))[key].as_str().unwrap_or_default().to_owned();
        }
        let key = match path.rsplit('.').next() {
            Some("json") => "version",
            Some("plist") => "CFBundleShortVersionString",
            _ => return self.disk.text(path).trim().to_owned(),
        };
        self.disk.document(path)[key].as_str().unwrap_or_default().to_owned()
    }
}

/// The version of the agent whose program or script this is, by its package or its folder.
pub fn version_of(setup: &Setup, program: &Path) -> Option<String> {
    package_version(setup, program).or_else(|| version_in_path(program)).filter(|version| is_version(version))
}

fn without_key(version_file: &str) -> &str {
    version_file.rfind(".json#").map_or(version_file, |start| &version_file[..start + ".json".len()])
}

/// A version comes from a file that its user can write, and goes to a console.
fn is_version(text: &str) -> bool {
    text.len() <= 64
        && text.contains('.')
        && text.starts_with(|first: char| first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-+".contains(&byte))
}

fn package_version(setup: &Setup, program: &Path) -> Option<String> {
    if setup.packages.is_empty() {
        return None;
    }
    let real = program.canonicalize().ok()?;
    let npm = |folder: PathBuf| {
        let manifest: Value =
            serde_json::from_str(&files::read_text(folder.join("package.json")).ok()?).ok()?;
        // A native program sits in a package of the same name with its platform added.
        let name = manifest["name"].as_str()?;
        let is_known = |package: &&str| {
            name.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        if !setup.packages.iter().any(is_known) {
            return None;
        }
        manifest["version"].as_str().map(str::to_owned)
    };
    let above = || real.ancestors().skip(1).take(PACKAGE_DEPTH);
    // On Windows, npm's programs are scripts beside `node_modules`.
    let beside = setup.packages.iter().map(|package| program.with_file_name("node_modules").join(package));
    above()
        .map(Path::to_owned)
        .chain(beside)
        .find_map(npm)
        .or_else(|| above().take(2).find_map(|prefix| python_version(setup, prefix)))
}

/// From the name of a `.dist-info` folder in the environment at `prefix`.
fn python_version(setup: &Setup, prefix: &Path) -> Option<String> {
    let names = |folder: &Path| {
        std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok())
    };
    let library = prefix.join("lib");
    let pythons = names(&library)
        .filter(|name| name.starts_with("python3"))
        .map(|name| library.join(name).join("site-packages"));
    let folders = pythons.chain([library.clone(), prefix.join("Lib/site-packages")]);
    folders.flat_map(|folder| names(&folder).collect::<Vec<_>>()).find_map(|name| {
        let (package, version) = name.strip_suffix(".dist-info")?.split_once('-')?;
        setup.packages.contains(&package).then(|| version.to_owned())
    })
}

/// Native installers and Homebrew link to a file or folder that is named for the version.
fn version_in_path(program: &Path) -> Option<String> {
    let real = program.canonicalize().ok()?;
    let holds_versions = |folder: &Path| {
        ["versions", "releases", "Caskroom", "Cellar"].iter().any(|name| folder.ends_with(name))
    };
    let versioned =
        real.ancestors().take(3).filter(|part| part.ancestors().skip(1).take(2).any(holds_versions));
    // Under `versions/node`, the number is that of Node.js.
    let own = versioned.filter(|part| !part.parent().is_some_and(|folder| folder.ends_with("node")));
    own.filter_map(|part| part.file_name()?.to_str()).find(|name| is_version(name)).map(str::to_owned)
}
