//! Each agent's coverage, as far as its files can tell: `uncovered`, `broken`, `unsupported`, `idle` for a
//! hook that looks right, or `unverified` in a home that cannot be read.

use hookward_adapters::setup::{Fault, Home, View};
use hookward_adapters::{VENDORS, Vendor};
use hookward_events::{Coverage, CoverageState, Scope};
use serde::{Deserialize, Serialize};

use crate::Posture;
use crate::change::rightful;
use crate::discover::Finder;
use crate::host::{Host, NO_LOCKS, Person, slashed};
use crate::ledger::{Ledger, Memory};
use crate::standing::{Inspector, Standing, install_command};
use crate::visit::{Task, visit_all};

/// One agent as one user has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Seen {
    pub coverage: Coverage,
    pub installed: bool,
    pub used_here: bool,
    pub posture: Vec<Posture>,
}

/// Every agent that is installed, hooked in a home, or `named`, for each of `people`.
pub fn everyone(host: &Host, people: &[Person], named: &[String], settings: Option<&str>) -> Vec<Seen> {
    // An ordinary user cannot read root's ledger, and the files alone say enough.
    let ledger = Ledger::read(&host.state).unwrap_or_default();
    let memory = |person: &Person| match ledger.homes.get(&person.user.name) {
        _ if !host.managed => ledger.own.clone(),
        home => home.cloned().unwrap_or_default(),
    };
    let people: Vec<Person> = people
        .iter()
        .map(|person| if host.managed { person.clone() } else { rightful(host, person, None).1 })
        .collect();
    let task = |person: &Person| Task::Look {
        named: named.to_vec(),
        settings: settings.map(str::to_owned),
        memory: memory(person),
    };
    let mut all = if people.is_empty() { look(host, None, named, settings, &ledger.own) } else { Vec::new() };
    for (person, answer) in visit_all::<Vec<Seen>>(host, &people, task) {
        let seen = answer.unwrap_or_else(|error| {
            let problem = format!("The home cannot be read: {}.", error.root_cause());
            let mut known = look(host, None, named, settings, &memory(person));
            for seen in &mut known {
                seen.used_here = true;
                // What the machine's own files show is no word on a hook in the home.
                if seen.coverage.scope != Some(Scope::Managed) && seen.coverage.state.is_alarm() {
                    seen.coverage.state = CoverageState::Idle;
                }
                let remedy =
                    "Check that the home is mounted, and that its user may enter it and run Hookward.";
                seen.coverage.add_problem(&problem, remedy);
            }
            known
        });
        // A user speaks for their own home and no other, once for each agent.
        for mut seen in VENDORS
            .iter()
            .filter_map(|vendor| seen.iter().find(|seen| seen.coverage.agent == vendor.id))
            .cloned()
        {
            seen.coverage.user.clone_from(&person.user.name);
            seen.posture.iter_mut().for_each(|posture| posture.user.clone_from(&person.user.name));
            all.push(seen);
        }
    }
    for row in all.iter_mut().map(|seen| &mut seen.coverage) {
        if row.state == CoverageState::Uncovered && ledger.suspended.contains(&row.agent) {
            row.reason =
                "`hookward hook uninstall --managed` took the hook out, and repair is suspended.".into();
        }
    }
    all.sort_by_key(|seen| {
        (VENDORS.iter().position(|vendor| vendor.id == seen.coverage.agent), !seen.used_here)
    });
    all
}

/// One row for each user who has used an agent. The others, who merely could, get a row only if theirs differs.
pub fn rows(host: &Host, all: Vec<Seen>) -> Vec<Coverage> {
    let mut rows: Vec<(Coverage, bool)> = Vec::new();
    for Seen { coverage: mut row, used_here, .. } in all {
        let same = |other: &Coverage| {
            (&other.agent, other.state, &other.reason, other.scope, &other.version)
                == (&row.agent, row.state, &row.reason, row.scope, &row.version)
        };
        match rows.iter_mut().find(|(other, _)| !used_here && same(other)) {
            Some((_, true)) => {}
            Some((shared, false)) => shared.user.clear(),
            None => {
                if host.managed
                    && !used_here
                    && row.scope == Some(Scope::Managed)
                    && row.state == CoverageState::Idle
                {
                    row.user.clear();
                }
                rows.push((row, used_here));
            }
        }
    }
    rows.into_iter().map(|(row, _)| row).collect()
}

/// What one user sees, or with no `person`, what the machine's own files show.
pub fn look(
    host: &Host,
    person: Option<&Person>,
    named: &[String],
    settings: Option<&str>,
    memory: &Memory,
) -> Vec<Seen> {
    look_at(VENDORS, host, person, named, settings, memory)
}

pub fn look_at(
    vendors: &[&'static Vendor],
    host: &Host,
    person: Option<&Person>,
    named: &[String],
    settings: Option<&str>,
    memory: &Memory,
) -> Vec<Seen> {
    let disk = host.disk(memory);
    let path = person.map(|person| slashed(&person.user.home)).unwrap_or_default();
    let home = person.map_or(host.no_home(), |person| Home { os: host.os, path: &path, env: &person.env });
    let finder = Finder::new(host, &disk, home);
    let see = |vendor: &&'static Vendor| {
        let found = finder.find(vendor.setup, home);
        if !(found.installed || memory.holds(vendor.id) || named.iter().any(|id| id == vendor.id)) {
            return None;
        }
        let user = person.map_or("", |person| &person.user.name);
        // Locks are the same for every user, and `lock_states` tells of them.
        let view = View { user, settings, locks: &NO_LOCKS, ..host.view(vendor, &disk, home) };
        let inspector = Inspector {
            disk: &disk,
            version: &found.version,
            is_installed: found.installed,
            has_home: person.is_some(),
        };
        let row = Coverage { agent: vendor.id.into(), version: found.version.clone(), ..Coverage::default() };
        let posture = vendor.setup.posture.iter().filter_map(|(setting, effect)| {
            let agent = vendor.id.into();
            let path = setting.found_in(&view)?.into();
            Some(Posture {
                agent,
                user: user.into(),
                effect: (*effect).into(),
                setting: setting.describe(),
                path,
            })
        });
        let installed = found.installed;
        let used_here = found.used_here;
        Some(Seen {
            coverage: assess(host, &inspector, view, row),
            installed,
            used_here,
            posture: posture.collect(),
        })
    };
    vendors.iter().filter_map(see).collect()
}

fn alarm(row: Coverage, state: CoverageState, fault: Fault) -> Coverage {
    Coverage { state, reason: fault.cause, remedy: fault.remedy, ..row }
}

fn assess(host: &Host, inspector: &Inspector, view: View, row: Coverage) -> Coverage {
    if !view.vendor.has_hooks() {
        return Coverage {
            state: CoverageState::Unsupported,
            reason: format!("{} offers no hook.", view.vendor.name),
            ..row
        };
    }
    let managed = view;
    let own_scope = if view.settings.is_some() { Scope::Project } else { Scope::User };
    let own = View { scope: own_scope, version: inspector.version, ..managed };
    let is_outgrown = inspector.has_home
        && inspector.is_installed
        && view.setup().managed.may_be_unread_by(inspector.version);
    let may_use_policy = (view.settings.is_none() || host.managed) && !is_outgrown;
    let by_policy = if may_use_policy { inspector.standing(&managed) } else { Standing::Absent };
    let mut extra = Vec::new();
    let (view, standing) = match by_policy {
        Standing::Sound { .. } => (managed, by_policy),
        Standing::Absent => (own, inspector.standing(&own)),
        Standing::Faulty(fault) => match inspector.standing(&own) {
            sound @ Standing::Sound { .. } => {
                extra.push(format!("the managed hook does not run: {}", fault.cause.trim_end_matches('.')));
                (own, sound)
            }
            _ => (managed, Standing::Faulty(fault)),
        },
    };
    let row = Coverage { scope: Some(view.scope), ..row };
    match standing {
        Standing::Absent => {
            alarm(Coverage { scope: None, ..row }, CoverageState::Uncovered, why_absent(host, inspector, own))
        }
        Standing::Faulty(fault) => alarm(row, CoverageState::Broken, fault),
        Standing::Sound { since, gaps } => {
            // A pin that was held back is among the gaps, which do not say why.
            if let Some(neighbour) = view.setup().managed_only_stops.and_then(hookward_adapters::vendor)
                && view.choices.managed_only
                && !gaps.is_empty()
            {
                extra.push(format!(
                    "a user's own hook can rewrite a call after it was judged: `managed_only` would switch off the hook of {}, and waits until your policy enables its plugin, or for `hooks = false` under [agents.{}]",
                    neighbour.name, neighbour.id
                ));
            }
            let reason = format!("The {} hook is in place.", view.scope);
            let gaps = known_gaps(host, &view).into_iter().chain(extra).chain(gaps).collect();
            Coverage { state: CoverageState::Idle, reason, hooked_since: since, gaps, ..row }
        }
    }
}

fn known_gaps(host: &Host, view: &View) -> Vec<String> {
    let setup = view.setup();
    let mut gaps = Vec::new();
    if view.scope != Scope::Managed {
        gaps.push("the user can remove the hook".to_owned());
        gaps.extend(
            setup
                .root
                .overrides
                .iter()
                .map(|(variable, _)| format!("`{variable}` moves the agent to settings without the hook")),
        );
        if host.managed && setup.has_machine_policy(host.os) && !view.uses_machine_policy() {
            gaps.push("its machine policy would displace other policy; `create_managed_file = true` uses it all the same".to_owned());
        }
    }
    let open = setup.placement(view.scope).gaps.iter().filter(|gap| !(gap.closed)(&view.choices));
    gaps.extend(open.map(|gap| gap.text.to_owned()));
    gaps
}

fn why_absent(host: &Host, inspector: &Inspector, own: View) -> Fault {
    let id = own.vendor.id;
    if !own.choices.hooks {
        return Fault::new(
            format!("The policy says `hooks = false` under [agents.{id}]."),
            "Remove that line from policy.toml, and publish the policy.",
        );
    }
    let managed = View { scope: Scope::Managed, version: "", ..own };
    let foreseen =
        inspector.foreseen(if host.managed && managed.uses_machine_policy() { &managed } else { &own });
    let install = match own.settings {
        None if own.setup().needs_settings() => {
            format!("`hookward hook install --agent {id} --settings FOLDER`, with the agent's folder")
        }
        _ => install_command(if host.managed { &managed } else { &own }),
    };
    let (cause, remedy) = match host.report_only {
        true => (
            "No hook is written, because of `report_only`.",
            "Remove `report_only` from the device settings.".to_owned(),
        ),
        false => ("It has no hook of Hookward's.", format!("Run {install}.")),
    };
    match foreseen {
        Some(fault) => Fault::new(
            format!("{cause} Installing one is not enough. {}", fault.cause),
            format!("{remedy} {}", fault.remedy),
        ),
        None => Fault::new(cause, remedy),
    }
}
