//! What holds for every agent, on every system, at every scope.

use hookward_adapters::setup::{Content, Edit, Home, View, Want};
use hookward_events::Scope;
use serde_json::json;

use super::*;

const SECRET: &str = "planted-secret-8c1f";

fn each(check: impl Fn(&mut Machine, &'static Vendor, &str)) {
    for vendor in change::hookable() {
        for (os, managed) in Os::ALL.iter().flat_map(|&os| [(os, false), (os, true)]) {
            check(
                &mut Machine::new(os, managed),
                vendor,
                &format!("{} on {os}, managed: {managed}", vendor.id),
            );
        }
    }
}

/// The files that an install would write.
fn wants(machine: &Machine, vendor: &'static Vendor) -> Vec<Want> {
    let disk = machine.host.disk(&Memory::default());
    let path = machine.people[0].user.home.display().to_string();
    let view: View = machine.host.view(vendor, &disk, Home { os: machine.host.os, path: &path, env: &[] });
    let scope = if machine.host.managed && view.uses_machine_policy() { Scope::Managed } else { Scope::User };
    view.at(scope).wants().into_iter().filter(|want| want.content.is_wanted()).collect()
}

/// Gives each shared file a comment, a secret and someone's hook for each event, saved as on Windows.
fn plant_theirs(machine: &Machine, vendor: &'static Vendor) -> Vec<String> {
    let mut planted = Vec::new();
    for want in wants(machine, vendor) {
        let Content::Document { edits, ours: false, .. } = want.content else { continue };
        let mut value = json!({});
        for edit in edits {
            let Edit::Entry { at, value: ours } = edit else { continue };
            let list = at.split('/').skip(1).fold(&mut value, |table, key| &mut table[key]);
            *list = json!([
                serde_json::from_str::<Value>(&ours.to_string().replace("hookward", "theirs")).unwrap()
            ]);
        }
        value["token"] = SECRET.into();
        let format = Format::of(&want.path);
        let comment = if format == Format::Json { "// mine\n" } else { "# mine\n" };
        let text = format.rewrite(comment, &value).unwrap();
        machine.write(&want.path, format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")));
        planted.push(want.path);
    }
    planted
}

#[test]
fn a_second_install_changes_nothing_and_an_uninstall_leaves_no_trace() {
    each(|machine, vendor, case| {
        let before = machine.snapshot();
        assert!(!machine.install(vendor.id).is_empty(), "{case}");
        let installed = machine.snapshot();
        assert_eq!(machine.install(vendor.id), [], "{case}");
        assert_eq!(machine.snapshot(), installed, "{case}");

        let row = machine.status(vendor.id);
        let awaits_trust = row.reason.contains("untrusted") && !machine.host.managed;
        assert!(row.state == CoverageState::Idle || awaits_trust, "{case}: {row:#?}");

        assert!(machine.uninstall(vendor.id).iter().all(|&kind| kind == ChangeKind::Removed), "{case}");
        assert_eq!(machine.snapshot(), before, "{case}");
        machine.assert_state(vendor.id, CoverageState::Uncovered, "hook");
    });
}

#[test]
fn others_hooks_keep_their_bytes_and_their_secrets_are_not_stored() {
    each(|machine, vendor, case| {
        let planted = plant_theirs(machine, vendor);
        let texts = |machine: &Machine| planted.iter().map(|path| machine.read(path)).collect::<Vec<_>>();
        let before = machine.snapshot();
        let originals = texts(machine);
        machine.install(vendor.id);
        for (original, now) in originals.iter().zip(texts(machine)) {
            let mut rest = now.chars();
            assert!(
                original.chars().all(|kept| rest.any(|letter| letter == kept)),
                "{case}: not only additions:\n{now}"
            );
            assert_eq!(now.matches('\n').count(), now.matches("\r\n").count(), "{case}");
        }
        assert!(!machine.read("/state/hooks.json").contains(SECRET), "{case}");
        machine.uninstall(vendor.id);
        assert_eq!(machine.snapshot(), before, "{case}");
    });
}

#[test]
fn hooks_are_found_and_removed_without_the_ledger() {
    each(|machine, vendor, case| {
        machine.install(vendor.id);
        fs::remove_dir_all(machine.path("/state")).unwrap();
        machine.uninstall(vendor.id);
        let left: Vec<_> = machine
            .snapshot()
            .into_iter()
            .filter(|(_, text)| text.as_ref().is_some_and(|text| text.contains("hookward-hook")))
            .collect();
        assert_eq!(left, [], "{case}");
    });
}

#[test]
fn a_moved_program_still_counts_and_the_next_install_replaces_its_lines() {
    each(|machine, vendor, case| {
        let packaged = machine.host.program.clone();
        machine.host.program = packaged.replace("/hookward-hook", "/old place/hookward-hook");
        machine.install(vendor.id);
        let state = machine.status(vendor.id).state;
        machine.host.program = packaged;
        assert_eq!(machine.status(vendor.id).state, state, "{case}");
        assert!(machine.install(vendor.id).iter().all(|&kind| kind == ChangeKind::Installed), "{case}");
        assert!(machine.snapshot().values().flatten().all(|text| !text.contains("old place")), "{case}");
    });
}

/// The other choices reach the installer as locks, which have tests of their own.
fn is_switch(choice: &str) -> bool {
    !["locks", "organisation"].contains(&choice)
}

#[test]
fn every_offered_choice_changes_the_install_and_is_undone_by_withdrawing_it() {
    let mut checked = 0;
    for vendor in change::hookable() {
        for key in vendor.setup.choices().into_iter().filter(|key| *key != "hooks" && is_switch(key)) {
            // On Linux, VS Code has a file of policy that displaces no other.
            let mut machine = Machine::new(if vendor.id == "vscode" { Os::Macos } else { Os::Linux }, true);
            // Some choices matter only beside others' policy or hooks.
            machine.write(
                "/etc/windsurf/hooks.json",
                r#"{"hooks": {"pre_run_command": [{"command": "theirs"}]}}"#,
            );
            machine.write("~/.hermes/config.yaml", "hooks:\n  pre_tool_call:\n    - command: theirs\n");
            if key == "managed_only" {
                machine.write("/etc/factory/settings.json", "{}\n");
            }
            if key == "sandbox" {
                machine.host.unreadable = vec!["~/.vault".to_owned()];
            }
            machine.install(vendor.id);
            let plain = machine.snapshot();
            machine
                .host
                .choices
                .insert(vendor.id.into(), serde_json::from_value(json!({key: true})).unwrap());
            assert!(!machine.install(vendor.id).contains(&ChangeKind::Repaired));
            assert_ne!(machine.snapshot(), plain, "{} {key}", vendor.id);
            machine.host.choices.clear();
            machine.install(vendor.id);
            assert_eq!(machine.snapshot(), plain, "{} {key}", vendor.id);
            checked += 1;
        }
    }
    assert!(checked >= 12);
}

#[test]
fn no_choice_for_one_agent_switches_off_the_hook_of_another() {
    let everything: Vec<Job> = change::hookable().map(|vendor| Job::new(vendor, Action::Insist)).collect();
    let ids: Vec<String> = everything.iter().map(|job| job.agent.clone()).collect();
    for &os in Os::ALL {
        let mut machine = Machine::new(os, true);
        let states = |machine: &Machine, but: &str| {
            kinds(change::on_request(&machine.host, &machine.people, &everything));
            let rows = machine.rows(&ids).into_iter().filter(|row| row.agent != but);
            // VS Code moves to its plugin when Copilot's `managed_only` would stop its user-scope hook.
            rows.map(|row| (if row.agent == "vscode" { None } else { row.scope }, row.state, row.agent))
                .collect::<Vec<_>>()
        };
        let plain = states(&machine, "");
        assert!(plain.iter().all(|(_, state, _)| *state == CoverageState::Idle), "{plain:?}");
        for vendor in change::hookable() {
            let others: Vec<_> = plain.iter().filter(|(.., agent)| agent != vendor.id).cloned().collect();
            for key in vendor.setup.choices().into_iter().filter(|key| is_switch(key)) {
                let choice = serde_json::from_value(json!({key: key != "hooks"})).unwrap();
                machine.host.choices = [(vendor.id.to_owned(), choice)].into();
                assert_eq!(states(&machine, vendor.id), others, "{key} of {} on {os}", vendor.id);
            }
        }
    }
}

#[test]
fn no_users_files_change_another_users_scope_or_state() {
    for vendor in change::hookable() {
        for &os in Os::ALL {
            let mut machine = Machine::new(os, true);
            machine.add_user("other");
            machine.choose(vendor.id, |choices| choices.otlp = true);
            let of_other = |machine: &Machine| {
                machine.request(vendor.id, Action::Insist);
                let all = survey::everyone(&machine.host, &machine.people, &[vendor.id.into()], None);
                let mut rows = all.into_iter().map(|seen| seen.coverage);
                let row = rows.find(|row| row.agent == vendor.id && row.user == "other").unwrap();
                Coverage { hooked_since: None, ..row }
            };
            let alone = of_other(&machine);

            // Without machine policy, the files that are planted are those in the first user's home.
            machine.host.managed = false;
            let planted = plant_theirs(&machine, vendor);
            machine.host.managed = true;
            assert_eq!(of_other(&machine), alone, "{} on {os}, beside a user's own hooks", vendor.id);
            planted.iter().for_each(|path| machine.write(path, "{ broken"));
            assert_eq!(of_other(&machine), alone, "{} on {os}, beside a user's broken files", vendor.id);
        }
    }
}

#[test]
fn an_agent_has_a_place_for_hooks_exactly_when_it_has_events() {
    for vendor in hookward_adapters::VENDORS {
        assert_eq!(vendor.has_hooks(), vendor.setup.choices().contains(&"hooks"), "{}", vendor.id);
    }
}
