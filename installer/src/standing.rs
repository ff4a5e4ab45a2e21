//! Whether an agent will really run our hook at one scope.

use std::path::Path;

use hookward_adapters::setup::{Content, Edit, Fault, Files, HOOK_PROGRAM, View, Want, is_older};
use hookward_events::{Os, Scope, time};
use hookward_platform::{files, users};
use serde_json::Value;

use crate::disk::Disk;
use crate::document::Flaw;
use crate::host::closed_to_users;
use crate::merge::Zones;

/// How many ways of reading a program's path out of a line are tried.
const READINGS: usize = 6;

pub enum Standing {
    Absent,
    Faulty(Fault),
    Sound { since: Option<String>, gaps: Vec<String> },
}

pub struct Inspector<'a> {
    pub disk: &'a Disk,
    /// The agent's version, as this user has it.
    pub version: &'a str,
    pub is_installed: bool,
    pub has_home: bool,
}

pub fn install_command(view: &View) -> String {
    let managed = if view.scope == Scope::Managed { " --managed" } else { "" };
    let settings = view.settings.map(|path| format!(" --settings {path}")).unwrap_or_default();
    format!("`hookward hook install{managed} --agent {}{settings}`", view.vendor.id)
}

impl Inspector<'_> {
    fn wants(&self, view: &View) -> Vec<Want> {
        let mut wants = view.wants();
        wants.retain(|want| want.content.is_wanted() && !want.optional && (self.has_home || !want.in_home));
        wants
    }

    pub fn standing(&self, view: &View) -> Standing {
        let wants = self.wants(view);
        // Where no home is in sight, as among staged files, the policy that enables a plugin stands for it.
        let is_policy_alone =
            !self.has_home && view.scope == Scope::Managed && view.setup().managed.is_in_homes();
        let holds_hook = |want: &&Want| match is_policy_alone {
            true => self.loose_pins(std::slice::from_ref(want)).is_empty(),
            false => want.runs_hook && self.has_ours(view, want),
        };
        let Some(hook) = wants.iter().find(holds_hook) else {
            return Standing::Absent;
        };
        // The lines may name a copy of the program other than the one beside us, and work all the same.
        let others = || named_programs(&self.disk.text(&hook.path), view.home.os).into_iter();
        let is_named = |program: &str| {
            let view = View { program, ..*view };
            self.wants(&view).iter().any(|want| want.path == hook.path && self.is_intact(&view, want))
        };
        let moved =
            if self.is_intact(view, hook) { None } else { others().find(|program| is_named(program)) };
        let since = self.modified(&hook.path);
        let view = &View { program: moved.as_deref().unwrap_or(view.program), ..*view };
        let wants = if moved.is_some() { self.wants(view) } else { wants };

        let fault = (wants.iter().find_map(|want| self.unloadable(view, want)))
            .or_else(|| self.obstacle(view))
            .or_else(|| {
                wants.iter().find(|want| !self.is_intact(view, want)).map(|want| incomplete(view, want))
            })
            .or_else(|| self.missing_program(view))
            .or_else(|| (view.setup().inspect)(view));
        fault.map_or_else(|| Standing::Sound { since, gaps: self.loose_pins(&wants) }, Standing::Faulty)
    }

    /// What would stop a hook that is not there yet.
    pub fn foreseen(&self, view: &View) -> Option<Fault> {
        let wants = self.wants(view);
        let unloadable = wants
            .iter()
            .filter(|want| !want.content.is_ours_alone())
            .find_map(|want| self.unloadable(view, want));
        // A switch that the install would pin is no obstacle.
        let pinned = |at: &str| {
            wants.iter().flat_map(edits).any(|edit| matches!(edit, Edit::Pin { .. }) && edit.at() == at)
        };
        let mut switches =
            view.setup().switches.iter().filter(|switch| !pinned(switch.unless.unwrap_or(switch.setting).at));
        unloadable
            .or_else(|| self.stopped(view))
            .or_else(|| switches.find_map(|switch| switch.fault(view)))
            .or_else(|| (view.setup().inspect)(view))
    }

    fn obstacle(&self, view: &View) -> Option<Fault> {
        self.stopped(view).or_else(|| view.setup().switches.iter().find_map(|switch| switch.fault(view)))
    }

    /// An agent that is too old, or that a neighbouring file keeps from starting.
    fn stopped(&self, view: &View) -> Option<Fault> {
        let name = view.vendor.name;
        let oldest = view.setup().placement(view.scope).oldest;
        if is_older(self.version, oldest) {
            return Some(Fault::new(
                format!("{name} {} is too old to run the hook.", self.version),
                format!("Update it to {oldest} or later."),
            ));
        }
        view.setup().vital_files.iter().flat_map(|template| view.paths(template)).find_map(|path| {
            let wrong_type = || {
                if !view.setup().checks_types {
                    return None;
                }
                let (place, flaw) = self.malformed_entry(view, &path, &["/hooks".to_owned()])?;
                Some(Flaw(format!("{place}in one of its hooks, {flaw}")))
            };
            let flaw = self.flaw(view, &path).or_else(wrong_type)?;
            Some(Fault::new(
                format!("{name} does not start, because of {path}: {flaw}."),
                format!("Fix {path}."),
            ))
        })
    }

    /// The place of the first hook under `zones` that has a value of the wrong type, and what is wrong.
    fn malformed_entry(&self, view: &View, path: &str, zones: &[String]) -> Option<(String, &'static str)> {
        let document = self.disk.document(path);
        let lists = Zones { pointers: zones, owner: &view.owner() }.lists(&document);
        lists.iter().find_map(|list| {
            let mut entries = document.pointer(list)?.as_array()?.iter().enumerate();
            let (index, flaw) = entries.find_map(|(index, entry)| Some((index, malformed(entry)?)))?;
            Some((view.place(path, &format!("{list}/{index}")), flaw))
        })
    }

    /// Why the agent could not load the settings file at `path`.
    fn flaw(&self, view: &View, path: &str) -> Option<Flaw> {
        self.disk.flaw(path, view.setup().syntax).map(Flaw)
    }

    fn has_ours(&self, view: &View, want: &Want) -> bool {
        let document = self.disk.document(&want.path);
        match (&want.content, self.disk.read(&want.path)) {
            (_, Ok(None)) => false,
            (content, _) if content.is_ours_alone() => true,
            (Content::Document { zones, .. }, _) if !document.is_null() => {
                Zones { pointers: zones, owner: &view.owner() }.has_ours(&document)
            }
            // An unreadable file may hold our hook, and the agent cannot read it either.
            (_, Err(_)) => true,
            _ => self.disk.text(&want.path).contains(HOOK_PROGRAM),
        }
    }

    /// Whether the file has our entries as we write them. Pins are judged by their effect instead.
    fn is_intact(&self, view: &View, want: &Want) -> bool {
        match &want.content {
            Content::Text { text, .. } => {
                text.as_deref().is_none_or(|text| self.disk.text(&want.path) == text)
            }
            Content::Document { zones, .. } => {
                let needed: Vec<Edit> = edits(want)
                    .filter(|edit| matches!(edit, Edit::Entry { .. } | Edit::Header { .. }))
                    .cloned()
                    .collect();
                let document = self.disk.document(&want.path);
                let zones = Zones { pointers: zones, owner: &view.owner() };
                needed.is_empty()
                    || zones
                        .merge(&document, &needed, &mut Vec::new())
                        .is_ok_and(|merged| merged == *document)
            }
        }
    }

    /// A file that is there, and that the agent will skip or reject.
    fn unloadable(&self, view: &View, want: &Want) -> Option<Fault> {
        let name = view.vendor.name;
        let path = &want.path;
        let real = self.disk.real(&want.path);
        let fault = |cause: String, remedy: &str| {
            Some(Fault::new(cause, format!("{remedy}, then run {}.", install_command(view))))
        };
        if !want.in_home
            && let Some(part) = closed_to_users(&real, 0o004, self.disk.root.as_deref())
            && real.exists()
        {
            return fault(
                format!("{path} is unreadable to ordinary users, because of the mode of {}.", part.display()),
                "Let everyone read it",
            );
        }
        let rights = real.metadata().ok().as_ref().and_then(files::rights);
        if let Some(rights) = rights {
            let foreign = rights.owner != users::ADMIN && self.disk.root.is_none();
            let linked = want.content.is_ours_alone() && real.is_symlink();
            if !want.in_home && view.setup().checks_owner && (foreign || linked || rights.mode & 0o022 != 0) {
                let cause = format!(
                    "{name} skips {path}: it is a link, has an owner other than root, or is writable by others."
                );
                return fault(cause, "Make it a file of root's with mode 644");
            }
            if matches!(want.content, Content::Text { script: true, .. })
                && view.home.os != Os::Windows
                && rights.mode & 0o100 == 0
            {
                return fault(format!("{path} is not executable."), "Make it executable");
            }
        }
        let Content::Document { zones, .. } = &want.content else { return None };
        if let Some(flaw) = self.flaw(view, path) {
            return fault(format!("{name} cannot load {path}: {flaw}."), "Fix the file");
        }
        if view.setup().inspects_entries {
            return None;
        }
        let (place, flaw) = self.malformed_entry(view, path, zones)?;
        fault(
            format!("{name} may be ignoring {path}: {place}in someone else's hook, {flaw}."),
            "Fix that entry",
        )
    }

    fn missing_program(&self, view: &View) -> Option<Fault> {
        let program = view.program;
        let real = self.disk.real(view.program);
        let problem = match real.metadata() {
            // A staged folder gets its programs from the package.
            Err(_) if self.disk.root.is_some() => return None,
            Ok(metadata) if metadata.is_file() => {
                let runs = files::rights(&metadata).is_none_or(|rights| rights.mode & 0o111 != 0);
                let for_all = view.scope != Scope::Managed
                    || closed_to_users(&real, 0o001, self.disk.root.as_deref()).is_none();
                if view.home.os == Os::Windows || (runs && for_all) {
                    return None;
                }
                "is not executable"
            }
            _ => "is missing or out of reach",
        };
        Some(Fault::new(
            format!("The hook's program, {program}, {problem}."),
            format!("Install Hookward again, then run {}.", install_command(view)),
        ))
    }

    fn loose_pins(&self, wants: &[Want]) -> Vec<String> {
        let pins = wants.iter().flat_map(|want| edits(want).map(move |edit| (&want.path, edit)));
        pins.filter_map(|(path, edit)| match edit {
            Edit::Pin { at, value } if self.disk.document(path).pointer(at) != Some(value) => Some(format!(
                "`{}` is not pinned to {value} in {path}",
                at.trim_start_matches('/').replace('/', ".")
            )),
            _ => None,
        })
        .collect()
    }

    fn modified(&self, path: &str) -> Option<String> {
        let modified = Path::metadata(&self.disk.real(path)).ok()?.modified().ok()?;
        Some(time::format(modified.duration_since(std::time::UNIX_EPOCH).ok()?.as_millis().try_into().ok()?))
    }
}

fn edits(want: &Want) -> std::slice::Iter<'_, Edit> {
    match &want.content {
        Content::Document { edits, .. } => edits.iter(),
        Content::Text { .. } => [].iter(),
    }
}

fn incomplete(view: &View, want: &Want) -> Fault {
    let is_consent = want.in_home && !want.runs_hook && matches!(want.content, Content::Document { .. });
    let cause = if is_consent {
        "lacks the user's consent to the hook"
    } else {
        "lacks part of the hook, or holds a changed one"
    };
    Fault::new(format!("{} {cause}.", want.path), format!("Run {}.", install_command(view)))
}

/// A wrong type in one entry can make a host drop the whole file.
fn malformed(entry: &Value) -> Option<&'static str> {
    let is_wrong = |key: &str, is_right: fn(&Value) -> bool| {
        entry.get(key).is_some_and(|value| !value.is_null() && !is_right(value))
    };
    let checks = [
        (is_wrong("matcher", Value::is_string), "`matcher` is not a string"),
        (is_wrong("command", Value::is_string), "`command` is not a string"),
        (is_wrong("timeout", Value::is_number), "`timeout` is not a number"),
        (is_wrong("hooks", Value::is_array), "`hooks` is not a list"),
    ];
    let own = checks.into_iter().find_map(|(wrong, flaw)| wrong.then_some(flaw));
    own.or_else(|| entry.get("hooks")?.as_array()?.iter().find_map(malformed))
}

/// The paths that the first mention of our program in a file could be read as, whatever quoted it.
fn named_programs(text: &str, os: Os) -> Vec<String> {
    let line = text
        .split(HOOK_PROGRAM)
        .find(|before| before.ends_with(['/', '\\']))
        .and_then(|before| before.lines().last());
    let line = line.unwrap_or_default();
    let starts = line.rmatch_indices([' ', '"', '\'']).filter_map(|(at, _)| line.get(at + 1..));
    let folders = starts.filter(|rest| rest.starts_with('/') || rest.get(1..2) == Some(":")).take(READINGS);
    folders
        .map(|folder| match os {
            Os::Windows => format!(
                "{}{HOOK_PROGRAM}.exe",
                folder.replace("\\\"", "").replace(['"', '^'], "").replace("\\\\", "/").replace('\\', "/")
            ),
            _ => format!("{folder}{HOOK_PROGRAM}"),
        })
        .collect()
}
