//! `[params]`: loading, groups, and what a change of a list means for a bundle.

use hookward_events::Verdict;
use hookward_policies::bundle::{self, Contents};
use hookward_policies::{Context, Device, Policy, Ruleset, Source};
use serde_json::json;

use crate::{command, context, ids, source};

fn with_catalog(settings: &str) -> Source {
    Source::of([("policy.toml", settings)])
}

fn contents(settings: &str) -> Contents {
    Contents::new(&with_catalog(settings), 1).unwrap()
}

#[test]
fn a_control_runs_only_with_its_list_and_obeys_groups_exceptions_and_pauses() {
    let ruleset = Ruleset::load(&with_catalog(
        "mode = 'enforce'\nenforce = ['control.*']\n\
         [groups.a.params]\ndenied_packages = ['npm:x']\n\
         [groups.b.params]\ndenied_packages = ['npm:y']\n\
         [groups.c.params]\nallowed_hosts = []\n\
         [[exceptions]]\nrule = 'control.package'\ngroups = ['d']",
    ))
    .unwrap();
    let judge = |groups: &str, context: &Context| {
        let device = Device { groups: groups.split(' ').map(String::from).collect(), ..Device::default() };
        Policy::new(&ruleset, &device).judge(&command("npm i x"), context)
    };
    assert_eq!(ids(&judge("none", &context())), [""; 0]);
    let denied = judge("a c", &context());
    assert_eq!(denied.response, Verdict::Deny);
    assert!(denied.findings[0].message.ends_with(" Denied: npm:x."));
    assert_eq!(ids(&judge("a b", &context())), [""; 0]);
    for judgement in
        [judge("a d", &context()), judge("a", &Context { paused: &["control.package".into()], ..context() })]
    {
        assert_eq!((ids(&judgement), judgement.response), (vec!["control.package"], Verdict::Pass));
    }
}

#[test]
fn a_slip_in_a_list_is_named() {
    for (settings, told) in [
        ("[params]\nalowed_hosts = []", "Did you mean `allowed_hosts`?"),
        ("[groups.a.params]\nprotected_branch = []", "Did you mean `protected_branches`?"),
        ("allowed_hosts = []", "Put it under a `[params]` line"),
        ("[params]\nenforce = []", "Move this one above"),
        ("[params]\nallowed_hosts = 'a'", "must be a list"),
        ("[params]\nallowed_hosts = ['10.0.0.0/8']", "only host names are compared"),
        ("[params]\nallowed_git_remotes = ['github.com']", "write `github.com/**`"),
        ("[params]\ndenied_packages = ['left-pad']", "must start with its registry"),
        ("[params]\ndenied_packages = ['npm:@a/b@1']", "has a version"),
        ("[params]\nwritable_paths = ['build']", "must start with `/`"),
        ("[params]\nprotected_branches = ['{a']", "is never closed"),
    ] {
        let problems = Ruleset::load(&with_catalog(settings)).err().expect(settings).to_string();
        assert!(problems.contains(told), "{problems}");
    }
    let warning = |source: Source| Ruleset::load(&source).unwrap().warnings.remove(0).message;
    assert_eq!(warning(source("[params]\nmine = []", &[])), "no rule reads `params.mine`");
    let own = source("", &[("t.r", "expr: event.user in params.mine")]);
    assert_eq!(warning(own), "t.r never runs, since `params.mine` is not set");
    let named = with_catalog("enforce = ['control.host']");
    assert_eq!(warning(named), "control.host never runs, since `params.allowed_hosts` is not set");
}

#[test]
fn items_are_taken_as_people_write_them() {
    let settings = r#"[params]
        allowed_hosts = [" https://Acme.example/ "]
        allowed_git_remotes = ["git@github.com:acme/*.git", "ssh://git@a.example:22/b/**", "https://github.com/c/d/"]
        protected_branches = ["refs/heads/main"]
        denied_packages = ["PyPI:A_b.*"]
        writable_paths = ['D:\data']"#;
    let policy = Policy::from_source(&source(settings, &[]), &Device::default()).unwrap();
    let expected = json!({
        "allowed_hosts": ["acme.example"],
        "allowed_git_remotes": ["github.com/acme/*", "a.example/b/**", "github.com/c/d"],
        "protected_branches": ["main"],
        "denied_packages": ["pypi:a-b-*"],
        "writable_paths": ["D:/data"],
    });
    assert_eq!(json!(policy.settings().params), expected);
}

#[test]
fn a_changed_list_shows_in_the_diff_and_weakens_where_it_loosens() {
    let enforcing =
        |lists: &str| contents(&format!("mode = 'enforce'\nenforce = ['control.*']\n[params]\n{lists}"));
    let strict =
        enforcing("allowed_hosts = ['a']\nprotected_branches = ['main', 'next']\nwritable_paths = []");
    let loose = enforcing("allowed_hosts = ['a', 'b']\nprotected_branches = ['main']");
    let loosened = bundle::diff(Some(&strict), &loose).unwrap();
    assert!(loosened.changes.contains(&"params.allowed_hosts: added \"b\"".to_owned()));
    assert_eq!(
        loosened.weakened,
        [
            "params.allowed_hosts will also allow \"b\"",
            "params.protected_branches will not cover \"next\"",
            "control.write_outside will not run, and so not deny",
        ]
    );
    assert_eq!(loosened.newly_enforced, [""; 0]);
    let tightened = bundle::diff(Some(&loose), &strict).unwrap();
    assert_eq!(tightened.weakened, [""; 0]);
    assert_eq!(
        tightened.newly_enforced,
        [
            "control.host will deny by a changed list",
            "control.protected_branch will deny by a changed list",
            "control.write_outside will deny",
        ]
    );
}

#[test]
fn a_bundle_needs_the_newer_release_only_if_the_policy_uses_what_is_new() {
    for settings in ["[params]\nallowed_hosts = []", "ask = ['destructive.uncommitted_work']"] {
        assert!(contents(settings).suits("0.1.0", 0, None).is_err(), "{settings}");
    }
    for expr in ["branch == 'a'", "effects.packages.glob('a')", "shell_commands.exists(c, has(c.found))"] {
        let own = Contents::new(&source("", &[("t.r", &format!("expr: {expr}"))]), 1).unwrap();
        assert_eq!(own.min_agent_version, "0.2.0", "{expr}");
    }
    let older = contents("enforce = ['secrets.*']");
    assert!(older.suits("0.1.0", 0, None).is_ok());
    let payload = json!(older);
    let file = "destructive/uncommitted_work.yaml";
    assert!(payload["catalog"][file].is_null() && payload["later_catalog"]["0.2.0"][file].is_string());
    assert!(older.rules().unwrap().iter().any(|rule| rule.id == "destructive.uncommitted_work"));
}

#[test]
fn a_bundle_names_its_catalog_and_what_this_programs_would_change() {
    let mut payload = json!(contents(""));
    let report = |payload: &serde_json::Value| {
        serde_json::from_value::<Contents>(payload.clone()).unwrap().catalog_report().unwrap().unwrap()
    };
    let current = report(&payload);
    assert_eq!((&current.version, current.changes.len()), (&current.own_version, 0));
    payload["catalog"].as_object_mut().unwrap().remove("exec/miner.yaml");
    let older = report(&payload);
    assert_ne!(older.version, older.own_version);
    assert!(matches!(&older.changes[..], [only] if only.starts_with("added rule exec.miner: ")));
}
