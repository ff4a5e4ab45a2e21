//! Installs, repairs and uninstalls, for the whole machine or for one user.

use std::path::Path;

use hookward_adapters::{VENDORS, Vendor, vendor};
use hookward_platform::users;

use crate::host::{Host, Person, own_state};
use crate::ledger::{Book, Claims, Ledger, Memory};
use crate::pass::{Action, Job, Pass};
use crate::visit::{Task, visit, visit_all};
use crate::{Change, Report};

/// The agents that can be hooked without being told where they are.
pub fn hookable() -> impl Iterator<Item = &'static Vendor> {
    VENDORS.iter().copied().filter(|vendor| vendor.has_hooks() && !vendor.setup.needs_settings())
}

/// What a person asked for.
pub fn on_request(host: &Host, people: &[Person], jobs: &[Job]) -> Report {
    let hooks = jobs.iter().any(|job| job.action != Action::Unhook);
    if hooks && host.report_only && !host.dry_run {
        return Report::failed(
            "no hook was written, because the device settings say `report_only = true`; remove that setting first",
        );
    }
    if !host.managed {
        return people.iter().map(|person| as_owner(host, person, jobs)).collect();
    }
    if hooks
        && host.root.is_none()
        && let Err(refusal) = host.check_program()
    {
        return Report::failed(refusal);
    }
    with_book(host, |book| {
        // A staged folder has no people, and no daemon to hold back.
        for job in jobs.iter().filter(|job| job.settings.is_none() && !people.is_empty()) {
            match job.action {
                Action::Unhook => book.ledger.suspended.insert(job.agent.clone()),
                _ => book.ledger.suspended.remove(&job.agent),
            };
        }
        whole_machine(host, people, book, jobs)
    })
}

pub fn resume(host: &Host) -> Report {
    with_book(host, |book| {
        book.ledger.suspended.clear();
        Report::default()
    })
}

/// What the daemon does unasked.
pub fn converge(host: &Host, people: &[Person]) -> Report {
    if host.report_only {
        return Report::default();
    }
    if !host.managed {
        return match Ledger::read(&host.state) {
            Ok(ledger) if ledger.asked.is_empty() => Report::default(),
            // With no jobs, each install that the user asked for is repaired.
            Ok(_) => people.iter().map(|person| as_owner(host, person, &[])).collect(),
            Err(error) => Report::failed(error),
        };
    }
    let refusal = host.root.is_none().then(|| host.check_program().err()).flatten();
    let mut report = with_book(host, |book| {
        // The policy's off switch works whatever has become of the program.
        let due = |vendor: &&Vendor| {
            !book.ledger.suspended.contains(vendor.id) && (refusal.is_none() || !host.choices(vendor).hooks)
        };
        let jobs: Vec<Job> = hookable().filter(due).map(|vendor| Job::new(vendor, Action::Hook)).collect();
        whole_machine(host, if refusal.is_none() { people } else { &[] }, book, &jobs)
    });
    report.errors.extend(refusal.map(|refusal| refusal.to_string()));
    report
}

fn with_book(host: &Host, work: impl FnOnce(&mut Book) -> Report) -> Report {
    let mut book = match Book::open(host) {
        Ok(book) => book,
        Err(error) => return Report::failed(error),
    };
    let report = work(&mut book);
    [report, book.close().err().map(Report::failed).unwrap_or_default()].into_iter().collect()
}

/// Runs `work` on the ledger's own files.
fn own_pass(host: &Host, user: &str, book: &mut Book, work: impl FnOnce(&mut Pass)) -> Report {
    let claims = book.ledger.claims();
    let memory = book.ledger.own.clone();
    let mut save = |memory: &Memory| {
        book.ledger.own = memory.clone();
        book.save()
    };
    let mut pass = Pass { host, user, claims: &claims, memory, report: Report::default(), save: &mut save };
    work(&mut pass);
    let Pass { memory, report, .. } = pass;
    book.ledger.own = memory;
    report
}

fn has_neighbour_at_risk(host: &Host, vendor: &Vendor) -> bool {
    host.choices(vendor).managed_only && vendor.setup.managed_only_stops.is_some()
}

fn whole_machine(host: &Host, people: &[Person], book: &mut Book, jobs: &[Job]) -> Report {
    // Machine policy goes first, so that a slow home does not delay its repair, unless it depends on the homes.
    let depends_on_homes = |job: &Job| {
        vendor(&job.agent)
            .is_some_and(|vendor| host.choices(vendor).otlp || has_neighbour_at_risk(host, vendor))
    };
    let (mut late, early): (Vec<Job>, Vec<Job>) = jobs.iter().cloned().partition(depends_on_homes);
    let mut reports = vec![own_pass(host, "", book, |pass| pass.machine(&early))];

    let in_homes: Vec<Job> = jobs.iter().filter(|job| job.settings.is_none()).cloned().collect();
    if !in_homes.is_empty() && !people.is_empty() {
        let claims = book.ledger.claims();
        // Someone who has left has no hooks to keep.
        for (name, memory) in &mut book.ledger.homes {
            if people.iter().all(|person| person.user.name != *name) {
                memory.claims = Claims::new();
            }
        }
        reports.push(homes(host, people, book, &in_homes, &claims));
        let now = book.ledger.claims();
        if now != claims {
            reports.push(homes(host, people, book, &late, &now));
            // Hooking one agent changes what another's machine policy may say, whether or not that one was named.
            let is_due = |vendor: &&Vendor| {
                has_neighbour_at_risk(host, vendor)
                    && book.ledger.own.holds(vendor.id)
                    && jobs.iter().all(|job| job.agent != vendor.id)
            };
            late.extend(hookable().filter(is_due).map(|vendor| Job::new(vendor, Action::Hook)));
        }
    }
    reports.push(own_pass(host, "", book, |pass| pass.machine(&late)));
    let report: Report = reports.into_iter().collect();

    let neighbours = affected_neighbours(&report, &book.ledger, jobs);
    if neighbours.is_empty() || host.dry_run {
        return report;
    }
    let followed = whole_machine(host, people, book, &neighbours);
    [report, followed].into_iter().collect()
}

/// An agent that reads another's machine policy follows a change there at once, so that it is not left without a
/// hook until the next repair.
fn affected_neighbours(report: &Report, ledger: &Ledger, jobs: &[Job]) -> Vec<Job> {
    let is_hooked = |neighbour: &Vendor| {
        let is_named = jobs.iter().any(|job| job.agent == neighbour.id && job.action != Action::Unhook);
        let is_held = ledger.homes.values().chain([&ledger.own]).any(|memory| memory.holds(neighbour.id));
        (is_named || is_held) && !ledger.suspended.contains(neighbour.id)
    };
    let changed = hookable().filter(|vendor| report.changes.iter().any(|change| change.agent == vendor.id));
    let neighbours = changed.filter_map(|changed| vendor(changed.setup.managed_only_stops?));
    neighbours.filter(|neighbour| is_hooked(neighbour)).map(|vendor| Job::new(vendor, Action::Hook)).collect()
}

fn homes(host: &Host, people: &[Person], book: &mut Book, jobs: &[Job], claims: &Claims) -> Report {
    let remembered = &book.ledger.homes;
    let task = |person: &Person| {
        let memory = remembered.get(&person.user.name).cloned().unwrap_or_default();
        Task::Change { jobs: jobs.to_vec(), claims: claims.clone(), memory }
    };
    let visits = visit_all::<(Memory, Report)>(host, people, task).into_iter();
    visits
        .map(|(person, answer)| match answer {
            Err(error) => Report::failed(error),
            Ok((memory, report)) => {
                book.ledger.homes.insert(person.user.name.clone(), memory);
                // A user speaks for their own home and no other.
                let changes = report.changes.into_iter().filter(|change| vendor(&change.agent).is_some());
                let changes =
                    changes.map(|change| Change { user: person.user.name.clone(), ..change }).collect();
                Report { changes, errors: report.errors }
            }
        })
        .collect()
}

/// The host and person to act as. Root with another user's `HOME`, or their project, takes their rights.
pub fn rightful(host: &Host, person: &Person, settings: Option<&str>) -> (Host, Person) {
    let place = settings.map_or(person.user.home.as_path(), Path::new);
    let folder = place.ancestors().find_map(|folder| folder.symlink_metadata().ok());
    let owner =
        folder.as_ref().and_then(hookward_platform::files::rights).map(|rights| users::by_id(rights.owner));
    match owner.filter(|owner| {
        users::is_admin() && host.root.is_none() && owner.id != users::ADMIN && owner.home.is_dir()
    }) {
        Some(user) if settings.is_some() => {
            (Host { state: own_state(&user), ..host.clone() }, Person { user, env: Vec::new() })
        }
        Some(user) => (
            host.clone(),
            Person { user: users::User { home: place.to_owned(), ..user }, env: person.env.clone() },
        ),
        None => (host.clone(), person.clone()),
    }
}

fn as_owner(host: &Host, person: &Person, jobs: &[Job]) -> Report {
    let (host, person) = rightful(host, person, jobs.iter().find_map(|job| job.settings.as_deref()));
    visit(&host, &person, Task::ChangeAlone { jobs: jobs.to_vec() }).unwrap_or_else(Report::failed)
}

/// Carries out `jobs` for one user, or with none, repairs what they asked for before.
pub fn alone(host: &Host, person: &Person, jobs: &[Job]) -> Report {
    with_book(host, |book| {
        let asked = &mut book.ledger.asked;
        let again = |(agent, env): &(String, _), action| Job {
            agent: agent.clone(),
            action,
            env: Vec::clone(env),
            settings: None,
        };
        let mut due = Vec::new();
        if jobs.is_empty() {
            due.extend(asked.iter().map(|install| again(install, Action::Hook)));
        }
        for job in jobs {
            let moves_it = |(name, _): &&(String, String)| {
                vendor(&job.agent).is_some_and(|vendor| vendor.setup.variables().any(|known| known == name))
            };
            let job = Job { env: person.env.iter().filter(moves_it).cloned().collect(), ..job.clone() };
            if job.settings.is_none() && job.action == Action::Unhook {
                due.extend(
                    asked
                        .extract_if(.., |(agent, _)| *agent == job.agent)
                        .map(|install| again(&install, Action::Unhook)),
                );
            }
            due.push(job);
        }
        let report = own_pass(host, &person.user.name, book, |pass| pass.home(&person.user.home, &due));
        let hooked = due.into_iter().filter(|job| {
            job.settings.is_none() && job.action != Action::Unhook && book.ledger.own.holds(&job.agent)
        });
        book.ledger.asked.extend(hooked.map(|job| (job.agent, job.env)));
        report
    })
}
