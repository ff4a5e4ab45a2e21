//! Where a push goes, and which branches it moves there.

use super::remote::{Direction, RemoteAddress};
use super::{GitCall, Repository};
use crate::Effects;
use crate::programs::{Invocation, Trait};

/// No more branches are listed for one push.
const MOST_BRANCHES: usize = 1000;

#[derive(Default)]
pub(super) struct Push<'p> {
    /// A name or a URL.
    pub remote: Option<&'p str>,
    pub refspecs: Vec<&'p str>,
    pub is_forced: bool,
    /// The branches that are forced with a lease of their own.
    pub leased: Vec<&'p str>,
    pub deletes: bool,
    pub is_mirror: bool,
    pub has_all_branches: bool,
    pub has_tags: bool,
    pub is_dry_run: bool,
}

impl<'p> Push<'p> {
    pub fn read(invocation: &'p Invocation, words: &[&'p str]) -> Self {
        let is_last = |flag: &str, opposite: &str| {
            invocation
                .flags
                .iter()
                .rfind(|given| *given == flag || *given == opposite)
                .is_some_and(|last| last == flag)
        };
        let is_lease = |flag: &str| flag.len() > "--force-".len() && "--force-with-lease".starts_with(flag);
        let leases = words.iter().filter_map(|word| word.split_once('=')).filter(|(flag, _)| is_lease(flag));
        let mut operands = invocation.operands.iter().copied();
        Self {
            remote: operands.next().or(invocation.value_of("--repo")),
            refspecs: operands.collect(),
            is_forced: is_last("--force", "--no-force") || words.iter().any(|word| is_lease(word)),
            leased: leases.filter_map(|(_, lease)| branch_name(lease.split(':').next()?)).collect(),
            deletes: invocation.has_flag("--delete"),
            is_mirror: invocation.has_flag("--mirror"),
            has_all_branches: invocation.has_flag("--all"),
            has_tags: invocation.has_flag("--tags"),
            is_dry_run: invocation.traits.has(Trait::DryRun) && is_last("--dry-run", "--no-dry-run"),
        }
    }
}

/// The branch that a reference names. `None` for a tag or any other kind.
fn branch_name(reference: &str) -> Option<&str> {
    let name = reference.strip_prefix("refs/heads/").or(reference.strip_prefix("heads/"));
    let is_other = reference.starts_with("refs/") || reference.starts_with("tags/") || reference.is_empty();
    name.or((!is_other).then_some(reference))
}

/// What `name` becomes under a refspec with a `*` on each side, or under one that names it.
fn mapped(name: &str, source: &str, destination: &str) -> Option<String> {
    let full = format!("refs/heads/{name}");
    let Some((prefix, suffix)) = source.split_once('*') else {
        return (branch_name(source) == Some(name)).then(|| destination.to_owned());
    };
    let middle =
        [&full, name].into_iter().find_map(|name| name.strip_prefix(prefix)?.strip_suffix(suffix))?;
    Some(destination.replacen('*', middle, 1))
}

impl GitCall<'_> {
    /// Adds the hosts of `remote` to `effects`, and gives its addresses.
    pub(super) fn contact(
        &self,
        remote: &str,
        direction: Direction,
        repository: &Repository,
        effects: &mut Effects,
    ) -> Vec<String> {
        let mut names = Vec::new();
        let urls = repository.urls(remote, direction);
        effects.complete &= !urls.is_empty() || !remote.contains('$');
        for url in urls {
            match RemoteAddress::parse(&url, self.folder, self.paths) {
                Some(address) => {
                    effects.hosts.extend(address.host);
                    names.push(address.name);
                }
                None => effects.complete = false,
            }
        }
        names
    }

    pub(super) fn push(&self, push: &Push, repository: &Repository, effects: &mut Effects) {
        let remote = push.remote.unwrap_or_else(|| repository.default_remote(Direction::Push));
        let addresses = self.contact(remote, Direction::Push, repository, effects);
        if push.is_dry_run {
            return;
        }
        effects.push_remotes.extend(addresses);
        let is_mirror = push.is_mirror || repository.config.is_on(&format!("remote.{remote}.mirror"));
        let configured = repository.config.all(&format!("remote.{remote}.push"));
        let mut refspecs: Vec<String> = Vec::new();
        let mut given = push.refspecs.iter().take(MOST_BRANCHES);
        while let Some(&refspec) = given.next() {
            match refspec {
                "tag" => _ = given.next(),
                _ if push.deletes => refspecs.push(format!(":{refspec}")),
                _ => refspecs.push(completed(refspec, &configured, repository)),
            }
        }
        if is_mirror || push.has_all_branches {
            refspecs.push(":".to_owned());
        } else if push.refspecs.is_empty() && !push.has_tags {
            refspecs.extend(configured.iter().take(MOST_BRANCHES).map(|&refspec| refspec.to_owned()));
            if configured.is_empty() {
                refspecs.extend(default_refspec(repository));
            }
        }
        let uses_own_branch = push.refspecs.is_empty() || push.refspecs.contains(&"HEAD");
        let is_on_the_machine = !repository.location.git_folder.is_empty();
        effects.complete &= !(uses_own_branch && is_on_the_machine && repository.branch.is_none());
        for refspec in &refspecs {
            let plain = refspec.trim_start_matches('+');
            let is_deleted = plain.len() > 1 && plain.starts_with(':');
            let is_forced = push.is_forced || is_mirror || is_deleted || refspec.starts_with('+');
            for branch in self.destinations(plain, repository) {
                if branch.contains('$') || effects.push_branches.len() == MOST_BRANCHES {
                    effects.complete = false;
                    break;
                }
                if is_forced || push.leased.contains(&branch.as_str()) {
                    effects.forced_branches.push(branch.clone());
                }
                effects.push_branches.push(branch);
            }
        }
    }

    /// The remote branches that one refspec, less its `+`, moves.
    fn destinations(&self, refspec: &str, repository: &Repository) -> Vec<String> {
        let (source, destination) = refspec.rsplit_once(':').unwrap_or((refspec, refspec));
        let references = match destination {
            _ if refspec.starts_with('^') => Vec::new(),
            _ if refspec == ":" => self.local_branches(repository),
            _ if source.contains('*') => {
                let branches = self.local_branches(repository);
                branches.iter().filter_map(|name| mapped(name, source, destination)).collect()
            }
            "HEAD" | "@" => Vec::from_iter(repository.branch.clone()),
            _ => vec![destination.to_owned()],
        };
        references.iter().filter_map(|reference| branch_name(reference)).map(str::to_owned).collect()
    }
}

fn upstream_of(branch: &str, repository: &Repository) -> Option<String> {
    let pushes_upstream = matches!(repository.config.get("push.default"), Some("upstream" | "tracking"));
    let upstream = repository.config.get(&format!("branch.{branch}.merge"))?;
    pushes_upstream.then(|| format!("{branch}:{upstream}"))
}

/// A branch that is named without a destination takes the one that the settings give it.
fn completed(refspec: &str, configured: &[&str], repository: &Repository) -> String {
    let Some(branch) =
        branch_name(refspec).filter(|name| !name.contains([':', '+']) && !matches!(*name, "HEAD" | "@"))
    else {
        return refspec.to_owned();
    };
    let from_settings = configured.iter().take(MOST_BRANCHES).find_map(|setting| {
        let (source, destination) = setting.trim_start_matches('+').split_once(':')?;
        let force = if setting.starts_with('+') { "+" } else { "" };
        Some(format!("{force}{branch}:{}", mapped(branch, source, destination)?))
    });
    from_settings.or_else(|| upstream_of(branch, repository)).unwrap_or(refspec.to_owned())
}

fn default_refspec(repository: &Repository) -> Option<String> {
    match repository.config.get("push.default") {
        Some("nothing") => None,
        Some("matching") => Some(":".to_owned()),
        _ => upstream_of(repository.branch.as_ref()?, repository).or(repository.branch.clone()),
    }
}
