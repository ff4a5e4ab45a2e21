//! Where a remote's name or URL leads, in one spelling and without credentials.

use super::Repository;
use crate::paths::{self, Paths};

/// No real remote has more URLs.
const MOST_URLS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Fetch,
    Push,
}

pub(super) struct RemoteAddress {
    /// `HOST/PATH`, or a local path.
    pub name: String,
    pub host: Option<String>,
}

impl RemoteAddress {
    /// `None` if a part that matters is known only at run time.
    pub fn parse(url: &str, folder: &str, paths: &Paths) -> Option<Self> {
        // `helper::address` hands the address to a program called `git-remote-helper`.
        let helper = url.split_once("::").filter(|(helper, _)| helper.chars().all(char::is_alphanumeric));
        let url = helper.map_or(url, |(_, address)| address);
        let local = paths::of_file_url(url);
        if local.is_some() || !paths::is_remote(url) && helper.is_none() {
            let name = paths.shown_within(local.as_deref().unwrap_or(url), folder);
            return (!paths::has_unknown_part(&name)).then_some(Self { name, host: None });
        }
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len())),
            None => url.split_once("]:").or(url.split_once(':')).unwrap_or((url, "")),
        };
        let closing = if authority.contains('[') && !authority.contains(']') { "]" } else { "" };
        let host = paths::host(&format!("{authority}{closing}")).filter(|host| !host.contains('$'));
        let Some(host) = host else {
            // The rest of a helper's address may be a command line with anything in it.
            return helper.map(|(helper, _)| Self { name: format!("{helper}::"), host: None });
        };
        let path = percent_encoding::percent_decode_str(path.split(['?', '#']).next()?).decode_utf8_lossy();
        // A password with a `/` in it runs on into what looks like the path.
        if path.contains('$') || path.contains('@') && authority.contains(':') && !authority.contains('@') {
            return None;
        }
        let mut names = vec![host.as_str()];
        for name in path.split('/') {
            match name {
                "" | "." => {}
                ".." => names.truncate(names.len().saturating_sub(1).max(1)),
                _ => names.push(name),
            }
        }
        let name = names.join("/");
        Some(Self { name: name.strip_suffix(".git").unwrap_or(&name).to_owned(), host: Some(host) })
    }
}

impl Repository {
    pub(super) fn remotes(&self) -> Vec<&str> {
        let mut names: Vec<&str> =
            self.config.each("remote", "url").map(|(name, _)| name).take(MOST_URLS).collect();
        names.dedup();
        names.retain(|name| self.config.get(&format!("remote.{name}.url")).is_some());
        names
    }

    /// The remote that a command uses when it names none.
    pub(super) fn default_remote(&self, direction: Direction) -> &str {
        let of_branch = |name: &str| self.config.get(&format!("branch.{}.{name}", self.branch.as_ref()?));
        let for_push = match direction {
            Direction::Push => of_branch("pushremote").or(self.config.get("remote.pushdefault")),
            Direction::Fetch => None,
        };
        for_push.or(of_branch("remote")).unwrap_or_else(|| match self.remotes().as_slice() {
            [only] => only,
            _ => "origin",
        })
    }

    /// The URLs that `remote`, a name or a URL, stands for. There are none for a name that is not known.
    pub(super) fn urls(&self, remote: &str, direction: Direction) -> Vec<String> {
        let plain = |url: &str| self.rewritten(url, "insteadof").unwrap_or(url.to_owned());
        let for_push = self.config.all(&format!("remote.{remote}.pushurl"));
        if direction == Direction::Push && !for_push.is_empty() {
            return for_push.into_iter().take(MOST_URLS).map(plain).collect();
        }
        let mut urls = self.config.all(&format!("remote.{remote}.url"));
        urls.truncate(if direction == Direction::Push { MOST_URLS } else { 1 });
        let is_named = !urls.is_empty();
        if !is_named {
            urls.push(remote);
        }
        let pushed = urls.iter().filter_map(|url| self.rewritten(url, "pushinsteadof"));
        let mut found: Vec<String> = if direction == Direction::Push { pushed.collect() } else { Vec::new() };
        if found.is_empty() {
            found = urls.into_iter().map(plain).collect();
        }
        found.retain(|url| is_named || url.contains([':', '/', '\\']) || url.starts_with('.'));
        found
    }

    /// `url`, after the longest prefix that a `url.BASE.KEY` setting replaces.
    fn rewritten(&self, url: &str, key: &str) -> Option<String> {
        let matching =
            self.config.each("url", key).filter_map(|(base, prefix)| Some((base, url.strip_prefix(prefix)?)));
        matching.min_by_key(|(_, rest)| rest.len()).map(|(base, rest)| format!("{base}{rest}"))
    }
}
