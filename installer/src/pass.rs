//! One pass over the machine's files or over one home: plan each file, remember how to undo it, write it.

use std::fs;

use anyhow::{Context, anyhow, bail};
use hookward_adapters::Vendor;
use hookward_adapters::setup::{Content, Files, Home, NEIGHBOUR_CLAIM, View, Want};
use hookward_events::Scope;
use hookward_platform::files;
use serde::{Deserialize, Serialize};

use crate::apply::{FileSwap, Target};
use crate::discover::Finder;
use crate::disk::Disk;
use crate::host::{Host, slashed};
use crate::ledger::{Claims, Memory, Pins, Record};
use crate::plan::{digest, plan};
use crate::{Change, ChangeKind, Report};

/// How often a file that someone else keeps changing is planned again.
const ATTEMPTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// In machine policy, and in each home where the agent is found.
    Hook,
    /// Whether or not the agent is found.
    Insist,
    Unhook,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub agent: String,
    pub action: Action,
    pub env: Vec<(String, String)>,
    pub settings: Option<String>,
}

impl Job {
    pub fn new(vendor: &Vendor, action: Action) -> Self {
        Self { agent: vendor.id.to_owned(), action, env: Vec::new(), settings: None }
    }
}

pub struct Pass<'a> {
    pub host: &'a Host,
    pub user: &'a str,
    pub claims: &'a Claims,
    pub memory: Memory,
    pub report: Report,
    /// Keeps `memory` safe before a file changes, so that a crash leaves nothing that cannot be undone.
    pub save: &'a mut dyn FnMut(&Memory) -> anyhow::Result<()>,
}

fn known(jobs: &[Job]) -> impl Iterator<Item = (&'static Vendor, &Job)> {
    jobs.iter().filter_map(|job| Some((hookward_adapters::vendor(&job.agent)?, job)))
}

impl<'a> Pass<'a> {
    fn claimed(&self, vendor: &Vendor) -> &'a [String] {
        self.claims.get(vendor.id).map_or(&[], Vec::as_slice)
    }

    pub fn machine(&mut self, jobs: &[Job]) {
        let host = self.host;
        let disk = self.host.disk(&self.memory);
        for (vendor, job) in known(jobs) {
            let view = host.view(vendor, &disk, host.no_home());
            let view = View { claimed: self.claimed(vendor), settings: job.settings.as_deref(), ..view };
            self.place(&view, &disk, false, job.action != Action::Unhook && view.choices.hooks);
        }
        self.prune(&disk);
    }

    pub fn home(&mut self, path: &std::path::Path, jobs: &[Job]) {
        let host = self.host;
        let disk = self.host.disk(&self.memory);
        let path = slashed(path);
        let home = Home { os: host.os, path: &path, env: &[] };
        let finder = Finder::new(host, &disk, home);
        for (vendor, job) in known(jobs) {
            let view = host.view(vendor, &disk, Home { env: &job.env, ..home });
            let view = View { claimed: self.claimed(vendor), settings: job.settings.as_deref(), ..view };
            let by_policy = host.managed && view.uses_machine_policy();
            let may_need_lines = !by_policy || !vendor.setup.managed.dropped_in.is_empty();
            let policy_needs_home = host.managed && self.uses_home(&view, by_policy);
            if !(may_need_lines || policy_needs_home || self.memory.holds(vendor.id)) {
                continue;
            }
            let found = finder.find(vendor.setup, view.home);
            let needs_lines = !by_policy || vendor.setup.managed.may_be_unread_by(&found.version);
            let scope = if job.settings.is_some() { Scope::Project } else { Scope::User };
            let own = View { scope, version: &found.version, ..view };
            // A deleted hook comes back; an agent whose whole folder was deleted does not.
            let has_folder =
                |path: &str| path.rsplit_once('/').is_some_and(|(folder, _)| disk.exists(folder));
            let held = [&view, &own]
                .map(|view| self.memory.files_of(&holder(view, true)).any(|(path, _)| has_folder(path)));
            let on = view.choices.hooks
                && match job.action {
                    Action::Hook => found.installed || held.contains(&true),
                    action => action == Action::Insist,
                };
            if policy_needs_home {
                let is_replaced = needs_lines && vendor.setup.managed.is_in_homes();
                self.place(&view, &disk, true, on && !is_replaced);
            }
            // A hook that the user installed beside machine policy is theirs to remove.
            let is_ours = self.memory.files_of(&holder(&own, true)).next().is_some();
            if is_ours || (needs_lines && (on || job.action == Action::Unhook)) {
                self.place(&own, &disk, true, on && needs_lines);
            }
        }
        if host.managed {
            let claims_on = |vendor: &&'static Vendor| {
                let mut claims = host.view(vendor, &disk, home).claims();
                if vendor.setup.managed_only_stops.is_some_and(|neighbour| self.memory.holds(neighbour)) {
                    claims.push(NEIGHBOUR_CLAIM.to_owned());
                }
                (vendor.id.to_owned(), claims)
            };
            let claims = hookward_adapters::VENDORS.iter().map(claims_on);
            self.memory.claims = claims.filter(|(_, claims)| !claims.is_empty()).collect();
        }
        self.prune(&disk);
    }

    /// A moved folder may be a temporary one. Once it is gone there is nothing to undo, and no job names it again.
    pub fn forget_deleted_folders(&mut self) {
        let disk = self.host.disk(&self.memory);
        self.memory.files.retain(|path, _| {
            disk.real(path).parent().is_none_or(|folder| !matches!(folder.try_exists(), Ok(false)))
        });
        self.prune(&disk);
    }

    /// Whether machine policy has, or had, a part in this home, such as the user's consent.
    fn uses_home(&self, view: &View, by_policy: bool) -> bool {
        let parts = view.setup().managed.parts.iter();
        (by_policy && parts.filter(|part| part.is_in_home()).any(|part| (part.when)(view)))
            || self.memory.files_of(&holder(view, true)).next().is_some()
    }

    /// Makes one agent's files at one scope hold our part, or nothing of ours. A file that fails stops no other.
    fn place(&mut self, view: &View, disk: &Disk, in_home: bool, on: bool) {
        let holder = holder(view, in_home);
        let mut wants = view.wants();
        wants.retain(|want| want.in_home == in_home);
        // An optional part that we do not want is taken out only where we remember putting it, as a stale one.
        wants.retain(|want| !want.optional || want.content.is_wanted());
        let stale =
            self.memory.files_of(&holder).filter(|(path, _)| wants.iter().all(|want| want.path != **path));
        let stale = stale.map(|(path, record)| Want {
            path: path.clone(),
            in_home,
            runs_hook: false,
            optional: false,
            content: record.withdrawn.clone(),
        });
        wants.extend(stale.collect::<Vec<_>>());
        if !on {
            // What names a file goes before the file.
            wants.reverse();
            wants.iter_mut().for_each(|want| want.content = want.content.withdrawn());
        }
        wants.retain(|want| !on || !self.host.leave_alone.contains(&disk.real(&want.path)));
        for want in wants {
            let before = self.memory.files.get(&want.path).cloned();
            match self.settle(disk, &want, &holder, view) {
                Ok(None) => {}
                Ok(Some((kind, diff))) => {
                    let agent = view.vendor.id.to_owned();
                    let user = self.user.to_owned();
                    self.report.changes.push(Change { agent, user, path: disk.real(&want.path), kind, diff });
                }
                Err(error) => {
                    self.remember(&want.path, before);
                    let (verb, command) = if on {
                        ("add the hook to", "install")
                    } else {
                        ("take the hook out of", "uninstall")
                    };
                    let managed = if self.host.managed { " --managed" } else { "" };
                    self.report.errors.push(format!(
                        "cannot {verb} {}: {error:#}. The file was not changed. Fix it, then run `hookward hook {command}{managed} --agent {}`.",
                        disk.real(&want.path).display(),
                        view.vendor.id
                    ));
                }
            }
        }
    }

    fn remember(&mut self, path: &str, record: Option<Record>) {
        match record.filter(|record| !record.holders.is_empty()) {
            Some(record) => self.memory.files.insert(path.to_owned(), record),
            None => self.memory.files.remove(path),
        };
    }

    /// Brings one file in line, and says how it changed.
    fn settle(
        &mut self,
        disk: &Disk,
        want: &Want,
        holder: &str,
        view: &View,
    ) -> anyhow::Result<Option<(ChangeKind, String)>> {
        let owner = &view.owner();
        let record = self.memory.files.get(&want.path).cloned();
        let wanted = want.content.is_wanted();
        if !wanted && record.is_none() && !disk.exists(&want.path) {
            return Ok(None);
        }
        let mut holders = record.as_ref().map(|record| record.holders.clone()).unwrap_or_default();
        let wish = digest(serde_json::to_vec(&want.content)?);
        let last_wish =
            if wanted { holders.insert(holder.to_owned(), wish.clone()) } else { holders.remove(holder) };
        let kind = match last_wish {
            _ if !wanted => ChangeKind::Removed,
            // We want what we wanted before, so it is the file that moved.
            Some(last) if last == wish && !want.optional => ChangeKind::Repaired,
            _ => ChangeKind::Installed,
        };
        if !wanted && want.content.is_ours_alone() && !holders.is_empty() {
            self.remember(&want.path, record.map(|record| Record { holders, ..record }));
            return Ok(None);
        }
        let mut pins = record.as_ref().map(|record| record.pins.clone()).unwrap_or_default();
        let content = with_pins_of_others(want, holder, &mut pins);
        // A user's settings may come to hold their keys. A project's are for everyone who works on it.
        let is_private = want.in_home && owner.scope != Some(Scope::Project);
        let target = Target::of(disk, want, is_private)?;
        if wanted {
            target.check_link(disk, want, is_private.then_some(view.home.path))?;
        }
        for _ in 0..ATTEMPTS {
            let old = target.read()?;
            let undo = record.as_ref().map(|record| &record.undo);
            let planned = plan(&want.path, old.as_deref(), &content, owner, undo)?;
            let settled = Some(Record {
                holders: holders.clone(),
                pins: pins.clone(),
                withdrawn: want.content.withdrawn(),
                undo: planned.undo,
            });
            if planned.bytes == old && !(wanted && target.has_wrong_rights()) {
                self.remember(&want.path, settled);
                return Ok(None);
            }
            if self.host.dry_run {
                self.remember(&want.path, settled);
                return Ok(Some((kind, unified(old.as_deref(), planned.bytes.as_deref()))));
            }
            if wanted {
                self.remember(&want.path, settled.clone());
                self.make_folders(disk, want, is_private)?;
                (self.save)(&self.memory)?;
            }
            let swapped = target.swap(old.as_deref(), planned.bytes.as_deref())?;
            if swapped != FileSwap::Raced {
                self.remember(&want.path, settled);
                return Ok((swapped == FileSwap::Done).then_some((kind, String::new())));
            }
        }
        bail!("another program keeps rewriting it")
    }

    fn make_folders(&mut self, disk: &Disk, want: &Want, is_private: bool) -> anyhow::Result<()> {
        let above = || want.path.rmatch_indices('/').filter_map(|(end, _)| want.path.get(..end));
        let folder = above().next().ok_or_else(|| anyhow!("it is not an absolute path"))?;
        let mode = if is_private && disk.root.is_none() { 0o700 } else { 0o755 };
        let made = files::create_dirs(disk.real(folder), mode).context("its folder cannot be made")?;
        self.memory.folders.extend(above().take(made.len()).map(str::to_owned));
        Ok(())
    }

    /// Removes the folders that we made and no longer use, unless someone has put something in them.
    fn prune(&mut self, disk: &Disk) {
        let in_use = |folder: &String| {
            self.memory
                .files
                .keys()
                .any(|path| path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
        };
        let unused: Vec<String> =
            self.memory.folders.iter().rev().filter(|folder| !in_use(folder)).cloned().collect();
        for folder in unused {
            let path = disk.real(&folder);
            if !self.host.dry_run
                && disk.root.as_ref().is_none_or(|root| crate::apply::stays_inside(root, &path).is_ok())
            {
                let _ = fs::remove_dir(path);
            }
            self.memory.folders.remove(&folder);
        }
    }
}

/// Two agents may each pin values in one file of machine policy. This notes those of `holder` in `pins`, and gives
/// the content with everyone's, so that neither install undoes the other.
fn with_pins_of_others(want: &Want, holder: &str, pins: &mut Pins) -> Content {
    let Content::Document { zones, edits, ours: false } = &want.content else { return want.content.clone() };
    if want.in_home || !zones.is_empty() {
        return want.content.clone();
    }
    if edits.is_empty() {
        pins.remove(holder);
    } else {
        pins.insert(holder.to_owned(), edits.clone());
    }
    Content::Document { zones: Vec::new(), edits: pins.values().flatten().cloned().collect(), ours: false }
}

/// Names one install: the agent, the scope, and the folder or file where several can stand side by side.
fn holder(view: &View, in_home: bool) -> String {
    let place = view.settings.map(str::to_owned).or_else(|| in_home.then(|| view.path("{root}")));
    format!("{} {} {}", view.vendor.id, view.scope, place.unwrap_or_default()).trim_end().to_owned()
}

fn unified(old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let [old, new] = [old, new].map(|bytes| String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned());
    similar::TextDiff::from_lines(&old, &new).unified_diff().context_radius(0).to_string()
}
